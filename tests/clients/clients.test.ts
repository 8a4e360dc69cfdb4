// The official TypeScript clients and the Inspector, against the demo gateway.
// CLIENT_CONFIG names a file that holds the config which `tallygate demo --serve` prints.
// MCP_URL and MCP_TOKEN reach the same gateway over HTTP.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Json = Record<string, unknown>;
type Listing = { tools: { name: string; annotations?: { readOnlyHint?: boolean } }[] };
type Config = { mcpServers: { tallygate: { command: string; env: Record<string, string> } } };

interface Session {
  listTools(): Promise<Listing>;
  listResources(): Promise<{ resources: unknown[] }>;
  callTool(request: { name: string; arguments: Json }): Promise<Json>;
}

const configPath = process.env.CLIENT_CONFIG ?? assert.fail("CLIENT_CONFIG is not set");
const config: Config = JSON.parse(readFileSync(configPath, "utf8"));
const metrics: { arguments: Json; result: Json } = JSON.parse(
  readFileSync("get_metrics.json", "utf8"),
);
const identity = { name: "tallygate-tests", version: "0" };
// Claude Desktop starts its servers in the root folder.
const server = { ...config.mcpServers.tallygate, cwd: "/", stderr: "ignore" as const };
const url = new URL(process.env.MCP_URL ?? assert.fail("MCP_URL is not set"));
const withToken = {
  requestInit: { headers: { Authorization: `Bearer ${process.env.MCP_TOKEN}` } },
};

function assertTools({ tools }: Listing): void {
  const files = readdirSync("../../queries").filter((name) => name.endsWith(".sql"));
  assert.deepEqual(tools.map(({ name }) => `${name}.sql`).sort(), files.sort());
  for (const tool of tools) {
    assert.equal(tool.annotations?.readOnlyHint, true, tool.name);
  }
}

function assertFigures(result: Json): void {
  assert.deepEqual(result.structuredContent, metrics.result);
  const blocks = result.content as { text: string }[];
  assert.deepEqual(
    blocks.map(({ text }) => JSON.parse(text)),
    [metrics.result],
  );
}

// Once they have listed the tools, both SDKs hold each result to its output schema.
async function exercise(session: Session): Promise<void> {
  assertTools(await session.listTools());
  assertFigures(await session.callTool({ name: "get_metrics", arguments: metrics.arguments }));

  // These clients have no Apps, and a tool with a chart answers them as any other does.
  const trend = await session.callTool({ name: "monthly_growth", arguments: {} });
  assert.deepEqual(trend.content, [
    { type: "text", text: JSON.stringify(trend.structuredContent) },
  ]);
  assert.deepEqual((await session.listResources()).resources, []);

  const call = (name: string, args: Json) => session.callTool({ name, arguments: args });
  const small = await call("get_metrics", { region: ["Ain Sokhna"] });
  assert.equal((small.structuredContent as Json).withheld, true);
  // An approximate value is an object, and withheld groups are given together. Both must fit the schema.
  const incomes = (await call("income_by_segment", {})).structuredContent as { rows: Json[] };
  assert.deepEqual(Object.keys(incomes.rows[0]?.income as Json), ["about", "margin"]);
  const days = { since: "2025-01-01", until: "2025-01-08", grain: "day", by: "country" };
  const thin = (await call("revenue_breakdown", days)).structuredContent as Json;
  assert.deepEqual(Object.keys(thin.small_groups_combined as Json), ["payments", "revenue"]);
  const tables = await call("list_tables", {});
  assert.match(JSON.stringify(tables.structuredContent), /sales_ledger/);
  assert.equal((await call("get_metrics", {})).isError, true);
  await assert.rejects(call("run_sql", {}), { code: -32602 });
}

for (const way of ["stdio", "HTTP"]) {
  test(`@modelcontextprotocol/sdk, over ${way}`, async (context) => {
    const client = new ClientV1(identity);
    context.after(() => client.close());
    await client.connect(way === "stdio" ? new TransportV1(server) : new HttpV1(url, withToken));
    await exercise(client);
  });
}

const revisions: [string, ClientOptions][] = [
  ...["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(
    (revision): [string, ClientOptions] => [revision, { supportedProtocolVersions: [revision] }],
  ),
  ["2026-07-28", { versionNegotiation: { mode: "auto" } }],
];
for (const [revision, options] of revisions) {
  for (const way of ["stdio", "HTTP"]) {
    test(`@modelcontextprotocol/client, revision ${revision}, over ${way}`, async (context) => {
      const client = new Client(identity, options);
      context.after(() => client.close());
      await client.connect(
        way === "stdio"
          ? new StdioClientTransport(server)
          : new StreamableHTTPClientTransport(url, withToken),
      );
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      await exercise(client);
    });
  }
}

test("the Inspector", () => {
  const inspect = (...args: string[]) => {
    const target = ["--cli", "--config", configPath, "--server", "tallygate"];
    // It would otherwise look for the user's keychain.
    const env = { ...process.env, MCP_INSPECTOR_SECRET_STORE: "memory" };
    const options = { env, encoding: "utf8", stdio: "pipe" } as const;
    return JSON.parse(execFileSync("mcp-inspector", [...target, ...args], options));
  };
  assertTools(inspect("--method", "tools/list", "--strict"));
  const call = ["--method", "tools/call", "--tool-name", "get_metrics"];
  assertFigures(inspect(...call, "--tool-args-json", JSON.stringify(metrics.arguments)));
});
