import assert from "node:assert/strict";
import { connect, OptionError, parseProfile, SessionCode } from "../../lib/mod.ts";
import { pathTo } from "../../tools/bench/path.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";

async function site(options) {
  const relay = await localRelay({ authorize: ({ query }) => ({ subject: query.name }), ...options });
  async function api(method, path, body) {
    const response = await fetch(`${relay.http}/api/sessions${path}`, { method, body });
    return [response.status, await (response.ok ? response.json() : response.text())];
  }
  async function join(url, options) {
    const opened = new Promise((resolve) => relay.on("session.open", ({ id }) => resolve(id)));
    const client = await connect(url, { fingerprint: relay.fingerprint, ...options });
    return [client, await opened];
  }
  return Object.assign(relay, { api, join });
}

const KICKED = { code: SessionCode.UNAUTHORIZED, reason: "closed by the operator", local: false };

for (const transport of ["quic", "https", "ws"]) {
  Deno.test(`DELETE closes a session over ${transport}, and a client that reconnects stays away`, async () => {
    await using relay = await site();
    const [client, id] = await relay.join(relay[transport], { reconnect: true });
    await assertFlows(await relay.connect({ path: "/live" }), client);
    const [status, { sent }] = await relay.api("DELETE", `/${id}`);
    assert.deepEqual([status, sent.objects, await client.closed], [200, 1, KICKED]);
    for (const gone of [id, "x", "1e0", "-1"]) assert.equal((await relay.api("DELETE", `/${gone}`))[0], 404);
    assert.equal(relay.sessions().length, 1);
  });
}

Deno.test("a viewer behind a full link learns the code too, over QUIC and WebTransport", async () => {
  const loopback = { hostname: "127.0.0.1", port: 0 };
  await using relay = await site({ listen: loopback });
  await using path = await pathTo({ moqt: relay.quic }, { bitsASecond: 2e6, roundTrip: 50 });
  const writer = await (await relay.connect({ path: "/" })).publish("room", "video");
  async function closeViewer(url) {
    const [client, id] = await relay.join(url);
    const objects = (await client.subscribe("room", "video"))[Symbol.asyncIterator]();
    for (const size of [1, 100_000]) writer.write(new Uint8Array(size));
    await objects.next();
    await relay.api("DELETE", `/${id}`);
    return await client.closed;
  }
  for (const url of [path.moqt, path.https]) {
    // Deno sends a close only once, so now and then it is lost. Without the wait for a receipt, it always is.
    const first = await closeViewer(url);
    assert.deepEqual(first.code === undefined ? await closeViewer(url) : first, KICKED);
  }
});

Deno.test("sessions are listed and closed by subject, and a request that names none closes none", async () => {
  await using relay = await site();
  const clients = [];
  for (const query of ["?name=a%2Bb@c", "?name=bob", "", "?name=a%2Bb@c"]) {
    clients.push(await relay.join(relay.ws + query));
  }
  const ids = async (...request) => (await relay.api(...request))[1].map(({ id }) => id);
  const [first, bob, nameless, second] = clients.map(([, id]) => id);
  assert.deepEqual(await ids("GET", "?subject=a%2Bb@c"), [first, second]);
  assert.deepEqual([await ids("GET", "?subject="), await ids("DELETE", "?subject=null")], [[], []]);
  assert.equal((await relay.api("GET", `/${bob}`))[1].subject, "bob");
  for (const query of ["", "?subject=", "?sub=bob", "?reason=all", "?subject=bob&path=/other"]) {
    assert.equal((await relay.api("DELETE", query))[0], 400, query);
  }
  assert.equal((await relay.api("DELETE", "/"))[0], 404);
  assert.deepEqual(await ids("DELETE", "?subject=a%2Bb@c&reason=unpaid"), [first, second]);
  assert.deepEqual(await clients[3][0].closed, { ...KICKED, reason: "unpaid" });
  assert.deepEqual(await ids("GET", ""), [bob, nameless]);
  await Promise.all(clients.map(([client]) => client.close()));
});

Deno.test("the API sends one session one GOAWAY, and reshapes it with a plan", async () => {
  await using relay = await site({ plans: [parseProfile('discipline = "fifo"', { name: "gold.v2" })] });
  const [[moved, first], [staying, second]] = [await relay.join(relay.quic), await relay.join(relay.quic)];
  assert.equal((await relay.api("PUT", `/${first}/profile`, "gold.v2\r\n"))[1].profile, "gold.v2");
  assert.equal(
    (await relay.api("POST", `/${first}/goaway`, '{"uri":"moqt://localhost:1","timeout":300}'))[0],
    200,
  );
  assert.equal(await moved.goAway, "moqt://localhost:1/live");
  assert.deepEqual([(await moved.closed).code, staying.goingAway], [SessionCode.GOAWAY_TIMEOUT, false]);
  const statuses = [];
  for (const id of [first, second, second]) statuses.push((await relay.api("POST", `/${id}/goaway`))[0]);
  assert.deepEqual([statuses, await staying.goAway], [[404, 200, 409], ""]);
  await staying.close();
});

Deno.test("a drain, a handle and the API refuse what no GOAWAY can carry, and the session is unharmed", async () => {
  await using relay = await site();
  const [client, id] = await relay.join(relay.quic);
  const [handle] = relay.sessions();
  const uris = ["relay2.example", "relay2.example:4443", "http://a", "moqt://", "moqt://a:0", 7, null];
  for (
    const options of [...uris.map((uri) => ({ uri })), { timeout: -1 }, { timeout: "5s" }, {
      url: "moqt://a",
    }]
  ) {
    await assert.rejects(relay.drain(options), OptionError);
    assert.throws(() => handle.goAway(options), OptionError);
    const [status, text] = await relay.api("POST", `/${id}/goaway`, JSON.stringify(options));
    assert.deepEqual([status, text.includes(Object.keys(options)[0])], [400, true], text);
  }
  for (const body of ["uri=moqt://a", "{", "[]"]) {
    assert.equal((await relay.api("POST", `/${id}/goaway`, body))[0], 400);
  }
  assert.equal((await fetch(`${relay.http}/healthz`).then((response) => response.text())).trim(), "ok");
  await assertFlows(client, client);
  assert.equal(client.goingAway, false);
  handle.goAway({ timeout: 1e300 });
  assert.deepEqual([await client.goAway, client.isOpen], ["", true]);
  await client.close();
});
