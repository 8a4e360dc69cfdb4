// The page that the demo gateway serves, in a sandbox under the official bridge.
// CLIENT_CONFIG names a file that holds the config which `tallygate demo --serve` prints.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, type TestContext, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import {
  getToolUiResourceUri,
  type McpUiStyles,
  RESOURCE_MIME_TYPE,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Spec } from "../../gateway/src/serve/chart/view/series.js";
import { launch, type Setting, View } from "./view.js";
import { approximating, dayOf, simpleSpec, specOf, textOf, WITHHELD } from "./written.js";

type Answer = { rows: Record<string, string | null>[]; note?: string };

const configPath = process.env.CLIENT_CONFIG ?? assert.fail("CLIENT_CONFIG is not set");
const server = JSON.parse(readFileSync(configPath, "utf8")).mcpServers.tallygate;
const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } };
const client = new Client(
  { name: "tallygate-tests", version: "0" },
  { capabilities: { extensions } },
);
const browser = await launch();
after(() => Promise.all([browser.close(), client.close()]));
await client.connect(new StdioClientTransport({ ...server, stderr: "ignore" }));
const { tools } = await client.listTools();

async function pageOf(name: string): Promise<string> {
  const tool = tools.find((tool) => tool.name === name) ?? assert.fail(`no ${name}`);
  const uri = getToolUiResourceUri(tool) ?? assert.fail(`${name} has no chart`);
  const [page] = (await client.readResource({ uri })).contents;
  assert.equal(page?.mimeType, RESOURCE_MIME_TYPE);
  return "text" in page ? page.text : assert.fail("the page is no text");
}

/** The served page, with another tool's spec in it. */
async function openWith(context: TestContext, spec: Spec, setting?: Setting): Promise<View> {
  const json = JSON.stringify(spec).replaceAll("<", "\\u003c");
  const html = (await pageOf("monthly_growth")).replace(/(?<=id="spec">)[^<]+/, () => json);
  return View.open(browser, context, html, setting);
}

async function showCall(view: View, name: string, args: Record<string, unknown>) {
  const result = await client.callTool({ name, arguments: args });
  await view.show(result, args);
  return result;
}

async function openCall(context: TestContext, name: string, args = {}, setting?: Setting) {
  const view = await View.open(browser, context, await pageOf(name), setting);
  const result = await showCall(view, name, args);
  return { view, result, answer: result.structuredContent as Answer };
}

test("the demo's trend is a line over a table", async (context) => {
  const { view, answer } = await openCall(context, "monthly_growth", { since: "2025-01-01" });
  await view.keepPicture("trend");
  assert.ok(answer.rows.length > 12);
  const { kind, data, labels } = await view.chart();
  assert.equal(kind, "line");
  assert.deepEqual(data, [answer.rows.map(({ revenue }) => Number(revenue))]);
  assert.equal(labels[0], "2025-01");
  assert.ok((await view.paint(3)).solid > 0);
  assert.deepEqual(await view.table(), [
    ["month", "revenue", "growth_percent"],
    ...answer.rows.map((row) => Object.values(row).map((value) => value ?? "null")),
  ]);
  assert.deepEqual(await view.hover(2), ["2025-03-01", answer.rows[2]?.revenue]);
  assert.deepEqual(await view.texts(".arguments li"), ["since: 2025-01-01"]);
  assert.equal(
    await view.frame.getByRole("img", { name: "Line chart of revenue by month" }).count(),
    1,
  );
});

test("the demo's shares are bars from zero, from the text block alone", async (context) => {
  const view = await View.open(browser, context, await pageOf("segment_shares"));
  const { content, structuredContent } = await client.callTool({
    name: "segment_shares",
    arguments: {},
  });
  const { rows } = structuredContent as Answer;
  await view.show({ content });
  await view.keepPicture("shares");
  const { kind, data, labels, range } = await view.chart();
  assert.deepEqual([kind, range[0], rows.length], ["bar", 0, 3]);
  assert.deepEqual(
    labels,
    rows.map(({ segment }) => segment),
  );
  assert.deepEqual(data, [rows.map((row) => Number(row.share_percent))]);
});

