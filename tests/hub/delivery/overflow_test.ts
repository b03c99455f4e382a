import assert from "node:assert/strict";
import { DoneCode, Property } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import {
  burst,
  cut,
  doneCode,
  idsOf,
  KILOBYTE,
  lastPeer,
  narrow,
  pace,
  range,
  statsOf,
  wide,
  withProperty,
} from "./shaping.ts";

const RELIABLE = { overflow: "reliable", maxObjects: 4 };
const LARGE = "x".repeat(50_000);
const SMALL_WINDOWS = { streamWindow: 20_000, connectionBuffer: 1_000_000 };

rigTestBothWays("reliable loses nothing, and PUBLISH_DONE follows the last Object", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow(RELIABLE))];
  for (const group of [0, 1]) burst(publisher.subgroup(group), range(0, 60)).fin();
  await rig.settled(publisher.done());
  await rig.settle(11_000);
  assert.equal(doneCode(subscriber), undefined);
  assert.ok(statsOf(rig).queued.objects <= 4);
  await rig.settle(2500);
  assert.deepEqual([idsOf(subscriber, 0), idsOf(subscriber, 1)], [range(0, 60), range(0, 60)]);
  assert.equal(doneCode(subscriber), DoneCode.TRACK_ENDED);
});

rigTestBothWays("drop-tail keeps the Object that opens a stream when it discards the rest", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow({ overflow: "drop-tail", maxObjects: 1 }));
  await rig.settled(burst(publisher.subgroup(0), [0]).fin());
  burst(publisher.subgroup(1), [0, 1]).fin();
  await rig.settle(2000);
  assert.deepEqual(subscriber.locations, ["0/0", "1/0"]);
  assert.equal(subscriber.streams.at(-1).end, cut(rig));
});

rigTest("a reliable late joiner gets the open Subgroup from the start of its filter", async (rig) => {
  const stream = await rig.settled((await rig.publisher()).subgroup(0).objects(0, 1, 2));
  const filter = { kind: "absolute", start: { group: 0, object: 1 } };
  const joiners = [
    await rig.subscriber({}, wide(RELIABLE)),
    await rig.subscriber({ filter }, wide(RELIABLE)),
    await rig.subscriber({ filter: { kind: "next" } }, wide(RELIABLE)),
    await rig.subscriber({}, wide()),
  ];
  await rig.settled(stream.objects(3));
  assert.deepEqual(joiners.map((joiner) => idsOf(joiner)), [[0, 1, 2, 3], [1, 2, 3], [3], [3]]);
});

rigTest("a reliable late joiner begins after what MAX_CACHE_DURATION has expired", async (rig) => {
  const publisher = await rig.publisher({}, withProperty(Property.MAX_CACHE_DURATION, 500));
  await pace(rig, publisher.subgroup(0), range(0, 5), 200);
  const subscriber = await rig.subscriber({}, wide(RELIABLE));
  assert.deepEqual([idsOf(subscriber), doneCode(subscriber)], [[3, 4], undefined]);
});

for (const [when, options] of [["queued", narrow(RELIABLE)], ["still delayed", wide(RELIABLE, 2000)]]) {
  rigTestBothWays(
    `a reliable subscriber ends when the cache loses an Object that is ${when}`,
    async (rig) => {
      const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, options)];
      await pace(rig, publisher.subgroup(0), range(0, 60), 10);
      await rig.settle(2500);
      assert.equal(doneCode(subscriber), DoneCode.TOO_FAR_BEHIND);
      assert.deepEqual(idsOf(subscriber), range(0, idsOf(subscriber).length));
      assert.equal(statsOf(rig).queued.objects, 0);
    },
    { cache: { size: 30_000 } },
  );
}

rigTestBothWays("a reliable subscriber that takes nothing for 10 s ends", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { ...wide(RELIABLE), ...SMALL_WINDOWS });
  subscriber.peer.stopReading();
  await pace(rig, publisher.subgroup(0), range(0, 10), 10, LARGE);
  await rig.settle(9000);
  assert.equal(doneCode(subscriber), undefined);
  await rig.settle(2000);
  assert.equal(doneCode(subscriber), DoneCode.TOO_FAR_BEHIND);
});

rigTestBothWays("waiting on the shaper, even at rate zero, is not a lack of progress", async (rig) => {
  const bucket = { rate: 0, steps: [{ at: 20_000, rate: 100_000 }] };
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow(RELIABLE, { bucket }));
  burst(publisher.subgroup(0), range(0, 10));
  await rig.settle(19_000);
  assert.deepEqual(idsOf(subscriber), [0]);
  await rig.settle(2000);
  assert.deepEqual([idsOf(subscriber), doneCode(subscriber)], [range(0, 10), undefined]);
});

