import assert from "node:assert/strict";
import { shippedProfile } from "../../../lib/shape/mod.ts";
import { rigTest } from "../../support/rig.ts";
import { itemsOf } from "../fetch/support.ts";
import { pace, range, statsOf } from "./shaping.ts";

/** Publishes Groups of one second and ten Objects. */
async function play(rig, publisher, groups, bytesPerSecond) {
  for (const group of groups) {
    (await pace(
      rig,
      publisher.subgroup(group, { endsGroup: true }),
      range(0, 10),
      100,
      "x".repeat(bytesPerSecond / 10),
    )).fin();
  }
}

/** Joins a track of 480 kbit/s under `3g`, with a fill of this many Groups. */
async function join(rig, groups, fill = {}) {
  const publisher = await rig.publisher();
  await play(rig, publisher, range(0, groups), 60_000);
  const params = { filter: { kind: "next" }, fill: { filter: { kind: "relative", groups }, ...fill } };
  return [publisher, await rig.subscriber(params, { profile: shippedProfile("3g") })];
}

for (const groups of [5, 20]) {
  rigTest(`live Objects are not shed for waiting behind a fill of ${groups} Groups`, async (rig) => {
    const [publisher, subscriber] = await join(rig, groups);
    await play(rig, publisher, range(groups, 2 * groups + 2), 60_000);
    await rig.settle(200);
    assert.equal(statsOf(rig, "rest").dropped.objects, 0);
    assert.equal(itemsOf(subscriber).length, 10 * groups);
    assert.equal(subscriber.locations.length, 10 * (groups + 2));
  });
}

rigTest("a track that outgrows the link after a fill is still shed", async (rig) => {
  const [publisher] = await join(rig, 3);
  await play(rig, publisher, range(3, 9), 250_000);
  assert.ok(statsOf(rig, "rest").sheds > 0);
});

rigTest("a fill of lower priority excuses no wait", async (rig) => {
  const [publisher] = await join(rig, 3, { priority: 255 });
  await play(rig, publisher, range(3, 5), 250_000);
  assert.ok(statsOf(rig, "rest").sheds > 0);
});
