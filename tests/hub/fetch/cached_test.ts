import assert from "node:assert/strict";
import { DEFAULT_QUEUE, UNSHAPED } from "../../../lib/shape/mod.ts";
import { encodePairs, Property, RequestCode, Status, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import { at, between, fetchesTo, fetchFrom, itemsOf, publishGroups, streamOf } from "./support.ts";

/** A publisher that has sent these Groups, and has no past to serve. */
async function published(rig, groups, perGroup, options?) {
  const publisher = await rig.publisher({}, options);
  publisher.peer.onRequest = (request) => request.refuse(RequestCode.INVALID_RANGE);
  publishGroups(publisher, groups, perGroup);
  return await rig.settled(publisher);
}

const capped = (rate, queue = DEFAULT_QUEUE) => ({
  ...UNSHAPED,
  buckets: [{ name: "link", rate, burst: 1000 }],
  classes: [{ name: "all", bucket: "link", rank: 0, weight: 1, delay: 0, queue }],
});

rigTestBothWays("a cached range comes in either order, and asks nothing upstream", async (rig) => {
  const publisher = await published(rig, [0, 1, 2], 3);
  const range = between(at(0, 1), at(2, 1));
  const [up, down] = await rig.settled([
    fetchFrom(rig, range),
    fetchFrom(rig, { ...range, descending: true }),
  ]);
  assert.deepEqual(itemsOf(up), ["0/1", "0/2", "1/0", "1/1", "1/2", "2/0", "2/1"]);
  assert.deepEqual(itemsOf(down), ["2/0", "2/1", "1/0", "1/1", "1/2", "0/1", "0/2"]);
  assert.deepEqual([up.last("FETCH_OK").end, streamOf(up).end, up.end], [at(2, 1), "fin", "fin"]);
  assert.deepEqual(fetchesTo(publisher.peer), []);
});

rigTest("a FETCH ends at Largest Object, and a later one gets what has been added", async (rig) => {
  const publisher = await published(rig, [0, 1, 2], 1);
  const first = await rig.settled(fetchFrom(rig, between(at(0, 0), at(9))));
  publishGroups(publisher, [3, 4, 5], 1);
  await rig.settle();
  const second = await rig.settled(fetchFrom(rig, between(at(0, 0), at(9))));
  assert.deepEqual([first.last("FETCH_OK").end, itemsOf(first)], [at(2, 0), ["0/0", "1/0", "2/0"]]);
  assert.deepEqual(itemsOf(second), ["0/0", "1/0", "2/0", "3/0", "4/0", "5/0"]);
});

rigTest("End Of Track is set only when the response reaches the track's end", async (rig) => {
  const publisher = await published(rig, [0], 2);
  publisher.subgroup(1).object(0).object(1, { status: Status.END_OF_TRACK }).fin();
  await rig.settle();
  const [all, part] = await rig.settled([fetchFrom(rig), fetchFrom(rig, between(at(0, 0), at(0)))]);
  assert.deepEqual([all, part].map((fetch) => fetch.last("FETCH_OK").endOfTrack), [true, false]);
  assert.deepEqual(itemsOf(all), ["0/0", "0/1", "1/0"]);
});

rigTest("bad ranges and unknown tracks get the draft's errors", async (rig) => {
  assert.equal((await rig.settled(fetchFrom(rig))).refusal, RequestCode.DOES_NOT_EXIST);
  const publisher = await published(rig, [], 0);
  assert.equal((await rig.settled(fetchFrom(rig))).refusal, RequestCode.INVALID_RANGE);
  publishGroups(publisher, [4], 3);
  await rig.settle();
  const ranges = [between(at(4, 3)), between(at(4, 2), at(4, 1)), { filter: { kind: "next" } }];
  for (const range of [...ranges, { filter: { kind: "relative", groups: 0 } }]) {
    assert.equal((await rig.settled(fetchFrom(rig, range))).refusal, RequestCode.INVALID_RANGE);
  }
});

rigTest("Subgroups and datagrams that came in any order are merged by Object ID", async (rig) => {
  const publisher = await published(rig, [], 0);
  publishGroups(publisher, [1], 1);
  publisher.subgroup(0, { subgroup: 7, priority: 9 }).objects(1, 3).fin();
  publisher.datagram({ group: 0, object: 4, endsGroup: true });
  publisher.subgroup(0).objects(0, 2).fin();
  await rig.settle();
  const { items } = streamOf(await rig.settled(fetchFrom(rig)));
  assert.deepEqual(
    items.map(({ group, object, subgroup, priority }) => [group, object, subgroup, priority]),
    [[0, 0, 0, 128], [0, 1, 7, 9], [0, 2, 0, 128], [0, 3, 7, 9], [0, 4, undefined, 128], [1, 0, 0, 128]],
  );
});

rigTest("a gap is unknown unless the publisher has ruled it out", async (rig) => {
  const publisher = await published(rig, [0], 1);
  publisher.subgroup(2).objects(0, 2).fin();
  const gaps = encodePairs([{ type: Property.PRIOR_GROUP_GAP, value: 2 }, {
    type: Property.PRIOR_OBJECT_GAP,
    value: 1,
  }]);
  publisher.subgroup(5, { hasProperties: true }).object(1, { properties: gaps }).fin();
  await rig.settle();
  const [up, down] = [fetchFrom(rig), fetchFrom(rig, { descending: true })];
  await rig.settle(100);
  assert.deepEqual(itemsOf(up), [
    "0/0",
    "absent 0/*",
    "unknown 1/*",
    "2/0",
    "unknown 2/1",
    "2/2",
    "unknown 2/*",
    "5/1",
  ]);
  assert.deepEqual(itemsOf(down), ["5/1", "2/0", "unknown 2/1", "2/2", "unknown 2/*", "unknown 1/*", "0/0"]);
});

rigTest("an Object that has begun to arrive is waited for, and is the same both times", async (rig) => {
  const publisher = await published(rig, [], 0);
  const stream = publisher.subgroup(0).object(0);
  const bytes = stream.encode(1, "x".repeat(1000));
  stream.write(bytes.subarray(0, 500));
  await rig.settle();
  const early = fetchFrom(rig);
  await rig.settle(3000);
  assert.deepEqual([itemsOf(early), streamOf(early).end], [["0/0"], undefined]);
  stream.write(bytes.subarray(500));
  const late = await rig.settled(fetchFrom(rig));
  assert.deepEqual([itemsOf(early), streamOf(early).end], [["0/0", "0/1"], "fin"]);
  assert.deepEqual(streamOf(late).items, streamOf(early).items);
  assert.deepEqual(fetchesTo(publisher.peer), []);
});

rigTest("what is evicted under a response is marked unknown, and the response goes on", async (rig) => {
  const publisher = await published(rig, [], 0);
  for (const group of [0, 1, 2]) {
    publisher.subgroup(group, { endsGroup: true }).object(0, "x".repeat(997)).fin();
  }
  await rig.settle();
  const fetch = fetchFrom(rig, {}, { profile: capped(200) });
  await rig.settle(6000);
  assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [
    ["0/0", "absent 0/*", "unknown 1/*", "2/0"],
    "fin",
  ]);
}, { cache: { age: 1000 } });

