// Two replicas behind the nginx config in the docs.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { metrics, newToken, nginx, serve, until } from "./servers.js";

const documented = readFileSync("../../docs/team.md", "utf8").match(/```nginx(.*?)```/s)?.[1] ?? "";

for (const signal of ["SIGTERM", "SIGKILL"] as const) {
  test(`no call fails when one of two replicas gets ${signal}`, async (context) => {
    const { token, flags } = newToken();
    const [first, second] = [await serve(context, flags), await serve(context, flags)];
    const address = await nginx(context, (address) =>
      documented
        .replace("10.0.1.5:8080", first.url.host)
        .replace("10.0.1.6:8080", second.url.host)
        .replace("listen 443", `listen ${address}`),
    );
    let calling = true;
    const caller = async () => {
      const client = new Client({ name: "tallygate-tests", version: "0" });
      const requestInit = { headers: { Authorization: `Bearer ${token}` } };
      const url = new URL(`https://${address}/mcp`);
      await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
      context.after(() => client.close());
      while (calling) {
        const result = await client.callTool({ name: "get_metrics", arguments: metrics.arguments });
        assert.deepEqual(result.structuredContent, metrics.result);
      }
    };
    const stopOne = async () => {
      await until("both answer", () => Math.min(first.audit.length, second.audit.length) > 50);
      first.process.kill(signal);
      const [code] = await once(first.process, "exit");
      assert.equal(code, signal === "SIGTERM" ? 0 : null);
      const before = second.audit.length;
      await until("the other goes on", () => second.audit.length > before + 200);
    };
    const stopped = stopOne().finally(() => {
      calling = false;
    });
    await Promise.all([stopped, ...Array.from({ length: 8 }, caller)]);
  });
}
