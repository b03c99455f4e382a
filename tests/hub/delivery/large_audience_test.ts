import assert from "node:assert/strict";
import { LOSSLESS } from "../../../lib/shape/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { burst, doneCode, range } from "./shaping.ts";

// A stream to a Sluice relay may be opened again after a FIN that proves nothing, as a Sluice client's FIN is.
for (const [what, from, to] of [["ends", undefined, undefined], ["repeats", "sluice", "sluice-relay"]]) {
  rigTest(`news that comes after its Subgroup has been sent ${what} nothing`, async (rig) => {
    const publisher = await rig.publisher({}, { implementation: from, resets: !from });
    const viewer = await rig.subscriber({}, { profile: LOSSLESS, implementation: to });
    // Over a thousand subscribers are told in slices.
    for (const _ of range(0, 11)) {
      const peer = rig.peer();
      for (const _ of range(0, 100)) peer.subscribe(TRACK, { forward: false });
    }
    await rig.settle(100);
    burst(publisher.subgroup(0), range(0, 5), "x").fin();
    await rig.settle(100);
    assert.equal(doneCode(viewer), undefined);
    assert.deepEqual(viewer.locations, range(0, 5).map((id) => `0/${id}`));
  });
}
