import assert from "node:assert/strict";
import { DoneCode, encodePairs, Property, TrackProperties } from "../../lib/wire/mod.ts";
import { burst, range } from "../hub/delivery/shaping.ts";
import { TO_QUINN } from "../support/network/link.ts";
import { rigTest } from "../support/rig.ts";

const HASTY = new TrackProperties(encodePairs([{ type: Property.SUBGROUP_DELIVERY_TIMEOUT, value: 100 }]));

for (const [transport, dialler] of [["Deno's QUIC", TO_QUINN.dialler], ["a browser's transport", {}]]) {
  rigTest(
    `on ${transport}, a Group that is reset before its header is a gap, and delays no end`,
    async (rig) => {
      const publisher = await rig.publisher({}, { properties: HASTY });
      const client = await rig.client({ dialler });
      const gaps = [];
      const onGap = ({ start, certain }) => gaps.push([start.group, start.object, certain]);
      const reader = await rig.clock.run(client.subscribe("live", "video", { ordered: true, onGap }));
      const read = Array.fromAsync(reader, ({ group, object }) => `${group}/${object}`);
      const send = (group) => burst(publisher.subgroup(group, { endsGroup: true }), range(0, 2)).fin();
      await rig.settled(send(0));
      rig.link(client).rate = 0;
      send(1);
      await rig.settle(200);
      rig.link(client).rate = Infinity;
      send(2);
      await rig.settle(1500);
      assert.deepEqual(gaps, [[1, 0, true]]);
      const endedAt = rig.clock.now();
      publisher.done();
      assert.deepEqual(await rig.clock.run(read), ["0/0", "0/1", "2/0", "2/1"]);
      assert.equal((await reader.ended).code, DoneCode.TRACK_ENDED);
      assert.ok(rig.clock.now() - endedAt < 500, `${rig.clock.now() - endedAt} ms`);
    },
    TO_QUINN,
  );

  rigTest(`on ${transport}, a reliable reader fetches what a reset took`, async (rig) => {
    const publisher = await rig.publisher({}, { properties: HASTY });
    const client = await rig.client({ dialler });
    const reader = await rig.clock.run(client.subscribe("live", "video", { delivery: "reliable" }));
    const read = Array.fromAsync(reader, ({ group }) => group);
    for (const group of range(0, 3)) {
      rig.link(client).rate = group === 1 ? 40_000 : Infinity;
      burst(publisher.subgroup(group, { endsGroup: true }), range(0, 10)).fin();
      await rig.settle(300);
    }
    await rig.settle(3000);
    publisher.done();
    assert.deepEqual(await rig.clock.run(read), range(0, 30).map((index) => Math.floor(index / 10)));
  }, TO_QUINN);
}
