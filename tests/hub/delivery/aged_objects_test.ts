import assert from "node:assert/strict";
import { Property } from "../../../lib/wire/mod.ts";
import { rigTestBothWays } from "../../support/rig.ts";
import { idsOf, KILOBYTE, pace, range, withProperty } from "./shaping.ts";

rigTestBothWays("whoever joins with OBJECT_DELIVERY_TIMEOUT gets the Group's fresh Objects", async (rig) => {
  const publisher = await rig.publisher();
  const stream = await pace(rig, publisher.subgroup(0), range(0, 10), 100);
  const subscriber = await rig.subscriber({ filter: { kind: "relative", groups: 1 }, objectTimeout: 350 });
  await rig.settled(stream.objects(10));
  assert.deepEqual(idsOf(subscriber), [7, 8, 9, 10]);
});

rigTestBothWays(
  "under a MAX_CACHE_DURATION of 0 an Object that is slow to come is forwarded",
  async (rig) => {
    const publisher = await rig.publisher({}, withProperty(Property.MAX_CACHE_DURATION, 0));
    const subscriber = await rig.subscriber();
    const stream = publisher.subgroup(0);
    const bytes = stream.encode(0, KILOBYTE);
    stream.write(bytes.subarray(0, 100));
    await rig.settle(150);
    await rig.settled(stream.write(bytes.subarray(100)).objects(1, 2));
    assert.deepEqual(idsOf(subscriber), [0, 1, 2]);
  },
);
