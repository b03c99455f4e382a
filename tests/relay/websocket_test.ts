import assert from "node:assert/strict";
import { once } from "node:events";
import { WebSocket } from "ws";
import { connect, SessionCode } from "../../lib/mod.ts";
import { Networks } from "../../lib/relay/networks.ts";
import { clientBehind } from "../../lib/relay/proxies.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { scrape } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";

const ANY_PORT = { hostname: "localhost", port: 0 };

const sessionsOf = async ({ http }) => await (await fetch(`${http}/api/sessions`)).json();

/** Starts a track from one client to another, and gives a function that proves that it still flows. */
async function flow(publisher, subscriber) {
  const writer = await publisher.publish("room", "chat");
  const reader = (await subscriber.subscribe("room", "chat"))[Symbol.asyncIterator]();
  return async (text) => {
    writer.write(new TextEncoder().encode(text));
    assert.equal(new TextDecoder().decode((await reader.next()).value.payload), text);
  };
}

/** The HTTP status that a request for a WebSocket gets. */
function statusOf(url, headers = {}) {
  const ws = new WebSocket(url, "qmux-01.moqt-18", { headers }).on("error", () => {});
  return new Promise((resolve) => {
    ws.on("open", () => resolve(101));
    ws.on("unexpected-response", (_request, { statusCode }) => resolve(statusCode));
  }).finally(() => ws.terminate());
}

Deno.test("WebSocket carries tracks to and from QUIC at every draft, and shows in the API and metrics", async () => {
  await using relay = await localRelay();
  for (const draft of [18, 19, 20, 21, 22, 23]) {
    const near = await connect(`${relay.ws}${draft}?label=tcp`, { drafts: [draft] });
    const far = await connect(`${relay.quic}${draft}`);
    await (await (draft % 2 ? flow(near, far) : flow(far, near)))("hello");
    const session = (await sessionsOf(relay)).findLast(({ label }) => label === "tcp");
    assert.deepEqual([session.transport, session.draft, session.path], ["websocket", draft, `/live${draft}`]);
    assert.equal((await scrape(relay.http))[`sluice_sessions{draft="${draft}",transport="websocket"}`], 1);
    await Promise.all([near.close(), far.close()]);
  }
});

Deno.test("A session over wss:// outlives a renewal, and new clients get the new certificate", async () => {
  const [first, next] = [await selfSignedCertificate(), await selfSignedCertificate()];
  await using relay = await localRelay({ https: ANY_PORT, certificate: first });
  const url = `wss://localhost:${relay.httpsPort}/live`;
  const send = await flow(await connect(url, { ca: first.cert }), await connect(url));
  await send("before");
  await relay.update({ certificate: next });
  await send("after");
  await assert.rejects(connect(url, { fingerprint: first.sha256 }), /does not match/);
  assert.ok((await connect(url, { fingerprint: next.sha256 })).isOpen);
});

Deno.test("An https:// URL reaches the relay over WebSocket when UDP gets no answer", async () => {
  await using relay = await localRelay({ https: ANY_PORT });
  assert.notEqual(relay.httpsPort, relay.port);
  await (await connect(`https://localhost:${relay.httpsPort}/live`)).announce("room");
  assert.deepEqual((await sessionsOf(relay)).map(({ transport }) => transport), ["websocket"]);
});

Deno.test("With HTTPS on the UDP port's number, one host and port serve every scheme", async () => {
  await using relay = await localRelay({ http: false, https: ANY_PORT });
  const at = (scheme) => connect(`${scheme}://localhost:${relay.port}/live`);
  await (await flow(await at("https"), await at("wss")))("hello");
});

Deno.test("An edge takes a track from its upstream over WebSocket", async () => {
  await using origin = await localRelay();
  await using edge = await localRelay({ upstream: `ws://localhost:${origin.httpPort}` });
  await (await flow(await connect(origin.quic), await connect(edge.ws)))("through");
});

Deno.test("Origins, the limit on sessions and the switch apply to WebSocket", async () => {
  await using relay = await localRelay({ origins: ["https://good.example"] });
  assert.equal(await statusOf(relay.ws, { origin: "https://bad.example" }), 403);
  assert.equal(await statusOf(relay.ws, { origin: "https://good.example" }), 101);
  assert.equal((await scrape(relay.http))['sluice_refusals_total{cause="origin"}'], 1);

  await using full = await localRelay({ limits: { sessions: 1 } });
  await connect(full.quic);
  await assert.rejects(connect(full.ws), /too many sessions/);

  await using off = await localRelay({ websocket: false });
  await assert.rejects(connect(off.ws), /refused WebSocket with HTTP status 404/);
  assert.equal((await (await fetch(`${off.http}/relay.json`)).json()).websocket, false);
});

Deno.test("A drain sends a WebSocket client to a WebSocket URL, and refuses new ones", async () => {
  await using relay = await localRelay();
  const client = await connect(`${relay.ws}?label=x`);
  await client.announce("room");
  const drained = relay.drain({ uri: "moqt://next.example:4443", timeout: 1000 });
  assert.equal(await statusOf(relay.ws), 503);
  assert.equal(await client.goAway, "ws://next.example:4443/live?label=x");
  await drained;
  assert.equal((await client.closed).code, SessionCode.GOAWAY_TIMEOUT);
});

Deno.test("Limits by address count the client that a trusted proxy names, and the API stays private", async () => {
  await using relay = await localRelay({
    trustedProxies: ["127.0.0.1", "::1"],
    limits: { sessionsPerAddress: 1 },
  });
  const sockets = [];
  for (const client of ["192.0.2.1", "192.0.2.2", "192.0.2.1"]) {
    sockets.push(new WebSocket(relay.ws, "qmux-02.moqt-22", { headers: { "x-forwarded-for": client } }));
    await once(sockets.at(-1), "open");
  }
  await once(sockets[2], "close");
  assert.equal((await scrape(relay.http))['sluice_refusals_total{cause="sessions_per_address"}'], 1);
  const forwarded = await fetch(`${relay.http}/api/sessions`, {
    headers: { "x-forwarded-for": "192.0.2.1" },
  });
  assert.deepEqual([forwarded.status, /admin-token-file/.test(await forwarded.text())], [403, true]);
});

Deno.test("The client is the nearest sender that is not a trusted proxy", () => {
  const proxies = new Networks(["10.0.0.0/8"]);
  const cases = [
    ["192.0.2.9", "198.51.100.1", "192.0.2.9"],
    ["10.0.0.1", undefined, "10.0.0.1"],
    ["10.0.0.1", "198.51.100.1, 192.0.2.9", "192.0.2.9"],
    ["::ffff:10.0.0.1", "198.51.100.1, 192.0.2.9:5000,10.0.0.2", "192.0.2.9"],
    ["10.0.0.1", "[2001:DB8::1]:443", "2001:db8::1"],
    ["10.0.0.1", "192.0.2.9, <script>", "10.0.0.1"],
  ];
  for (const [peer, forwardedFor, client] of cases) {
    assert.equal(clientBehind({ peer, secure: false }, { forwardedFor }, proxies).peer, client);
  }
  assert.ok(clientBehind({ peer: "::1", secure: false }, { forwardedProto: "https" }, proxies).secure);
});
