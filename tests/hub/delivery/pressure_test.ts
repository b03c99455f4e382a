import assert from "node:assert/strict";
import { DEFAULT_QUEUE, UNSHAPED } from "../../../lib/shape/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";

const KILOBYTES_10 = "x".repeat(10_000);

/** The two places where data can wait: in the transport, and in the Scheduler. */
const BOTTLENECKS = {
  link: { rate: 100_000 },
  bucket: {
    profile: {
      ...UNSHAPED,
      buckets: [{ name: "link", rate: 100_000, burst: 10_100 }],
      classes: [{ name: "all", bucket: "link", rank: 0, weight: 1, delay: 0, queue: DEFAULT_QUEUE }],
    },
  },
};

/** Takes up the bucket's burst, so that whatever comes next has to compete. */
async function congest(rig, peer) {
  const filler = await rig.settled(rig.peer().publish("live/filler"));
  await rig.settled(peer.subscribe("live/filler"));
  filler.subgroup(0).object(0, KILOBYTES_10);
  await rig.settle();
}

/** The headers of the streams that end, in the order in which they do. */
async function finishingOrder(rig, peer) {
  const ended = new Set();
  for (let step = 0; step < 40; step++) {
    await rig.settle();
    for (const { header, end } of peer.streams) if (end === "fin") ended.add(header);
  }
  return [...ended];
}

for (const [name, options] of Object.entries(BOTTLENECKS)) {
  rigTest(`on a small ${name} the subscriber's priority decides, and then the publisher's`, async (rig) => {
    const [publisher, peer] = [rig.peer(), rig.peer(options)];
    const [a, b] = await rig.settled([publisher.publish("live/a"), publisher.publish("live/b")]);
    await rig.settled([peer.subscribe("live/a", { priority: 9 }), peer.subscribe("live/b", { priority: 1 })]);
    await congest(rig, peer);
    for (const [track, group, priority] of [[a, 0, 50], [b, 0, 200], [a, 1, 5], [a, 2, 60]]) {
      track.subgroup(group, { priority }).object(0, KILOBYTES_10).fin();
    }
    assert.deepEqual((await finishingOrder(rig, peer)).map(({ priority }) => priority), [200, 5, 50, 60]);
  });

  for (const descending of [false, true]) {
    rigTest(`on a small ${name} Groups ${descending ? "descend" : "ascend"} as asked`, async (rig) => {
      const [publisher, { peer }] = [await rig.publisher(), await rig.subscriber({ descending }, options)];
      await congest(rig, peer);
      for (const group of [0, 1, 2]) publisher.subgroup(group).object(0, KILOBYTES_10).fin();
      const groups = (await finishingOrder(rig, peer)).map(({ group }) => group);
      assert.deepEqual(groups, descending ? [2, 1, 0] : [0, 1, 2]);
    });
  }
}

rigTestBothWays("a stalled subscriber's queue stays bounded, and another notices nothing", async (rig) => {
  const [publisher, healthy] = [await rig.publisher(), await rig.subscriber()];
  const stalled = await rig.subscriber({}, { streamWindow: 20_000, connectionBuffer: 50_000 });
  const [subscription] = [...rig.hub.peers][2].subscriptions;
  stalled.peer.stopReading();
  let most = 0;
  for (let group = 0; group < 8; group++) {
    const stream = publisher.subgroup(group);
    for (let id = 0; id < 50; id++) {
      await rig.settled(stream.object(id, KILOBYTES_10));
      most = Math.max(most, subscription.backlog);
    }
    stream.fin();
  }
  assert.ok(most > 0 && most <= DEFAULT_QUEUE.maxBytes, `${most} bytes waited`);
  assert.equal(healthy.locations.length, 400);
  stalled.peer.resumeReading();
  await rig.settle(500);
  await rig.settled(publisher.subgroup(8).objects(0).fin());
  assert.ok(stalled.locations.includes("8/0"));
});

rigTest("the cache keeps to its size while every Object is delivered", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  for (let group = 0; group < 50; group++) {
    await rig.settled(publisher.subgroup(group).object(0, KILOBYTES_10).fin());
    assert.ok(rig.hub.cache.bytes <= 50_000);
  }
  assert.equal(subscriber.locations.length, 50);
}, { cache: { size: 50_000 } });

rigTest("Objects age out of the cache, but for a live track's newest Group", async (rig) => {
  const publisher = await rig.publisher();
  for (const group of [0, 1]) await rig.settled(publisher.subgroup(group).object(0, KILOBYTES_10).fin());
  const both = rig.hub.cache.bytes;
  await rig.settle(2000);
  assert.equal(rig.hub.cache.bytes, both / 2);
  assert.deepEqual((await rig.subscriber({ filter: { kind: "relative", groups: 2 } })).locations, ["1/0"]);
  publisher.done();
  await rig.settle(500);
  assert.equal(rig.hub.cache.bytes, 0);
}, { cache: { age: 1000 } });
