// From a result's text to what is drawn, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { readResult } from "../../gateway/src/serve/chart/view/result.js";
import {
  MAX_BARS,
  MAX_SERIES,
  type Spec,
  toPlot,
} from "../../gateway/src/serve/chart/view/series.js";
import { MAX_PLACES } from "../../gateway/src/serve/chart/view/steps.js";
import {
  approximating,
  dayOf,
  type Scale,
  simpleSpec,
  specOf,
  textOf,
  WITHHELD,
} from "./written.js";

// Behind UTC, where a date that is read as local time falls on the day before.
process.env.TZ = "America/Los_Angeles";

function plotOf(spec: Spec, rows: unknown[][], flags = {}) {
  const plot = toPlot(
    spec,
    readResult(textOf(spec, rows, flags), spec.columns) ?? assert.fail("unread"),
  );
  return {
    ...plot,
    labels: plot.slots.map(({ label }) => label),
    names: plot.series.map(({ name }) => name),
    values: plot.series.map(({ points }) => points.map(({ value }) => value)),
    said: plot.remarks.join(" "),
  };
}

function lineAlong(scale: Scale, xs: unknown[], flags = {}) {
  return plotOf(
    simpleSpec("line", scale),
    xs.map((x) => [x, 1]),
    flags,
  );
}

