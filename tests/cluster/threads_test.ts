import assert from "node:assert/strict";
import { mergeBroadcasts, mergeTracks, viewBroadcasts, viewTracks } from "../../lib/hub/mod.ts";
import { DoneCode, RequestCode } from "../../lib/wire/mod.ts";
import { itemsOf, JOIN, publishGroups } from "../hub/fetch/support.ts";
import { onMesh, play, publish, received, told } from "./mesh.ts";

const TRACK = "live/video";
const WAITING = { rendezvousTimeout: 60_000 };

const test = (name, body) => Deno.test(name, () => onMesh(true, body));
const total = (threads, read) => threads.reduce((sum, { hub }) => sum + read(hub), 0);
const fetched = ({ peer }) => peer.streams.flatMap(({ items }) => items).filter(({ body }) => body).length;

test("subscribers on every thread reach a publisher on one, and the links show nowhere", async (mesh) => {
  const threads = mesh.threads("a", 3);
  const started = [];
  threads.forEach(({ hub }, index) =>
    hub.listener = { attached() {}, trackStarted: () => started.push(index), trackEnded() {} }
  );
  const writer = await publish(threads[1]);
  const viewers = await mesh.settled(
    [...threads, ...threads].map((thread) => thread.peer().subscribe(TRACK)),
  );
  const written = await play(mesh, writer, 4);
  for (const viewer of viewers) assert.deepEqual(received(viewer), written);
  assert.equal(threads.pipes.length, 2);
  assert.deepEqual(started, [1]);
  assert.equal(total(threads, ({ peers }) => peers.size), 7);
  assert.equal(total(threads, ({ meter }) => meter.received.objects), 4);
  assert.deepEqual(threads.map(({ cluster }) => cluster.links), [0, 0, 0]);
  const [view, ...more] = mergeTracks(threads.map(({ hub }) => viewTracks(hub)));
  assert.deepEqual([view.publishers, view.subscribers, view.largest, view.received.objects, more], [
    1,
    6,
    "0:3",
    4,
    [],
  ]);
});

test("a publisher that has its OK is found, however slowly the news travels", async (mesh) => {
  const [a, b] = mesh.threads("a", 2, { delay: 300 });
  const [publisher, viewer, fetcher] = await mesh.settled([a.peer(), b.peer(), b.peer()], 400);
  const track = await mesh.settled(publisher.publish(TRACK), 5);
  assert.match(track.kinds[0], /_OK$/);
  publishGroups(track, [0], 2);
  const requests = await mesh.settled([viewer.subscribe(TRACK), fetcher.fetch(TRACK)], 1000);
  assert.deepEqual(requests.map(({ kinds }) => kinds[0]), ["SUBSCRIBE_OK", "FETCH_OK"]);
  assert.equal((await mesh.settled(viewer.subscribe("live/none"), 5)).refusal, RequestCode.DOES_NOT_EXIST);
});

test("whoever waits on another thread gets all of a track that ends before the news of it has come", async (mesh) => {
  const [a, b] = mesh.threads("a", 2, { delay: 100 });
  const viewers = await mesh.settled(
    [WAITING, { ...WAITING, filter: { kind: "next" } }].map((params) => b.peer().subscribe(TRACK, params)),
    500,
  );
  const writer = await publish(a);
  for (let group = 0; group < 3; group++) {
    writer.write(Uint8Array.of(1));
    writer.nextGroup();
  }
  await mesh.clock.run(writer.end());
  await mesh.clock.advance(1000);
  for (const viewer of viewers) {
    assert.deepEqual(received(viewer), ["0/0", "1/0", "2/0"]);
    assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
  }
});

test("whoever waits on another thread gets a track's first datagrams", async (mesh) => {
  const [a, b] = mesh.threads("a", 2, { delay: 100 });
  const viewer = await mesh.settled(b.peer().subscribe(TRACK, WAITING), 500);
  const track = await mesh.settled(a.peer().publish(TRACK), 10);
  for (const group of [0, 1, 2]) track.datagram({ group, object: 0 });
  await mesh.clock.advance(500);
  assert.deepEqual(viewer.peer.datagrams.map(({ group }) => group), [0, 1, 2]);
});

test("a track can be fetched from any thread for as long as it is cached, but not subscribed to", async (mesh) => {
  const threads = mesh.threads("a", 3);
  const writer = await publish(threads[1]);
  threads[0].peer().subscribe(TRACK);
  await play(mesh, writer, 7);
  await mesh.clock.run(writer.end());
  await mesh.settled([writer.client.close()], 100);
  for (const thread of threads) {
    assert.equal(fetched(await mesh.settled(thread.peer().fetch(TRACK, { fillTimeout: 0 }))), 7);
    assert.equal(fetched(await mesh.settled(thread.peer().fetch(TRACK))), 7);
  }
  assert.equal((await mesh.settled(threads[2].peer().subscribe(TRACK))).refusal, RequestCode.DOES_NOT_EXIST);
  assert.equal(total(threads, ({ meter }) => meter.upstreamFetches + meter.restarts), 0);
  await mesh.clock.advance(40_000);
  assert.equal((await mesh.settled(threads[2].peer().fetch(TRACK))).refusal, RequestCode.DOES_NOT_EXIST);
});

