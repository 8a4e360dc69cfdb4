// The demo's gateway and nginx, each until its test ends. `.ci/team` supplies the environment.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";

type Demo = { command: string; env: Record<string, string> };
export type Gateway = { process: ChildProcess; url: URL; audit: Record<string, unknown>[] };

const supplied = (name: string) => process.env[name] ?? assert.fail(`${name} is not set`);
const demo: Demo = JSON.parse(readFileSync(supplied("CLIENT_CONFIG"), "utf8")).mcpServers.tallygate;

/** It holds `ca.pem`, and `chain.pem` and `key.pem` for 127.0.0.1. */
export const folder = supplied("TEAM_FOLDER");
export const metrics: { arguments: Record<string, unknown>; result: unknown } = JSON.parse(
  readFileSync("get_metrics.json", "utf8"),
);

export function newToken(): { token: string; flags: string[] } {
  const flags = ["--tokens", `${mkdtempSync(`${folder}/tokens-`)}/tokens`];
  const token = execFileSync(demo.command, ["token", "add", "tests", ...flags]);
  return { token: token.toString().trim(), flags };
}

export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (let tries = 0; !(await holds()); tries++) {
    assert.ok(tries < 1000, `never: ${what}`);
    await setTimeout(20);
  }
}

export async function serve(context: TestContext, flags: string[], env = {}): Promise<Gateway> {
  const child = spawn(demo.command, ["serve", "--http", "127.0.0.1:0", ...flags], {
    cwd: folder,
    env: { ...demo.env, TALLYGATE_RATE_LIMIT: "0", ...env },
  });
  context.after(() => child.kill());
  const audit: Gateway["audit"] = [];
  let url = "";
  createInterface(child.stderr).on("line", (line) => {
    if (line.startsWith("{")) audit.push(JSON.parse(line));
    else if (line.includes("listening on")) url = line.slice(line.indexOf("http"));
    else context.diagnostic(line);
  });
  await until("the gateway listens", () => url !== "");
  return { process: child, url: new URL(url), audit };
}

/** `block` writes what goes inside `http`, given the address to listen on. Returns that address. */
export async function nginx(
  context: TestContext,
  block: (address: string) => string,
): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = `${folder}/${port}.conf`;
  writeFileSync(
    config,
    `daemon off; master_process off; pid ${port}.pid; events {}
     http { access_log off; ${kinds.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
     ${block(`127.0.0.1:${port}`)} }`,
  );
  const child = spawn(supplied("NGINX"), ["-p", folder, "-c", config, "-e", `${port}.log`]);
  context.after(() => child.kill());
  await until("nginx listens", async () => {
    const socket = connect(port, "127.0.0.1");
    const [connected] = await Promise.allSettled([once(socket, "connect")]);
    socket.destroy();
    return connected.status === "fulfilled";
  });
  return `127.0.0.1:${port}`;
}
