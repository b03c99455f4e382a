/** A relay behind nginx, which is configured as docs/deployment.md says. */

import assert from "node:assert/strict";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
// @ts-types="@types/ws"
import { WebSocket } from "ws";
import { selfSignedCertificate } from "../../lib/transport/certificate.ts";
import { WebSocketConnection } from "../../lib/transport/websocket/connection.ts";
import { NodeSocket, WS_OPTIONS } from "../../lib/transport/websocket/node_socket.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { findProgram } from "../../tests/support/programs.ts";
import { Scripted } from "../../tests/support/scripted.ts";
import { subFirst } from "./lines.ts";
import { LIFETIME, start } from "./support.ts";

const DRAFT = 22;
const PROXY = "127.0.0.1";

/** Another loopback address, from which a client dials so that it can be told from the proxy. */
const CLIENT = "127.0.0.7";

const FORGED = { "X-Forwarded-For": "203.0.113.9" };
const ADMIN_TOKEN = crypto.randomUUID();

/** A relay and the nginx in front of it. */
interface Site {
  /** The `wss://` URL of nginx. */
  readonly front: string;
  /** The `http://` URL of the relay. */
  readonly back: string;
  readonly cert: string;
  readonly fingerprint: string;
}

/** The documented block with each key of `changes` replaced, inside a configuration that writes only under its prefix. */
async function configuration(changes: Record<string, string>): Promise<string> {
  const page = await Deno.readTextFile(new URL("../../docs/deployment.md", import.meta.url));
  let [, block = ""] = /```nginx\n(.*?)```/s.exec(page) ?? [];
  for (const [documented, own] of Object.entries(changes)) {
    assert.ok(block.includes(documented), `the documented configuration lacks "${documented}"`);
    block = block.replaceAll(documented, own);
  }
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) =>
    `${use}_temp_path ${use};`
  );
  return `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${folders.join(" ")} ${block} }`;
}

/** nginx cannot be asked to pick a port. */
function freePort(): number {
  using listener = Deno.listen({ hostname: PROXY, port: 0 });
  return listener.addr.port;
}

async function withSite(program: string, body: (site: Site) => Promise<void>): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const folder = stack.adopt(await Deno.makeTempDir(), (folder) => Deno.remove(folder, { recursive: true }));
  const write = (name: string, text: string) => Deno.writeTextFile(`${folder}/${name}`, text);
  const { cert, key, sha256: fingerprint } = await selfSignedCertificate();
  await Promise.all([write("fullchain.pem", cert), write("privkey.pem", key), write("token", ADMIN_TOKEN)]);
  const flags = ["--http", `${PROXY}:0`, "--trusted-proxies", PROXY, "--admin-token-file", `${folder}/token`];
  const relay = stack.use(await serve(flags, LIFETIME));
  const port = freePort();
  const changes = {
    "listen 443": `listen ${PROXY}:${port}`,
    "/etc/sluice/tls": folder,
    "http://127.0.0.1:4443": relay.http,
  };
  await write("nginx.conf", await configuration(changes));
  const nginx = stack.use(start(program, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]));
  // nginx writes this file once it listens.
  while (!await Deno.stat(`${folder}/nginx.pid`).catch(() => false)) {
    if (await Promise.race([nginx.exited, sleep(20)])) throw new Error(nginx.stderr.text);
  }
  await body({ front: `wss://${PROXY}:${port}/live`, back: relay.http, cert, fingerprint });
}

/** Opens a session from {@linkcode CLIENT} with these headers, and gives the addresses that the relay's API lists. */
async function listedFor(url: string, site: Site, headers: Record<string, string> = {}): Promise<string[]> {
  const subprotocol = `qmux-02.moqt-${DRAFT}`;
  const ws = new WebSocket(url, subprotocol, { ...WS_OPTIONS, headers, localAddress: CLIENT, ca: site.cert });
  const [{ socket }] = await once(ws, "upgrade") as [IncomingMessage];
  const settled = { isServer: false, subprotocol, scheme: "wss", remoteHost: PROXY, path: "/live" } as const;
  const peer = new Scripted(new WebSocketConnection(new NodeSocket(ws, socket), settled));
  try {
    while (!peer.closed) {
      const response = await fetch(new URL("/api/sessions", site.back), {
        headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
      });
      const sessions: { peer: string }[] = await response.json();
      if (sessions.length > 0) return sessions.map(({ peer }) => peer);
      await sleep(20);
    }
    throw new Error(`the session closed: ${peer.closed.reason}`);
  } finally {
    peer.close();
    await peer.connection.closed;
  }
}

const CASES: Record<string, (site: Site) => Promise<void>> = {
  "sub prints what pub sends": ({ front, fingerprint }) =>
    subFirst((verb) =>
      new Sluice([verb, front, "interop/nginx", "--track", "lines", "--fingerprint", fingerprint], LIFETIME)
    ),
  "the API shows the client's address and not the proxy's": async (site) =>
    assert.deepEqual(await listedFor(site.front, site), [CLIENT]),
  "a forged X-Forwarded-For is not believed through the proxy": async (site) =>
    assert.deepEqual(await listedFor(site.front, site, FORGED), [CLIENT]),
  "a forged X-Forwarded-For is not believed from a client that goes round the proxy": async (site) =>
    assert.deepEqual(await listedFor(site.back.replace("http", "ws"), site, FORGED), [CLIENT]),
  "the API is closed to a client of the proxy that has no token": async ({ front, cert }) => {
    using client = Deno.createHttpClient({ caCerts: [cert] });
    const response = await fetch(new URL("/api/sessions", front.replace("wss", "https")), { client });
    assert.equal(response.status, 401, await response.text());
  },
};

/** The peer's name and its cases, or how to install it. */
export async function nginx() {
  const program = findProgram("nginx");
  if (!program) return { peer: "nginx", missing: 'run "apt-get install nginx", or set SLUICE_TEST_NGINX' };
  await using version = start(program, ["-v"]);
  const [peer] = await version.stderr.until(/nginx\/\S+/);
  const cases = Object.entries(CASES).map(([name, body]) => (
    { draft: DRAFT, scheme: "wss", name, run: () => withSite(program, body) }
  ));
  return { peer, cases };
}
