// The values under the pointer. Chart.js's own tooltip skips gaps, and cannot wrap a long value.

/** @import { Chart } from "chart.js" */
/** @import { Plot } from "./series.js" */
import { element } from "./element.js";

const POINTER_CLEARANCE = 14;

/** @param {number} series */
export function swatch(series) {
  const made = element("span", { class: "swatch" });
  made.style.background = `var(--series-${series})`;
  return made;
}

/**
 * @param {Chart} chart
 * @param {Plot} plot
 */
export function attachTooltip(chart, plot) {
  const { canvas } = chart;
  const tip = element("div", { class: "tooltip", role: "tooltip", hidden: "" });
  canvas.after(tip);

  /** @param {PointerEvent} event */
  const follow = ({ offsetX: x, offsetY: y }) => {
    const axis = chart.options.indexAxis ?? "x";
    const at = chart.scales[axis]?.getValueForPixel(axis === "x" ? x : y) ?? -1;
    const slot = plot.slots[at];
    tip.hidden = !slot;
    if (!slot) return;
    const lines = plot.series.map(({ name, points }, series) => {
      const value = element("b", {}, points[at]?.text ?? "");
      return element("div", {}, swatch(series), element("span", {}, name), value);
    });
    tip.replaceChildren(element("strong", {}, slot.title), ...lines);
    // Its width depends on the room to its right, so it is measured from the edge.
    tip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tip;
    const left = x < chart.width / 2 ? x + POINTER_CLEARANCE : x - POINTER_CLEARANCE - width;
    tip.style.left = `${Math.max(0, Math.min(left, chart.width - width))}px`;
    tip.style.top = `${Math.max(0, Math.min(y - height / 2, chart.height - height))}px`;
  };
  canvas.addEventListener("pointermove", follow);
  canvas.addEventListener("pointerdown", follow);
  canvas.addEventListener("pointerleave", ({ pointerType }) => {
    // A finger leaves as soon as it has tapped.
    if (pointerType !== "touch") tip.hidden = true;
  });
}
