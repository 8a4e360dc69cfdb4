// Tools and results that the demo cannot give.

import type { Spec } from "../../gateway/src/serve/chart/view/series.js";

export type Scale = Spec["columns"][number]["scale"];

/** The chart is of `y` by `x`, unless `chart` says otherwise. */
export function specOf(chart: Partial<Spec["chart"]>, columns: [string, Scale][]): Spec {
  return {
    name: "a_tool",
    description: "What the tool returns.",
    version: "0",
    chart: { kind: "line", x: "x", y: ["y"], series: [], has_totals: false, ...chart },
    columns: columns.map(([name, scale]) => ({ name, scale, description: "", approximate: false })),
  };
}

/** A result's text block. Each row has a value for each of the spec's columns, in order. */
export function textOf({ columns }: Spec, rows: unknown[][], flags: object = {}): string {
  const named = rows.map((row) =>
    Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])),
  );
  return JSON.stringify({ rows: named, truncated: false, withheld: false, ...flags });
}

/** Of the columns `x`, `y` and, if the chart has series, `s`. */
export function simpleSpec(kind: "line" | "bar", x: Scale, series: "s"[] = []): Spec {
  const keys = series.map((name): [string, Scale] => [name, "text"]);
  return specOf({ kind, series }, [["x", x], ["y", "number"], ...keys]);
}

/** The same spec, in which the named columns are approximate. */
export function approximating(spec: Spec, ...names: string[]): Spec {
  const columns = spec.columns.map((one) => ({ ...one, approximate: names.includes(one.name) }));
  return { ...spec, columns };
}

export const WITHHELD = {
  withheld: true,
  blanked: ["y"],
  note: "A null in y may be a withheld value: it is unknown, not zero.",
};

export function dayOf(year: number, month: number, day: number): string {
  return new Date(Date.UTC(year, month, day)).toISOString().slice(0, 10);
}