test("the demo's approximate figures fit their output schema, and show their margins", async (context) => {
  const { view, result } = await openCall(context, "income_by_segment");
  await view.keepPicture("income");
  type Figure = { about: string | number; margin: string | number };
  const { rows, note } = result.structuredContent as {
    rows: Record<string, Figure>[];
    note: string;
  };
  const figures = rows.map(
    (row) => Object.values(row).find(({ margin }) => margin) ?? assert.fail("exact"),
  );
  assert.deepEqual((await view.chart()).data, [figures.map(({ about }) => Number(about))]);
  assert.equal((await view.hover(0))[1], `${figures[0]?.about} ± ${figures[0]?.margin}`);
  assert.deepEqual(await view.texts("[role=note]"), [note]);
  assert.deepEqual(await view.texts(".legend li"), ["Margin"]);
});

test("an empty result says so", async (context) => {
  const { view, answer } = await openCall(context, "monthly_growth", { since: "2040-01-01" });
  assert.deepEqual(answer.rows, []);
  assert.deepEqual(await view.texts("main > :not(:empty)"), ["No rows to show."]);
});

test("an error shows its text in place of the last chart", async (context) => {
  const { view } = await openCall(context, "segment_shares");
  const { isError, content } = await showCall(view, "segment_shares", { year: 1999 });
  await view.keepPicture("error");
  assert.equal(isError, true);
  assert.deepEqual(
    await view.texts("main > *"),
    content.map((block) => "text" in block && block.text),
  );
  await view.show('{"rows":[{"segment":');
  assert.match((await view.texts("[role=alert]")).join(), /could not be read/);
});

test("the note shows, even when every row is withheld", async (context) => {
  const spec = specOf({ kind: "bar", x: "region", y: ["unitsSold"] }, [
    ["region", "text"],
    ["unitsSold", "number"],
  ]);
  const view = await openWith(context, spec);
  for (const region of [["New Cairo", "Ain Sokhna"], ["Ain Sokhna"]]) {
    const { note } = (await showCall(view, "get_metrics", { region })).structuredContent as Answer;
    assert.ok(await view.frame.getByRole("note").isVisible());
    assert.deepEqual(await view.texts("[role=note]"), [note]);
    assert.deepEqual(await view.texts("td.text"), region.slice(0, -1));
  }
  await view.keepPicture("empty");
});

test("a line breaks at a withheld value and at a withheld row", async (context) => {
  const spec = simpleSpec("line", "time");
  const view = await openWith(context, spec);
  const values = [
    [7, 48],
    [0, 30],
    [1, 34],
    [2, null],
    [3, 41],
    [5, 39],
    [6, 45],
  ] as const;
  const rows = values.map(([month, y]) => [dayOf(2026, month, 1), y]);
  await view.show(textOf(spec, rows, { ...WITHHELD, computed_at: "2026-09-01T10:00:00+03:00" }));
  await view.keepPicture("withheld-line");
  assert.deepEqual((await view.chart()).data, [[30, 34, null, 41, null, 39, 45, 48]]);
  const [value, alone, row] = [await view.paint(2), await view.paint(3), await view.paint(4)];
  assert.ok(value.solid === 0 && value.hatched > 50, JSON.stringify(value));
  assert.ok(alone.solid > 0);
  assert.ok(row.solid + row.hatched === 0 && row.shaded > 300, JSON.stringify(row));
  assert.deepEqual(await view.hover(2), ["2026-03-01", "withheld"]);
  assert.deepEqual(await view.hover(4), ["2026-05", "no row"]);
  assert.deepEqual((await view.table())[4], ["2026-03-01", "withheld"]);
  assert.deepEqual(await view.texts(".legend li"), ["Withheld", "No value"]);
  assert.deepEqual(await view.texts("footer span"), [
    "7 rows",
    "Computed at 2026-09-01T10:00:00+03:00",
  ]);
});