test("of two threads that have cached a track, the later incarnation is served", async (mesh) => {
  const threads = mesh.threads("a", 3);
  for (const [index, count] of [[0, 7], [1, 3]]) {
    const writer = await publish(threads[index]);
    await play(mesh, writer, count);
    await mesh.settled([writer.client.close()]);
  }
  for (const thread of threads) assert.equal(fetched(await mesh.settled(thread.peer().fetch(TRACK))), 3);
});

test("a viewer on another thread joins at the present Group, and TRACK_STATUS crosses too", async (mesh) => {
  const [a, b, c] = mesh.threads("a", 3);
  await play(mesh, await publish(a), 8);
  const [viewer, status] = await mesh.settled([b.peer().subscribe(TRACK, JOIN), c.peer().status(TRACK)]);
  assert.equal(itemsOf(viewer).length, 3);
  assert.deepEqual(status.messages[0].params.largest, { group: 1, object: 2 });
});

test("a lost publisher's subscribers on another thread are told at once", async (mesh) => {
  const [a, b] = mesh.threads("a", 2);
  const writer = await publish(a);
  const viewers = await mesh.settled([a, b].map((thread) => thread.peer().subscribe(TRACK)));
  await play(mesh, writer, 3);
  await mesh.settled([writer.client.close()], 50);
  const [near, far] = viewers.map((viewer) => viewer.last("PUBLISH_DONE"));
  assert.deepEqual([far.code, far.reason], [DoneCode.INTERNAL_ERROR, near.reason]);
});

for (const next of [0, 1, 2]) {
  test(`under a grace, viewers are kept for a publisher that comes back on thread ${next}`, async (mesh) => {
    const threads = mesh.threads("a", 3, { publisherGrace: 3000 });
    const first = await publish(threads[0]);
    const viewers = await mesh.settled(threads.map((thread) => thread.peer().subscribe(TRACK)));
    const written = await play(mesh, first, 5);
    await mesh.settled([first.client.close()], 2000);
    const second = await publish(threads[next], { firstGroup: 10 });
    written.push(...await play(mesh, second, 5));
    await mesh.settled([second.client.close()], 2900);
    for (const viewer of viewers) {
      assert.deepEqual([received(viewer), viewer.last("PUBLISH_DONE")], [written, undefined]);
    }
    await mesh.clock.advance(200);
    for (const viewer of viewers) assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.INTERNAL_ERROR);
  });
}

for (const watching of [[0], [1], [2], [0, 1], [0, 1, 2]]) {
  test(`a standby on another thread takes over once, for viewers on threads ${watching}`, async (mesh) => {
    const threads = mesh.threads("a", 3, { standby: [["live"]] });
    const [main, backup] = [await publish(threads[0]), await publish(threads[1], { firstGroup: 100 })];
    const viewers = await mesh.settled(watching.map((index) => threads[index].peer().subscribe(TRACK)));
    const written = await play(mesh, [main, backup], 70);
    for (const viewer of viewers) assert.deepEqual(received(viewer), written);
    const last = (await play(mesh, backup, 15)).at(-1);
    for (const viewer of viewers) {
      assert.deepEqual([received(viewer).at(-1), viewer.last("PUBLISH_DONE")], [last, undefined]);
    }
    assert.deepEqual([
      total(threads, ({ meter }) => meter.takeovers),
      total(threads, ({ meter }) => meter.restarts),
    ], [1, 0]);
  });
}

test("an encoder that starts over on another thread is one restart", async (mesh) => {
  const threads = mesh.threads("a", 3);
  const old = await publish(threads[0], { firstGroup: 100 });
  const viewers = await mesh.settled(threads.map((thread) => thread.peer().subscribe(TRACK)));
  await play(mesh, old, 5);
  const fresh = await publish(threads[1]);
  await play(mesh, fresh, 15);
  for (const viewer of viewers) assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
  const again = await mesh.settled(threads.map((thread) => thread.peer().subscribe(TRACK)));
  const written = await play(mesh, fresh, 5);
  for (const viewer of again) assert.deepEqual(received(viewer).slice(-5), written);
  assert.equal(total(threads, ({ meter }) => meter.restarts), 1);
});

