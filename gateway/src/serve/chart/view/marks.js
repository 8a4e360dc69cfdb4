// What Chart.js does not draw: a mark for each gap, since an empty place would read as a zero.

/** @import { BarElement, Chart, Plugin } from "chart.js" */
/** @import { Plot, Point } from "./series.js" */

/**
 * @typedef {object} Look
 * @property {string} ink
 * @property {string} muted
 * @property {string} grid
 * @property {string} font A family.
 * @property {string[]} colors One for each series.
 *
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{series: number, slot: number, point: Point}} Gap
 */

export const FONT_SIZE = 12;
const HATCH_SPACING = 7;
const THINNEST_MARK = 3;

/**
 * @param {Plot} plot
 * @param {"line" | "bar"} kind
 * @returns {Gap[]}
 */
export function gapsOf(plot, kind) {
  return plot.slots.flatMap((_, slot) => {
    const gaps = plot.series.flatMap(({ points }, series) => {
      const point = points[slot];
      return point?.value === null ? [{ series, slot, point }] : [];
    });
    if (kind === "bar") return gaps;
    // Lines share a slot, and a break in one shows by itself while the others run on.
    const withheld = gaps.filter(({ point }) => point.withheld);
    return withheld.length > 0 || gaps.length < plot.series.length ? withheld : gaps.slice(0, 1);
  });
}

/**
 * All the room that the missing bar or point could have taken.
 * @param {Chart} chart
 * @param {Gap} gap
 * @param {"line" | "bar"} kind
 * @returns {Box}
 */
function boxOf(chart, { series, slot }, kind) {
  const area = chart.chartArea;
  const mark = /** @type {BarElement} */ (chart.getDatasetMeta(series).data[slot]);
  const { x, y, width, height } = mark.getProps(["x", "y", "width", "height"], true);
  if (chart.options.indexAxis === "y") {
    return { x: area.left, y: Number(y) - height / 2, width: area.width, height };
  }
  const room = kind === "bar" ? width : area.width / (chart.data.labels?.length ?? 1);
  const wide = Math.max(room, THINNEST_MARK);
  return { x: Number(x) - wide / 2, y: area.top, width: wide, height: area.height };
}

/**
 * Gaps of one sort that touch become one mark. Drawn over each other, they would look solid.
 * @param {Chart} chart
 * @param {Gap[]} gaps
 * @param {"line" | "bar"} kind
 */
function marksOf(chart, gaps, kind) {
  /** @type {{gap: Gap, box: Box}[]} */
  const marks = [];
  /** @type {Map<string, {box: Box, slot: number}>} */
  const latest = new Map();
  for (const gap of gaps) {
    let box = boxOf(chart, gap, kind);
    const sort = `${gap.series} ${gap.point.text}`;
    const run = latest.get(sort);
    const follows = run?.slot === gap.slot - 1 && run.box.y === box.y;
    if (follows && box.x < run.box.x + run.box.width + 1) {
      run.box.width = box.x + box.width - run.box.x;
      box = run.box;
    } else {
      marks.push({ gap, box });
    }
    latest.set(sort, { box, slot: gap.slot });
  }
  return marks;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 */
function hatch(context, { x, y, width, height }) {
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  // On one grid, so that neighbouring marks form one pattern.
  for (let at = x - ((x + y) % HATCH_SPACING); at < x + width + height; at += HATCH_SPACING) {
    context.moveTo(at, y);
    context.lineTo(at - height, y + height);
  }
  context.stroke();
}

/**
 * Writes in the middle of a box, upright if need be, or not at all if there is no room.
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {string} text
 */
function caption(context, { x, y, width, height }, text) {
  if (height < FONT_SIZE || width < FONT_SIZE + 4) return;
  context.translate(x + width / 2, y + height / 2);
  if (context.measureText(text).width + 4 > width) context.rotate(-Math.PI / 2);
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillText(text, 0, 0, Math.max(width, height));
}

/**
 * @param {Gap[]} gaps
 * @param {"line" | "bar"} kind
 * @param {Look} look
 * @returns {Plugin}
 */
export function gapMarks(gaps, kind, look) {
  return {
    id: "gaps",
    beforeDatasetsDraw(chart) {
      const { ctx: context } = chart;
      let captionedTo = 0;
      for (const { gap, box } of marksOf(chart, gaps, kind)) {
        context.save();
        context.fillStyle = look.muted;
        context.globalAlpha = 0.08;
        context.fillRect(box.x, box.y, box.width, box.height);
        if (gap.point.withheld) {
          context.strokeStyle = look.colors[gap.series] ?? look.muted;
          context.globalAlpha = 0.4;
          hatch(context, box);
        }
        context.globalAlpha = 1;
        context.font = `italic ${FONT_SIZE}px ${look.font}`;
        // Where other lines run through the mark, the colour says whose value is withheld.
        const isShared = kind === "line" && look.colors.length > 1;
        if (isShared && gap.point.withheld) context.fillStyle = context.strokeStyle;
        if (!isShared || box.x + 1 >= captionedTo) {
          caption(context, box, gap.point.text);
          captionedTo = box.x + box.width;
        }
        context.restore();
      }
    },
  };
}
