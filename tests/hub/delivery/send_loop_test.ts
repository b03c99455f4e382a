import assert from "node:assert/strict";
import { UNSHAPED } from "../../../lib/shape/mod.ts";
import { rigTest } from "../../support/rig.ts";
import { burst, range, shapeClass, statsOf } from "./shaping.ts";

const PAYLOAD = new Uint8Array(10);

rigTest("of Objects written in one turn, the most urgent gets the only stream left", async (rig) => {
  const client = await rig.client({ maxStreams: 3 });
  const writers = await rig.clock.run(
    Promise.all([200, 10].map((priority) => client.publish("live", `${priority}`, { priority }))),
  );
  const peer = rig.peer();
  const subscribers = await rig.settled([peer.subscribe("live/200"), peer.subscribe("live/10")]);
  // This and the control stream take two of the three.
  writers[0].write(PAYLOAD, { subgroup: 9 });
  await rig.settle();
  for (const writer of writers) writer.write(PAYLOAD);
  await rig.settle();
  assert.deepEqual(subscribers.map(({ streams }) => streams.length), [1, 1]);
});

for (const [match, matched] of [[{ every: 3 }, 3], [{ object: { start: 2, end: 6 } }, 5]]) {
  rigTest(`a match on ${Object.keys(match)} sorts the Objects of one stream into classes`, async (rig) => {
    const classes = [
      shapeClass("some", { match, bucket: undefined }),
      shapeClass("rest", { bucket: undefined }),
    ];
    const publisher = await rig.publisher();
    await rig.subscriber({}, { profile: { ...UNSHAPED, classes } });
    await rig.settled(burst(publisher.subgroup(0), range(0, 9)));
    assert.deepEqual(["some", "rest"].map((name) => statsOf(rig, name).delivered.objects), [
      matched,
      9 - matched,
    ]);
  });
}
