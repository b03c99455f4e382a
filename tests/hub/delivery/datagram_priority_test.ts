import assert from "node:assert/strict";
import { rigTest } from "../../support/rig.ts";
import { narrow, range, statsOf } from "./shaping.ts";

const SMALL = "x".repeat(100);

rigTest("urgent datagrams are not dropped for a stream's use of the bucket", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  const stream = publisher.subgroup(0, { priority: 255 });
  for (const object of range(0, 200)) {
    if (object % 20 === 0) stream.object(object, "x".repeat(4000));
    publisher.datagram({ group: 1, object, priority: 0 }, SMALL);
    await rig.settle(45);
  }
  await rig.settle(500);
  assert.deepEqual(subscriber.datagrams.map(({ object }) => object), range(0, 200));
  assert.equal(subscriber.streams[0].ids.length, 10);
});

rigTest("urgent datagrams are not dropped for a flood of other datagrams", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  for (const object of range(0, 50)) {
    for (const group of [0, 1]) publisher.datagram({ group, object, priority: 200 }, "x".repeat(450));
    publisher.datagram({ group: 2, object, priority: 0 }, SMALL);
    await rig.settle();
  }
  await rig.settle(1000);
  assert.equal(subscriber.datagrams.filter(({ group }) => group === 2).length, 50);
  assert.ok(statsOf(rig).dropped.objects > 70);
});

rigTest("a datagram waits no longer than max_hold", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow({ maxHold: 300 }))];
  await rig.settled(publisher.subgroup(0, { priority: 255 }).object(0, "x".repeat(10_000)));
  await rig.settled(publisher.datagram({ group: 1, object: 0, priority: 0 }, SMALL));
  assert.equal(statsOf(rig).queued.objects, 1);
  await rig.settle(300);
  assert.deepEqual([statsOf(rig).queued.objects, statsOf(rig).dropped.objects], [0, 1]);
  await rig.settle(2000);
  assert.deepEqual(subscriber.datagrams, []);
});
