// The margins of approximate values: a band along a line, and an error bar on anything else.

/** @import { Chart, Plugin } from "chart.js" */
/** @import { Look } from "./marks.js" */
/** @import { Plot } from "./series.js" */

/**
 * One margin, in pixels: its place along the slots, and its two ends along the values.
 * @typedef {{at: number, low: number, high: number}} Span
 */

const BAND_OPACITY = 0.18;
const CAP_WIDTH = 8;

/** @param {Plot} plot */
export function rangesOf({ series }) {
  return series.flatMap(({ points }) => points.flatMap(({ range }) => (range ? [range] : [])));
}

/**
 * The margins of one series, in runs of neighbours. Like its line, a band crosses no gap.
 * @param {Chart} chart
 * @param {Plot} plot
 * @param {number} series
 * @param {boolean} joined
 */
function runsOf(chart, plot, series, joined) {
  const { data, vScale } = chart.getDatasetMeta(series);
  const points = plot.series[series]?.points ?? [];
  /** @type {Span[][]} */
  const runs = [];
  points.forEach(({ range }, slot) => {
    const mark = data[slot];
    if (!range || !mark || !vScale) return;
    if (!joined || !points[slot - 1]?.range) runs.push([]);
    runs.at(-1)?.push({
      at: chart.options.indexAxis === "y" ? mark.y : mark.x,
      low: vScale.getPixelForValue(range[0]),
      high: vScale.getPixelForValue(range[1]),
    });
  });
  return runs;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Span[]} run
 */
function fillBand(context, run) {
  context.beginPath();
  for (const { at, high } of run) context.lineTo(at, high);
  for (const { at, low } of [...run].reverse()) context.lineTo(at, low);
  context.fill();
}

/**
 * @param {Chart} chart
 * @param {Span} span
 */
function strokeErrorBar({ ctx: context, options }, { at, low, high }) {
  /** @type {(along: number, value: number) => [number, number]} */
  const place = (along, value) => (options.indexAxis === "y" ? [value, along] : [along, value]);
  context.beginPath();
  context.moveTo(...place(at, low));
  context.lineTo(...place(at, high));
  for (const end of [low, high]) {
    context.moveTo(...place(at - CAP_WIDTH / 2, end));
    context.lineTo(...place(at + CAP_WIDTH / 2, end));
  }
  context.stroke();
}

/**
 * @param {Plot} plot
 * @param {"line" | "bar"} kind
 * @param {Look} look
 * @returns {Plugin}
 */
export function marginMarks(plot, kind, look) {
  /** @type {(chart: Chart, draw: (run: Span[], color: string) => void) => void} */
  const eachRun = (chart, draw) => {
    chart.ctx.save();
    look.colors.forEach((color, series) => {
      const runs = runsOf(chart, plot, series, kind === "line" && plot.joined);
      for (const run of runs) draw(run, color);
    });
    chart.ctx.restore();
  };
  return {
    id: "margins",
    beforeDatasetsDraw: (chart) =>
      eachRun(chart, (run, color) => {
        chart.ctx.fillStyle = color;
        chart.ctx.globalAlpha = BAND_OPACITY;
        if (run.length > 1) fillBand(chart.ctx, run);
      }),
    afterDatasetsDraw: (chart) =>
      eachRun(chart, ([span, ...others], color) => {
        // In the bar's own colour, the half of it that lies on the bar would not show.
        chart.ctx.strokeStyle = kind === "bar" ? look.ink : color;
        chart.ctx.lineWidth = 1.5;
        if (span && others.length === 0) strokeErrorBar(chart, span);
      }),
  };
}
