import assert from "node:assert/strict";
import { parseBandwidthTrace } from "../../../lib/shape/bandwidth/parse_trace.ts";
import { rigTest } from "../../support/rig.ts";
import { burst, doneCode, idsOf, lastPeer, narrow, pace, range, statsOf } from "./shaping.ts";

const traced = (text, overflow = "reliable") =>
  narrow({ overflow }, { bucket: { trace: parseBandwidthTrace(text) } });

/** Each passes 30 kB in its first second, nothing in its second and 15 kB in its third. */
const TRACES = {
  CSV: "time (s),kB/s\n0,30\n1,0\n2,15\n",
  Mahimahi: [...range(1, 21).map((n) => n * 50), ...range(1, 11).map((n) => 2000 + n * 100)].join("\n"),
};

for (const [format, text] of Object.entries(TRACES)) {
  rigTest(
    `delivered bytes follow a trace in ${format}, from the reshape and around its loop`,
    async (rig) => {
      const publisher = await rig.publisher();
      const subscriber = await rig.subscriber({}, narrow({ overflow: "reliable" }, { bucket: { rate: 0 } }));
      await rig.settled(burst(publisher.subgroup(0), range(0, 150)));
      await rig.settle(1400);
      lastPeer(rig).reshape(traced(text).profile);
      for (const kilobytes of [30, 0, 15, 30, 0, 15]) {
        const before = statsOf(rig).delivered.bytes;
        await rig.settle(1000);
        const sent = statsOf(rig).delivered.bytes - before;
        assert.ok(Math.abs(sent - kilobytes * 1000) <= 1100, `${sent} bytes are not ${kilobytes} kB`);
      }
      assert.equal(doneCode(subscriber), undefined);
    },
  );
}

rigTest("each session has its own place in a shared trace", async (rig) => {
  const options = traced("0s,0B/s\n5s,1MB/s");
  const publisher = await rig.publisher();
  const early = await rig.subscriber({}, options);
  await rig.settle(3000);
  const late = await rig.subscriber({}, options);
  await rig.settled(burst(publisher.subgroup(0), range(0, 10)));
  await rig.settle(3000);
  assert.deepEqual([idsOf(early), idsOf(late)], [range(0, 10), [0]]);
});

/** A minute of nothing, in 6,000 rows. */
const OUTAGE = [...range(0, 6000).map((n) => `${n * 10}ms,0B/s`), "60s,1MB/s", "100s,1MB/s"].join("\n");

rigTest(
  "a reliable subscriber sits out a long outage on few timers, and then gets everything",
  async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, traced(OUTAGE))];
    await rig.settled(burst(publisher.subgroup(0), range(0, 20)));
    const { scheduler } = lastPeer(rig).sendLoop;
    const acquire = scheduler.acquire.bind(scheduler);
    let asked = 0;
    scheduler.acquire = (...args) => (asked++, acquire(...args));
    await rig.settle(59_000);
    assert.ok(asked < 50, `the Scheduler was asked ${asked} times`);
    assert.deepEqual(idsOf(subscriber), [0]);
    await rig.settle(2000);
    assert.deepEqual([idsOf(subscriber), doneCode(subscriber)], [range(0, 20), undefined]);
  },
);

rigTest("a live subscriber outlasts a long outage, and goes on with the newest Group", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, traced(OUTAGE, "shed"))];
  for (const group of range(0, 32)) (await pace(rig, publisher.subgroup(group), range(0, 10), 200)).fin();
  assert.deepEqual([idsOf(subscriber, 15), idsOf(subscriber, 31)], [[], range(0, 10)]);
  assert.equal(doneCode(subscriber), undefined);
});