test("namespaces and tracks are discovered across threads, and an announcer is asked once", async (mesh) => {
  const [a, b, c] = mesh.threads("a", 3);
  const watcher = await mesh.settled(c.peer().discover(""));
  const publisher = a.peer();
  publisher.onRequest = (request) => request.accept();
  const announcement = await mesh.settled(publisher.announce("live"));
  const broadcasts = () =>
    mergeBroadcasts([a, b, c].map(({ hub }) => viewBroadcasts(hub))).map(({ namespace }) => namespace);
  assert.deepEqual(broadcasts(), ["live"]);
  await mesh.settled(b.peer().subscribe(TRACK));
  assert.deepEqual(broadcasts(), []);
  await mesh.settled(b.peer().publish("live/audio"));
  const collector = c.peer();
  await mesh.settled(collector.request({ kind: "SUBSCRIBE_TRACKS", prefix: ["live"], params: {} }));
  assert.deepEqual(collector.requests.map(({ messages }) => messages[0].track.name).sort(), [
    "audio",
    "video",
  ]);
  assert.equal(publisher.requests.filter(({ messages }) => messages[0].track.name === "video").length, 1);
  await mesh.settled([announcement.cancel()]);
  assert.deepEqual(told(watcher), ["+live", "-live"]);
});

test("an edge of several threads has one link, and its own publishers come first", async (mesh) => {
  const origin = mesh.relay("origin");
  const edge = mesh.threads("edge", 3, { upstream: "moqt://origin" });
  const early = await mesh.settled(edge[2].peer().subscribe(TRACK, WAITING), 500);
  const watcher = edge[1].peer().discover("");
  const writer = await publish(origin);
  await mesh.settled(origin.peer().announce("news"));
  const viewers = await mesh.settled([early, ...edge.map((thread) => thread.peer().subscribe(TRACK))]);
  const written = await play(mesh, writer, 7);
  for (const viewer of viewers) assert.deepEqual(received(viewer), written);
  assert.deepEqual(told(watcher), ["+news"]);
  await mesh.settled(edge[1].peer().publish("live/own"));
  assert.equal((await mesh.settled(edge[2].peer().subscribe("live/own"))).kinds[0], "SUBSCRIBE_OK");
  assert.deepEqual([origin.relayLinks.length, origin.relayed, edge.map(({ cluster }) => cluster.links)], [
    1,
    1,
    [1, 0, 0],
  ]);
  assert.equal(total(edge, ({ meter }) => meter.received.objects), origin.hub.meter.received.objects);
  origin.sever();
  written.push(...await play(mesh, writer, 80));
  for (const viewer of viewers) {
    assert.deepEqual([received(viewer).at(-1), viewer.last("PUBLISH_DONE")], [written.at(-1), undefined]);
  }
});

test("a relay of several threads is one node, which serves other nodes from its own publishers alone", async (mesh) => {
  const a = mesh.threads("a", 3, { clustered: true });
  const [b, c] = mesh.nodes("b", "c");
  const writers = [await publish(a[1]), await publish(b, { path: "/b" })];
  const places = [...a, b, c];
  const viewers = await mesh.settled(
    ["/", "/b"].flatMap((path) => places.map((place) => place.peer({ path }).subscribe(TRACK))),
  );
  const written = await play(mesh, writers, 7);
  for (const viewer of viewers) assert.deepEqual(received(viewer), written);
  assert.deepEqual(b.cluster.nodes.map(({ url }) => url).sort(), ["moqt://a", "moqt://c"]);
  assert.deepEqual([a.relayLinks.length, b.relayLinks.length, b.relayed], [2, 2, 2]);
  const node = a[2].peer({
    path: `/?sluice-node=${b.cluster.nodes.find(({ url }) => url === "moqt://a").pass}&scope=/b`,
  });
  assert.equal((await mesh.settled(node.subscribe(TRACK))).refusal, RequestCode.DOES_NOT_EXIST);
});

test("a short track reaches whoever waits at another node, whichever threads they are on", async (mesh) => {
  const [a, b] = ["a", "b"].map((name) => mesh.threads(name, 3, { clustered: true, delay: 30 }));
  const viewer = await mesh.settled(b[1].peer().subscribe(TRACK, WAITING), 500);
  const writer = await publish(a[1]);
  writer.write(Uint8Array.of(1));
  await mesh.clock.run(writer.end());
  await mesh.settled([writer.client.close()], 1000);
  assert.deepEqual([received(viewer), viewer.last("PUBLISH_DONE")?.code], [["0/0"], DoneCode.TRACK_ENDED]);
});

