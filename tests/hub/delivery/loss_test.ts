import assert from "node:assert/strict";
import { UNSHAPED } from "../../../lib/shape/mod.ts";
import { DoneCode, Status, Writer, writeSubgroupHeader } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import {
  burst,
  doneCode,
  idsOf,
  lastPeer,
  narrow,
  pace,
  range,
  recorder,
  shapeClass,
  statsOf,
} from "./shaping.ts";

const END_OF_GROUP = { status: Status.END_OF_GROUP };

/** Peer options with one class that has these fields. */
function lossy(fields, profile = { seed: 7 }) {
  const classes = [shapeClass("all", { bucket: undefined, ...fields })];
  return { profile: { ...UNSHAPED, classes, ...profile }, observer: recorder() };
}

/** Peer options that lose exactly the Objects with these IDs. */
const losing = (start, end) => lossy({ loss: 1, match: { object: { start, end } } });

const lostIds = ({ observer }) => observer.drops.map(({ object }) => object);
const without = (ids, lost) => ids.filter((id) => !lost.includes(id));
const shapeOf = ({ streams }) => streams.map(({ ids, end }) => [ids, end]);

for (
  const [traffic, send] of [
    ["a burst", (_rig, stream, ids) => burst(stream, ids, "x")],
    ["a steady stream", (rig, stream, ids) => pace(rig, stream, ids, 5, "x")],
  ]
) {
  rigTestBothWays(`10% loss takes a tenth of ${traffic} and nothing else`, async (rig) => {
    const options = lossy({ loss: 0.1 });
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, options)];
    (await send(rig, publisher.subgroup(0), range(0, 600))).fin();
    await rig.settle(2000);
    const lost = lostIds(options);
    assert.ok(lost.length > 40 && lost.length < 80, `lost ${lost.length}`);
    assert.deepEqual(idsOf(subscriber), without(range(0, 600), lost));
    assert.equal(statsOf(rig).dropped.objects, lost.length);
    assert.ok(options.observer.drops.every(({ cause }) => cause === "loss"));
  });
}

rigTest(
  "with a seed, sessions lose the same Objects whenever they join, and without one they differ",
  async (rig) => {
    const publisher = await rig.publisher();
    const stream = publisher.subgroup(0);
    const join = (profile, link) => rig.subscriber({}, { ...lossy({ loss: 0.3 }, profile), ...link });
    const early = await join({ seed: 7 });
    await rig.settled(burst(stream, range(0, 33), "x"));
    const late = await join({ seed: 7 }, { resets: false });
    const others = [await join({ seed: 8 }), await join({}), await join({})];
    burst(stream, range(33, 200), "x");
    await rig.settle(1000);
    assert.deepEqual(idsOf(late), idsOf(early).filter((id) => id >= 33));
    assert.equal(new Set([late, ...others].map((each) => idsOf(each).join())).size, 4);
  },
);

rigTest("a stream that loses an Object is reset once the Objects before it have arrived", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { ...losing(2, 2), rate: 20_000 });
  burst(publisher.subgroup(0), range(0, 5)).fin();
  publisher.done();
  await rig.settle(3000);
  assert.deepEqual(shapeOf(subscriber), [[[0, 1], "reset"], [[3, 4], "fin"]]);
  assert.equal(subscriber.streams[1].header.first, false);
  assert.equal(doneCode(subscriber), DoneCode.TRACK_ENDED);
});

const FROM_RELAY = { implementation: "sluice-relay", resets: false };

rigTest("a hole that upstream left does not cost the Objects before it", async (rig) => {
  const upstream = await rig.publisher({}, FROM_RELAY);
  const subscriber = await rig.subscriber({}, { rate: 20_000 });
  burst(upstream.subgroup(0), [0, 1]).fin();
  burst(upstream.subgroup(0, { first: false }), [3, 4]).object(5, END_OF_GROUP).fin();
  await rig.settle(3000);
  assert.deepEqual(shapeOf(subscriber), [[[0, 1], "reset"], [[3, 4, 5], "fin"]]);
  assert.equal(statsOf(rig, "default").dropped.objects, 0);
});

for (
  const [how, options, lose] of [
    ["a bare header", FROM_RELAY, (upstream, stream) => {
      stream.fin();
      const bare = upstream.subgroup(0, { first: false });
      bare.write(writeSubgroupHeader(new Writer(), bare.header).finish()).fin();
    }],
    ["a reset", {}, (_upstream, stream) => stream.reset(1)],
  ]
) {
  rigTest(`a tail that upstream gave up with ${how} does not cost the Objects before it`, async (rig) => {
    const upstream = await rig.publisher({}, options);
    const subscriber = await rig.subscriber({}, { rate: 20_000 });
    lose(upstream, await rig.settled(burst(upstream.subgroup(0), [0, 1])));
    await rig.settle(3000);
    assert.deepEqual(shapeOf(subscriber), [[[0, 1], "reset"]]);
  });
}

