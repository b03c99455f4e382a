import assert from "node:assert/strict";
import { parseProfile } from "../../lib/shape/mod.ts";
import { shippedProfile } from "../../lib/shape/shipped.ts";
import { DoneCode, RequestCode } from "../../lib/wire/mod.ts";
import { meshTest, play, publish, received, told } from "./mesh.ts";

const TRACK = "live/video";
const RELIABLE = { profile: shippedProfile("reliable") };

function pair(mesh, edge = {}, origin = {}) {
  return [mesh.relay("origin", origin), mesh.relay("edge", { upstream: "moqt://origin", ...edge })];
}

meshTest(
  "a track crosses the link once, whatever the audience, and stops when that has gone",
  async (mesh) => {
    const [origin, edge] = pair(mesh);
    const writer = await publish(origin);
    const viewers = await mesh.settled(Array.from({ length: 20 }, () => edge.peer().subscribe(TRACK)));
    const written = await play(mesh, writer, 12);
    for (const viewer of viewers) assert.deepEqual(received(viewer), written);
    assert.deepEqual([origin.dialled, origin.relayed], [1, 1]);
    for (const viewer of viewers) viewer.peer.close();
    await mesh.settled(0, 2000);
    assert.equal(origin.relayed, 0);
  },
);

meshTest("the end of a track upstream ends it at the edge at once", async (mesh) => {
  const [origin, edge] = pair(mesh);
  const writer = await publish(origin);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  await play(mesh, writer, 2);
  await mesh.settled([writer.end()], 100);
  assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
});

meshTest("each scope has a link of its own, under the path of the upstream URL", async (mesh) => {
  const [origin, edge] = pair(mesh, { upstream: "moqt://origin/cdn/" });
  await publish(origin, { path: "/cdn/a" });
  await publish(origin, { path: "/secret" });
  const paths = ["/a", "/a", "/b", "/../secret"];
  const viewers = await mesh.settled(paths.map((path) => edge.peer({ path }).subscribe(TRACK)));
  const { DOES_NOT_EXIST } = RequestCode;
  assert.deepEqual(viewers.map(({ refusal }) => refusal), [
    undefined,
    undefined,
    DOES_NOT_EXIST,
    DOES_NOT_EXIST,
  ]);
  assert.equal(origin.dialled, 2);
});

meshTest("upstream is asked only for what the edge's own publishers lack", async (mesh) => {
  const [origin, edge] = pair(mesh);
  await publish(origin);
  const local = edge.peer();
  local.onRequest = (request) =>
    request.messages[0].track.name === "chat" ? request.accept() : request.refuse(RequestCode.DOES_NOT_EXIST);
  await mesh.settled(local.announce("live"));
  assert.deepEqual((await mesh.settled(edge.peer().subscribe("live/chat"))).kinds, ["SUBSCRIBE_OK"]);
  assert.equal(origin.dialled, 0);
  assert.deepEqual((await mesh.settled(edge.peer().subscribe(TRACK))).kinds, ["SUBSCRIBE_OK"]);
});

meshTest("a FETCH is answered from upstream, and the next from the edge's cache", async (mesh) => {
  const [origin, edge] = pair(mesh);
  await play(mesh, await publish(origin), 15);
  const filter = { kind: "absolute", start: { group: 0, object: 0 }, end: { group: 1, object: 4 } };
  for (const peer of [edge.peer(), edge.peer()]) {
    await mesh.settled(peer.fetch(TRACK, { filter }), 200);
    assert.equal(peer.streams[0].items.filter(({ body }) => body).length, 10);
    assert.equal(edge.hub.meter.upstreamFetches, 1);
  }
});

meshTest(
  "a subscriber waits through two edges for a publisher, and delays no refusal of others",
  async (mesh) => {
    const [origin, edge] = pair(mesh);
    const outer = mesh.relay("outer", { upstream: "moqt://edge" });
    const viewer = await mesh.settled(outer.peer().subscribe(TRACK, { rendezvousTimeout: 200_000 }), 100_000);
    assert.equal((await mesh.settled(edge.peer().subscribe(TRACK))).refusal, RequestCode.DOES_NOT_EXIST);
    const written = await play(mesh, await publish(origin), 3);
    assert.deepEqual(received(viewer), written);
  },
);

