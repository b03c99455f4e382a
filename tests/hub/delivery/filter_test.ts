import assert from "node:assert/strict";
import { MAX_ID } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";

const at = (group, object) => ({ group, object });
const absolute = (start, end) => ({ kind: "absolute", start, end });
const shapes = ({ streams }) => streams.map(({ ids, end }) => [ids, end]);

// Each subscriber joins when Group 1 has Objects 0 and 1 and is still open.
const FILTERS = {
  "no filter": [undefined, "1/2 2/0 2/1 3/0"],
  "the empty filter": [{ kind: "none" }, "1/2 2/0 2/1 3/0"],
  "Next Object": [{ kind: "next" }, "1/2 2/0 2/1 3/0"],
  "Next Group": [{ kind: "relative", groups: 0 }, "2/0 2/1 3/0"],
  "the current Group": [{ kind: "relative", groups: 1 }, "1/0 1/1 1/2 2/0 2/1 3/0"],
  "more Groups back than exist": [{ kind: "relative", groups: 9 }, "1/0 1/1 1/2 2/0 2/1 3/0"],
  "a start to come": [absolute(at(2, 1)), "2/1 3/0"],
  "an End Group": [absolute(at(1, 0), at(2, MAX_ID)), "1/0 1/1 1/2 2/0 2/1"],
  "an End Object": [absolute(at(2, 0), at(2, 0)), "2/0", "reset"],
  "a range that has passed": [absolute(at(0, 0), at(0, 5)), ""],
};

for (const [name, [filter, expected, ending = "fin"]] of Object.entries(FILTERS)) {
  for (const draft of [20, 22]) {
    rigTest(`a draft-${draft} subscriber with ${name} gets just what passes`, async (rig) => {
      const publisher = await rig.publisher();
      publisher.subgroup(0).objects(0).fin();
      const open = await rig.settled(publisher.subgroup(1).objects(0, 1));
      const subscriber = await rig.subscriber({ filter }, { draft });
      await rig.settled(open.objects(2).fin());
      await rig.settled(publisher.subgroup(2).objects(0, 1).fin());
      await rig.settled(publisher.subgroup(3).objects(0).fin());
      await rig.settle();
      assert.equal(subscriber.locations.join(" "), expected);
      assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK"]);
      assert.ok(subscriber.streams.every(({ end }) => end === ending));
    });
  }
}

rigTestBothWays(
  "a paused subscriber misses Objects, and goes on further along when it resumes",
  async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
    const stream = await rig.settled(publisher.subgroup(0).objects(0));
    await rig.settled(subscriber.update({ forward: false }));
    publisher.datagram(at(0, 9));
    await rig.settled(stream.objects(1));
    await rig.settled(subscriber.update({ forward: true }));
    await rig.settled(stream.objects(2).fin());
    assert.deepEqual(shapes(subscriber), rig.resets ? [[[0], "reset"], [[2], "fin"]] : [[[0, 2], "fin"]]);
    assert.deepEqual([subscriber.last("REQUEST_OK").params.largest, subscriber.datagrams], [at(0, 9), []]);
  },
);

const NARROWED = { "End Group": absolute(at(0, 0), at(0, MAX_ID)), "start": absolute(at(2, 0)) };

for (const [name, filter] of Object.entries(NARROWED)) {
  rigTestBothWays(
    `an update whose ${name} leaves out an open Subgroup cuts its stream short`,
    async (rig) => {
      const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
      const stream = await rig.settled(publisher.subgroup(1).objects(0));
      await rig.settled(subscriber.update({ filter }));
      await rig.settled(stream.objects(1).fin());
      await rig.settle();
      assert.deepEqual(shapes(subscriber), [[[0], rig.resets ? "reset" : "fin"]]);
    },
  );
}

rigTest("an update keeps the filter unless it names one, and can remove it", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({ filter: absolute(at(9, 0)) });
  await rig.settled(subscriber.update({ priority: 1 }));
  await rig.settled(publisher.subgroup(0).objects(0).fin());
  await rig.settled(subscriber.update({ filter: { kind: "none" } }));
  await rig.settled(publisher.subgroup(1).objects(0).fin());
  assert.deepEqual(subscriber.locations, ["1/0"]);
  assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK", "REQUEST_OK", "REQUEST_OK"]);
});
