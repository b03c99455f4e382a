import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Rig, rigTest, rigTestBothWays } from "../../support/rig.ts";
import { burst, idsOf, lastPeer, narrow, pace, range, shapeClass, statsOf, wide } from "./shaping.ts";

const RELIABLE = { overflow: "reliable" };

rigTestBothWays("a stream that a bucket holds for good goes on when the profile is swapped", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow(RELIABLE, { bucket: { rate: 0 } }));
  await rig.settled(burst(publisher.subgroup(0), range(0, 20)));
  await rig.settle(5000);
  assert.deepEqual(idsOf(subscriber), [0]);
  lastPeer(rig).reshape(wide().profile);
  await rig.settle();
  assert.deepEqual(idsOf(subscriber), range(0, 20));
  assert.deepEqual([statsOf(rig).delivered.objects, statsOf(rig).queued.objects], [20, 0]);
});

rigTest("a narrower profile takes hold of Objects that are queued already", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow(RELIABLE))];
  await rig.settled(burst(publisher.subgroup(0), range(0, 20)));
  lastPeer(rig).reshape(narrow(RELIABLE, { bucket: { rate: 1004 } }).profile);
  await rig.settle(2500);
  assert.deepEqual(idsOf(subscriber), range(0, 4));
});

rigTest("the wait under the old profile does not count against the new one's max_hold", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow(RELIABLE, { bucket: { rate: 0 } }));
  await rig.settled(burst(publisher.subgroup(0), range(0, 8)));
  await rig.settle(5000);
  lastPeer(rig).reshape(narrow({ overflow: "reset" }).profile);
  await rig.settle(1000);
  assert.deepEqual(idsOf(subscriber), range(0, 8));
});

rigTest("a delayed datagram and a starved FETCH outlive their profile", async (rig) => {
  const publisher = await rig.publisher();
  await rig.settled(burst(publisher.subgroup(0), range(0, 5)));
  const peer = rig.peer(narrow(RELIABLE, { bucket: { rate: 0 }, delay: 100 }));
  const [subscriber, fetch] = [
    peer.subscribe("live/video", { filter: { kind: "next" } }),
    peer.fetch("live/video"),
  ];
  await rig.settle(500);
  await rig.settled(publisher.datagram({ group: 1, object: 0 }));
  assert.deepEqual([subscriber.datagrams.length, statsOf(rig).delivered.objects], [0, 1]);
  lastPeer(rig).reshape(wide().profile);
  await rig.settle(200);
  assert.deepEqual([subscriber.datagrams.length, statsOf(rig).delivered.objects], [1, 6]);
  assert.ok(fetch.last("FETCH_OK"));
});

Deno.test("no run of swaps among reliable profiles loses an Object or strands a stream", async () => {
  const profile = fc.record({
    discipline: fc.constantFrom("fifo", "strict", "weighted"),
    rate: fc.constantFrom(0, 5000, 50_000),
    delay: fc.constantFrom(0, 150),
    first: fc.constantFrom("a", "b"),
  }).map(({ discipline, rate, delay, first }) => {
    const classes = [
      shapeClass(first, { match: { track: first }, rank: 1, queue: RELIABLE }),
      shapeClass("rest", { delay, queue: RELIABLE }),
    ];
    return narrow({}, { discipline, classes, bucket: { rate } }).profile;
  });
  await fc.assert(
    fc.asyncProperty(fc.array(profile, { minLength: 1, maxLength: 6 }), async (profiles) => {
      const rig = new Rig();
      const [source, peer] = [rig.peer(), rig.peer(wide(RELIABLE))];
      const publishers = await rig.settled([source.publish("live/a"), source.publish("live/b")]);
      const subscribers = await rig.settled([peer.subscribe("live/a"), peer.subscribe("live/b")]);
      for (const [group, each] of profiles.entries()) {
        lastPeer(rig).reshape(each);
        for (const publisher of publishers) {
          (await pace(rig, publisher.subgroup(group), range(0, 5), 10)).fin();
        }
      }
      lastPeer(rig).reshape(wide(RELIABLE).profile);
      await rig.settle(200);
      for (const { locations } of subscribers) assert.equal(locations.length, profiles.length * 5);
      for (const [, { offered, delivered }] of lastPeer(rig).sendLoop.scheduler.stats) {
        assert.deepEqual(delivered, offered);
      }
      await rig.drain();
    }),
    { seed: 22, numRuns: 40 },
  );
});
