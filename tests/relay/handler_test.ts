import assert from "node:assert/strict";
import { WebSocket } from "ws";
import { connect, OptionError } from "../../lib/mod.ts";
import { assertFlows, mountedRelay } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";

const textAt = async (url, init?) => await (await fetch(url, init)).text();

/** The HTTP status that a request for a WebSocket gets. */
function statusOf(url, protocols, headers = {}) {
  const ws = new WebSocket(url, protocols, { headers }).on("error", () => {});
  return new Promise((resolve) => {
    ws.on("open", () => resolve(101));
    ws.on("unexpected-response", (_request, { statusCode }) => resolve(statusCode));
  }).finally(() => ws.terminate());
}

/** Puts a proxy before a port that adds these headers to a WebSocket's request, as a browser would. */
function adding(headers, port) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  listener.accept().then(async (near) => {
    listener.close();
    const far = await Deno.connect({ hostname: "127.0.0.1", port });
    const buffer = new Uint8Array(4096);
    const request = new TextDecoder().decode(buffer.subarray(0, await near.read(buffer)));
    const lines = Object.entries(headers).map(([name, text]) => `${name}: ${text}\r\n`).join("");
    await far.write(new TextEncoder().encode(request.replace(/^host: .*\r\n/im, lines)));
    await Promise.allSettled([near.readable.pipeTo(far.writable), far.readable.pipeTo(near.writable)]);
  });
  return `ws://127.0.0.1:${listener.addr.port}`;
}

Deno.test("A mounted relay serves sessions and routes under its prefix, and leaves the rest alone", async () => {
  await using relay = await mountedRelay({}, { prefix: "/moq/" });
  const far = await connect(`${relay.ws}/moq/room?label=far`);
  await assertFlows(await relay.connect({ path: "/room" }), far);
  const { path, label, peer } = relay.sessions()[0].view();
  assert.deepEqual([path, label, peer, relay.port, relay.httpPort], [
    "/room",
    "far",
    "127.0.0.1",
    0,
    undefined,
  ]);

  assert.equal(await textAt(`${relay.http}/moq/healthz`), "ok\n");
  for (
    const other of ["/healthz", "/moqhealthz", "/moq", "/moq/other", "/moq/api/sessions", "/moq/metrics"]
  ) {
    assert.equal(await textAt(relay.http + other), "app");
  }
  assert.equal(await textAt(`${relay.http}/moq/healthz`, { method: "POST" }), "app");
  assert.equal(await statusOf(`${relay.ws}/moq`, "chat"), 200);
  assert.equal(await statusOf(`${relay.ws}/moqx`, "qmux-01.moqt-22"), 200);
  assert.equal(await statusOf(`${relay.ws}/moq`, "qmux-01.moqt-7"), 406);
  assert.equal(await statusOf(`${relay.ws}/moq`, ["qmux-01.moqt-7", "qmux-01.moqt-22"]), 101);

  const drained = relay.drain({ uri: "ws://localhost:1" });
  assert.equal(await far.goAway, "ws://localhost:1/moq/room?label=far");
  assert.equal(await statusOf(`${relay.ws}/moq`, "qmux-01.moqt-22"), 503);
  await far.close();
  await drained;
});

Deno.test("The page is mounted only on request, and only at the root", async () => {
  await using plain = await mountedRelay();
  assert.equal(await textAt(plain.http), "app");
  assert.throws(() => plain.handler({ page: true, prefix: "/moq" }), OptionError);
  assert.throws(() => plain.handler({ prefix: "moq" }), /^OptionError: prefix: /);
  await using relay = await mountedRelay({}, { page: true });
  assert.match(await textAt(relay.http), /<html/);
});

Deno.test("A mounted API needs the admin token or the application's word, and its own origin", async () => {
  const admin = ({ headers }) =>
    headers.get("cookie") === "boom" ? assert.fail("thrown") : headers.get("cookie") === "boss";
  await using relay = await mountedRelay({}, { admin });
  const status = async (headers) =>
    (await fetch(`${relay.http}/api/sessions`, { method: "HEAD", headers })).status;
  assert.equal(await status({}), 403);
  assert.equal(await status({ cookie: "boss" }), 200);
  assert.equal(await status({ cookie: "boss", origin: "https://other.example" }), 403);
  assert.equal(await status({ cookie: "boom" }), 500);
  await relay.update({ adminToken: "secret" });
  assert.equal(await status({ authorization: "Bearer wrong" }), 401);
  assert.equal(await status({ authorization: "Bearer secret" }), 200);
  assert.equal(await status({ cookie: "boss" }), 200);
});

Deno.test("The hook gets a cookie from the same origin or a listed one, and never from another", async () => {
  const authorize = ({ headers }) => ({ subject: headers.cookie ?? headers.authorization ?? "nobody" });
  for (const start of [mountedRelay, localRelay]) {
    await using open = await start({ authorize });
    await using listing = await start({
      authorize,
      origins: ["https://friend.example"],
      trustedProxies: ["127.0.0.1"],
    });
    const visit = async (relay, extra) => {
      const headers = { host: "app.example", cookie: "ann", authorization: "Basic ann", ...extra };
      await (await connect(adding(headers, Number(new URL(relay.http).port)))).announce("room");
      return relay.sessions().at(-1).view();
    };
    assert.equal((await visit(open, {})).subject, "ann");
    assert.equal((await visit(open, { origin: "https://app.example" })).subject, "ann");
    for (const origin of ["https://other.example", "https://app.example:8443", "null"]) {
      assert.equal((await visit(open, { origin })).subject, "nobody");
    }
    assert.equal(
      (await visit(open, { origin: "http://app.example", "x-forwarded-proto": "https" })).subject,
      "nobody",
    );
    const { subject, peer } = await visit(listing, {
      origin: "https://friend.example",
      "x-forwarded-for": "192.0.2.1",
    });
    assert.deepEqual([subject, peer], ["ann", "192.0.2.1"]);
    assert.equal(await statusOf(listing.ws, "qmux-01.moqt-22", { origin: "https://other.example" }), 403);
  }
});
