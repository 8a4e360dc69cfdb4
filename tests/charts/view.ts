// A page in headless Chromium, as a test sees it. SCREENSHOTS names a folder to keep pictures in.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { TestContext } from "node:test";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { McpUiHostContext } from "@modelcontextprotocol/ext-apps/app-bridge";
import { type Browser, chromium, type Frame, type Page } from "playwright-core";

export type Setting = { host?: McpUiHostContext; width?: number; system?: "light" | "dark" };

const SCALE = 1.5;

export function launch(): Promise<Browser> {
  const paths = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: paths.find(existsSync) ?? assert.fail("chromium is not on PATH"),
    // A sandboxed frame does not get the scale that its page is given.
    args: ["--disable-gpu", "--disable-quic", `--force-device-scale-factor=${SCALE}`],
  });
}

export class View {
  private constructor(
    readonly page: Page,
    readonly frame: Frame,
  ) {}

  /** The test fails if the page makes a request, opens a dialog, or logs a warning or an error. */
  static async open(browser: Browser, test: TestContext, html: string, setting: Setting = {}) {
    const page = await browser.newPage({
      viewport: { width: setting.width ?? 720, height: 1400 },
      colorScheme: setting.system ?? "light",
      deviceScaleFactor: SCALE,
      // Behind UTC, where a date that is read as local time falls on the day before.
      timezoneId: "America/Los_Angeles",
    });
    page.setDefaultTimeout(15_000);
    const faults: string[] = [];
    page.on("request", (request) => faults.push(request.url()));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      // Only the tests read pixels back.
      if (message.text().includes("willReadFrequently")) return;
      if (["error", "warning"].includes(message.type())) faults.push(message.text());
    });
    test.after(async () => {
      await page.close();
      assert.deepEqual(faults, []);
    });
    await page.addScriptTag({ path: "dist/host.js" });
    const host = JSON.stringify(setting.host ?? { theme: "light" });
    await page.evaluate(({ html, host }) => window.mount(html, JSON.parse(host)), { html, host });
    return new View(page, page.frames()[1] ?? assert.fail("no frame"));
  }

  /** Waits until the view has handled what was sent, and the host has given it its height. */
  async settle(): Promise<void> {
    await this.page.evaluate(() => window.bridge.request({ method: "ping" }));
    await this.frame.waitForFunction(
      () => window.innerHeight === Math.ceil(document.body.getBoundingClientRect().height),
    );
  }

  /** A string is sent as the text block alone. */
  async show(result: CallToolResult | string, args: Record<string, unknown> = {}): Promise<void> {
    const whole =
      typeof result === "string" ? { content: [{ type: "text", text: result }] } : result;
    await this.page.evaluate(
      async (json) => {
        const [args, whole] = JSON.parse(json);
        await window.bridge.sendToolInput({ arguments: args });
        await window.bridge.sendToolResult(whole);
      },
      JSON.stringify([args, whole]),
    );
    await this.settle();
  }

  async change(context: McpUiHostContext): Promise<void> {
    const json = JSON.stringify(context);
    await this.page.evaluate((json) => window.bridge.sendHostContextChange(JSON.parse(json)), json);
    await this.settle();
  }

  texts(selector: string): Promise<string[]> {
    return this.frame.locator(selector).allTextContents();
  }

  table(): Promise<(string | null)[][]> {
    return this.frame.$$eval("tr", (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
  }

  /** What Chart.js was given and made of it. Places are in CSS pixels from the canvas's corner. */
  chart() {
    return this.frame.$eval("canvas", (canvas) => {
      const chart = window.Chart.getChart(canvas);
      const sideways = chart?.options.indexAxis === "y";
      const [slots, values] = (sideways ? ["y", "x"] : ["x", "y"]).map((id) => chart?.scales[id]);
      if (!chart || !slots || !values) throw new Error("nothing is drawn");
      return {
        kind: chart.getDatasetMeta(0).type,
        data: chart.data.datasets.map(({ data }) => [...data]),
        labels: slots.ticks.map(({ label }) => label),
        range: [values.min, values.max],
        sideways,
        area: chart.chartArea,
        centres: (chart.data.labels ?? []).map((_, at) => slots.getPixelForValue(at)),
        textColor: chart.options.scales?.x?.ticks?.color,
      };
    });
  }

  /** Counts the pixels across a slot's middle: a bar or a line is solid, and a gap's mark faint. */
  async paint(slot: number): Promise<{ solid: number; hatched: number; shaded: number }> {
    const { area, centres, sideways } = await this.chart();
    const edge = (centres[slot] ?? assert.fail("no such slot")) - 1;
    const box = sideways
      ? ([area.left - 2, edge, area.width + 4, 2] as const)
      : ([edge, area.top - 2, 2, area.height + 4] as const);
    return this.frame.$eval(
      "canvas",
      (canvas, [x, y, width, height]) => {
        const ratio = window.devicePixelRatio;
        const image = canvas
          .getContext("2d")
          ?.getImageData(x * ratio, y * ratio, width * ratio, height * ratio);
        const counts = { solid: 0, hatched: 0, shaded: 0 };
        for (let at = 0; image && at < image.data.length; at += 4) {
          const [red = 0, , blue = 0, alpha = 0] = image.data.subarray(at, at + 4);
          // The first series is blue, and the grid and the text are grey.
          if (blue - red > 80) counts[alpha > 230 ? "solid" : "hatched"]++;
          else if (alpha > 10 && alpha < 30) counts.shaded++;
        }
        return counts;
      },
      box,
    );
  }

  /** What is painted at a value, `aside` pixels along from a slot's middle. */
  async paintAt(
    slot: number,
    value: number,
    aside = 0,
  ): Promise<"ink" | "solid" | "band" | "none"> {
    const { area, centres, range, sideways } = await this.chart();
    const [min = 0, max = 0] = range;
    const share = (value - min) / (max - min);
    const along = (centres[slot] ?? assert.fail("no such slot")) + aside;
    const [x, y] = sideways
      ? [area.left + share * area.width, along]
      : [along, area.bottom - share * area.height];
    const [red = 0, , blue = 0, alpha = 0] = await this.frame.$eval(
      "canvas",
      (canvas, { x, y }) => {
        const ratio = window.devicePixelRatio;
        return [...(canvas.getContext("2d")?.getImageData(x * ratio, y * ratio, 1, 1).data ?? [])];
      },
      { x, y },
    );
    if (alpha > 200 && blue < 80) return "ink";
    if (blue - red <= 80) return "none";
    return alpha > 200 ? "solid" : "band";
  }

  /** The tooltip's title and values. */
  async hover(slot: number): Promise<string[]> {
    const { area, centres, sideways } = await this.chart();
    const centre = centres[slot] ?? assert.fail("no such slot");
    const position = sideways ? { x: area.left + 40, y: centre } : { x: centre, y: area.top + 40 };
    await this.frame.locator("canvas").hover({ position });
    await this.frame.getByRole("tooltip").waitFor();
    return this.texts(".tooltip :is(strong, b)");
  }

  async keepPicture(name: string): Promise<void> {
    const folder = process.env.SCREENSHOTS;
    if (folder) await this.page.locator("iframe").screenshot({ path: join(folder, `${name}.png`) });
  }
}
