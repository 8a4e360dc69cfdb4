// Rows to series. A row is drawn once or said to be left out, and is never added to another.

/** @import { Result, Row } from "./result.js" */
import { shown, textIn } from "./result.js";
import { findSteps, readTime } from "./steps.js";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} description
 * @property {"number" | "time" | "text"} scale
 * @property {boolean} approximate
 *
 * @typedef {object} Choice
 * @property {"line" | "bar"} kind
 * @property {string | null} x
 * @property {string[]} y
 * @property {string[]} series
 * @property {boolean} has_totals
 *
 * @typedef {object} Spec What the gateway puts in the page.
 * @property {string} name
 * @property {string} description
 * @property {string} version
 * @property {Choice} chart
 * @property {Column[]} columns
 *
 * @typedef {object} Point
 * @property {number | null} value Null is a gap.
 * @property {[number, number]} [range] The value less and plus its margin, if it has one.
 * @property {string} text
 * @property {boolean} withheld
 *
 * @typedef {object} Slot A place on the x axis.
 * @property {string} label
 * @property {string} title The label in full.
 * @property {Map<string, Row>} rows By the key of their series.
 *
 * @typedef {object} Plot
 * @property {{label: string, title: string}[]} slots
 * @property {{name: string, points: Point[]}[]} series Each has a point for each slot.
 * @property {boolean} ordered Whether the slots are steps, rather than categories.
 * @property {boolean} joined Whether a line may run from one point to the next.
 * @property {string[]} remarks What the reader cannot tell from the picture.
 */

/** More colours cannot be told apart. */
export const MAX_SERIES = 8;
export const MAX_BARS = 40;

/** @type {Point} */
const NO_ROW = { value: null, text: "no row", withheld: false };

/** @param {string | null | undefined} text */
function numberIn(text) {
  const number = Number(text || Number.NaN);
  return Number.isFinite(number) ? number : null;
}

/**
 * @param {Row} row
 * @param {string[]} columns
 */
function keyOf(row, columns) {
  return JSON.stringify(columns.map((column) => textIn(row, column)));
}

/**
 * @param {Row[]} rows
 * @param {string[]} columns
 */
