/** Relays that are each other's upstream. */

import assert from "node:assert/strict";
import { configureSync } from "@logtape/logtape";
import { generateKey, Keyring, parseKeys, signToken } from "../../lib/auth/mod.ts";
import { RELAY_NAME, ringCheckTrack } from "../../lib/session/mod.ts";
import { RequestCode } from "../../lib/wire/mod.ts";
import { meshTest, play, publish, received, told } from "./mesh.ts";
import { assertSteady, Clients, relayWith, until } from "./real.ts";

const TRACK = "live/video";
const AS_RELAY = { implementation: `${RELAY_NAME}/0` };

/** A test on a mesh whose body also gets the warnings of a ring, as they are logged. */
function ringTest(name, body) {
  meshTest(name, async (mesh) => {
    const warnings = [];
    const errors = [];
    const sink = ({ level, rawMessage, properties }) => {
      if (level === "error") errors.push(properties.error);
      else if (/\bring\b/.test(rawMessage)) warnings.push(rawMessage);
    };
    const loggers = [["sluice"], ["logtape", "meta"]].map((category) => ({
      category,
      sinks: ["sink"],
      lowestLevel: "warning",
    }));
    configureSync({ reset: true, sinks: { sink }, loggers });
    await body(mesh, warnings);
    await mesh.drain();
    assert.deepEqual(errors, []);
  });
}

/** Each relay has the next as its upstream, and the last has the first. */
function ring(mesh, names) {
  return [...names].map((name, at) =>
    mesh.relay(name, { upstream: `moqt://${names[(at + 1) % names.length]}` })
  );
}

const dialsOf = (mesh) => mesh.all.reduce((sum, { dialled }) => sum + dialled, 0);

const check = (peer, passed) =>
  peer.request({ kind: "TRACK_STATUS", track: ringCheckTrack(passed), params: {} });

/** Asserts that a namespace from each of the relays in turn is withdrawn from every watcher that heard of it. */
async function assertWithdrawn(mesh, relays, watchers) {
  for (const relay of relays) {
    const publisher = relay.peer();
    await mesh.settled(publisher.announce(relay.name), 500);
    await mesh.settled(publisher.close(), 3000);
    const heard = watchers.map((watcher) => told(watcher).filter((event) => event.slice(1) === relay.name))
      .filter((events) => events.length > 0);
    assert.ok(heard.length > 0);
    for (const events of heard) assert.deepEqual(events, [`+${relay.name}`, `-${relay.name}`]);
  }
}

for (const names of ["ab", "abc", "abcde"]) {
  for (const [when, gap] of [["at once", 0], ["in turn", 500]]) {
    ringTest(
      `a namespace goes with its publisher in a ring of ${names.length} whose links open ${when}`,
      async (mesh, warnings) => {
        const relays = ring(mesh, names);
        const watchers = [];
        for (const relay of relays) watchers.push(await mesh.settled(relay.peer().discover(""), gap));
        await assertWithdrawn(mesh, relays, watchers);
        assert.match(warnings[0], /The upstreams form a ring/);
        assert.equal(dialsOf(mesh), names.length);
      },
    );
  }
}

ringTest("in a ring of two, each relay's viewers get the other's publishers", async (mesh) => {
  const [a, b] = ring(mesh, "ab");
  for (const [here, there] of [[a, b], [b, a]]) {
    const writer = await publish(there);
    const viewer = await mesh.settled(here.peer().subscribe(TRACK), 500);
    const written = await play(mesh, writer, 7);
    assert.deepEqual(received(viewer), written);
    const fetch = await mesh.settled(here.peer().fetch(TRACK), 500);
    assert.ok(fetch.last("FETCH_OK"));
    await mesh.settled(viewer.peer.close(), 3000);
    assert.deepEqual([a.relayed, b.relayed], [0, 0]);
    await mesh.settled([writer.client.close()], 40_000);
  }
});

ringTest("requests for a track that nobody has do not go round", async (mesh) => {
  const [a, b] = ring(mesh, "abc");
  const asked = await mesh.settled([a.peer().subscribe(TRACK), b.peer().fetch("live/audio")], 900);
  for (const { refusal } of asked) assert.equal(refusal, RequestCode.DOES_NOT_EXIST);
});

ringTest("a ring with a path in a URL opens two links", async (mesh, warnings) => {
  const a = mesh.relay("a", { upstream: "moqt://b/x" });
  const b = mesh.relay("b", { upstream: "moqt://a" });
  b.peer({ path: "/x" }).announce("n");
  const watcher = await mesh.settled(a.peer().discover(""), 15_000);
  assert.deepEqual([told(watcher), dialsOf(mesh), warnings.length], [["+n"], 2, 1]);
});

ringTest("an edge that hangs on a ring is not cut", async (mesh, warnings) => {
  const relays = ring(mesh, "ab");
  const edge = mesh.relay("edge", { upstream: "moqt://a" });
  const watcher = await mesh.settled(edge.peer().discover(""), 500);
  await assertWithdrawn(mesh, relays, [watcher]);
  assert.equal(warnings.length, 1);
});