rigTest("MAX_CACHE_DURATION makes even the newest Group unknown", async (rig) => {
  const properties = new TrackProperties(encodePairs([{ type: Property.MAX_CACHE_DURATION, value: 500 }]));
  await published(rig, [0], 2, { properties });
  const fresh = await rig.settled(fetchFrom(rig));
  await rig.settle(500);
  assert.deepEqual(fresh.last("FETCH_OK").properties.bytes, properties.bytes);
  assert.deepEqual([itemsOf(fresh), itemsOf(await rig.settled(fetchFrom(rig)))], [["0/0", "0/1"], [
    "unknown 0/1",
  ]]);
});

rigTest("a catalog outlasts the cache's age and 100,000 tiny Groups of another track", async (rig) => {
  const publisher = await published(rig, [0], 1);
  const noise = await rig.settled(publisher.peer.publish("live/noise"));
  for (let group = 0; group < 100_000; group++) {
    noise.datagram({ group, object: 0 }, "x");
    if (group % 100 < 99) continue;
    await rig.settle(5);
    assert.ok(rig.hub.cache.bytes <= 2 ** 20);
  }
  assert.ok(rig.hub.cache.bytes > 2 ** 19);
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), ["0/0"]);
}, { cache: { size: 2 ** 20, age: 2000 } });

