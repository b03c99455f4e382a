import assert from "node:assert/strict";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import { burst, idsOf, KILOBYTE, narrow, pace, range, shapeClass, statsOf, wide } from "./shaping.ts";

const RELIABLE = { overflow: "reliable" };

/** One peer that subscribes to the tracks `a` and `b`, each in a class of its name, on one bucket. */
async function rivals(rig, discipline, { a, b, bucket, link }) {
  const classes = Object.entries({ a, b }).map(([track, fields]) =>
    shapeClass(track, { match: { track }, queue: RELIABLE, ...fields })
  );
  const [source, peer] = [rig.peer(), rig.peer({ ...narrow({}, { discipline, classes, bucket }), ...link })];
  const publishers = await rig.settled([source.publish("live/a"), source.publish("live/b")]);
  return [...publishers, ...await rig.settled([peer.subscribe("live/a"), peer.subscribe("live/b")])];
}

rigTest("a class's delay holds back streams, their FIN and datagrams", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, wide({}, 300))];
  const seen = () => [idsOf(subscriber), subscriber.streams[0]?.end, subscriber.datagrams.length];
  publisher.datagram({ group: 0, object: 9 });
  const stream = await pace(rig, publisher.subgroup(0), [0], 100);
  (await pace(rig, stream, [1], 190)).fin();
  assert.deepEqual(seen(), [[], undefined, 0]);
  await rig.settle();
  assert.deepEqual(seen(), [[0], undefined, 1]);
  await rig.settle(100);
  assert.deepEqual(seen(), [[0, 1], "fin", 1]);
});

rigTest("a long delay at a high rate is not shed", async (rig) => {
  const [publisher, subscriber] = [
    await rig.publisher(),
    await rig.subscriber({}, wide({ maxObjects: 4 }, 3000)),
  ];
  for (const group of range(0, 4)) (await pace(rig, publisher.subgroup(group), range(0, 50), 20)).fin();
  await rig.settle(3100);
  assert.deepEqual([subscriber.locations.length, statsOf(rig).sheds], [200, 0]);
});

rigTest("Objects that are still delayed do not make a draining burst look like a backlog", async (rig) => {
  const [publisher, subscriber] = [
    await rig.publisher(),
    await rig.subscriber({}, narrow({}, { delay: 3000 })),
  ];
  const stream = burst(publisher.subgroup(0), range(0, 20));
  await rig.settle(3000);
  await pace(rig, stream, range(20, 45), 100);
  await rig.settle(3200);
  assert.deepEqual(idsOf(subscriber), range(0, 45));
});

rigTest("a Group that is still delayed does not end the one before it", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow({ resumeAfter: 0 }, { delay: 6000 }));
  const stream = await pace(rig, publisher.subgroup(0), range(0, 60), 25);
  (await pace(rig, stream, range(60, 70), 300)).fin();
  publisher.subgroup(1).objects(0);
  await rig.settle(6500);
  assert.deepEqual(idsOf(subscriber).slice(-5), range(65, 70));
});

rigTest("a bucket follows its steps of rate", async (rig) => {
  const steps = [{ at: 1000, rate: 0 }, { at: 2000, rate: 30_120 }];
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow(RELIABLE, { bucket: { steps } }));
  burst(publisher.subgroup(0), range(0, 100));
  for (const expected of [10, 10, 40]) {
    await rig.settle(990);
    const { length } = idsOf(subscriber);
    assert.ok(Math.abs(length - expected) <= 1, `${length} Objects, not ${expected}`);
  }
});

rigTest("under strict the higher rank goes first, whatever the publisher's priority", async (rig) => {
  const [a, b, high, low] = await rivals(rig, "strict", { a: { rank: 2 }, b: { rank: 1 } });
  await rig.settled(burst(b.subgroup(0, { priority: 0 }), range(0, 10)));
  burst(a.subgroup(0, { priority: 255 }), range(0, 10));
  await rig.settle(1020);
  assert.deepEqual([idsOf(high).length, idsOf(low).length], [10, 1]);
  await rig.settle(1000);
  assert.equal(idsOf(low).length, 10);
});

rigTest("under weighted, classes share bytes and not Objects", async (rig) => {
  const [a, b, heavy, light] = await rivals(rig, "weighted", { a: { weight: 3 }, b: { weight: 1 } });
  burst(a.subgroup(0), range(0, 100));
  burst(b.subgroup(0), range(0, 200), "x".repeat(250));
  await rig.settle(10_000);
  const ratio = idsOf(heavy).length * 4 / idsOf(light).length;
  assert.ok(Math.abs(ratio - 3) < 0.15, `the ratio is ${ratio}`);
});

rigTestBothWays("a stream that its peer blocks does not starve a lower rank", async (rig) => {
  const [bucket, link] = [{ rate: 1e6 }, { streamWindow: 20_000 }];
  const [a, b, high, low] = await rivals(rig, "strict", { a: { rank: 2 }, b: { rank: 1 }, bucket, link });
  high.peer.stopReading();
  await pace(rig, a.subgroup(0), range(0, 10), 50, "x".repeat(50_000));
  burst(b.subgroup(0), range(0, 5));
  await rig.settle(200);
  assert.ok(statsOf(rig, "a").queued.objects > 0);
  assert.equal(statsOf(rig, "b").delivered.objects, 5);
  high.peer.resumeReading();
  await rig.settle(2000);
  assert.deepEqual([idsOf(high), idsOf(low)], [range(0, 10), range(0, 5)]);
});

rigTest("datagrams beyond the rate are dropped, never queued", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow(RELIABLE))];
  for (const object of range(0, 5)) publisher.datagram({ group: 0, object }, KILOBYTE);
  await rig.settle();
  assert.deepEqual([statsOf(rig).dropped.objects, statsOf(rig).queued.objects], [4, 0]);
  await rig.settle(1000);
  await rig.settled(publisher.datagram({ group: 0, object: 5 }, KILOBYTE));
  assert.deepEqual(subscriber.datagrams.map(({ object }) => object), [0, 5]);
});

rigTest("a datagram is dropped while a higher rank waits for the bucket", async (rig) => {
  const [a, b, , low] = await rivals(rig, "strict", { a: { rank: 2 }, b: { rank: 1 } });
  await rig.settled(burst(a.subgroup(0), range(0, 3)));
  await rig.settled(b.datagram({ group: 0, object: 0 }));
  assert.equal(statsOf(rig, "b").dropped.objects, 1);
  await rig.settle(1000);
  assert.deepEqual(low.datagrams, []);
});

rigTest("a datagram is not lost to a rival that leaves in the same turn", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0, { priority: 0 }).objects(0));
  for (const object of range(1, 9)) {
    publisher.datagram({ group: 1, object, priority: 200 - object });
    stream.objects(object);
  }
  await rig.settle();
  assert.equal(subscriber.datagrams.length, 8);
});

rigTest("requests are answered while the bucket passes nothing", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow(RELIABLE, { bucket: { rate: 0 } }));
  await rig.settled(burst(publisher.subgroup(0), range(0, 5)));
  subscriber.update({ priority: 3 });
  const second = await rig.settled(subscriber.peer.subscribe("live/video"));
  assert.deepEqual([subscriber.kinds, second.kinds], [["SUBSCRIBE_OK", "REQUEST_OK"], ["SUBSCRIBE_OK"]]);
  assert.deepEqual(idsOf(subscriber), [0]);
});
