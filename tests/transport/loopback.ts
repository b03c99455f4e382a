/** A listener and its clients on the loopback interface. */

import { fileURLToPath } from "node:url";
import { configureSync, resetSync } from "@logtape/logtape";
import { dial, listen, loadEngine, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { inProcessPair } from "../../lib/transport/in_process.ts";
import { portConnection } from "../../lib/transport/thread/mod.ts";
import { concat } from "../../lib/transport/varints.ts";
import { acceptWebSocket } from "../../lib/transport/websocket/server.ts";
import { limitsOf } from "../../lib/limits.ts";
import { serveHttp } from "../../lib/web/server.ts";
import { Inbox } from "../../lib/inbox.ts";
import { ENGINE } from "../support/cli.ts";

export const SCHEMES = ["moqt", "https"];
export const WEBSOCKET_SCHEMES = ["ws", "wss"];
/** Stands for a scheme in the tests that also run with no socket. */
export const IN_PROCESS = "memory";
/** Stands for a scheme in the tests that also run over a MessageChannel. */
export const THREAD = "thread";
export const PROTOCOLS = ["moqt-22", "moqt-21", "moqt-20"];
export const certificate = await selfSignedCertificate();
const engine = await loadEngine(ENGINE);

export const utf8 = (text) => new TextEncoder().encode(text);
export const hex = (text) => Uint8Array.fromHex(text.replace(/\s/g, ""));
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function readAll(stream) {
  const chunks = [];
  for (let chunk; (chunk = await stream.read());) chunks.push(chunk);
  return concat(...chunks);
}

export const readText = async (stream) => new TextDecoder().decode(await readAll(stream));

export async function writeAll(stream, text) {
  await stream.write(utf8(text));
  stream.finish();
}

export function serve(options = {}) {
  const inbox = new Inbox();
  const connections = [];
  const listener = listen({
    hostname: "localhost",
    port: 0,
    certificate,
    engine,
    protocols: PROTOCOLS,
    onConnection(connection) {
      connections.push(connection);
      inbox.push(connection);
    },
    ...options,
  });
  const url = (scheme, host = "localhost") => new URL(`${scheme}://${host}:${listener.port}/room?jwt=secret`);
  return {
    listener,
    url,
    accept: () => inbox.take(),
    async dial(scheme, overrides = {}) {
      const defaults = { protocols: PROTOCOLS, fingerprint: certificate.sha256 };
      const connection = await dial(url(scheme, overrides.host), { ...defaults, ...overrides });
      connections.push(connection);
      return connection;
    },
    /** Deno's own connection, with nothing of ours on top. */
    connectQuic: (alpn, overrides = {}) =>
      Deno.connectQuic({
        hostname: "127.0.0.1",
        port: listener.port,
        alpnProtocols: [alpn],
        caCerts: [certificate.cert],
        ...overrides,
      }),
    async [Symbol.asyncDispose]() {
      await Promise.all([listener.close(), ...connections.map(({ closed }) => closed)]);
    },
  };
}

/** As `serve`, on a TCP port that takes WebSockets of one scheme. */
export async function serveWebSockets(scheme, options = {}) {
  const inbox = new Inbox();
  const connections = [];
  const secure = scheme === "wss";
  const terms = {
    protocols: PROTOCOLS,
    ...options,
    limits: limitsOf(options.limits),
    onConnection(connection) {
      connections.push(connection);
      inbox.push(connection);
    },
  };
  const listener = await serveHttp({ hostname: "localhost", port: 0 }, () => new Response(), {
    ...terms,
    tls: secure ? options.certificate ?? certificate : undefined,
    upgrade: (request, head) =>
      acceptWebSocket({ request, head, secure, peer: request.socket.remoteAddress }, terms),
  });
  const url = (scheme, host = "localhost") => new URL(`${scheme}://${host}:${listener.port}/room?jwt=secret`);
  return {
    listener,
    url,
    accept: () => inbox.take(),
    async dial(scheme, overrides = {}) {
      const defaults = { protocols: PROTOCOLS, fingerprint: certificate.sha256 };
      const connection = await dial(url(scheme, overrides.host), { ...defaults, ...overrides });
      connections.push(connection);
      return connection;
    },
    async [Symbol.asyncDispose]() {
      for (const connection of connections) connection.close(0, "");
      await Promise.all([listener.close(), ...connections.map(({ closed }) => closed)]);
    },
  };
}

export async function pair(scheme, options) {
  if (scheme === IN_PROCESS) {
    const ends = inProcessPair({
      protocol: "moqt-22",
      path: "/room?jwt=secret",
      ...limitsOf(options?.limits),
    });
    return { ...ends, [Symbol.asyncDispose]: () => ends.client.close(0, "") };
  }
  if (scheme === THREAD) {
    const { port1, port2 } = new MessageChannel();
    const terms = { protocol: "moqt-22", path: "/room?jwt=secret" };
    const [client, server] = [port1, port2].map((port) => portConnection(port, terms));
    return {
      client,
      server,
      async [Symbol.asyncDispose]() {
        client.close(0, "");
        await server.closed;
      },
    };
  }
  const site = WEBSOCKET_SCHEMES.includes(scheme) ? await serveWebSockets(scheme, options) : serve(options);
  const client = await site.dial(scheme);
  return { ...site, client, server: await site.accept() };
}

/** Two of Deno's own connections, joined. */
export async function rawPair(alpn = "test") {
  const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1" });
  const listener = endpoint.listen({ ...certificate, alpnProtocols: [alpn] });
  const [server, client] = await Promise.all([
    listener.accept(),
    Deno.connectQuic({ ...endpoint.addr, alpnProtocols: [alpn], caCerts: [certificate.cert] }),
  ]);
  return {
    server,
    client,
    [Symbol.dispose]() {
      client.close();
      endpoint.close();
    },
  };
}

/** Collects log records until it is disposed. */
export function captureLog(lowestLevel = "info") {
  const records = [];
  configureSync({
    sinks: { list: (record) => records.push(record) },
    loggers: [
      { category: "sluice", sinks: ["list"], lowestLevel },
      { category: ["logtape", "meta"], sinks: [] },
    ],
  });
  return { records, [Symbol.dispose]: resetSync };
}

/** Starts `child.ts` in a process of its own, on Deno's engine. */
export function spawnChild(...args) {
  return new Deno.Command(Deno.execPath(), {
    args: [
      "run",
      "--allow-net",
      "--allow-env",
      "--v8-flags=--expose-gc",
      fileURLToPath(new URL("child.ts", import.meta.url)),
      ...args.map(String),
    ],
    env: { SLUICE_TEST_ENGINE: "deno" },
    stdout: "piped",
  }).spawn();
}