meshTest("namespaces come and go through a chain of three relays", async (mesh) => {
  const [origin, edge] = pair(mesh);
  const outer = mesh.relay("outer", { upstream: "moqt://edge" });
  const publisher = origin.peer();
  await mesh.settled(publisher.announce("a/b"));
  const watchers = await mesh.settled([origin, edge, outer].map((relay) => relay.peer().discover("a")));
  await mesh.settled([publisher.announce("a/c"), publisher.announce("other")]);
  await mesh.settled(publisher.close());
  for (const watcher of watchers) assert.deepEqual(told(watcher).sort(), ["+b", "+c", "-b", "-c"]);
});

meshTest("upstream's namespaces are withdrawn while it is away, and return with it", async (mesh) => {
  const [origin, edge] = pair(mesh);
  await mesh.settled(origin.peer().announce("a"));
  const watcher = await mesh.settled(edge.peer().discover(""));
  await mesh.settled(origin.cutOff(), 20_000);
  origin.reachable = true;
  await mesh.settled(0, 4000);
  assert.deepEqual(told(watcher), ["+a", "-a", "+a"]);
});

meshTest("after an outage a reliable subscriber has lost nothing", async (mesh) => {
  const [origin, edge] = pair(mesh, RELIABLE);
  const writer = await publish(origin);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  const written = await play(mesh, writer, 7);
  origin.cutOff();
  written.push(...await play(mesh, writer, 150));
  assert.ok(origin.dialled > 3 && origin.dialled < 15, `${origin.dialled} attempts`);
  origin.reachable = true;
  written.push(...await play(mesh, writer, 60));
  assert.deepEqual(received(viewer), written);
  assert.deepEqual(viewer.kinds, ["SUBSCRIBE_OK"]);
});

meshTest("after an outage a live subscriber goes on from the start of the present Group", async (mesh) => {
  const [origin, edge] = pair(mesh);
  const writer = await publish(origin);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  const before = await play(mesh, writer, 7);
  origin.cutOff();
  origin.reachable = true;
  const after = await play(mesh, writer, 80);
  const got = received(viewer);
  const rest = got.slice(before.length);
  assert.deepEqual(got, [...before, ...after.slice(-rest.length)]);
  assert.match(rest[0], /^1[01]\/0$/);
});

meshTest(
  "subscribers outlast a restart of the origin, and are ended if it stays away for 30 s",
  async (mesh) => {
    const [origin, edge] = pair(mesh);
    const first = await publish(origin);
    const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
    const written = await play(mesh, first, 5);
    await mesh.clock.run(origin.close());
    const reborn = await mesh.settled(0, 3000).then(() => mesh.relay("origin"));
    await mesh.settled(0, 5000);
    written.push(...await play(mesh, await publish(reborn, { firstGroup: 100 }), 5));
    assert.deepEqual(received(viewer), written);
    await mesh.clock.run(reborn.close());
    assert.deepEqual((await mesh.settled(viewer, 29_000)).kinds, ["SUBSCRIBE_OK"]);
    assert.equal((await mesh.settled(viewer, 3000)).last("PUBLISH_DONE").code, DoneCode.INTERNAL_ERROR);
  },
);

meshTest("an edge follows a draining origin's GOAWAY with no gap", async (mesh) => {
  const [origin, edge] = pair(mesh);
  const successor = mesh.relay("successor");
  const writers = [await publish(origin), await publish(successor)];
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  const watcher = await mesh.settled(edge.peer().discover(""), 0);
  await mesh.settled([origin, successor].map((relay) => relay.peer().announce("a")));
  const written = await play(mesh, writers, 7);
  origin.drain({ uri: "moqt://successor" });
  written.push(...await play(mesh, writers, 30));
  assert.deepEqual([origin.relayed, successor.relayed, edge.cluster.links], [0, 1, 1]);
  written.push(...await play(mesh, writers[1], 100));
  assert.deepEqual(received(viewer), written);
  assert.deepEqual(told(watcher), ["+a"]);
});

