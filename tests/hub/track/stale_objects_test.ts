import assert from "node:assert/strict";
import { Status } from "../../../lib/wire/mod.ts";
import { rigTestBothWays } from "../../support/rig.ts";
import { JOIN, objectsOf, serve } from "../fetch/support.ts";
import { doneOf, fetchedTexts, textsOf } from "./support.ts";

/** A publisher falls silent in Group 100. Two seconds later another comes, sends Group 9000 and ends the track. */
async function outlivedByTheSilent(rig) {
  const silent = await rig.publisher();
  const stream = silent.subgroup(100).object(0, "100/0");
  await rig.settle(2000);
  const brief = await rig.publisher();
  await rig.settled(brief.subgroup(9000).object(0, "brief").object(1, { status: Status.END_OF_TRACK }).fin());
  await rig.settled(brief.done());
  return { silent, stream };
}

rigTestBothWays("a dead publisher's last Group does not come back when its successor leaves", async (rig) => {
  const { silent } = await outlivedByTheSilent(rig);
  rig.link(silent.peer).sever();
  const viewer = await rig.subscriber(JOIN);
  await rig.settle(3000);
  assert.deepEqual([fetchedTexts(viewer), textsOf(viewer)], [[], []]);
});

rigTestBothWays("a publisher that was only idle serves its Group when a second one leaves", async (rig) => {
  const { silent, stream } = await outlivedByTheSilent(rig);
  silent.peer.onRequest = (request) => serve(request, objectsOf([100], 1));
  const viewer = await rig.subscriber(JOIN);
  await rig.settled(stream.object(1, "100/1"));
  assert.deepEqual([fetchedTexts(viewer), textsOf(viewer), doneOf(viewer)], [
    ["100/0"],
    ["100/1"],
    undefined,
  ]);
});

rigTestBothWays("a publisher that died while it was set aside takes over with nothing", async (rig) => {
  const [first, second] = [await rig.publisher(), await rig.publisher()];
  const stream = await rig.settled(first.subgroup(0).object(0, "first"));
  await rig.settled(second.subgroup(0).object(0, "second"));
  rig.link(second.peer).sever();
  for (let id = 1; id < 10; id++) {
    stream.object(id, "first");
    await rig.settle(300);
  }
  await rig.settled(first.peer.close());
  const viewer = await rig.subscriber(JOIN);
  await rig.settle(3000);
  assert.deepEqual([fetchedTexts(viewer), textsOf(viewer)], [[], []]);
});