for (const scale of ["text", "time"] as const) {
  test(`bars along ${scale} tell a withheld value from a zero and from NaN`, async (context) => {
    const spec = simpleSpec("bar", scale);
    const view = await openWith(context, spec);
    for (const last of [12, -12]) {
      const rows = [30, null, 0, "NaN", last].map((y, at) => [dayOf(2026, at, 1), y]);
      await view.show(textOf(spec, rows, WITHHELD));
      const [withheld, zero, nan] = [await view.paint(1), await view.paint(2), await view.paint(3)];
      assert.ok(withheld.solid === 0 && withheld.hatched > 50, JSON.stringify(withheld));
      assert.ok(zero.solid > 0 && zero.solid < 20 && zero.shaded < 50, JSON.stringify(zero));
      assert.ok(nan.solid + nan.hatched === 0 && nan.shaded > 300, JSON.stringify(nan));
      assert.ok((await view.paint(4)).solid > 50);
    }
    await view.keepPicture(`withheld-bars-${scale}`);
  });
}

test("a line's margin is a band that crosses no gap, and a lone point's is an error bar", async (context) => {
  const spec = approximating(simpleSpec("line", "time"), "y");
  const view = await openWith(context, spec);
  const rows = [30, 34, 33, null, 41, null, 45, 48].map((about, month) => [
    dayOf(2026, month, 1),
    about && { about, margin: 9 },
  ]);
  await view.show(textOf(spec, rows, WITHHELD));
  const { data, range } = await view.chart();
  assert.deepEqual(data, [[30, 34, 33, null, 41, null, 45, 48]]);
  assert.ok(Number(range[0]) <= 21 && Number(range[1]) >= 57, `${range}`);
  const painted = (slot: number, values: number[], aside = 0) =>
    Promise.all(values.map((value) => view.paintAt(slot, value, aside)));
  assert.deepEqual(await painted(1, [24, 26, 42, 44]), ["none", "band", "band", "none"]);
  assert.deepEqual(await painted(2, [27], 12), ["none"]);
  assert.deepEqual(await painted(4, [31, 33, 49, 51]), ["none", "solid", "solid", "none"]);
  assert.deepEqual(await view.hover(1), ["2026-02-01", "34 ± 9"]);
  await view.keepPicture("margin-line");
  assert.deepEqual(await view.texts("figcaption b"), ["y (approximate) by x"]);
  assert.deepEqual(await view.texts(".legend li"), ["Margin", "Withheld"]);
});

for (const scale of ["text", "time"] as const) {
  test(`bars along ${scale} have error bars, on an axis that holds them`, async (context) => {
    const spec = approximating(simpleSpec("bar", scale), "y");
    const view = await openWith(context, spec);
    const ys = [{ about: "60", margin: "45" }, { about: "2", margin: "12" }, null];
    const rows = ys.map((y, at) => [dayOf(2026, at, 1), y]);
    await view.show(textOf(spec, rows, WITHHELD));
    await view.keepPicture(`margin-bars-${scale}`);
    const { range } = await view.chart();
    assert.ok(Number(range[0]) <= -10 && Number(range[1]) >= 105, `${range}`);
    const painted = await Promise.all([12, 18, 102, 108].map((value) => view.paintAt(0, value)));
    assert.deepEqual(painted, ["solid", "ink", "ink", "none"]);
    assert.equal(await view.paintAt(1, -7), "ink");
  });
}

test("the combined small groups are the table's last row, and are not drawn", async (context) => {
  const plain = specOf({ kind: "bar", x: "department", y: ["pay"] }, [
    ["department", "text"],
    ["people", "number"],
    ["pay", "number"],
    ["index", "number"],
  ]);
  const spec = approximating(plain, "pay", "index");
  const view = await openWith(context, spec);
  const flags = {
    ...WITHHELD,
    small_groups_combined: { people: 11, pay: { about: "58000", margin: "36000" } },
  };
  const rows = [["Sales", 214, { about: "61400", margin: "1900" }, { about: "1.04" }]];
  await view.show(textOf(spec, rows, flags));
  await view.keepPicture("combined");
  const combined = ["Small groups combined", "11", "58000 ± 36000", ""];
  assert.deepEqual((await view.table()).slice(1), [
    ["Sales", "214", "61400 ± 1900", "about 1.04"],
    combined,
  ]);
  assert.deepEqual((await view.chart()).data, [[61400]]);
  assert.deepEqual(await view.texts("footer span"), ["1 row"]);

  await view.show(textOf(spec, [], flags));
  assert.deepEqual((await view.table()).slice(1), [combined]);
});