rigTestBothWays("a Group that loses its last Object does not end as a complete one does", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, losing(2, 2))];
  publisher.subgroup(0).objects(0, 1, 2).object(3, END_OF_GROUP).fin();
  await rig.settle(500);
  assert.deepEqual(shapeOf(subscriber), rig.resets ? [[[0, 1], "reset"], [[3], "fin"]] : [[[0, 1], "fin"]]);
});

rigTest("a Subgroup that loses its last Object and has no status ends with a reset", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, losing(2, 2))];
  publisher.subgroup(0).objects(0, 1, 2).fin();
  await rig.settle(500);
  assert.deepEqual(shapeOf(subscriber), [[[0, 1], "reset"]]);
});

rigTestBothWays("a status is not lost by chance", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, losing(2, 2))];
  publisher.subgroup(0).objects(0, 1).object(2, END_OF_GROUP).fin();
  publisher.subgroup(1).objects(0, 1).object(2, { status: Status.END_OF_TRACK }).fin();
  await rig.settle(500);
  assert.deepEqual(shapeOf(subscriber), [[[0, 1, 2], "fin"], [[0, 1, 2], "fin"]]);
});

rigTest("a relay gets a new stream after a loss, and a bare header for a lost tail", async (rig) => {
  const publisher = await rig.publisher();
  const options = lossy({ loss: 1, match: { every: 3 } });
  const relay = await rig.subscriber({}, { ...options, implementation: "sluice-relay" });
  publisher.subgroup(0).objects(...range(0, 7)).fin();
  await rig.settle(500);
  assert.deepEqual(shapeOf(relay), [[[1, 2], "fin"], [[4, 5], "fin"], [[], "fin"]]);
}, { resets: false });

rigTest("a relay gets an Object that opens a stream and is followed by a lost tail", async (rig) => {
  const publisher = await rig.publisher();
  const { profile } = narrow();
  profile.classes.unshift(shapeClass("lost", { loss: 1, match: { object: { start: 2, end: 2 } } }));
  const relay = await rig.subscriber({}, { profile, implementation: "sluice-relay" });
  await rig.settled(burst(publisher.subgroup(0), [0]).fin());
  burst(publisher.subgroup(1), [1, 2]).fin();
  await rig.settle(500);
  assert.deepEqual(shapeOf(relay), [[[0], "fin"], [[1], "fin"], [[], "fin"]]);
}, { resets: false });

rigTest("datagrams are lost at the Locations where streams lose Objects", async (rig) => {
  const lost = [];
  for (const asDatagrams of [true, false]) {
    const [path, options] = [`/${asDatagrams}`, lossy({ loss: 0.2 })];
    const publisher = await rig.publisher({}, { path });
    const subscriber = await rig.subscriber({}, { ...options, path });
    if (!asDatagrams) burst(publisher.subgroup(0), range(0, 50), "x");
    else for (const object of range(0, 50)) await rig.settled(publisher.datagram({ group: 0, object }, "x"));
    await rig.settle(500);
    lost.push(lostIds(options));
    const got = asDatagrams ? subscriber.datagrams.map(({ object }) => object) : idsOf(subscriber);
    assert.deepEqual(got, without(range(0, 50), lostIds(options)));
  }
  assert.ok(lost[0].length > 0);
  assert.deepEqual(lost[0], lost[1]);
});

rigTest("lost Objects do not use the bucket", async (rig) => {
  const { profile } = narrow();
  const classes = [
    shapeClass("lost", { loss: 1, match: { object: { start: 0, end: 49 } } }),
    ...profile.classes,
  ];
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { profile: { ...profile, classes } });
  await rig.settled(burst(publisher.subgroup(0), range(0, 51)));
  assert.deepEqual(idsOf(subscriber), [50]);
});

rigTest("a FETCH loses Objects only in a class that names it, and marks them unknown", async (rig) => {
  const publisher = await rig.publisher();
  await rig.settled(publisher.subgroup(0).objects(0, 1, 2, 3));
  const itemsWith = async (options) => {
    const filter = { kind: "absolute", start: { group: 0, object: 0 }, end: { group: 0, object: 3 } };
    const peer = rig.peer(options);
    await rig.settled(peer.fetch(TRACK, { filter }));
    return peer.streams[0].items.map(({ object, cause }) => cause ? `${object} ${cause}` : object);
  };
  assert.deepEqual(await itemsWith(lossy({ loss: 1 })), [0, 1, 2, 3]);
  const named = lossy({ loss: 1, match: { kinds: ["fetch"], every: 3 } });
  assert.deepEqual(await itemsWith(named), ["0 unknown", 1, 2, "3 unknown"]);
  assert.deepEqual(lostIds(named), [0, 3]);
  assert.equal(statsOf(rig).dropped.objects, 2);
});

