import assert from "node:assert/strict";
import { viewSession } from "../../../lib/hub/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { burst, KILOBYTE, lastPeer, narrow, pace, range, recorder, wide } from "./shaping.ts";

async function observed(rig, options, params = {}) {
  const observer = recorder();
  const publisher = await rig.publisher();
  return { observer, publisher, subscriber: await rig.subscriber(params, { ...options, observer }) };
}

const causes = (reports) => [...new Set(reports.map(({ cause }) => cause))];

rigTest("an observer hears nothing of a subscriber that keeps up", async (rig) => {
  const { observer, publisher } = await observed(rig, wide());
  await pace(rig, publisher.subgroup(0), range(0, 10), 30);
  assert.deepEqual([observer.holds, observer.drops], [[], []]);
});

rigTest("a held Object is reported with its place, its wait and the cause", async (rig) => {
  const { observer, publisher } = await observed(rig, narrow());
  burst(publisher.subgroup(4, { subgroup: 2 }), range(0, 3));
  await rig.settle(500);
  const { heldFor, bytes, alias, ...fields } = observer.holds.at(-1);
  const track = { namespace: ["live"], name: "video" };
  const place = { kind: "subgroup", track, group: 4, subgroup: 2, object: 2 };
  assert.deepEqual(fields, { ...place, shapeClass: "all", cause: "bucket" });
  assert.ok(Math.abs(heldFor - 200) < 5 && bytes > 1000 && alias !== undefined);
});

rigTest("a wait for the class's delay is told from a wait for other streams", async (rig) => {
  const { observer, publisher } = await observed(rig, narrow({}, { delay: 40 }));
  burst(publisher.subgroup(0, { priority: 1 }), range(0, 6));
  burst(publisher.subgroup(1, { priority: 200 }), [0]);
  await rig.settle(1000);
  assert.deepEqual(causes(observer.holds), ["delay", "bucket", "priority"]);
});

rigTest("a wait for a slow link is put down to the send window", async (rig) => {
  const { observer, publisher } = await observed(rig, { ...wide({ overflow: "reliable" }), rate: 50_000 });
  await pace(rig, publisher.subgroup(0), range(0, 600), 10);
  assert.ok(causes(observer.holds).includes("window"));
});

rigTest("a wait for a stream is put down to stream credit", async (rig) => {
  const { observer, publisher } = await observed(rig, { ...wide(), maxStreams: 3 });
  const streams = range(0, 6).map((subgroup) =>
    publisher.subgroup(0, { subgroup }).objects(2 * subgroup, 2 * subgroup + 1)
  );
  await rig.settle(200);
  for (const stream of streams) stream.fin();
  await rig.settle(500);
  assert.deepEqual(causes(observer.holds), ["stream-credit"]);
});

rigTest("the Objects of a FETCH are reported too", async (rig) => {
  const [observer, publisher] = [recorder(), await rig.publisher()];
  await rig.settled(burst(publisher.subgroup(0), range(0, 3)));
  const filter = { kind: "absolute", start: { group: 0, object: 0 }, end: { group: 0, object: 2 } };
  rig.peer({ ...narrow(), observer }).fetch(TRACK, { filter });
  await rig.settle(500);
  assert.deepEqual(observer.holds.map(({ kind, object, cause }) => [kind, object, cause]), [
    ["fetch", 1, "bucket"],
    ["fetch", 2, "bucket"],
  ]);
});

for (
  const [cause, options, params, act] of [
    ["shed", narrow()],
    ["reset", narrow({ overflow: "reset", maxObjects: 4 })],
    ["overflow", narrow({ overflow: "drop-tail", maxObjects: 4 })],
    ["timeout", narrow(), { objectTimeout: 250 }],
    ["filtered", narrow(), {}, (subscriber) => subscriber.update({ forward: false })],
    ["subscription-ended", narrow(), {}, (subscriber) => subscriber.cancel()],
    ["session-ended", narrow(), {}, (subscriber) => subscriber.peer.close()],
  ]
) {
  rigTest(`a drop is reported with the cause ${cause}`, async (rig) => {
    const { observer, publisher, subscriber } = await observed(rig, options, params);
    await rig.settled(burst(publisher.subgroup(0), range(0, 200)));
    act?.(subscriber);
    await rig.settle(2000);
    assert.deepEqual(causes(observer.drops), [cause]);
  });
}

rigTest("by the time a session has closed, its observer has heard of all that was queued", async (rig) => {
  const { observer, publisher } = await observed(rig, narrow({}, { delay: 100 }));
  const peer = lastPeer(rig);
  const stream = burst(publisher.subgroup(0), range(0, 20));
  await rig.settle(150);
  await rig.settled(publisher.datagram({ group: 1, object: 0 }, KILOBYTE));
  peer.session.close(0, "");
  const [{ dropped }] = viewSession(peer).classes;
  assert.deepEqual([observer.drops.length, dropped.objects, observer.ends], [20, 20, 1]);
  await rig.settled(stream.objects(20));
  assert.deepEqual([viewSession(peer).classes[0].dropped, observer.drops.length], [dropped, 20]);
});
