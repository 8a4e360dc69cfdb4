// The official client finds the issuer by itself and signs in, all over TLS, with each kind of key.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import {
  Client,
  ClientCredentialsProvider,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { folder, metrics, serve, until } from "./servers.js";

const TLS = ["--tls-cert", "chain.pem", "--tls-key", "key.pem"];

/** Gives anyone a token for the resource and the scope that they ask for. Returns its URL. */
async function startIssuer(context: TestContext, alg: string): Promise<string> {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  const [cert, key] = ["chain", "key"].map((name) => readFileSync(`${folder}/${name}.pem`));
  const server = createServer({ cert, key }).listen(0, "127.0.0.1");
  context.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const issuer = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const documents: Record<string, (form: URLSearchParams) => Promise<object>> = {
    "/.well-known/openid-configuration": async () => ({
      issuer,
      jwks_uri: `${issuer}/keys`,
      token_endpoint: `${issuer}/token`,
      authorization_endpoint: `${issuer}/authorize`,
      response_types_supported: ["code"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: [alg],
    }),
    "/keys": async () => ({ keys: [{ ...(await exportJWK(publicKey)), kid: "one", use: "sig" }] }),
    "/token": async (form) => ({
      token_type: "Bearer",
      access_token: await new SignJWT({
        scope: form.get("scope"),
        user: { name: `with ${form.get("scope")}` },
      })
        .setProtectedHeader({ alg, kid: "one", typ: "at+jwt" })
        .setIssuer(issuer)
        .setAudience(form.get("resource") ?? "")
        .setExpirationTime("5m")
        .sign(privateKey),
    }),
  };
  server.on("request", async (request, response) => {
    const document = documents[request.url ?? ""];
    const body = await document?.(new URLSearchParams(await text(request)));
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(body ?? {}));
  });
  return issuer;
}

const ALGORITHMS = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 EdDSA".split(" ");
for (const alg of ALGORITHMS) {
  test(`signing in with ${alg}`, async (context) => {
    const issuer = await startIssuer(context, alg);
    const oidc = ["--oidc-issuer", issuer, "--oidc-name-claim=user.name", "--oidc-scope=numbers"];
    const gateway = await serve(context, [...TLS, ...oidc], { SSL_CERT_FILE: "ca.pem" });
    const authProvider = new ClientCredentialsProvider({
      clientId: "tests",
      clientSecret: "unchecked",
      expectedIssuer: issuer,
    });
    const client = new Client({ name: "tallygate-tests", version: "0" });
    context.after(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(gateway.url, { authProvider }));
    const result = await client.callTool({ name: "get_metrics", arguments: metrics.arguments });
    assert.deepEqual(result.structuredContent, metrics.result);
    await until("the call is audited", () => gateway.audit.length > 0);
    assert.equal(gateway.audit[0]?.caller, "with numbers");

    const token = authProvider.tokens()?.access_token ?? "";
    const read = (token: string, from: URL) =>
      fetch(new URL("/metrics", from), { headers: { Authorization: `Bearer ${token}` } });
    assert.equal((await read(token, gateway.url)).status, 200);
    const [header, claims = "", signature] = token.split(".");
    const altered = Buffer.from(claims, "base64url").toString().replace("numbers", "letters");
    const forged = [header, Buffer.from(altered).toString("base64url"), signature].join(".");
    assert.equal((await read(forged, gateway.url)).status, 401);

    if (alg === ALGORITHMS[0]) {
      // Without the CA, the issuer's keys are not believed.
      const wary = await serve(context, [...oidc, "--oidc-audience", gateway.url.href]);
      assert.equal((await read(token, wary.url)).status, 503);
    }
  });
}
