// Times or numbers in order, with a place for each step that is missing between them.
// A withheld row leaves no trace in a result, so the step has to be found from the rows that remain.

/**
 * @typedef {object} Ruler Where values lie, in whole units.
 * @property {number[]} positions One for each value.
 * @property {number[]} steps The usual ones, largest first.
 * @property {number[]} plain Those that are unlikely to be a finer step with rows missing.
 * @property {(position: number, step: number, near: number) => string} label
 *   `near` is the index of the value there, or else of the one before.
 *
 * @typedef {object} Steps
 * @property {{label: string, value?: string}[]} places
 * @property {boolean} certain Whether the step would hold even if rows were missing.
 * @property {boolean} toScale If not, one place stands for a whole run of missing steps.
 *
 * @typedef {NonNullable<ReturnType<typeof readTime>>} Time
 */

export const MAX_PLACES = 2000;
/** So many neighbours, one step apart, are no accident. */
const ENOUGH_NEIGHBOURS = 3;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const ISO_TIME = /^((?:\d{4}|[+-]\d{6})-\d\d(?:-\d\d)?)(?:T([\d:.]+)(?:([+-])([\d:]+))?)?$/;

/** @param {string} clock */
function milliseconds(clock) {
  const [hours = 0, minutes = 0, seconds = 0] = clock.split(":").map(Number);
  return hours * HOUR + minutes * MINUTE + seconds * 1000;
}

/**
 * The calendar and the clock are read as UTC's, so the browser's zone moves nothing.
 * @param {string} text
 */
export function readTime(text) {
  const [, day, time = "0", sign, zone = "0"] = ISO_TIME.exec(text) ?? [];
  const date = new Date(`${day}T00:00:00Z`);
  if (!day || Number.isNaN(date.getTime())) return undefined;
  const offset = (sign === "-" ? -1 : 1) * milliseconds(zone);
  return { date, clock: milliseconds(time), offset, zoned: sign !== undefined };
}

/** @param {number} time */
function isoParts(time) {
  const [day = "", clock = ""] = new Date(time).toISOString().split("T");
  return { day, clock };
}

/** @param {Time[]} times */
function areWholeDays(times) {
  if (new Set(times.map(({ date }) => date.getTime())).size < times.length) return false;
  if (times.every(({ clock }) => clock === times[0]?.clock)) return true;
  // Where summer time starts at midnight, that day starts at one.
  const late = times.filter(({ clock }) => clock !== 0);
  return late.length * 2 < times.length && late.every((time) => time.zoned && time.clock === HOUR);
}

/**
 * @param {Time[]} times
 * @returns {Ruler}
 */
function timeRuler(times) {
  if (!areWholeDays(times)) {
    const minutes = [720, 360, 60, 30, 15, 10, 5, 1].map((count) => count * MINUTE);
    return {
      positions: times.map(({ date, clock, offset }) => date.getTime() + clock - offset),
      steps: [7 * DAY, DAY, ...minutes, 1000, 1],
      plain: [DAY, HOUR, MINUTE, 1000, 1],
      label: (position, step, near) => {
        const { day, clock } = isoParts(position + (times[near]?.offset ?? 0));
        return `${day} ${clock.slice(0, step < 1000 ? 12 : step < MINUTE ? 8 : 5)}`;
      },
    };
  }
  const dates = times.map(({ date }) => date);
  const firstDay = dates[0]?.getUTCDate();
  // A few days or weeks can fall on one day of their months by chance.
  const isMonthly =
    (dates.every((date) => date.getUTCDate() === firstDay) &&
      (firstDay === 1 || dates.length > ENOUGH_NEIGHBOURS)) ||
    dates.every((date) => new Date(date.getTime() + DAY).getUTCDate() === 1);
  const couldBeWeeks = dates.every((date) => date.getUTCDay() === dates[0]?.getUTCDay());
  // A lone date says nothing of its period, so it is shown whole.
  if (!isMonthly || dates.length === 1) {
    return {
      positions: dates.map((date) => date.getTime()),
      steps: [7 * DAY, DAY],
      plain: [DAY],
      label: (position) => isoParts(position).day,
    };
  }
  return {
    positions: dates.map((date) => date.getUTCFullYear() * 12 + date.getUTCMonth()),
    steps: [12, 3, 1],
    plain: couldBeWeeks ? [] : [1],
    label: (position, step) => {
      const { day } = isoParts(new Date(0).setUTCFullYear(0, position));
      return day.slice(0, step === 12 && position % 12 === 0 ? -6 : -3);
    },
  };
}

/**
 * @param {string[]} values
 * @returns {Ruler}
 */
function numberRuler(values) {
  const numbers = values.map(Number);
  const fits = (/** @type {number} */ digits) =>
    numbers.every((number) => Number(number.toFixed(digits)) === number);
  const digits = [0, 1, 2, 3, 4, 5, 6].find(fits);
  const unit = 10 ** (digits ?? 6);
  const positions = numbers.map((number) => number * unit);
  const whole = digits === undefined ? positions : positions.map(Math.round);
  const round = [9, 8, 7, 6, 5, 4, 3, 2, 1, 0].flatMap((power) =>
    [5, 2.5, 2, 1].map((digit) => digit * 10 ** power),
  );
  return {
    positions: whole,
    steps: round.filter(Number.isInteger),
    plain: [1],
    // A number may have more digits than a position can hold.
    label: (position, _, near) =>
      position === whole[near] ? (values[near] ?? "") : String(position / unit),
  };
}

/**
 * @param {string[]} values Distinct, and all of them times or all finite numbers.
 * @returns {Steps}
 */
export function findSteps(values) {
  const times = values.flatMap((value) => readTime(value) ?? []);
  const ruler = times.length === values.length ? timeRuler(times) : numberRuler(values);
  const sorted = ruler.positions
    .map((position, index) => ({ position, index }))
    .sort((a, b) => a.position - b.position);
  const distances = sorted.slice(1).map((next, at) => next.position - (sorted[at]?.position ?? 0));
  const step = ruler.steps.find((size) => distances.every((apart) => apart % size === 0)) ?? 1;
  const span = distances.reduce((sum, apart) => sum + apart, 0);
  const toScale = span / step < MAX_PLACES;

  const places = sorted.flatMap(({ position, index }, at) => {
    /** @param {number} ahead */
    const label = (ahead) => ruler.label(position + ahead * step, step, index);
    const missing = Math.max(0, Math.ceil((distances[at] ?? 0) / step) - 1);
    const gap = Array.from({ length: toScale ? missing : Math.min(missing, 1) }, (_, before) => ({
      label: toScale || missing === 1 ? label(before + 1) : "…",
    }));
    return [{ label: label(0), value: values[index] }, ...gap];
  });
  const neighbours = distances.filter((apart) => apart === step).length;
  const certain = ruler.plain.includes(step) || neighbours >= ENOUGH_NEIGHBOURS;
  return { places, certain, toScale };
}
