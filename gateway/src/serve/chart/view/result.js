// A result's text block, read so that every value keeps the digits that the gateway wrote.

/** @import { Column } from "./series.js" */

/**
 * @typedef {{about: string, margin?: string}} Approximate
 * @typedef {Map<string, string | Approximate | null>} Row A map, since a column may be named `__proto__`.
 *
 * @typedef {object} Result
 * @property {Row[]} rows
 * @property {Row} [combined] The figures of the withheld groups together.
 * @property {boolean} partial Whether a guard or the size limit may have taken rows away.
 * @property {string[]} blanked
 * @property {string} [note]
 * @property {string} [computedAt]
 */

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g;

/**
 * The text of an array's items, or of an object's keys and values in turn. `JSON.parse` would round
 * the numbers, and not every browser tells a reviver their text.
 * @param {string} json Valid.
 */
function partsOf(json) {
  const parts = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of json.matchAll(JSON_TOKEN)) {
    if (token.startsWith('"')) continue;
    if (token === "[" || token === "{") {
      if (depth++ === 0) start = index + 1;
      continue;
    }
    if (depth === 1) {
      parts.push(json.slice(start, index).trim());
      start = index + 1;
    }
    if (token === "]" || token === "}") depth--;
  }
  return parts.filter((part) => part !== "");
}

/** @param {string} json A valid object. */
function membersOf(json) {
  const parts = partsOf(json);
  /** @type {Map<string, string>} */
  const members = new Map();
  for (let at = 0; at < parts.length; at += 2) {
    members.set(JSON.parse(parts[at] ?? ""), parts[at + 1] ?? "");
  }
  return members;
}

/**
 * A string without its quotes, and any other value as it was written.
 * @param {string} json
 * @returns {string}
 */
function unquoted(json) {
  return json.startsWith('"') ? JSON.parse(json) : json;
}

/**
 * @param {string} json
 * @returns {Approximate}
 */
function readApproximate(json) {
  const members = membersOf(json);
  const margin = members.get("margin");
  return { about: unquoted(members.get("about") ?? ""), margin: margin && unquoted(margin) };
}

/**
 * @param {string} json
 * @param {Column[]} columns
 * @returns {Row}
 */
function readRow(json, columns) {
  /** @type {Row} */
  const row = new Map();
  for (const [name, value] of membersOf(json)) {
    // Only the column can tell, because an exact JSON value may have an `about` too.
    const isApproximate = columns.some((column) => column.name === name && column.approximate);
    const read = isApproximate ? readApproximate : unquoted;
    row.set(name, value === "null" ? null : read(value));
  }
  return row;
}

/**
 * @param {string} text
 * @param {Column[]} columns
 * @returns {Result | undefined} Nothing if it is no result, as when a host has shortened it.
 */
export function readResult(text, columns) {
  try {
    const { rows, withheld, truncated, blanked, note, computed_at } = JSON.parse(text);
    if (!Array.isArray(rows)) return undefined;
    const members = membersOf(text);
    const combined = members.get("small_groups_combined");
    return {
      rows: partsOf(members.get("rows") ?? "").map((row) => readRow(row, columns)),
      combined: combined === undefined ? undefined : readRow(combined, columns),
      partial: withheld === true || truncated === true,
      blanked: Array.isArray(blanked) ? blanked : [],
      note,
      computedAt: computed_at,
    };
  } catch {
    return undefined;
  }
}

/**
 * A value's text, which for an approximate value is that of its `about`.
 * @param {Row} row
 * @param {string} column
 */
export function textIn(row, column) {
  const value = row.get(column) ?? null;
  return typeof value === "string" ? value : (value?.about ?? null);
}

/**
 * What to show for a value. A null is named, so that it cannot pass for an empty text or a zero.
 * @param {Result} result
 * @param {Row} row
 * @param {string} column
 */
export function shown({ blanked }, row, column) {
  const value = row.get(column) ?? (blanked.includes(column) ? "withheld" : "null");
  if (typeof value === "string") return value;
  return value.margin === undefined ? `about ${value.about}` : `${value.about} ± ${value.margin}`;
}