for (const name of "abc") {
  ringTest(`a ring stays cut after its member ${name} restarts`, async (mesh) => {
    const relays = ring(mesh, "abc");
    const watchers = [];
    for (const relay of relays) watchers.push(await mesh.settled(relay.peer().discover(""), 500));
    const at = "abc".indexOf(name);
    await mesh.settled([relays[at].close()], 1000);
    relays[at] = mesh.relay(name, { upstream: `moqt://${"bca"[at]}` });
    watchers[at] = await mesh.settled(relays[at].peer().discover(""), 5000);
    await assertWithdrawn(mesh, relays, watchers);
  });
}

ringTest("a ring that is found after requests have gone out is cut on a new session", async (mesh) => {
  const relays = ring(mesh, "ab");
  const dial = mesh.dial.bind(mesh);
  mesh.dial = (url) => new Promise((resolve) => mesh.clock.after(1500, () => resolve(dial(url))));
  const watcher = await mesh.settled(relays[0].peer().discover(""), 10_000);
  assert.equal(relays[1].dialled, 2);
  await assertWithdrawn(mesh, relays, [watcher]);
});

ringTest("a ring through a relay that passes no check on stops growing", async (mesh, warnings) => {
  const a = mesh.relay("a", { upstream: "moqt://b/x" });
  const b = mesh.relay("b", { upstream: "moqt://a" });
  const upstreamRelay = b.cluster.upstreamRelay.bind(b.cluster);
  b.cluster.upstreamRelay = (scope) => {
    const link = upstreamRelay(scope);
    return link && Object.assign(link, { leadsBack: undefined });
  };
  // The other relay's own checks go unsent, as they do to an upstream that is not a Sluice relay.
  const connect = b.hub.connect.bind(b.hub);
  b.hub.connect = async (...args) =>
    Object.defineProperty(await connect(...args), "peerIsRelay", { value: false });
  const watcher = await mesh.settled(a.peer().discover(""), 15_000);
  assert.equal(dialsOf(mesh), 15);
  assert.match(warnings[0], /path repeats itself/);
  await mesh.settled(watcher.peer.close(), 30_000);
});

ringTest("a forged check leaves a chain whole", async (mesh, warnings) => {
  const origin = mesh.relay("origin");
  const middle = mesh.relay("middle", { upstream: "moqt://origin" });
  const edge = mesh.relay("edge", { upstream: "moqt://middle" });
  const client = await mesh.settled(check(edge.peer(), ["x"]));
  const long = await mesh.settled(check(edge.peer(AS_RELAY), ["x".repeat(4000)]));
  const far = await mesh.settled(check(edge.peer(AS_RELAY), Array(32).fill("x")));
  for (const { refusal } of [client, long, far]) assert.equal(refusal, RequestCode.DOES_NOT_EXIST);
  assert.equal(dialsOf(mesh), 0);
  for (const { hub } of mesh.all) await mesh.settled(check(edge.peer(AS_RELAY), [hub.signature]), 500);
  const writer = await publish(origin);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK), 500);
  const written = await play(mesh, writer, 3);
  assert.deepEqual([received(viewer), middle.relayed, warnings], [written, 1, []]);
});

ringTest("a check from a session that may not subscribe opens no link", async (mesh) => {
  mesh.relay("origin");
  const edge = mesh.relay("edge", { upstream: "moqt://origin", keyring: new Keyring([]) });
  const { refusal } = await mesh.settled(check(edge.peer(AS_RELAY), ["x"]));
  assert.deepEqual([refusal, dialsOf(mesh)], [RequestCode.UNAUTHORIZED, 0]);
});

ringTest("an edge gets the middle relay's publishers while the origin does not answer", async (mesh) => {
  const middle = mesh.relay("middle", { upstream: "moqt://origin" });
  const edge = mesh.relay("edge", { upstream: "moqt://middle" });
  const dial = mesh.dial.bind(mesh);
  const timeOut = () =>
    new Promise((_, reject) => mesh.clock.after(7000, () => reject(new Error("timeout"))));
  mesh.dial = (url) => url.host === "origin" ? timeOut() : dial(url);
  const writer = await publish(middle);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK), 1200);
  const written = await play(mesh, writer, 3);
  assert.deepEqual(received(viewer), written);
});

Deno.test("a ring is cut when its links have tokens for one namespace", async () => {
  const authKey = JSON.stringify(await generateKey());
  const keys = await parseKeys(authKey);
  const jwt = await signToken({ subscribe: ["demo"] }, keys);
  const token = await signToken({ publish: ["demo"], subscribe: ["demo"] }, keys);
  // Each relay must be given the other's address, so a free port is found before either starts.
  const placeholder = Deno.listenDatagram({ transport: "udp", hostname: "127.0.0.1", port: 0 });
  const listen = { hostname: "localhost", port: placeholder.addr.port };
  const upstreamAt = ({ port }) => `moqt://localhost:${port}?jwt=${jwt}`;
  placeholder.close();
  await using b = await relayWith({ authKey, upstream: upstreamAt(listen) });
  await using a = await relayWith({ authKey, listen, upstream: upstreamAt(b) });
  await using clients = new Clients();
  const events = await Promise.all([a, b].map(({ quic }) => clients.discover(quic, { token })));
  const counter = await clients.count(b.quic, "count", { token });
  await assertSteady(await clients.watch(a.quic, "count", { token }), counter);
  const publisher = await clients.at(a.quic, { token });
  await publisher.announce("demo/gone");
  await until(() => events.every((told) => told.includes("+demo/gone")));
  await publisher.close();
  await until(() => events.every((told) => told.includes("-demo/gone")));
});
