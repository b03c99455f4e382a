import assert from "node:assert/strict";
import { DoneCode, MAX_ID, Status } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import { burst, cut, doneCode, idsOf, KILOBYTE, narrow, pace, range, statsOf } from "./shaping.ts";

rigTestBothWays("a subscriber that was shed goes on with the next Group", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  (await pace(rig, publisher.subgroup(0), range(0, 100), 25)).fin();
  const before = idsOf(subscriber);
  assert.deepEqual(before, range(0, before.length));
  assert.ok(before.length < 17, `${before.length} Objects came`);
  await rig.settled(publisher.subgroup(1).objects(0, 1).fin());
  assert.deepEqual(idsOf(subscriber, 1), [0, 1]);
  await rig.settle(6000);
  assert.deepEqual(idsOf(subscriber), before);
  assert.deepEqual(subscriber.streams.map(({ end }) => end), [cut(rig), "fin"]);
  const { sheds, dropped, queued } = statsOf(rig);
  assert.deepEqual([sheds, dropped.objects, queued.objects], [1, 100 - before.length, 0]);
});

rigTestBothWays("with no next Group it resumes at the newest Object after resume_after", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, narrow({ resumeAfter: 2000 }));
  const stream = await pace(rig, publisher.subgroup(0), range(0, 100), 25);
  const before = idsOf(subscriber);
  assert.equal(statsOf(rig).queued.objects, 1);
  await rig.settle(500);
  assert.deepEqual(idsOf(subscriber), before);
  await rig.settle(700);
  (await pace(rig, stream, [100], 200)).fin();
  await rig.settle();
  assert.deepEqual(
    subscriber.streams.map(({ ids, end }) => [ids, end]),
    rig.resets ? [[before, "reset"], [[99, 100], "fin"]] : [[[...before, 99, 100], "fin"]],
  );
});

rigTestBothWays("with a resume_after of 0 it returns to live without a pause", async (rig) => {
  const [publisher, subscriber] = [
    await rig.publisher(),
    await rig.subscriber({}, narrow({ resumeAfter: 0 })),
  ];
  await pace(rig, publisher.subgroup(0), range(0, 200), 25);
  const ids = idsOf(subscriber);
  assert.ok(ids.length >= 47 && ids.at(-1) > 155, `${ids}`);
  assert.ok(statsOf(rig).sheds >= 3);
});

rigTestBothWays("a Group that is well behind is shed when a newer one begins", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  (await pace(rig, publisher.subgroup(0), range(0, 32), 25)).fin();
  assert.equal(statsOf(rig).sheds, 0);
  publisher.subgroup(1).object(0, KILOBYTE);
  await rig.settle(120);
  assert.deepEqual(idsOf(subscriber, 1), [0]);
  assert.equal(subscriber.streams[0].end, cut(rig));
});

rigTest("a Group that is a little behind is finished when a newer one begins", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  burst(publisher.subgroup(0), range(0, 3)).fin();
  await rig.settle(150);
  publisher.subgroup(1).object(0, KILOBYTE);
  await rig.settle(500);
  assert.deepEqual(subscriber.locations, ["0/0", "0/1", "0/2", "1/0"]);
});

rigTest("a queue at its depth that does not drain is shed before max_hold", async (rig) => {
  const publisher = await rig.publisher();
  await rig.subscriber({}, narrow({ maxBytes: 4000, maxHold: 10_000 }));
  await pace(rig, publisher.subgroup(0), range(0, 40), 25);
  assert.equal(statsOf(rig).sheds, 1);
});

const LIMITS = { "max_hold": {}, "max_objects": { maxObjects: 2 }, "max_bytes": { maxBytes: 2500 } };

for (const [limit, queue] of Object.entries(LIMITS)) {
  for (const [groups, each] of [[1, 30], [6, 5], [30, 1]]) {
    rigTest(
      `a burst of ${groups} x ${each} Objects that passes ${limit} but drains is not shed`,
      async (rig) => {
        const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow(queue))];
        for (const group of range(0, groups)) burst(publisher.subgroup(group), range(0, each)).fin();
        await rig.settle(3200);
        assert.deepEqual([subscriber.locations.length, statsOf(rig).sheds], [30, 0]);
      },
    );
  }
}

const ENDINGS = {
  "its stream stays open": () => {},
  "its stream ends": (stream) => stream.fin(),
  "End of Group follows": (stream) => stream.object(200, { status: Status.END_OF_GROUP }).fin(),
  "End of Track follows in a Group of its own": (stream, publisher) => {
    stream.fin();
    publisher.subgroup(1).object(0, { status: Status.END_OF_TRACK }).fin();
  },
};

for (const [ending, end] of Object.entries(ENDINGS)) {
  rigTestBothWays(`the last Object of a shed Group arrives when ${ending}`, async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
    end(burst(publisher.subgroup(0), range(0, 200)), publisher);
    await rig.settle(7000);
    assert.equal(statsOf(rig).sheds, 1);
    assert.ok(idsOf(subscriber).includes(199));
    const statuses = subscriber.streams.flatMap(({ objects }) => objects).filter(({ body }) => body.status);
    assert.equal(statuses.length, ending.startsWith("End of") ? 1 : 0);
  });
}

rigTestBothWays("when the track ends, its last Object does not wait for resume_after", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  burst(publisher.subgroup(0), range(0, 200)).fin();
  await rig.settle(1500);
  publisher.done();
  await rig.settle(1500);
  assert.deepEqual([idsOf(subscriber).at(-1), doneCode(subscriber)], [199, DoneCode.TRACK_ENDED]);
});

rigTestBothWays("the newest catalog arrives after an outage of any length", async (rig) => {
  const bucket = { rate: 0, burst: 1, steps: [{ at: 40_000, rate: 10_000 }] };
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow({}, { bucket }))];
  for (const group of range(0, 4)) await rig.settled(publisher.subgroup(group).objects(0).fin());
  await rig.settle(41_000);
  assert.deepEqual(subscriber.locations, ["0/0", "3/0"]);
});

rigTestBothWays("a Group beyond the filter's end does not cost the last Object within it", async (rig) => {
  const filter = { kind: "absolute", start: { group: 0, object: 0 }, end: { group: 0, object: MAX_ID } };
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({ filter }, narrow())];
  burst(publisher.subgroup(0), range(0, 200)).fin();
  publisher.subgroup(1).objects(0);
  await rig.settle(7000);
  assert.equal(subscriber.locations.at(-1), "0/199");
});
