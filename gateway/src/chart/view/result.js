// A result's text block, read so that every value keeps the digits that the gateway wrote.

/**
 * @typedef {Map<string, string | null>} Row A map, since a column may be named `__proto__`.
 *
 * @typedef {object} Result
 * @property {Row[]} rows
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
 * @param {string} json
 * @returns {Row}
 */
function readRow(json) {
  /** @type {Row} */
  const row = new Map();
  for (const [name, value] of membersOf(json)) {
    row.set(name, value === "null" || value.startsWith('"') ? JSON.parse(value) : value);
  }
  return row;
}

/**
 * @param {string} text
 * @returns {Result | undefined} Nothing if it is no result, as when a host has shortened it.
 */
export function readResult(text) {
  try {
    const { rows, withheld, truncated, blanked, note, computed_at } = JSON.parse(text);
    if (!Array.isArray(rows)) return undefined;
    return {
      rows: partsOf(membersOf(text).get("rows") ?? "").map(readRow),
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
 * What to show for a value. A null is named, so that it cannot pass for an empty text or a zero.
 * @param {Result} result
 * @param {Row} row
 * @param {string} column
 */
export function shown({ blanked }, row, column) {
  return row.get(column) ?? (blanked.includes(column) ? "withheld" : "null");
}
