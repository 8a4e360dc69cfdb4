// Every row and column of a result, as the gateway wrote them.

/** @import { Result } from "./result.js" */
/** @import { Column } from "./series.js" */
import { element } from "./element.js";
import { shown } from "./result.js";

/**
 * @param {Column[]} columns
 * @param {Result} result
 */
export function tableOf(columns, result) {
  const headings = columns.map(({ name, description, scale }) =>
    element("th", { scope: "col", class: scale, title: description }, name),
  );
  const rows = result.rows.map((row) => {
    const cells = columns.map(({ name, scale }) => {
      const text = shown(result, row, name);
      const isNull = text !== row.get(name);
      const content = isNull ? element("i", { class: text }, text) : text;
      return element("td", { class: scale }, content);
    });
    return element("tr", {}, ...cells);
  });
  const body = element("tbody");
  for (const row of rows) body.append(row);
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  // It scrolls, so a keyboard must be able to reach it.
  const region = { class: "rows", role: "region", "aria-label": "The rows", tabindex: "0" };
  return element("div", region, table);
}
