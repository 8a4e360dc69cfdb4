// The official conformance scenarios that ask for no session, and no particular tool or prompt.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { folder, newToken, nginx, serve } from "./servers.js";

type Check = { id: string; status: string; errorMessage?: string };

// With each, the checks in it that cannot pass here, and the words in which the suite says why.
const SCENARIOS: Record<string, Record<string, RegExp>> = {
  "server-initialize": {},
  "server-stateless": {
    "sep-2575-server-rejects-undeclared-capability": /does not list the diagnostic tool/,
    "sep-2575-missing-capability-http-400": /does not list the diagnostic tool/,
    "sep-2575-http-server-no-independent-requests-on-stream": /does not list the diagnostic tool/,
    "sep-2575-server-no-log-without-loglevel": /does not list the diagnostic tool/,
  },
  ping: {},
  "tools-list": {},
  "resources-list": {},
  "sep-2164-resource-not-found": {},
  "dns-rebinding-protection": {},
  "http-header-validation": {},
  caching: { "sep-2549-prompts-list-caching-hints": /-32601/ },
};

test("the conformance suite", async (context) => {
  const { token, flags } = newToken();
  const gateway = await serve(context, flags);
  // The suite cannot send a token.
  const address = await nginx(
    context,
    (address) => `server { listen ${address}; location / {
      proxy_pass ${gateway.url.origin}; proxy_http_version 1.1; proxy_set_header Host $http_host;
      proxy_set_header Authorization "Bearer ${token}"; } }`,
  );
  for (const [scenario, inapplicable] of Object.entries(SCENARIOS)) {
    await context.test(scenario, async (context) => {
      const output = mkdtempSync(`${folder}/conformance-`);
      const url = `http://${address}/mcp`;
      const suite = ["server", "--url", url, "--scenario", scenario, "--output-dir", output];
      await once(execFile("conformance", suite), "close");
      const file = `${output}/${readdirSync(output)[0]}/checks.json`;
      const checks: Check[] = JSON.parse(readFileSync(file, "utf8"));
      const passed = checks.filter(({ status }) => status === "SUCCESS");
      context.diagnostic(`${passed.length} checks passed`);
      assert.notEqual(passed.length, 0);
      for (const check of checks.filter(({ status }) => /FAILURE|WARNING/.test(status))) {
        const why = inapplicable[check.id];
        assert.ok(why?.test(check.errorMessage ?? ""), JSON.stringify(check));
      }
    });
  }
});
