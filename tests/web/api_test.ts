import assert from "node:assert/strict";
import { connect, SessionCode } from "../../lib/mod.ts";
import { guarded, router } from "../../lib/web/mod.ts";
import { startRelay } from "../support/relay.ts";

const ANY_PORT = { hostname: "127.0.0.1", port: 0 };

async function relayWith(options) {
  const relay = await startRelay({ listen: ANY_PORT, http: ANY_PORT, ...options });
  const api = (path, init) => fetch(`http://127.0.0.1:${relay.httpPort}/api/${path}`, init);
  return {
    relay,
    join: (query = "") =>
      connect(`moqt://127.0.0.1:${relay.port}/room${query}`, { fingerprint: relay.fingerprint }),
    get: async (path) => await (await api(path)).json(),
    async put(id, body) {
      const response = await api(`sessions/${id}/profile`, { method: "PUT", body });
      return [response.status, await response.text()];
    },
    [Symbol.asyncDispose]: () => relay.close(),
  };
}

Deno.test("the API lists sessions, tracks and broadcasts, with names in the safe form and no query", async () => {
  await using site = await relayWith();
  const [publisher, viewer] = [await site.join("?label=studio&jwt=secret"), await site.join()];
  const writer = await publisher.publish(["a b", "c"], "catalog", { firstGroup: 2n ** 60n });
  await Promise.all([
    publisher.announce("chat"),
    publisher.publish("chat", "<b>"),
    publisher.announce("later"),
  ]);
  const reader = await viewer.subscribe(["a b", "c"], "catalog");
  writer.write(new Uint8Array(1000));
  await reader[Symbol.asyncIterator]().next();

  const sessions = await site.get("sessions");
  assert.deepEqual(
    sessions.map((each) => [each.label, each.path, each.transport, each.received.objects, each.sent.objects]),
    [["studio", "/room", "quic", 1, 0], [null, "/room", "quic", 0, 1]],
  );
  assert.doesNotMatch(JSON.stringify(sessions), /secret/);
  const tracks = await site.get("tracks");
  assert.deepEqual(
    tracks.map((each) => [each.namespace, each.name, each.subscribers, each.largest]),
    [["a.20b-c", "catalog", 1, `${2n ** 60n}:0`], ["chat", ".3cb.3e", 0, null]],
  );
  assert.equal(tracks[0].cacheBytes, (await site.get("relay")).cache.bytes);
  assert.deepEqual((await site.get("broadcasts")).map(({ fields }) => fields), [["a b", "c"], ["later"]]);
  await Promise.all([publisher.close(), viewer.close()]);
});

Deno.test("a hang broadcast is listed, one with both catalogs once, and each profile is described", async () => {
  await using site = await relayWith();
  const client = await site.join();
  for (const [namespace, name] of [["hang", "catalog.json"], ["both", "catalog"], ["both", "catalog.json"]]) {
    await client.publish(namespace, name);
  }
  assert.deepEqual((await site.get("broadcasts")).map(({ namespace }) => namespace), ["hang", "both"]);
  const { profiles, descriptions } = await site.get("relay");
  assert.deepEqual(Object.keys(descriptions), profiles);
  for (const name of profiles) assert.match(descriptions[name], /^For .*\.$/);
  await client.close();
});

Deno.test("a session is reshaped by a name, by JSON or by a profile's text, and a bad body changes nothing", async () => {
  await using site = await relayWith();
  const client = await site.join();
  await client.announce("here");
  const [{ id }] = await site.get("sessions");
  const bodies = {
    "3g": "3g\n",
    dsl: '{"profile":"dsl"}',
    commute: '"commute"',
    custom: '\uFEFFdiscipline = "fifo"\r\n',
  };
  for (const [name, body] of Object.entries(bodies)) {
    assert.equal(JSON.parse((await site.put(id, body))[1]).profile, name);
  }

  const faults = [["5g", /no profile is named "5g".*3g/], ["", /no profile is named/], ["{}", /write/], [
    "{",
    /JSON/,
  ], [
    "rate = 1",
    /custom: rate/,
  ]];
  for (const [body, cause] of faults) {
    const [status, text] = await site.put(id, body);
    assert.equal(status, 400);
    assert.match(text, cause);
  }
  assert.equal((await site.put(id, "#".repeat(70_000)))[0], 413);
  assert.equal((await site.put(id + 1, "3g"))[0], 404);
  assert.equal((await site.get("sessions"))[0].profile, "custom");
  await client.close();
});

Deno.test("?profile= picks among the profiles that the operator allows, and any other ends the session", async () => {
  await using site = await relayWith({ clientProfiles: ["3g"] });
  const allowed = await site.join("?profile=3g");
  await allowed.announce("here");
  const { code, reason } = await site.join("?profile=reliable").then(
    (client) => client.closed,
    (error) => error.cause,
  );
  assert.deepEqual([code, reason], [SessionCode.UNAUTHORIZED, "?profile= may pick 3g"]);
  assert.deepEqual((await site.get("sessions")).map(({ profile }) => profile), ["3g"]);
  await allowed.close();
});

Deno.test("the guard refuses other origins and foreign names, and asks for the token off loopback", async () => {
  const route = { method: "GET", path: "/", handle: () => new Response() };
  const bearer = (token) => ({ authorization: `Bearer ${token}` });
  const cases = [
    [200, "localhost", undefined, "localhost:1", {}],
    [200, "127.0.0.1", undefined, "[::1]:1", { origin: "http://[::1]:1", "sec-fetch-site": "same-origin" }],
    [403, "localhost", undefined, "localhost:1", { origin: "http://localhost:2" }],
    [403, "localhost", undefined, "localhost:1", { origin: "null" }],
    [403, "localhost", undefined, "localhost:1", { "sec-fetch-site": "cross-site" }],
    [403, "localhost", undefined, "rebound.test:1", {}],
    [403, "0.0.0.0", undefined, "localhost:1", {}],
    [401, "0.0.0.0", "right", "relay.test", {}],
    [401, "0.0.0.0", "right", "relay.test", bearer("wrong")],
    [401, "localhost", "right", "localhost:1", {}],
    [403, "0.0.0.0", "right", "relay.test", { ...bearer("right"), origin: "https://other.test" }],
    [200, "0.0.0.0", "right", "relay.test", bearer("right")],
  ];
  for (const [status, hostname, adminToken, host, headers] of cases) {
    const handle = router(guarded([route], { address: { hostname, port: 1 }, adminToken: () => adminToken }));
    const response = await handle(new Request(`http://${host}/`, { headers }));
    assert.equal(response.status, status, JSON.stringify([hostname, adminToken, host, headers]));
  }
});