test("1,000 rows are all in the table, and a lone point among them shows", async (context) => {
  const spec = simpleSpec("line", "time");
  const view = await openWith(context, spec);
  const isBlank = (at: number) => at !== 500 && Math.abs(at - 500) < 20;
  const values = Array.from({ length: 1000 }, (_, at) =>
    isBlank(at) ? null : Math.round(900 + at + 200 * Math.sin(at / 30)),
  );
  await view.show(
    textOf(
      spec,
      values.map((y, at) => [dayOf(2024, 0, 1 + at), y]),
      WITHHELD,
    ),
  );
  await view.keepPicture("1000-rows");
  assert.deepEqual((await view.chart()).data, [values]);
  assert.equal((await view.table()).length, 1001);
  assert.ok((await view.paint(500)).solid > 0);
  assert.equal((await view.paint(490)).solid, 0);
  assert.ok((await view.frame.evaluate(() => window.innerHeight)) < 800);
});

test("1,000 long names fit a phone, and the chart says what it leaves out", async (context) => {
  const spec = simpleSpec("bar", "text");
  const view = await openWith(context, spec, { width: 320 });
  const rows = Array.from({ length: 1000 }, (_, at) => [
    `${at} ${"Long name ".repeat(6)}`,
    1000 - at,
  ]);
  await view.show(textOf(spec, rows));
  await view.keepPicture("narrow");
  assert.match((await view.texts(".remark")).join(), /first 40 of 1,000 bars/);
  assert.ok((await view.chart()).area.width > 140);
  assert.deepEqual(await view.hover(1), rows[1]?.map(String));
  assert.equal(await view.frame.evaluate(() => document.documentElement.scrollWidth), 320);
});

test("HTML is text, wherever it is", async (context) => {
  const html = '</script><img src="x.png" onerror="alert(1)"><!--';
  const spec = specOf({ kind: "bar", x: html, series: ["s"] }, [
    [html, "text"],
    ["y", "number"],
    ["s", "text"],
  ]);
  const columns = spec.columns.map((column) => ({ ...column, description: html }));
  const view = await openWith(context, { ...spec, columns, description: html });
  const rows = [
    [html, "1", html],
    [html, "2", "<u>&amp;</u>"],
  ];
  await view.show(textOf(spec, rows, { note: html, computed_at: html }), { [html]: html });
  assert.deepEqual(await view.hover(0), [html, "1", "2"]);
  await view.keepPicture("html");
  assert.deepEqual(await view.table(), [[html, "y", "s"], ...rows]);
  assert.deepEqual(await view.texts("header p, [role=note], .legend li"), [
    html,
    html,
    html,
    "<u>&amp;</u>",
  ]);
  assert.equal(await view.frame.locator("img, u").count(), 0);
  await view.show({ isError: true, content: [{ type: "text", text: html }] });
  assert.deepEqual(await view.texts("[role=alert]"), [html]);
});

test("values keep their digits, and columns their names and order", async (context) => {
  const spec = specOf({ kind: "bar", x: "__proto__", y: ["a.b", "1"] }, [
    ["__proto__", "text"],
    ["constructor", "text"],
    ["a.b", "number"],
    ["1", "number"],
  ]);
  const view = await openWith(context, spec);
  const json = '{"n":[9007199254740993,1.10],"2":null}';
  const digits = "12345678901234567890.123456789000";
  await view.show(`{"rows":[{"__proto__":"a","constructor":${json},"a.b":"${digits}","1":1e+19}]}`);
  assert.deepEqual(await view.table(), [
    ["__proto__", "constructor", "a.b", "1"],
    ["a", json, digits, "1e+19"],
  ]);
  assert.deepEqual(await view.hover(0), ["a", digits, "1e+19"]);
  assert.deepEqual((await view.chart()).data, [[Number(digits)], [1e19]]);
});

