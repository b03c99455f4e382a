import assert from "node:assert/strict";
import { shippedProfile } from "../../../lib/shape/mod.ts";
import { DoneCode, encodePairs, Status } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import { cut, doneCode, idsOf, range } from "./shaping.ts";

const RELIABLE = { profile: shippedProfile("reliable") };
const { INTERNAL_ERROR, TRACK_ENDED } = DoneCode;
const shapes = ({ streams }) => streams.map(({ ids, end }) => [ids, end]);

/** A publisher that can reset, a live subscriber and a reliable one. */
async function cast(rig) {
  return [
    await rig.publisher({}, { resets: true }),
    await rig.subscriber(),
    await rig.subscriber({}, RELIABLE),
  ];
}

for (const before of [0, 2]) {
  rigTestBothWays(
    `a refused Object after ${before} others ends a reliable subscription at once`,
    async (rig) => {
      const [publisher, live, reliable] = await cast(rig);
      const stream = await rig.settled(publisher.subgroup(0).objects(...range(0, before)));
      await rig.settled(stream.object(before, "x".repeat(101)).fin());
      await rig.settled(publisher.subgroup(1).objects(0).fin());
      assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, INTERNAL_ERROR]);
      assert.match(reliable.last("PUBLISH_DONE").reason, /Group 0 is incomplete: a limit refused/);
      assert.deepEqual(idsOf(reliable), range(0, before));
      assert.deepEqual(shapes(live), [...before ? [[[0, 1], cut(rig)]] : [], [[0], "fin"]]);
    },
    { limits: { objectSize: 100 } },
  );
}

rigTest("a stream that was dropped for its unknown alias ends a reliable subscription", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = undefined;
  const reliable = await rig.subscriber({}, RELIABLE);
  const [track] = publisher.requests;
  await rig.settled(track.subgroup(0).object(0, "x".repeat(2000)).fin());
  await rig.settled(track.accept());
  assert.equal(doneCode(reliable), INTERNAL_ERROR);
}, { limits: { unknownAliasBytes: 2048 } });

/** What follows the reset of a stream with Objects 0 and 1, and the code that a reliable subscriber then gets. */
const SEQUELS = {
  "is never taken up": [(publisher) => publisher.subgroup(1).objects(0), INTERNAL_ERROR],
  "is the last before the track ends": [(publisher) => publisher.done(), INTERNAL_ERROR],
  "goes on further along": [
    (publisher) => publisher.subgroup(0, { first: false }).objects(4),
    INTERNAL_ERROR,
  ],
  "goes on where it broke off": [
    (publisher) => publisher.subgroup(0, { first: false }).objects(2),
    undefined,
  ],
  "skips only another Subgroup's Object": [(publisher) => {
    publisher.subgroup(0, { first: false }).objects(3);
    publisher.subgroup(0, { subgroup: 1 }).objects(2);
  }, undefined],
};

for (const [sequel, [act, code]] of Object.entries(SEQUELS)) {
  rigTestBothWays(`a reliable subscriber gets the truth of a reset Subgroup that ${sequel}`, async (rig) => {
    const [publisher, live, reliable] = await cast(rig);
    await rig.settled((await rig.settled(publisher.subgroup(0).objects(0, 1))).reset());
    act(publisher);
    await rig.settle(6000);
    assert.equal(doneCode(reliable), code);
    assert.ok([undefined, TRACK_ENDED].includes(doneCode(live)));
  });
}

rigTest("a reset in the first Object is no loss if the Subgroup is sent again", async (rig) => {
  const [publisher, , reliable] = await cast(rig);
  const stream = publisher.subgroup(0);
  await rig.settled(stream.write(stream.encode(0, "x".repeat(100)).subarray(0, 50)));
  await rig.settled(stream.reset());
  publisher.subgroup(0).objects(0).fin();
  await rig.settle(6000);
  assert.deepEqual([reliable.locations, doneCode(reliable)], [["0/0"], undefined]);
});

rigTest("a Subgroup that a Sluice client cuts and resumes 8 s later reaches its viewers", async (rig) => {
  const [publisher, viewer] = [await rig.publisher({}, { implementation: "sluice" }), await rig.subscriber()];
  publisher.subgroup(0).objects(0, 1).fin();
  await rig.settle(8000);
  const rest = publisher.subgroup(0, { first: false }).objects(50);
  await rig.settled(rest.object(51, { status: Status.END_OF_GROUP }).fin());
  assert.deepEqual(shapes(viewer), [[[0, 1, 50, 51], "fin"]]);
}, { resets: false });

rigTest("a Subgroup that was cut gets its FIN once its Group has ended", async (rig) => {
  const [publisher, viewer] = [await rig.publisher({}, { implementation: "sluice" }), await rig.subscriber()];
  const layer = await rig.settled(publisher.subgroup(0, { subgroup: 1 }).objects(0));
  await rig.settled(publisher.subgroup(0).objects(1, 2).fin());
  await rig.settled(layer.object(3, { status: Status.END_OF_GROUP }).fin());
  assert.deepEqual(shapes(viewer), [[[0, 3], "fin"], [[1, 2], "fin"]]);
}, { resets: false });

rigTestBothWays("Properties from a second publisher never bring more after a FIN", async (rig) => {
  const [first, live, reliable] = await cast(rig);
  const second = await rig.publisher();
  await rig.settled(first.subgroup(0).objects(0));
  const properties = encodePairs([{ type: 0x78, value: 5 }]);
  const stream = second.subgroup(0, { hasProperties: true }).objects(0);
  await rig.settled(stream.object(1, { payload: Uint8Array.of(1), properties }).objects(2).fin());
  await rig.settle();
  assert.deepEqual(shapes(live), rig.resets ? [[[0], "reset"], [[1, 2], "fin"]] : [[[0], "fin"]]);
  assert.equal(doneCode(reliable), rig.resets ? undefined : INTERNAL_ERROR);
});