/** Publishes ten Groups of ten Objects, and returns the Locations that a library client reads. */
async function read(rig, options, subscribeOptions) {
  const publisher = await rig.publisher();
  const client = await rig.client(options);
  const reader = await rig.clock.run(client.subscribe("live", "video", subscribeOptions));
  const reading = Array.fromAsync(reader, ({ group, object }) => `${group}/${object}`);
  reading.catch(() => {});
  for (const group of range(0, 10)) {
    (await pace(rig, publisher.subgroup(group), range(0, 10), 30, "x")).object(10, END_OF_GROUP).fin();
  }
  publisher.done();
  return await rig.clock.run(reading);
}

const PUBLISHED = range(0, 10).flatMap((group) => range(0, 10).map((object) => `${group}/${object}`));

for (const overflow of ["shed", "reliable"]) {
  rigTestBothWays(`a reliable reader repairs what a ${overflow} class loses`, async (rig) => {
    const options = lossy({ loss: 0.3, jitter: 50, queue: { overflow } });
    assert.deepEqual(await read(rig, options, { delivery: "reliable" }), PUBLISHED);
    assert.ok(options.observer.drops.length > 15);
  });
}

rigTestBothWays("a reliable reader fails if its FETCH loses the Object too", async (rig) => {
  const options = lossy({ loss: 0.3, match: { kinds: ["subgroup", "fetch"] } });
  await assert.rejects(read(rig, options, { delivery: "reliable" }), /cannot be had/);
});

rigTestBothWays("a live reader is told of each lost Object, and of no other", async (rig) => {
  const gaps = [];
  const got = await read(rig, lossy({ loss: 0.3 }), { ordered: true, onGap: (gap) => gaps.push(gap) });
  const index = ({ group, object }) => Number(group) * 10 + Math.min(Number(object), 9);
  const reported = gaps.flatMap(({ start, end }) => PUBLISHED.slice(index(start), index(end) + 1));
  assert.deepEqual(reported, without(PUBLISHED, got));
  assert.deepEqual(got, without(PUBLISHED, reported));
});

rigTest("jitter varies the delay up to its bound, keeps the order and sheds nothing", async (rig) => {
  const options = lossy({ delay: 100, jitter: 2000, queue: { maxHold: 50, overflow: "reset" } });
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, options)];
  for (const group of range(0, 6)) (await pace(rig, publisher.subgroup(group), range(0, 40), 30)).fin();
  await rig.settle(2200);
  for (const group of range(0, 6)) assert.deepEqual(idsOf(subscriber, group), range(0, 40));
  const held = options.observer.holds.map(({ heldFor }) => heldFor);
  assert.equal(held.length, 240);
  assert.ok(Math.min(...held) >= 100 && Math.max(...held) <= 2101);
  assert.ok(Math.max(...held) - Math.min(...held) > 500);
});

rigTest("jitter does not pass for congestion behind a bucket that is fast enough", async (rig) => {
  const { profile } = narrow({}, { bucket: { rate: 60_000 } });
  const classes = [shapeClass("all", { jitter: 1500 })];
  const publisher = await rig.publisher();
  await rig.subscriber({}, { profile: { ...profile, seed: 1, classes } });
  for (const group of range(0, 10)) (await pace(rig, publisher.subgroup(group), range(0, 30), 33)).fin();
  await rig.settle(3000);
  assert.deepEqual([statsOf(rig).sheds, statsOf(rig).delivered.objects], [0, 300]);
});

rigTest("jitter reorders datagrams", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, lossy({ jitter: 200 }))];
  for (const object of range(0, 20)) await rig.settled(publisher.datagram({ group: 0, object }, "x"));
  await rig.settle(200);
  const ids = subscriber.datagrams.map(({ object }) => object);
  assert.notDeepEqual(ids, range(0, 20));
  assert.deepEqual(ids.toSorted((a, b) => a - b), range(0, 20));
});

rigTestBothWays("reshaping a session begins and ends its loss", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0).objects(0, 1));
  lastPeer(rig).reshape(lossy({ loss: 1 }).profile);
  await rig.settled(stream.objects(2, 3));
  lastPeer(rig).reshape(UNSHAPED);
  await rig.settled(stream.objects(4, 5));
  assert.deepEqual(idsOf(subscriber), [0, 1, 4, 5]);
});
