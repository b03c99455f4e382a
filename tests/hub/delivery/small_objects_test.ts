import assert from "node:assert/strict";
import { parseProfile } from "../../../lib/shape/mod.ts";
import { rigTestBothWays } from "../../support/rig.ts";
import { idsOf, pace, range } from "./shaping.ts";

/** Peer options with this queue, whose link passes nothing from 1 s until `until`. */
function outage(until, queue = "") {
  const text = `[queue]\n${queue}
    [[bucket]]
    name = "link"
    rate = "1Mbit/s"
    burst = "1B"
    steps = [{ at = "1s", rate = "0bit/s" }, { at = "${until}", rate = "1Mbit/s" }]
    [[class]]
    name = "all"
    bucket = "link"`;
  return { profile: parseProfile(text) };
}

rigTestBothWays("chat lines outlast an outage, unless the profile sets max_hold", async (rig) => {
  const publisher = await rig.publisher();
  const plain = await rig.subscriber({}, outage("3.5s"));
  const strict = await rig.subscriber({}, outage("3.5s", 'max_hold = "1s"'));
  await pace(rig, publisher.subgroup(0), range(0, 14), 400, "a line of chat");
  assert.deepEqual(idsOf(plain), range(0, 14));
  assert.ok(idsOf(strict).length < 14);
});

rigTestBothWays("small Objects resume as a stall ends, unless the profile sets resume_after", async (rig) => {
  const publisher = await rig.publisher();
  const plain = await rig.subscriber({}, outage("3s"));
  const waiting = await rig.subscriber({}, outage("3s", 'resume_after = "5s"'));
  await pace(rig, publisher.subgroup(0), range(0, 160), 20, "x".repeat(200));
  assert.equal(idsOf(plain).at(-1), 159);
  assert.ok(idsOf(plain).length < 160);
  assert.ok(idsOf(waiting).at(-1) < 60);
});