function seeded(seed: number) {
  let state = seed;
  const below = (limit: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = <T>(items: T[]) => items[below(items.length)] as T;
  const shuffled = <T>(items: T[]) =>
    items
      .map((item) => ({ item, rank: below(1e9) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  return { below, pick, shuffled };
}

test("any value keeps its text", () => {
  const { below, pick } = seeded(1);
  const string = () => Array.from({ length: below(5) }, () => pick([...'"\\,:{}[] é\n'])).join("");
  const json = (depth: number): string => {
    const items = () => Array.from({ length: below(3) }, () => json(depth - 1));
    if (depth > 0 && below(3) === 0) return `[${items()}]`;
    if (depth > 0 && below(2) === 0)
      return `{${items().map((item) => `${JSON.stringify(string())}:${item}`)}}`;
    return pick([
      "null",
      "true",
      "1.10",
      "1e+400",
      "-0",
      "9007199254740993",
      JSON.stringify(string()),
    ]);
  };
  for (let round = 0; round < 2000; round++) {
    const cells = ["__proto__", "2", "1", string()].map((name) => [name, json(3)] as const);
    const row = cells.map(([name, value]) => `${JSON.stringify(name)} : ${value}`);
    const expected = cells.map(([name, value]) => [
      name,
      /^("|null)/.test(value) ? JSON.parse(value) : value,
    ]);
    const result = readResult(`{"note":"\\"rows\\":[", "rows":[{${row}}, {${row}}]}`, []);
    assert.deepEqual(
      result?.rows.map((read) => [...read]),
      [expected, expected],
    );
  }
});

test("whichever periods are missing, in any order, no line crosses one", () => {
  const { below, shuffled } = seeded(2);
  const periods: ((at: number) => string)[] = [
    (at) => new Date(Date.UTC(2026, 0, 1, at)).toISOString().replace(".000Z", "+02:00"),
    (at) => dayOf(2024, 1, 10 + at),
    (at) => dayOf(2025, 11, 1 + 7 * at),
    (at) => dayOf(2025, at, 1),
    (at) => dayOf(2025, at + 1, 0),
    (at) => `${dayOf(2025, 3 * at, 1)}T00:00:00`,
    (at) => dayOf(1990 + at, 0, 1),
  ];
  for (const period of periods) {
    for (let round = 0; round < 200; round++) {
      // One pair of neighbours is what shows the step.
      const pair = below(30);
      const all = Array.from({ length: 31 }, (_, at) => at);
      const kept = all.filter((at) => at === pair || at === pair + 1 || below(3) === 0);
      const rows = shuffled(kept.map((at) => [period(at), at]));
      const expected = all
        .slice(kept[0], (kept.at(-1) ?? 0) + 1)
        .map((at) => (kept.includes(at) ? at : null));
      assert.deepEqual(plotOf(simpleSpec("line", "time"), rows, WITHHELD).values, [expected]);
    }
  }
});

test("each row is drawn once with its own value, or the chart says that it is not", () => {
  const { below, pick } = seeded(3);
  const xs: Record<Scale, unknown[]> = {
    time: ["2026-01-01", "2026-02-01", "2026-05-01", "2026-05-02", "infinity", null],
    number: [1, "1.0", 2, -3, "0.25", "NaN", null],
    text: ["a", "", "null", "__proto__", null],
  };
  let whole = 0;
  for (let round = 0; round < 3000; round++) {
    const scale = pick<Scale>(["time", "number", "text"]);
    const spec = simpleSpec(pick(["line", "bar"]), scale, pick([[], ["s"]]));
    const rows = Array.from({ length: 1 + below(7) }, (_, at) => [
      pick(xs[scale]),
      pick([at + 1, `-${at + 1}.5`, null, "NaN", "Infinity"]),
      pick(["a", "null", null]),
    ]);
    const plot = plotOf(spec, rows, WITHHELD);
    const points = plot.series
      .flatMap((series) => series.points)
      .filter(({ text }) => text !== "no row");
    const left = Number(/(\d+) rows? \w+ only in the table/.exec(plot.said)?.[1] ?? 0);
    assert.equal(points.length + left, rows.length, JSON.stringify(rows));
    for (const { value, text, withheld } of points) {
      assert.equal(value, /\d/.test(text) ? Number(text) : null);
      assert.equal(withheld, text === "withheld");
    }
    if (left > 0) continue;
    whole++;
    assert.deepEqual(
      points.map(({ text }) => text).sort(),
      rows.map(([, y]) => String(y ?? "withheld")).sort(),
    );
  }
  assert.ok(whole > 1000);
});

test("a missing step has a label of its own", () => {
  const cases: [Scale, unknown[], string[]][] = [
    ["time", ["2026-02-01", "2025-12-01"], ["2025-12", "2026-01", "2026-02"]],
    ["time", ["2024-01-01", "2026-01-01"], ["2024", "2025", "2026"]],
    ["time", ["-000001-01-01", "0001-01-01"], ["-000001", "0000", "0001"]],
    ["time", ["2024-02-28", "2024-03-01"], ["2024-02-28", "2024-02-29", "2024-03-01"]],
    ["time", ["2026-03-01"], ["2026-03-01"]],
    ["text", ["2026-01", "2026-03"], ["2026-01", "2026-02", "2026-03"]],
    ["number", [2026, 2023, 2024], ["2023", "2024", "2025", "2026"]],
    ["number", ["0.1", "0.2", "0.4"], ["0.1", "0.2", "0.3", "0.4"]],
    ["number", [0, 50, 150], ["0", "50", "100", "150"]],
  ];
  for (const [scale, xs, labels] of cases) assert.deepEqual(lineAlong(scale, xs).labels, labels);
});

test("a change of the clocks makes no gap", () => {
  for (const xs of [
    ["2026-04-23T00:00:00+02:00", "2026-04-24T01:00:00+03:00", "2026-04-25T00:00:00+03:00"],
    ["2026-03-29T00:00:00+01:00", "2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+02:00"],
    ["2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00", "2026-10-25T03:00:00+01:00"],
  ]) {
    assert.deepEqual(lineAlong("time", xs).values, [[1, 1, 1]]);
  }
});

test("points are not joined where withheld rows could lie between them", () => {
  const quarters = [0, 3, 6, 9].map((month) => dayOf(2026, month, 1));
  assert.equal(lineAlong("time", quarters, WITHHELD).joined, true);
  assert.equal(lineAlong("time", quarters.slice(0, 2)).joined, true);
  assert.equal(lineAlong("text", ["a", "c"]).joined, true);
  for (const plot of [
    lineAlong("time", quarters.slice(0, 2), WITHHELD),
    lineAlong("text", ["a", "c"], WITHHELD),
  ]) {
    assert.equal(plot.joined, false);
    assert.match(plot.said, /not joined/);
  }
});

test("a long gap takes one slot", () => {
  const days = (last: number) =>
    lineAlong(
      "time",
      [1, 2, last].map((day) => dayOf(2020, 0, day)),
    );
  assert.equal(days(MAX_PLACES).slots.length, MAX_PLACES);
  assert.deepEqual(days(MAX_PLACES + 1).values, [[1, 1, null, 1]]);
  assert.match(days(MAX_PLACES + 1).said, /not to scale/);
  assert.deepEqual(lineAlong("number", [-1e308, 1e308]).values, [[1, null, 1]]);
});

test("a series column splits the rows only if it varies at one x", () => {
  const spec = simpleSpec("bar", "text", ["s"]);
  const follows = plotOf(spec, [
    ["a", 1, "north"],
    ["b", 2, "south"],
  ]);
  assert.deepEqual([follows.labels, follows.values], [["a · north", "b · south"], [[1, 2]]]);
  const varies = plotOf(spec, [
    ["a", 1, "north"],
    ["a", 2, "south"],
    ["b", 3, "south"],
  ]);
  assert.deepEqual(
    [varies.names, varies.values],
    [
      ["north", "south"],
      [
        [1, null],
        [2, 3],
      ],
    ],
  );
  const sparse = [
    ["2026-01-01", 1, "north"],
    ["2026-02-01", 2, "south"],
  ];
  assert.equal(plotOf(simpleSpec("line", "time", ["s"]), sparse, WITHHELD).joined, false);
});

test("rows with one x stay apart, and bars keep the query's order", () => {
  const plot = plotOf(simpleSpec("bar", "number"), [
    [7, 1],
    [null, 2],
    [null, 3],
    [5, 4],
  ]);
  assert.deepEqual([plot.labels, plot.values], [["7", "null", "null", "5"], [[1, 2, 3, 4]]]);
  assert.match(plot.said, /not added up/);
});

test("without an x, each y column is a bar", () => {
  const spec = specOf({ kind: "bar", x: null, y: ["b", "a"] }, [
    ["a", "number"],
    ["b", "number"],
  ]);
  const plot = plotOf(spec, [[1, "2.5"]]);
  assert.deepEqual([plot.labels, plot.values], [["b", "a"], [[2.5, 1]]]);
});

test("what does not fit is counted", () => {
  const many = Array.from({ length: 50 }, (_, at) => at);
  const bars = plotOf(
    simpleSpec("bar", "text"),
    many.map((at) => [`bar ${at}`, at]),
  );
  assert.deepEqual(bars.values, [many.slice(0, MAX_BARS)]);
  assert.match(bars.said, /first 40 of 50 bars/);
  const lines = plotOf(
    simpleSpec("line", "time", ["s"]),
    many.map((at) => ["2026-01-01", at, at]),
  );
  assert.deepEqual(lines.values.flat(), many.slice(0, MAX_SERIES));
  assert.match(lines.said, /first 8 of 50 series/);
});

test("weeks that happen to share a day of the month are not joined as months", () => {
  for (const weeks of [
    ["2026-02-02", "2026-03-02"],
    ["2027-02-01", "2027-03-01"],
  ]) {
    assert.equal(lineAlong("time", weeks, WITHHELD).joined, false);
  }
  assert.equal(lineAlong("time", ["2026-02-02", "2026-03-02"]).labels[1], "2026-02-09");
});

test("a total is not drawn as one of its parts", () => {
  const spec = simpleSpec("bar", "text", ["s"]);
  const rows = [
    ["a", 1, "p"],
    ["a", 2, "q"],
    ["a", 3, null],
    [null, 3, null],
  ];
  const plot = plotOf({ ...spec, chart: { ...spec.chart, has_totals: true } }, rows);
  assert.deepEqual([plot.names, plot.labels], [["p", "q"], ["a"]]);
  assert.match(plot.said, /2 rows are only in the table, since a null key may mark a total/);
  assert.deepEqual(plotOf(spec, rows).labels, ["a", "null"]);
});

test("bars leave a gap in a run of numbers, and keep any other order", () => {
  const bars = (...xs: number[]) =>
    plotOf(
      simpleSpec("bar", "number"),
      xs.map((x) => [x, 1]),
    );
  assert.deepEqual(bars(2020, 2021, 2023).values, [[1, 1, null, 1]]);
  assert.deepEqual(bars(2023, 2020, 2021).labels, ["2023", "2020", "2021"]);
  assert.deepEqual(bars(7, 40, 900).labels, ["7", "40", "900"]);
});

test("a label on the axis loses no digit", () => {
  assert.deepEqual(lineAlong("number", ["9007199254740993"]).labels, ["9007199254740993"]);
  const times = ["2026-01-01T10:00:00.001", "2026-01-01T10:00:00.002"];
  assert.equal(new Set(lineAlong("time", times).labels).size, 2);
});

test("an approximate value is drawn at its about, and keeps its digits and its margin", () => {
  const spec = approximating(simpleSpec("bar", "text"), "y");
  const ys = [{ about: "61.50", margin: "2.0" }, { about: 0, margin: 5 }, { about: 1.04 }, null];
  const rows = ys.map((y, at) => [{ about: at }, y]);
  const { labels, series } = plotOf(spec, rows, WITHHELD);
  assert.deepEqual(
    series[0]?.points.map(({ value, range, text }) => [value, range, text]),
    [
      [61.5, [59.5, 63.5], "61.50 ± 2.0"],
      [0, [-5, 5], "0 ± 5"],
      [1.04, undefined, "about 1.04"],
      [null, undefined, "withheld"],
    ],
  );
  // An exact column's JSON only looks like an approximate value.
  assert.equal(labels[0], '{"about":0}');
});

test("an approximate x has its place on an ordered axis", () => {
  const spec = approximating(simpleSpec("line", "number"), "x");
  const rows = [3, 1, 2].map((about) => [{ about, margin: 5 }, about * 10]);
  assert.deepEqual(plotOf(spec, rows).values, [[10, 20, 30]]);
});
