// A plot as a figure: its caption, its key, and the canvas that Chart.js draws on.

/** @import { ChartDataset, ChartOptions, Scale } from "chart.js" */
/** @import { Gap, Look } from "./marks.js" */
/** @import { Plot, Point, Spec } from "./series.js" */
import { element } from "./element.js";
import { marginMarks, rangesOf } from "./margins.js";
import { FONT_SIZE, gapMarks, gapsOf } from "./marks.js";
import { colorOf } from "./theme.js";
import { attachTooltip, swatch } from "./tooltip.js";

const HEIGHT = 260;
const LONGEST_LABEL = 40;
/** Beyond so many, dots would hide the line. */
const MOST_DOTS = 60;
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 12,
});

/** @param {number} value */
function tickText(value) {
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-6);
  return isExtreme ? Number(value.toPrecision(12)).toExponential() : COMPACT.format(value);
}

/**
 * @param {string} label
 * @param {Scale} scale
 * @param {Look} look
 */
function fitted(label, { chart, ctx: context }, look) {
  const whole = label.replace(/\s+/g, " ");
  const letters = [...whole].slice(0, LONGEST_LABEL);
  const text = () => (letters.join("") === whole ? whole : `${letters.join("")}…`);
  context.save();
  context.font = `${FONT_SIZE}px ${look.font}`;
  while (letters.length > 1 && context.measureText(text()).width > chart.width / 3) letters.pop();
  context.restore();
  return text();
}

/**
 * @param {Point[]} points
 * @param {string | undefined} color
 * @param {boolean} joined
 * @returns {ChartDataset<"line", (number | null)[]>}
 */
function lineOf(points, color, joined) {
  const data = points.map(({ value }) => value);
  const isDense = data.length > MOST_DOTS;
  const isGap = (/** @type {number} */ at) => (data[at] ?? null) === null;
  const isAlone = (/** @type {number} */ at) => !joined || (isGap(at - 1) && isGap(at + 1));
  return {
    data,
    borderColor: color,
    backgroundColor: color,
    borderWidth: isDense ? 1.5 : 2,
    borderJoinStyle: "round",
    showLine: joined,
    spanGaps: false,
    pointRadius: data.map((_, at) => (isAlone(at) || !isDense ? 2.5 : 0)),
    clip: false,
  };
}

/**
 * @param {Point[]} points
 * @param {string | undefined} color
 * @returns {ChartDataset<"bar", (number | null)[]>}
 */
function barsOf(points, color) {
  return {
    data: points.map(({ value }) => value),
    backgroundColor: color,
    borderRadius: 3,
    maxBarThickness: 56,
    // A true zero is a sliver on the axis, which a gap never has.
    minBarLength: 3,
  };
}

/**
 * @param {Plot} plot
 * @param {Look} look
 * @param {boolean} sideways
 * @returns {ChartOptions<"line" | "bar">}
 */
function optionsOf(plot, look, sideways) {
  const values = plot.series.flatMap(({ points }) => points.flatMap(({ value }) => value ?? []));
  const ends = rangesOf(plot).flat();
  const text = { color: look.muted, font: { family: look.font, size: FONT_SIZE } };
  return {
    animation: false,
    maintainAspectRatio: false,
    events: [],
    indexAxis: sideways ? "y" : "x",
    layout: { padding: { top: 4, right: 4 } },
    plugins: { legend: { display: false }, tooltip: { enabled: false } },
    scales: {
      [sideways ? "y" : "x"]: {
        type: "category",
        offset: true,
        grid: { display: false },
        border: { display: false },
        ticks: {
          ...text,
          maxRotation: 0,
          autoSkip: !sideways,
          autoSkipPadding: 20,
          /** @type {(this: Scale, at: string | number) => string} */
          callback(at) {
            const label = plot.slots[Number(at)]?.label ?? "";
            return plot.ordered ? label : fitted(label, this, look);
          },
        },
      },
      [sideways ? "x" : "y"]: {
        type: "linear",
        // With no value to draw, the axis would be made up.
        display: values.length > 0,
        suggestedMin: ends.length > 0 ? ends.reduce((a, b) => Math.min(a, b)) : undefined,
        suggestedMax: ends.length > 0 ? ends.reduce((a, b) => Math.max(a, b)) : undefined,
        grid: { color: look.grid, drawTicks: false },
        border: { display: false },
        ticks: {
          ...text,
          padding: 8,
          maxRotation: 0,
          maxTicksLimit: 7,
          precision: values.every(Number.isInteger) ? 0 : undefined,
          callback: (/** @type {string | number} */ value) => tickText(Number(value)),
        },
      },
    },
  };
}