for (const overflow of ["shed", "drop-tail", "reset"]) {
  rigTest(`a response keeps to the bucket's rate and loses nothing to ${overflow}`, async (rig) => {
    const stream = (await published(rig, [], 0)).subgroup(0);
    for (let object = 0; object < 21; object++) stream.object(object, "x".repeat(997));
    await rig.settle();
    const queue = { ...DEFAULT_QUEUE, overflow, maxObjects: 2, maxHold: 100 };
    const fetch = fetchFrom(rig, {}, { profile: capped(1000, queue) });
    await rig.settle(10_500);
    assert.equal(itemsOf(fetch).length, 11);
    await rig.settle(10_000);
    assert.deepEqual([itemsOf(fetch).length, streamOf(fetch).end], [21, "fin"]);
  });
}

rigTest("a FETCH has its own priority, which an update changes", async (rig) => {
  const stream = (await published(rig, [], 0)).subgroup(0);
  for (let object = 0; object < 10; object++) stream.object(object, "x".repeat(997));
  await rig.settle();
  const peer = rig.peer({ profile: capped(1000) });
  const [first, second] = [peer.fetch(TRACK, { priority: 1 }), peer.fetch(TRACK, { priority: 2 })];
  await rig.settle(3500);
  assert.deepEqual([first, second].map((fetch) => itemsOf(fetch).length), [4, 0]);
  second.update({ priority: 0 });
  await rig.settle(3000);
  assert.deepEqual([first, second].map((fetch) => itemsOf(fetch).length), [4, 3]);
  assert.deepEqual(second.kinds, ["FETCH_OK", "REQUEST_OK"]);
});

rigTestBothWays("a cancelled response breaks off, and never with a bare FIN", async (rig) => {
  const stream = (await published(rig, [], 0)).subgroup(0);
  for (let object = 0; object < 10; object++) stream.object(object, "x".repeat(997));
  await rig.settle();
  const fetch = await rig.settled(fetchFrom(rig, {}, { profile: capped(100) }));
  fetch.cancel();
  await rig.settle(1000);
  if (rig.resets) assert.equal(streamOf(fetch).end, "reset");
  else assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [["0/0", "unknown 0/9"], "fin"]);
});

rigTest("a response is read no faster than it is taken, and given up after 10 s of nothing", async (rig) => {
  const stream = (await published(rig, [], 0)).subgroup(0);
  for (let object = 0; object < 100; object++) stream.object(object, "x".repeat(50_000));
  await rig.settle(100);
  const fetch = fetchFrom(rig, {}, { streamWindow: 100_000 });
  fetch.peer.stopReading();
  await rig.settle(9000);
  const [[, stats]] = [...rig.hub.peers].at(-1).sendLoop.scheduler.stats;
  assert.ok(stats.delivered.bytes < 400_000);
  assert.equal(fetch.end, undefined);
  await rig.settle(2000);
  assert.equal(fetch.end, "reset");
});

rigTest("the cache answers after the publisher has left, but not for its successor", async (rig) => {
  const old = await published(rig, [500], 2);
  const subscriber = await rig.subscriber();
  old.peer.close();
  await rig.settle(2);
  subscriber.update({ priority: 1 });
  const after = await rig.settled(subscriber.peer.fetch(TRACK, between(at(500, 0))));
  assert.ok(subscriber.last("PUBLISH_DONE"));
  assert.deepEqual(itemsOf(after), ["500/0", "500/1"]);

  await published(rig, [0], 1);
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), ["0/0"]);
});

rigTest("a response that waits for the session's window is given up when nothing is taken", async (rig) => {
  const stream = (await published(rig, [], 0)).subgroup(0);
  for (let object = 0; object < 300; object++) stream.object(object, "x".repeat(10_000));
  await rig.settle(100);
  const fetch = fetchFrom(rig, {}, { rate: 50_000, streamWindow: 500_000 });
  await rig.settle(20_000);
  assert.notEqual([...rig.hub.peers].at(-1).sendLoop.window.state, "unproven");
  fetch.peer.stopReading();
  await rig.settle(30_000);
  assert.equal(fetch.end, "reset");
});
