import assert from "node:assert/strict";
import { shippedProfile } from "../../../lib/shape/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { rigTest } from "../../support/rig.ts";
import { doneCode, range } from "../delivery/shaping.ts";

/** The Objects in each Group that the first publisher and the standby send, and what ends a reliable subscription. */
const BACKLOGS = {
  "more Groups than are copied": [[], [10, 4000], DoneCode.INTERNAL_ERROR],
  "a longer Group than is copied": [[], [4100], DoneCode.INTERNAL_ERROR],
  "no more than is copied": [[], [10, 10], undefined],
  "more than is copied, which the track has had": [[4100], [4100, 10], undefined],
};

for (const [backlog, [own, standby, code]] of Object.entries(BACKLOGS)) {
  rigTest(`a reliable subscriber gets the truth of a takeover with ${backlog}`, async (rig) => {
    const [main, backup] = [await rig.publisher(), await rig.publisher()];
    const live = await rig.subscriber();
    const reliable = await rig.subscriber({}, { profile: shippedProfile("reliable") });
    const send = (publisher, groups) =>
      groups.forEach((count, index) => publisher.subgroup(1 + index).objects(...range(0, count)).fin());
    await rig.settled(main.subgroup(0).objects(0).fin());
    await rig.settled(send(main, own));
    await rig.settled(send(backup, standby));
    await rig.settled(main.peer.close());
    await rig.settle(6000);
    assert.deepEqual([rig.hub.meter.takeovers, doneCode(live), doneCode(reliable)], [1, undefined, code]);
    if (code === undefined) assert.equal(reliable.locations.length, standby.reduce((a, b) => a + b, 1));
  }, { standby: [["live"]] });
}
