// Every row and column of a result, as the gateway wrote them.

/** @import { Result, Row } from "./result.js" */
/** @import { Column } from "./series.js" */
import { element } from "./element.js";
import { shown } from "./result.js";

const COMBINED = "Small groups combined";

/**
 * @param {Result} result
 * @param {Row} row
 * @param {Column} column
 */
function cellOf(result, row, { name, scale }) {
  const text = shown(result, row, name);
  const content = row.get(name) === null ? element("i", { class: text }, text) : text;
  return element("td", { class: scale }, content);
}

/**
 * The combined groups have no keys, so their name takes the place of the first.
 * @param {Column[]} columns
 * @param {Result} result
 * @param {Row} row
 */
function combinedRowOf(columns, result, row) {
  const cells = columns.map((column) =>
    row.has(column.name) ? cellOf(result, row, column) : element("td"),
  );
  const key = columns.findIndex(({ name }) => !row.has(name));
  cells[key < 0 ? cells.length : key] = element("td", {}, element("i", {}, COMBINED));
  return element("tr", {}, ...cells);
}

/**
 * @param {Column[]} columns
 * @param {Result} result
 */
export function tableOf(columns, result) {
  const headings = columns.map(({ name, description, scale }) =>
    element("th", { scope: "col", class: scale, title: description }, name),
  );
  const body = element("tbody");
  for (const row of result.rows) {
    body.append(element("tr", {}, ...columns.map((column) => cellOf(result, row, column))));
  }
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  if (result.combined) {
    table.append(element("tfoot", {}, combinedRowOf(columns, result, result.combined)));
  }
  // It scrolls, so a keyboard must be able to reach it.
  const region = { class: "rows", role: "region", "aria-label": "The rows", tabindex: "0" };
  return element("div", region, table);
}
