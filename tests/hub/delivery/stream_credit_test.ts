import assert from "node:assert/strict";
import { configureSync, getConfig } from "@logtape/logtape";
import { UNSHAPED } from "../../../lib/shape/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import { burst, doneCode, lastPeer, range, shapeClass, wide } from "./shaping.ts";

/** A subscriber that allows 100 data streams, with `count` ordinary tracks and one that is urgent. */
async function crowd(rig, count, { priority = 0, ...options } = {}) {
  const [source, peer] = [rig.peer(), rig.peer(options)];
  const names = ["live/urgent", ...range(0, count).map((id) => `live/${id}`)];
  const [urgent, ...others] = await rig.settled(names.map((name) => source.publish(name)));
  const [viewer, ...viewers] = await rig.settled(
    names.map((name, index) => peer.subscribe(name, { priority: index === 0 ? priority : 128 })),
  );
  for (const _ of range(0, 899)) await rig.link(peer).server.credit.uni.take();
  return { urgent, others, viewer, viewers, peer };
}

/** A request stream on which nothing ever comes. */
const UNANSWERED = {
  send: { write: () => Promise.resolve(), finish() {}, reset() {} },
  receive: { read: () => new Promise(() => {}), stop() {} },
};

const told = (viewers) => viewers.filter((each) => doneCode(each) === DoneCode.TOO_FAR_BEHIND);

for (const overflow of ["shed", "reliable"]) {
  rigTestBothWays(`under ${overflow} a late urgent track displaces one open Group`, async (rig) => {
    const { urgent, others, viewer, viewers } = await crowd(rig, 150, wide({ overflow }));
    await rig.settled(others.map((track) => track.subgroup(0).objects(0)));
    for (const group of range(0, 20)) {
      urgent.subgroup(group).objects(0).fin();
      await rig.settle(100);
    }
    assert.deepEqual(viewer.locations, range(0, 20).map((group) => `${group}/0`));
    assert.equal(viewers.filter((each) => !doneCode(each) && each.locations.length === 1).length, 99);
    assert.equal(told(viewers).length, 51);
    assert.match(told(viewers)[0].last("PUBLISH_DONE").reason, /too few streams/);
  });
}

for (const timeout of [undefined, "subgroupTimeout", "objectTimeout"]) {
  rigTestBothWays(
    `a Subgroup whose tail is lost waits for a stream, with ${timeout ?? "no timeout"}`,
    async (rig) => {
      const publisher = await rig.publisher();
      const classes = [
        shapeClass("lost", { bucket: undefined, loss: 1, match: { object: { start: 1, end: 1 } } }),
      ];
      const options = { profile: { ...UNSHAPED, classes }, maxStreams: 3 };
      const subscriber = await rig.subscriber(timeout && { [timeout]: 200 }, options);
      const { uni } = rig.link(subscriber.peer).server.credit;
      await Promise.all([uni.take(), uni.take()]);
      burst(publisher.subgroup(0), [0, 1]).fin();
      await rig.settle(1000);
      uni.release();
      await rig.settle(1000);
      assert.deepEqual(subscriber.locations, timeout ? [] : ["0/0"]);
      await rig.settled(publisher.done());
      await rig.settle(2000);
      assert.equal(doneCode(subscriber), DoneCode.TRACK_ENDED);
    },
  );
}

rigTest("a class's rank makes a track urgent", async (rig) => {
  const classes = [shapeClass("first", { bucket: undefined, rank: 1, match: { track: "urgent" } })];
  const { urgent, others, viewer } = await crowd(rig, 150, {
    priority: 255,
    profile: { ...UNSHAPED, classes },
  });
  await rig.settled(others.map((track) => track.subgroup(0).objects(0)));
  urgent.subgroup(0).objects(0);
  await rig.settle(1000);
  assert.deepEqual(viewer.locations, ["0/0"]);
});

rigTest("tracks that get no stream are all told after 10 s, and the log says why once", async (rig) => {
  const { others, viewers } = await crowd(rig, 250);
  const [warnings, { sinks, loggers }] = [[], getConfig()];
  configureSync({
    reset: true,
    sinks: { ...sinks, warnings: ({ message }) => warnings.push(message.join("")) },
    loggers: [...loggers, { category: ["sluice", "session"], sinks: ["warnings"], lowestLevel: "warning" }],
  });
  for (const track of others) track.subgroup(0).objects(0);
  await rig.settle(9000);
  assert.equal(told(viewers).length, 0);
  await rig.settle(2000);
  assert.deepEqual(told(viewers), viewers.filter(({ locations }) => locations.length === 0));
  assert.equal(told(viewers).length, 150);
  assert.equal(warnings.filter((text) => text.includes("no more streams than the 100")).length, 1);
});

rigTest("credit that ended streams hold is no reason to displace an open Group", async (rig) => {
  const { urgent, others, viewer, viewers, peer } = await crowd(rig, 3, wide({ overflow: "reliable" }));
  await rig.settled(others.map((track) => track.subgroup(0).objects(0)));
  rig.link(peer).returnsCredit = false;
  for (const group of range(0, 120)) urgent.subgroup(group).objects(0).fin();
  await rig.settle(4000);
  rig.link(peer).returnsCredit = true;
  await rig.settle();
  assert.deepEqual([viewer.locations.length, told(viewers).length], [120, 0]);
});

rigTest("the window does not close for receipts that can get no stream", async (rig) => {
  const { others, peer } = await crowd(rig, 110, { receipts: true });
  const { window } = lastPeer(rig).sendLoop;
  const streams = others.map((track) => track.subgroup(0).object(0, "x".repeat(200)));
  await rig.settle(100);
  assert.equal(window.state, "open");
  rig.link(peer).server.receipt = () => new Promise(() => {});
  for (const id of range(1, 6)) {
    for (const stream of streams) stream.object(id, "x".repeat(1500));
    await rig.settle(1000);
  }
  assert.deepEqual(peer.streams.map(({ ids }) => ids.length), range(0, 100).map(() => 6));
});

for (const receipts of [false, true]) {
  const transport = receipts ? "with" : "without";
  rigTest(`an outage displaces no open Group, on a transport ${transport} receipts`, async (rig) => {
    const options = { ...wide({ overflow: "reliable" }), receipts, delay: 20 };
    const { urgent, others, viewer, viewers, peer } = await crowd(rig, 40, options);
    await rig.settle(200);
    await rig.settled(others.map((track) => track.subgroup(0).objects(0)));
    for (const group of range(0, 250)) {
      if (group === 10 || group === 160) rig.link(peer).rate = group === 10 ? 0 : Infinity;
      await rig.settled(urgent.subgroup(group).objects(0).fin());
    }
    await rig.settle(1000);
    assert.deepEqual([viewer.locations.length, told(viewers).length], [250, 0]);
  });
}

rigTest("a peer that answers no request has an open Group displaced all the same, later", async (rig) => {
  const { urgent, others, viewer, viewers, peer } = await crowd(rig, 100, wide({ overflow: "reliable" }));
  rig.link(peer).server.openBidi = () => Promise.resolve(UNANSWERED);
  await rig.settled(others.map((track) => track.subgroup(0).objects(0)));
  urgent.subgroup(0).objects(0);
  await rig.settle(4000);
  assert.equal(told(viewers).length, 0);
  await rig.settle(4000);
  assert.deepEqual([viewer.locations, told(viewers).length], [["0/0"], 1]);
});