/**
 * @param {Plot} plot
 * @param {Gap[]} gaps
 * @param {Spec} spec
 */
function legendOf(plot, gaps, { chart: { kind, y } }) {
  const { series } = plot;
  const items = series.map(({ name }, at) => element("li", {}, swatch(at), name));
  // The caption names a lone column already.
  if (series.length === 1 && y.includes(series[0]?.name ?? "")) items.pop();
  if (rangesOf(plot).length > 0) {
    const mark = kind === "line" && plot.joined ? "band" : "error-bar";
    items.push(element("li", {}, element("span", { class: `swatch ${mark}` }), "Margin"));
  }
  if (gaps.some(({ point }) => point.withheld)) {
    items.push(element("li", {}, element("span", { class: "swatch hatched" }), "Withheld"));
  }
  if (gaps.some(({ point }) => !point.withheld)) {
    items.push(element("li", {}, element("span", { class: "swatch shaded" }), "No value"));
  }
  return element("ul", { class: "legend" }, ...items);
}

/**
 * Chart.js measures its canvas, so `parent` must be in the page.
 * @param {HTMLElement} parent
 * @param {Spec} spec
 * @param {Plot} plot
 */
export function drawFigure(parent, spec, plot) {
  const { kind, x, y } = spec.chart;
  const drawn = spec.columns.filter(({ name }) => y.includes(name));
  const gaps = gapsOf(plot, kind);
  // A value that is computed from approximate figures has no margin to show that it is not exact.
  const isApproximate = (/** @type {string} */ name) =>
    drawn.some((column) => column.name === name && column.approximate);
  const names = y.map((name) => (isApproximate(name) ? `${name} (approximate)` : name));
  const subject = names.join(", ") + (x === null ? "" : ` by ${x}`);
  const unit = y.length === 1 ? drawn[0]?.description : "";
  const canvas = element("canvas", {
    role: "img",
    "aria-label": `${kind === "line" ? "Line" : "Bar"} chart of ${subject}. The table has the values.`,
  });
  const frame = element("div", { class: "frame" }, canvas);
  // Lying down, each bar has room for its name at any width.
  const sideways = kind === "bar" && !plot.ordered;
  const slotHeight = Math.max(plot.slots.length > 12 ? 22 : 36, plot.series.length * 18 + 10);
  frame.style.height = `${sideways ? plot.slots.length * slotHeight + 40 : HEIGHT}px`;
  const caption = element("figcaption", {}, element("b", {}, subject), " ", unit ?? "");
  parent.append(element("figure", {}, caption, legendOf(plot, gaps, spec), frame));

  /** @type {Look} */
  const look = {
    ink: colorOf("--ink"),
    muted: colorOf("--muted"),
    grid: colorOf("--grid"),
    font: getComputedStyle(frame).fontFamily,
    colors: plot.series.map((_, at) => colorOf(`--series-${at}`)),
  };
  const datasets = plot.series.map(({ name, points }, at) => ({
    label: name,
    ...(kind === "line"
      ? lineOf(points, look.colors[at], plot.joined)
      : barsOf(points, look.colors[at])),
  }));
  const chart = new window.Chart(canvas, {
    type: kind,
    // Chart.js would take two slots with one label for the same slot.
    data: { labels: plot.slots.map((_, at) => String(at)), datasets },
    options: optionsOf(plot, look, sideways),
    plugins: [gapMarks(gaps, kind, look), marginMarks(plot, kind, look)],
  });
  attachTooltip(chart, plot);
  return chart;
}
