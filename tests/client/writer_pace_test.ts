import assert from "node:assert/strict";
import { rigTest } from "../support/rig.ts";

rigTest("A writer that awaits ready after each one-message Group is not held up by a timer", async (rig) => {
  const writer = await rig.clock.run((await rig.client()).publish("live", "feed"));
  const began = rig.clock.now();
  await rig.clock.run((async () => {
    for (let index = 0; index < 500; index++) {
      writer.nextGroup();
      writer.write(Uint8Array.of(1));
      await writer.ready();
    }
  })());
  assert.ok(rig.clock.now() - began < 500, `${rig.clock.now() - began} ms of virtual time`);
});

rigTest("A datagram of maxDatagramSize arrives, whatever its IDs", async (rig) => {
  const writer = await rig.clock.run(
    (await rig.client()).publish("live", "state", { firstGroup: 2n ** 63n }),
  );
  const reader = await rig.clock.run((await rig.client()).subscribe("live", "state"));
  const size = writer.maxDatagramSize;
  writer.write(new Uint8Array(size), { subgroup: "datagram" });
  assert.throws(() => writer.write(new Uint8Array(size + 41), { subgroup: "datagram" }), RangeError);
  const { value } = await rig.clock.run(reader[Symbol.asyncIterator]().next());
  assert.ok(size > 1000 && value.payload.length === size);
});
