import assert from "node:assert/strict";
import { DoneCode, encodePairs, Property } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import {
  burst,
  cut,
  doneCode,
  idsOf,
  KILOBYTE,
  narrow,
  pace,
  range,
  statsOf,
  wide,
  withProperty,
} from "./shaping.ts";

const RELIABLE = { overflow: "reliable" };
const payload = new TextEncoder().encode(KILOBYTE);
const TIMEOUTS = { objectTimeout: "OBJECT_DELIVERY_TIMEOUT", subgroupTimeout: "SUBGROUP_DELIVERY_TIMEOUT" };

/** Who sets which timeout, and how many of ten Objects at 100 ms each then arrive. */
const SETTERS = [
  ["the subscriber's", { subscriber: 250 }, 3],
  ["the track's", { track: 250 }, 3],
  ["the first Object's", { first: 250 }, 3],
  ["the subscriber's, if shorter", { subscriber: 250, track: 550 }, 3],
  ["the track's, if shorter", { subscriber: 550, track: 250 }, 3],
  ["the first Object's, over the track's", { track: 250, first: 550 }, 6],
  ["none, if the first Object lifts the track's", { track: 250, first: 0 }, 10],
  ["none, if a later Object sets it", { second: 250 }, 10],
];

for (const [param, name] of Object.entries(TIMEOUTS)) {
  for (const [whose, set, count] of SETTERS) {
    rigTestBothWays(`the ${name} that applies is ${whose}`, async (rig) => {
      const type = Property[name];
      const publisher = await rig.publisher({}, withProperty(type, set.track ?? 0));
      const subscriber = await rig.subscriber({ [param]: set.subscriber }, narrow(RELIABLE));
      const stream = publisher.subgroup(0, { hasProperties: true });
      for (const id of range(0, 10)) {
        const value = [set.first, set.second][id];
        stream.object(id, { payload, properties: encodePairs(value === undefined ? [] : [{ type, value }]) });
      }
      stream.fin();
      await rig.settle(1200);
      const whole = count === 10;
      assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[
        range(0, count),
        whole ? "fin" : cut(rig),
      ]]);
      assert.equal(statsOf(rig).timeouts, whole ? 0 : 1);
    });
  }

  rigTest(`${name} drops a datagram that is too old`, async (rig) => {
    const publisher = await rig.publisher();
    const hasty = await rig.subscriber({ [param]: 100 }, wide({}, 200));
    const patient = await rig.subscriber({ [param]: 300 }, wide({}, 200));
    publisher.datagram({ group: 0, object: 0 });
    await rig.settle(300);
    assert.deepEqual([hasty.datagrams.length, patient.datagrams.length], [0, 1]);
  });
}

rigTest("SUBGROUP_DELIVERY_TIMEOUT does not run before the Subgroup's FIN", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({ subgroupTimeout: 100 }, narrow(RELIABLE));
  burst(publisher.subgroup(0), range(0, 10));
  await rig.settle(1200);
  assert.deepEqual(idsOf(subscriber), range(0, 10));
});

rigTestBothWays("age runs from an Object's header, and a timed-out Subgroup is not reopened", async (rig) => {
  const publisher = await rig.publisher({}, { resets: true });
  const subscriber = await rig.subscriber({ objectTimeout: 200 });
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  const bytes = stream.encode(1, KILOBYTE);
  stream.write(bytes.subarray(0, 20));
  await rig.settle(300);
  await rig.settled(stream.write(bytes.subarray(20)));
  await rig.settled(stream.objects(2));
  await rig.settled(stream.reset());
  await rig.settled(publisher.subgroup(0, { first: false }).objects(3));
  await rig.settled(publisher.subgroup(1).objects(0));
  assert.deepEqual(subscriber.locations, ["0/0", "1/0"]);
  assert.equal(subscriber.streams[0].end, cut(rig));
});

rigTestBothWays("a timeout ends a stream that is waiting at rate zero", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({ objectTimeout: 200 }, narrow(RELIABLE, { bucket: { rate: 0 } }));
  burst(publisher.subgroup(0), range(0, 3));
  await rig.settle(400);
  assert.deepEqual([subscriber.streams[0].end, statsOf(rig).queued.objects], [cut(rig), 0]);
});

rigTestBothWays(
  "a timed-out stream does not keep PUBLISH_DONE waiting for its class's delay",
  async (rig) => {
    const publisher = await rig.publisher();
    const subscriber = await rig.subscriber({ objectTimeout: 100 }, wide({}, 5000));
    (await pace(rig, publisher.subgroup(0), range(0, 6), 1000)).fin();
    publisher.done();
    await rig.settle(1500);
    assert.deepEqual([doneCode(subscriber), statsOf(rig).dropped.objects], [DoneCode.TRACK_ENDED, 6]);
  },
);

rigTestBothWays(
  "MAX_CACHE_DURATION skips what a live stream has not sent, or ends a reliable one",
  async (rig) => {
    const publisher = await rig.publisher({}, withProperty(Property.MAX_CACHE_DURATION, 250));
    const [live, reliable] = [await rig.subscriber({}, narrow()), await rig.subscriber({}, narrow(RELIABLE))];
    const stream = burst(publisher.subgroup(0), range(0, 10));
    await rig.settle(600);
    await rig.settled(stream.objects(10));
    assert.deepEqual([idsOf(live), idsOf(reliable)], [[0, 1, 2, 10], [0, 1, 2]]);
    assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, DoneCode.TOO_FAR_BEHIND]);
  },
);

rigTest("a MAX_CACHE_DURATION of 0 lets live Objects through, but not delayed ones", async (rig) => {
  const publisher = await rig.publisher({}, withProperty(Property.MAX_CACHE_DURATION, 0));
  const subscribers = [await rig.subscriber(), await rig.subscriber({}, wide({}, 200))];
  publisher.subgroup(0).objects(0, 1);
  publisher.datagram({ group: 0, object: 2 });
  await rig.settle(300);
  assert.deepEqual(subscribers.map((each) => [each.locations.length, each.datagrams.length]), [[2, 1], [
    0,
    0,
  ]]);
});
