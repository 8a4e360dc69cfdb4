// More connections than the gateway takes. Node.js raises its own limit on open files for them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { newToken, serve, until } from "./servers.js";

const MAX_CONNECTIONS = 900;

test("idle connections make room for a new caller", async (context) => {
  const { token, flags } = newToken();
  const { url } = await serve(context, flags);
  let closed = 0;
  for (let count = 0; count < MAX_CONNECTIONS; count++) {
    const socket = connect(Number(url.port), url.hostname).on("end", () => closed++);
    context.after(() => socket.destroy());
    socket.write(
      `GET /mcp HTTP/1.1\r\nHost: ${url.host}\r\nAuthorization: Bearer ${token}\r\n\r\n`,
    );
    await once(socket, "data");
  }
  assert.equal(closed, 0);
  const health = await fetch(new URL("/health", url), { signal: AbortSignal.timeout(20_000) });
  assert.equal(health.status, 200);
  await until("they are closed", () => closed === MAX_CONNECTIONS);
});