meshTest("an unreachable upstream is a quick refusal that may be retried", async (mesh) => {
  const [origin, edge] = pair(mesh);
  origin.reachable = false;
  const { error } = (await mesh.settled(edge.peer().subscribe(TRACK))).last("REQUEST_ERROR");
  assert.deepEqual([error.code, error.retry > 0], [RequestCode.INTERNAL_ERROR, true]);
});

meshTest("a client that says it is a relay keeps its rate, and a trusted address has none", async (mesh) => {
  const profile = parseProfile(
    '[[bucket]]\nname = "plan"\nrate = "1Mbit/s"\n[[class]]\nname = "all"\nbucket = "plan"',
  );
  const termsAt = async (relay, host) => {
    const link = relay.mesh.links.length;
    relay.peer({ implementation: "sluice-relay/1" });
    mesh.links[link].server.remoteHost = host;
    await mesh.settled();
    const { buckets, classes, queue } = [...relay.hub.peers].at(-1).profile;
    return [buckets.length, (classes[0]?.queue ?? queue).overflow];
  };
  const relay = mesh.relay("origin", { profile, trustedRelays: ["10.0.0.0/8"] });
  assert.deepEqual(await termsAt(relay, "11.0.0.1"), [1, "reliable"]);
  assert.deepEqual(await termsAt(relay, "::ffff:10.1.2.3"), [0, "reliable"]);
});

meshTest("a trusted address that picks a profile gets that one", async (mesh) => {
  const relay = mesh.relay("origin", { trustedRelays: ["127.0.0.1"], clientProfiles: ["default"] });
  await mesh.settled(["/", "/?profile=default"].map((path) => relay.peer({ path })));
  assert.deepEqual([...relay.hub.peers].map(({ profile }) => profile.name), ["reliable", "default"]);
});

meshTest("an outage before a track's first Object loses nothing either", async (mesh) => {
  const [origin, edge] = pair(mesh, RELIABLE);
  const writer = await publish(origin, { firstGroup: 1000 });
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  origin.sever();
  const written = await play(mesh, writer, 70);
  assert.deepEqual(received(viewer), written);
});

meshTest("an edge that is back with its own upstream forgets where a GOAWAY had sent it", async (mesh) => {
  const [origin, edge] = pair(mesh);
  const successor = mesh.relay("successor");
  successor.reachable = false;
  const watcher = await mesh.settled(edge.peer().discover(""));
  await mesh.clock.run(origin.drain({ uri: "moqt://successor" }));
  await publish(mesh.relay("origin"));
  await mesh.settled(0, 10_000);
  await mesh.settled(watcher.cancel(), 40_000);
  assert.equal(edge.cluster.links, 0);
  assert.deepEqual((await mesh.settled(edge.peer().subscribe(TRACK))).kinds, ["SUBSCRIBE_OK"]);
});

meshTest("a link that ends before it answers is no word that the track does not exist", async (mesh) => {
  const [origin, edge] = pair(mesh);
  await publish(origin);
  await mesh.settled(edge.peer().subscribe("live/other"));
  await mesh.settled(origin.sever(), 2000);
  const { error } = (await mesh.settled(edge.peer().subscribe(TRACK), 4000)).last("REQUEST_ERROR");
  assert.deepEqual([error.code, error.retry > 0], [RequestCode.INTERNAL_ERROR, true]);
});

for (const upstream of ["moqt://loop", "moqt://loop/deeper"]) {
  meshTest(
    `a relay whose upstream is itself, as ${upstream}, serves its own clients and starts no loop`,
    async (mesh) => {
      const relay = mesh.relay("loop", { upstream });
      const watcher = await mesh.settled(relay.peer().discover(""));
      const viewer = await mesh.settled(relay.peer().subscribe(TRACK, { rendezvousTimeout: 9000 }), 1000);
      const writer = await publish(relay);
      const withdraw = await mesh.clock.run(writer.client.announce("a"));
      const written = await play(mesh, writer, 3);
      await mesh.settled(withdraw(), 1000);
      assert.deepEqual([received(viewer), told(watcher)], [written, ["+a", "-a"]]);
    },
  );
}