for (const kind of ["line", "bar"] as const) {
  test(`each series of a ${kind} chart has its own gaps`, async (context) => {
    const spec = simpleSpec(kind, "time", ["s"]);
    const view = await openWith(context, spec, { host: { theme: "dark" } });
    const series = {
      north: [5, 6, null, 8, 9],
      south: [3, undefined, 4, 5, 4],
      west: [1, 2, 2, 0, 3],
    };
    const rows = Object.entries(series).flatMap(([name, values]) =>
      values.flatMap((y, at) => (y === undefined ? [] : [[dayOf(2026, at, 1), y, name]])),
    );
    await view.show(textOf(spec, rows, WITHHELD));
    assert.deepEqual(await view.hover(1), ["2026-02-01", "6", "no row", "2"]);
    await view.keepPicture(`series-${kind}`);
    assert.deepEqual(
      (await view.chart()).data,
      Object.values(series).map((ys) => ys.map((y) => y ?? null)),
    );
    assert.deepEqual((await view.texts(".legend li")).slice(0, 4), [
      ...Object.keys(series),
      "Withheld",
    ]);
  });
}

test("the theme and the variables are the host's, also when they change", async (context) => {
  const { view } = await openCall(context, "monthly_growth", {}, { host: { theme: "dark" } });
  const colors = async () => [
    await view.frame.evaluate(() => getComputedStyle(document.body).backgroundColor),
    (await view.chart()).textColor,
  ];
  await view.keepPicture("dark");
  assert.deepEqual(await colors(), ["rgb(26, 28, 32)", "rgb(163, 171, 181)"]);
  const variables = {
    "--color-background-primary": "light-dark(rgb(250, 249, 245), rgb(48, 48, 46))",
    "--color-text-secondary": "light-dark(rgb(61, 61, 58), rgb(194, 192, 182))",
  } as McpUiStyles;
  await view.change({ styles: { variables } });
  assert.deepEqual(await colors(), ["rgb(48, 48, 46)", "rgb(194, 192, 182)"]);
  await view.change({ theme: "light" });
  assert.deepEqual(await colors(), ["rgb(250, 249, 245)", "rgb(61, 61, 58)"]);
  await view.change({ styles: {} });
  assert.deepEqual(await colors(), ["rgb(255, 255, 255)", "rgb(89, 99, 110)"]);
});

test("a host without a theme leaves it to the system", async (context) => {
  const view = await openWith(context, simpleSpec("line", "time"), { host: {}, system: "dark" });
  assert.equal(await view.frame.locator("html").getAttribute("data-theme"), "dark");
});

test("the view waits, hears only its parent, and can be cancelled and torn down", async (context) => {
  const spec = simpleSpec("bar", "text");
  const view = await openWith(context, spec);
  const text = textOf(spec, [["a", 1]]);
  await view.frame.evaluate((text) => {
    const params = { content: [{ type: "text", text }] };
    window.postMessage({ jsonrpc: "2.0", method: "ui/notifications/tool-result", params }, "*");
    return new Promise((heard) => window.addEventListener("message", () => heard(null)));
  }, text);
  assert.deepEqual(await view.texts("main > *"), ["Waiting for the result…"]);

  await view.page.evaluate(() => window.bridge.sendToolCancelled({ reason: "By the user." }));
  await view.settle();
  assert.deepEqual(await view.texts("main > *"), ["The call was cancelled. By the user."]);
  const code = await view.page.evaluate(() =>
    window.bridge.request({ method: "tools/list" }).catch((error) => error.code),
  );
  assert.equal(code, -32601);

  await view.show(text);
  const charts = () => view.frame.evaluate(() => Object.keys(window.Chart.instances).length);
  assert.equal(await charts(), 1);
  assert.deepEqual(await view.page.evaluate(() => window.bridge.teardownResource({})), {});
  assert.equal(await charts(), 0);
});