test("a ring of relays with several threads is cut, and a relay is not its own upstream", async (mesh) => {
  const [a, b] = [["a", "b"], ["b", "a"], ["c", "c"]].map(([name, next]) =>
    mesh.threads(name, 2, { upstream: `moqt://${next}` })
  );
  const c = mesh.all.slice(-2);
  await mesh.clock.advance(10);
  const writer = await publish(b[0]);
  const viewer = await mesh.settled(a[1].peer().subscribe(TRACK), 200);
  assert.deepEqual(await play(mesh, writer, 3), received(viewer));
  for (const thread of [...a, ...b]) {
    assert.equal(
      (await mesh.settled(thread.peer().subscribe("live/none"), 200)).refusal,
      RequestCode.DOES_NOT_EXIST,
    );
  }
  assert.equal((await mesh.settled(c[0].peer().subscribe(TRACK), 200)).refusal, RequestCode.INTERNAL_ERROR);
});

test("a drain sends the subscribers of all threads away before any publisher", async (mesh) => {
  const threads = mesh.threads("a", 2);
  const publisher = threads[0].peer();
  const viewers = Array.from({ length: 5 }, () => threads[1].peer());
  await mesh.settled([publisher.publish(TRACK), ...viewers.map((viewer) => viewer.subscribe(TRACK))]);
  const drained = Promise.all(threads.map((thread) => thread.drain({ timeout: 4000 })));
  const isTold = ({ messages }) => messages.some(({ kind }) => kind === "GOAWAY");
  await mesh.clock.advance(450);
  assert.deepEqual([viewers.every(isTold), isTold(publisher)], [true, false]);
  await mesh.clock.advance(100);
  assert.ok(isTold(publisher));
  await mesh.clock.run(drained);
});

test("a thread that stalls is not queued for without end, and gets the track again afterwards", async (mesh) => {
  const threads = mesh.threads("a", 2, { cache: { age: 1000 } });
  const [a, b] = threads;
  const publisher = await mesh.settled(a.peer().publish(TRACK));
  const viewer = await mesh.settled(b.peer().subscribe(TRACK));
  const send = async (from, to) => {
    for (let group = from; group < to; group++) {
      await mesh.settled(publisher.subgroup(group).object(0, "x".repeat(200_000)).fin(), 200);
    }
  };
  threads.pipes[0].rate = 0;
  await send(0, 100);
  assert.ok(a.hub.cache.bytes < 2_000_000);
  threads.pipes[0].rate = Infinity;
  await send(100, 120);
  assert.deepEqual([received(viewer).at(-1), viewer.last("PUBLISH_DONE")], ["119/0", undefined]);
});

test("a standby at another node takes over from a publisher on the first thread, for a viewer on the second", async (mesh) => {
  const options = { clustered: true, standby: [["live"]] };
  const [a, b] = [mesh.threads("a", 2, options), mesh.relay("b", options)];
  const [main, backup] = [await publish(a[0]), await publish(b, { firstGroup: 100 })];
  const viewer = await mesh.settled(a[1].peer().subscribe(TRACK));
  const written = await play(mesh, [main, backup], 70);
  assert.deepEqual(received(viewer), written);
  const last = (await play(mesh, backup, 20)).at(-1);
  assert.deepEqual([received(viewer).at(-1), viewer.last("PUBLISH_DONE")], [last, undefined]);
});

test("a client's share of the links does not limit what it asks of other threads", async (mesh) => {
  const [a, b] = mesh.threads("a", 2, { limits: { streams: 110 } });
  const publisher = a.peer();
  publisher.onRequest = (request) => request.accept();
  await mesh.settled(publisher.announce("live"));
  const viewer = b.peer();
  const requests = await mesh.settled(
    Array.from({ length: 60 }, (_, index) => viewer.subscribe(`live/${index}`)),
    500,
  );
  assert.deepEqual(new Set(requests.map(({ kinds }) => kinds[0])), new Set(["SUBSCRIBE_OK"]));
});

test("a track whose only viewer is on another thread goes on through a grace, with its past", async (mesh) => {
  const [a, b, c] = mesh.threads("a", 3, { publisherGrace: 3000 });
  const turns = [];
  a.hub.listener = {
    attached() {},
    trackStarted: () => turns.push("start"),
    trackEnded: () => turns.push("end"),
  };
  const first = await publish(a);
  const viewer = await mesh.settled(b.peer().subscribe(TRACK));
  const written = await play(mesh, first, 5);
  await mesh.settled([first.client.close()], 1000);
  const second = await publish(a, { firstGroup: 1 });
  written.push(...await play(mesh, second, 5));
  assert.deepEqual([received(viewer), turns], [written, ["start"]]);
  assert.equal(fetched(await mesh.settled(c.peer().fetch(TRACK), 500)), 10);
  await mesh.settled([second.client.close()], 3100);
  assert.deepEqual(turns, ["start", "end"]);
});
