import assert from "node:assert/strict";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { connect as connectTls } from "node:tls";
import { limitsOf } from "../../lib/limits.ts";
import { serveHttp } from "../../lib/web/mod.ts";
import { certificate, utf8 } from "../transport/loopback.ts";

const get = (path, headers = "") => `GET ${path} HTTP/1.1\r\nHost: x\r\n${headers}\r\n`;
const put = (path, header) => `PUT ${path} HTTP/1.1\r\nHost: x\r\n${header}\r\n\r\n`;
const LAST = get("/", "Connection: close\r\n");

/** A port on which `/large` is more than the kernel buffers, and `/echo` alone reads a body. */
async function site({ limits, tls } = {}) {
  const seen = { requests: 0, upgrades: 0 };
  const sockets = [];
  const server = await serveHttp({ hostname: "127.0.0.1", port: 0 }, async (request) => {
    seen.requests++;
    if (request.url.endsWith("/large")) return new Response(new Uint8Array(16 << 20));
    return new Response(request.url.endsWith("/echo") ? await request.text() : "hello");
  }, { tls, limits: limitsOf({ setupTime: 600_000, ...limits }), upgrade: () => seen.upgrades++ });
  function send(text) {
    const target = { host: "127.0.0.1", port: server.port, rejectUnauthorized: false };
    const socket = (tls ? connectTls(target) : connectTcp(target)).on("error", () => {});
    sockets.push(socket);
    socket.write(text);
    return socket;
  }
  return {
    seen,
    number: server.port,
    send,
    /** All that comes back until the server closes the connection. */
    exchange: (text) => rest(send(text)),
    async [Symbol.asyncDispose]() {
      for (const socket of sockets) socket.destroy();
      await server.close();
    },
  };
}

function rest(socket) {
  let text = "";
  socket.on("data", (chunk) => text += chunk).resume();
  return new Promise((resolve) => socket.on("close", () => resolve(text)));
}

const statuses = (text) => [...text.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status));

Deno.test("GET and HEAD are answered with a reason phrase and a Content-Length", async () => {
  await using port = await site();
  for (const method of ["GET", "HEAD"]) {
    const text = await port.exchange(LAST.replace("GET", method));
    assert.match(text, /^HTTP\/1\.1 200 OK\r\n.*content-length: 5\r\n/is);
    assert.equal(text.endsWith("hello"), method === "GET");
  }
});

Deno.test("A few pipelined requests are answered, and hundreds close the connection", async () => {
  await using port = await site();
  assert.deepEqual(statuses(await port.exchange(get("/").repeat(3) + LAST)), [200, 200, 200, 200]);
  await port.exchange(get("/").repeat(500) + LAST);
  assert.ok(port.seen.requests <= 4 + 16, `${port.seen.requests} were handled`);
});

Deno.test("A WebSocket is not opened while an earlier response is owed", async () => {
  await using port = await site();
  await port.exchange(get("/") + get("/", "Connection: Upgrade\r\nUpgrade: websocket\r\n"));
  assert.equal(port.seen.upgrades, 0);
});

Deno.test("A body that never comes has only the time for a request", async () => {
  await using port = await site({ limits: { setupTime: 300 } });
  assert.equal(await port.exchange(put("/echo", "Content-Length: 9")), "");
});

Deno.test("A client that reads no response keeps its place, and gives way to newer ones", async () => {
  await using port = await site({ limits: { handshakes: 2 } });
  const slow = port.send(get("/large"));
  await once(slow, "readable");
  for (let index = 0; index < 2; index++) await once(port.send(get("/")), "data");
  assert.ok((await rest(slow)).length < 16 << 20);
});

for (const [scheme, tls] of [["HTTP", undefined], ["HTTPS", certificate]]) {
  Deno.test(`Over ${scheme} a body is read or skipped, and the next request is answered`, async () => {
    await using port = await site({ tls });
    const size = 500_000;
    for (const path of ["/echo", "/"]) {
      const text = await port.exchange(put(path, `Content-Length: ${size}`) + "x".repeat(size) + LAST);
      assert.deepEqual([statuses(text), text.length > size], [[200, 200], path === "/echo"]);
    }
  });

  Deno.test(`Over ${scheme} a body that is too long closes the connection`, async () => {
    await using port = await site({ tls });
    assert.deepEqual(statuses(await port.exchange(put("/", "Content-Length: 2000000"))), [413]);
    const body = `200000\r\n${"x".repeat(2 << 20)}\r\n0\r\n\r\n`;
    assert.equal(await port.exchange(put("/echo", "Transfer-Encoding: chunked") + body + LAST), "");
  });
}

Deno.test("Over HTTPS a client that sends more requests and reads nothing is closed", async () => {
  await using port = await site({ tls: certificate });
  // A client of `node:tls` would go on reading.
  using client = await Deno.connectTls({
    hostname: "127.0.0.1",
    port: port.number,
    caCerts: [certificate.cert],
  });
  await client.write(utf8(get("/large")));
  await client.read(new Uint8Array(1));
  await client.write(utf8(get("/")));
  await assert.rejects(async () => {
    for (let bytes = 0; bytes < 64 << 20;) bytes += await client.write(new Uint8Array(1 << 16));
  });
});