function groupBy(rows, columns) {
  /** @type {Map<string, [Row, ...Row[]]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row, columns);
    const group = groups.get(key);
    if (group) group.push(row);
    else groups.set(key, [row]);
  }
  return groups;
}

/**
 * @param {Result} result
 * @param {Row | undefined} row
 * @param {string} column
 * @returns {Point}
 */
function pointOf(result, row, column) {
  if (!row) return NO_ROW;
  const cell = row.get(column);
  const value = numberIn(textIn(row, column));
  const margin = typeof cell === "object" ? numberIn(cell?.margin) : null;
  return {
    value,
    range: value === null || margin === null ? undefined : [value - margin, value + margin],
    text: shown(result, row, column),
    withheld: cell === null && result.blanked.includes(column),
  };
}

/** @param {number} count */
const counted = (count) => count.toLocaleString("en-US");

/**
 * Whether each row has a whole number, in rising order, with fewer missing between them than there.
 * @param {number[]} numbers
 * @param {number} rows
 */
function isRun(numbers, rows) {
  const rises = numbers.every((n, at) => Number.isSafeInteger(n) && n >= (numbers[at - 1] ?? n));
  const span = (numbers.at(-1) ?? 0) - (numbers[0] ?? 0);
  return numbers.length === rows && rises && span < 2 * new Set(numbers).size;
}

/**
 * Which values of `x` have a place on an ordered axis. Nothing if they are categories.
 * @param {Spec} spec
 * @param {Row[]} rows
 * @param {string} x
 * @returns {((text: string) => boolean) | undefined}
 */
function placeTest({ chart, columns }, rows, x) {
  const scale = columns.find(({ name }) => name === x)?.scale;
  const isTime = (/** @type {string} */ text) => readTime(text) !== undefined;
  if (scale === "time") return isTime;
  const texts = rows.flatMap((row) => textIn(row, x) ?? []);
  // Bars keep the query's order, which is often a ranking. Only a run such as years has steps.
  if (chart.kind === "bar" && !(scale === "number" && isRun(texts.map(Number), rows.length))) {
    return undefined;
  }
  if (scale === "number") return (text) => numberIn(text) !== null;
  // Months are often made with `to_char`.
  return texts.every(isTime) ? isTime : undefined;
}

/**
 * The rows that share a value of `x`, in as many slots as it takes to keep each apart.
 * @param {Row[]} rows
 * @param {string[]} keys
 */
function spread(rows, keys) {
  /** @type {Map<string, Row>[]} */
  const layers = [];
  for (const [key, twins] of groupBy(rows, keys)) {
    twins.forEach((row, at) => {
      layers[at] = (layers[at] ?? new Map()).set(key, row);
    });
  }
  return layers;
}

/**
 * @param {Spec} spec
 * @param {Result} result
 * @param {string} x
 */
function arrange(spec, result, x) {
  const { has_totals, series } = spec.chart;
  // Beside its parts, a total would read as one more of them.
  const parts = result.rows.filter(
    (row) => !has_totals || [x, ...series].every((column) => row.get(column) !== null),
  );
  const hasPlace = placeTest(spec, parts, x);
  const rows = parts.filter((row) => hasPlace?.(textIn(row, x) ?? "") ?? true);
  const byX = groupBy(rows, [x]);
  // A column that only follows `x`, as a month's name does, describes a slot and splits nothing.
  const details = series.filter(
    (column) => groupBy(rows, [column]).size > 1 && groupBy(rows, [x, column]).size === byX.size,
  );
  const keys = series.filter((column) => !details.includes(column));

  /** @type {(group: [Row, ...Row[]], label?: string) => Slot[]} */
  const slotsOf = (group, label) => {
    const title = [x, ...details].map((column) => shown(result, group[0], column)).join(" · ");
    return spread(group, keys).map((layer) => ({ label: label ?? title, title, rows: layer }));
  };
  const steps = hasPlace && findSteps([...byX.values()].flatMap(([row]) => textIn(row, x) ?? []));
  const slots = steps
    ? steps.places.flatMap(({ label, value }) => {
        const group = value === undefined ? undefined : byX.get(JSON.stringify([value]));
        return group ? slotsOf(group, label) : [{ label, title: label, rows: new Map() }];
      })
    : [...byX.values()].flatMap((group) => slotsOf(group));

  const repeats = groupBy(rows, [x, ...keys]).size < rows.length;
  // With rows gone, two that look like neighbours in one series may be neither.
  const doubtful = result.partial && (!steps?.certain || details.length > 0);
  const remarks = [];
  /** @type {[number, string][]} */
  const leftOut = [
    [result.rows.length - parts.length, "since a null key may mark a total"],
    [parts.length - rows.length, `with no place on the ${x} axis`],
  ];
  for (const [count, why] of leftOut.filter(([count]) => count > 0)) {
    const subject = count === 1 ? "1 row is" : `${counted(count)} rows are`;
    remarks.push(`${subject} only in the table, ${why}.`);
  }
  if (steps && !steps.toScale) remarks.push("The gaps on the axis are not to scale.");
  if (repeats) remarks.push(`Rows with the same ${x} are drawn side by side, not added up.`);
  if (doubtful && spec.chart.kind === "line" && byX.size > 1) {
    remarks.push("The points are not joined, because rows may be missing between them.");
  }
  return { rows, keys, slots, ordered: Boolean(steps), joined: !repeats && !doubtful, remarks };
}

/**
 * One slot for each `y` column, and one series for each row.
 * @param {Spec} spec
 * @param {Result} result
 * @returns {Plot}
 */
function plotTotals({ chart }, result) {
  const series = result.rows.slice(0, MAX_SERIES).map((row, at) => ({
    name: chart.series.map((column) => shown(result, row, column)).join(" · ") || `Row ${at + 1}`,
    points: chart.y.map((column) => pointOf(result, row, column)),
  }));
  return {
    slots: chart.y.map((label) => ({ label, title: label })),
    series,
    ordered: false,
    joined: false,
    remarks: cutRemark(series.length, result.rows.length, "rows"),
  };
}

/**
 * @param {number} drawn
 * @param {number} all
 * @param {string} things
 */
function cutRemark(drawn, all, things) {
  if (drawn === all) return [];
  return [`The chart shows the first ${drawn} of ${counted(all)} ${things}. The table has all.`];
}

/**
 * @param {Spec} spec
 * @param {Result} result
 * @returns {Plot}
 */
export function toPlot(spec, result) {
  const { kind, x, y } = spec.chart;
  if (x === null) return plotTotals(spec, result);
  const { rows, keys, slots, ordered, joined, remarks } = arrange(spec, result, x);

  const all = [...groupBy(rows, keys)].flatMap(([key, [row]]) => {
    const names = keys.map((column) => shown(result, row, column));
    const isNamed = keys.length > 0 && y.length === 1;
    return y.map((column) => ({
      key,
      column,
      name: (isNamed ? names : [...names, column]).join(" · "),
    }));
  });
  const chosen = all.slice(0, MAX_SERIES);
  const room = kind === "bar" && !ordered ? Math.floor(MAX_BARS / chosen.length) : slots.length;
  const drawn = slots.slice(0, room);
  return {
    slots: drawn.map(({ label, title }) => ({ label, title })),
    series: chosen.map(({ key, column, name }) => ({
      name,
      points: drawn.map((slot) => pointOf(result, slot.rows.get(key), column)),
    })),
    ordered,
    joined,
    remarks: [
      ...remarks,
      ...cutRemark(chosen.length, all.length, "series"),
      ...cutRemark(drawn.length, slots.length, chosen.length === 1 ? "bars" : "groups of bars"),
    ],
  };
}
