// The page: what it shows before, instead of and around a chart.

/** @import { Chart } from "chart.js" */
/** @import { HostContext, ToolResult } from "./host.js" */
/** @import { Result } from "./result.js" */
/** @import { Plot, Spec } from "./series.js" */
import { drawFigure } from "./draw.js";
import { element } from "./element.js";
import { connect } from "./host.js";
import { readResult } from "./result.js";
import { toPlot } from "./series.js";
import { tableOf } from "./table.js";
import { applyTheme, systemIsDark } from "./theme.js";

/** @type {Spec} */
const spec = JSON.parse(document.getElementById("spec")?.textContent ?? "");
const heading = spec.name.replaceAll("_", " ");
const inputs = element("ul", { class: "arguments", "aria-label": "Arguments" });
const figure = element("div");
const content = element("main");

/** @type {HostContext} */
let hostContext = {};
/** @type {Plot | undefined} */
let plot;
/** @type {Chart | undefined} */
let drawing;

/** @param {Plot | undefined} next */
function redraw(next) {
  plot = next;
  drawing?.destroy();
  figure.replaceChildren();
  drawing = plot?.series.length ? drawFigure(figure, spec, plot) : undefined;
}

function restyle() {
  applyTheme(hostContext);
  redraw(plot);
}

/**
 * @param {"status" | "alert"} role
 * @param {string} text
 */
function showMessage(role, text) {
  redraw(undefined);
  content.replaceChildren(element("p", { role }, text));
}

/** @param {Result} result */
function showRows(result) {
  const { rows, note, computedAt } = result;
  const next = rows.length > 0 ? toPlot(spec, result) : undefined;
  const footer = element("footer");
  content.replaceChildren();
  // First, so that a host which limits the height cannot hide it.
  if (note) content.append(element("p", { role: "note" }, note));
  if (next) {
    const remarks = next.remarks.map((remark) => element("p", { class: "remark" }, remark));
    content.append(...remarks, figure, tableOf(spec.columns, result));
    const count = `${rows.length.toLocaleString("en-US")} ${rows.length === 1 ? "row" : "rows"}`;
    footer.append(element("span", {}, count));
  } else if (result.combined) {
    content.append(tableOf(spec.columns, result));
  } else {
    content.append(element("p", { role: "status" }, "No rows to show."));
  }
  if (computedAt) footer.append(element("span", {}, `Computed at ${computedAt}`));
  content.append(footer);
  redraw(next);
}

/** @param {ToolResult} outcome */
function showOutcome({ content: blocks = [], isError }) {
  const texts = blocks.flatMap(({ type, text }) => (type === "text" && text ? [text] : []));
  const read = (/** @type {string} */ text) => readResult(text, spec.columns);
  const result = isError ? undefined : texts.map(read).find(Boolean);
  if (result) showRows(result);
  else if (isError) showMessage("alert", texts.join("\n") || "The call failed.");
  else showMessage("alert", ["The result could not be read.", ...texts].join("\n"));
}

/** @param {Record<string, unknown>} args */
function showArguments(args) {
  const items = Object.entries(args).map(([name, value]) =>
    element("li", {}, `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`),
  );
  inputs.replaceChildren(...items);
}

const summary = element("p", {}, spec.description.split("\n\n")[0] ?? "");
document.title = heading;
document.body.append(element("header", {}, element("h1", {}, heading), summary, inputs), content);
restyle();
showMessage("status", "Waiting for the result…");
systemIsDark.addEventListener("change", restyle);
connect(spec.version, {
  context(next) {
    // Hosts also report each change of size, which a new drawing would cause again.
    const looks = [hostContext, next].map(({ theme, styles }) => JSON.stringify([theme, styles]));
    hostContext = next;
    if (looks[0] !== looks[1]) restyle();
  },
  input: showArguments,
  result: showOutcome,
  cancelled: (reason) => showMessage("status", `The call was cancelled. ${reason ?? ""}`.trim()),
  refused: (message) => showMessage("alert", `The host refused the chart: ${message}`),
  teardown: () => redraw(undefined),
});