for (const limit of [{ maxObjects: 3 }, { maxBytes: 3500 }]) {
  rigTestBothWays(
    `drop-tail discards arrivals beyond ${Object.keys(limit)}, and IDs stay right`,
    async (rig) => {
      const publisher = await rig.publisher();
      const subscriber = await rig.subscriber({}, narrow({ overflow: "drop-tail", ...limit }));
      const stream = burst(publisher.subgroup(0), range(0, 10));
      await rig.settle(600);
      await rig.settled(stream.objects(10, 11).fin());
      assert.deepEqual(
        subscriber.streams.map(({ ids }) => ids),
        rig.resets ? [[0, 1, 2, 3], [10, 11]] : [[0, 1, 2, 3, 10, 11]],
      );
      assert.equal(new TextDecoder().decode(subscriber.streams.at(-1).objects.at(-1).body.payload), "0/11");
      assert.equal(statsOf(rig).dropped.objects, 6);
    },
  );
}

rigTest("drop-tail discards arrivals while the head is older than max_hold", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow({ overflow: "drop-tail", maxHold: 200 }));
  const stream = burst(publisher.subgroup(0), range(0, 6));
  await rig.settle(350);
  await pace(rig, stream, [6, 7], 400);
  assert.deepEqual(idsOf(subscriber), [0, 1, 2, 3, 4, 5, 7]);
});

for (const limit of [{ maxObjects: 3 }, { maxHold: 300 }]) {
  rigTestBothWays(`reset ends a stream for good beyond ${Object.keys(limit)}`, async (rig) => {
    const publisher = await rig.publisher();
    const subscriber = await rig.subscriber({}, narrow({ overflow: "reset", resumeAfter: 0, ...limit }));
    const stream = burst(await pace(rig, publisher.subgroup(0), [0], 20), range(1, 10));
    await rig.settle(1000);
    const before = idsOf(subscriber);
    await pace(rig, stream, [10, 11], 200);
    await rig.settled(publisher.subgroup(1).objects(0).fin());
    assert.ok(before.length < 6);
    assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[before, cut(rig)], [
      [0],
      "fin",
    ]]);
    assert.deepEqual([statsOf(rig).sheds, statsOf(rig).dropped.objects], [1, 12 - before.length]);
  });
}

for (const overflow of ["shed", "reliable", "drop-tail", "reset"]) {
  rigTest(`under ${overflow} a burst deeper than the queue is whole on a clear link`, async (rig) => {
    const publisher = await rig.publisher();
    const subscriber = await rig.subscriber({}, wide({ overflow, maxObjects: 2, maxBytes: 500 }));
    await rig.settled(burst(publisher.subgroup(0), range(0, 10)).fin());
    assert.deepEqual(idsOf(subscriber), range(0, 10));
  });

  rigTestBothWays(
    `under ${overflow} a stall longer than the cache ends in later Groups or a reason`,
    async (rig) => {
      const [publisher, healthy] = [await rig.publisher(), await rig.subscriber()];
      const stalled = await rig.subscriber({}, { ...wide({ overflow }), ...SMALL_WINDOWS });
      stalled.peer.stopReading();
      for (const group of range(0, 8)) {
        if (group === 5) stalled.peer.resumeReading();
        (await pace(rig, publisher.subgroup(group), range(0, 5), 200, LARGE)).fin();
      }
      assert.equal(healthy.locations.length, 40);
      if (overflow === "reliable") assert.equal(doneCode(stalled), DoneCode.TOO_FAR_BEHIND);
      else assert.deepEqual(idsOf(stalled, 7), range(0, 5));
    },
    { cache: { age: 2000 } },
  );

  for (const each of [1, 5]) {
    rigTestBothWays(
      `under ${overflow} a subscriber that allows no more streams for Groups of ${each} is told why it ends`,
      async (rig) => {
        const publisher = await rig.publisher();
        const subscriber = await rig.subscriber({}, { ...wide({ overflow }), maxStreams: 4 });
        const { subscriptions } = lastPeer(rig);
        rig.link(subscriber.peer).returnsCredit = false;
        for (const group of range(0, 32)) {
          burst(publisher.subgroup(group), range(0, each), KILOBYTE).fin();
          await rig.settle(500);
        }
        assert.equal(doneCode(subscriber), DoneCode.TOO_FAR_BEHIND);
        assert.equal(subscriber.last("PUBLISH_DONE").streams, subscriber.streams.length);
        assert.deepEqual([subscriptions.size, statsOf(rig).queued.objects], [0, 0]);
      },
    );
  }
}
