import assert from "node:assert/strict";
import { DeliveryError, describeGap } from "../../lib/client/mod.ts";
import { contains, DoneCode, encodePairs, Property, RequestCode, Status } from "../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../support/rig.ts";

const END = { status: Status.END_OF_GROUP };
const DELIVERIES = ["live", "reliable"];
const text = ({ group, object }) => `${group}:${object}`;

/** Subscribes, and reads in the background. */
async function watch(rig, options = {}, peerOptions = {}) {
  const client = await rig.client(peerOptions);
  const seen = { client, objects: [], gaps: [] };
  const onGap = (gap) => seen.gaps.push(describeGap(gap) + (gap.certain ? "" : "?"));
  seen.reader = await rig.clock.run(client.subscribe("live", "video", { onGap, ...options }));
  seen.done = (async () => {
    for await (const object of seen.reader) seen.objects.push(text(object));
  })().catch((error) => seen.error = error);
  return seen;
}

/** A scripted publisher that serves no FETCH. */
async function forgetful(rig) {
  const publisher = await rig.publisher();
  publisher.peer.onRequest = (request) => request.refuse(RequestCode.NOT_SUPPORTED);
  return publisher;
}

async function writerOf(rig, firstGroup = 100) {
  return await rig.clock.run((await rig.client()).publish("live", "video", { firstGroup }));
}

const gapOf = (type, value) => ({ payload: Uint8Array.of(1), properties: encodePairs([{ type, value }]) });

/** Tracks that lose nothing, each with the Objects that it has. */
const CLEAN = {
  async "Subgroups that interleave and overtake each other"(publisher, rig) {
    publisher.subgroup(0, { subgroup: 1 }).objects(1, 3).object(4, END).fin();
    publisher.subgroup(1).objects(0).object(1, END).fin();
    await rig.settle(50);
    const slow = publisher.subgroup(0).objects(0);
    await rig.settle(2000);
    slow.objects(2).fin();
    return "0:0 0:1 0:2 0:3 1:0";
  },
  "Prior ID Gaps"(publisher) {
    publisher.subgroup(0, { hasProperties: true }).objects(0).object(3, gapOf(Property.PRIOR_OBJECT_GAP, 2))
      .object(4, END).fin();
    publisher.subgroup(4, { hasProperties: true }).object(0, gapOf(Property.PRIOR_GROUP_GAP, 3)).fin();
    return "0:0 0:3 4:0";
  },
  "datagrams out of order"(publisher) {
    for (const [group, object] of [[0, 0], [0, 2], [1, 0], [0, 1]]) {
      publisher.datagram({ group, object, endsGroup: object === 2 });
    }
    return "0:0 0:1 0:2 1:0";
  },
  "Groups that end by the header's bit"(publisher) {
    for (const group of [0, 1]) publisher.subgroup(group, { endsGroup: true }).objects(0, 1).fin();
    return "0:0 0:1 1:0 1:1";
  },
  "Groups whose ends are not marked"(publisher) {
    for (const group of [7, 8, 9]) publisher.subgroup(group).objects(0, 1).fin();
    return "7:0 7:1 8:0 8:1 9:0 9:1";
  },
  "Group IDs that jump by thousands"(publisher) {
    for (const group of [1000, 1001, 9000]) publisher.subgroup(group).objects(0).object(1, END).fin();
    return "1000:0 1001:0 9000:0";
  },
};

for (const delivery of DELIVERIES) {
  for (const [name, play] of Object.entries(CLEAN)) {
    rigTestBothWays(`a ${delivery} reader finds no gap in ${name}`, async (rig) => {
      const publisher = await forgetful(rig);
      const seen = await watch(rig, { delivery });
      const expected = await play(publisher, rig);
      await rig.settle(5000);
      publisher.done();
      await rig.clock.run(seen.done);
      const objects = delivery === "live" ? seen.objects.toSorted() : seen.objects;
      assert.deepEqual([objects.join(" "), seen.gaps, seen.error], [expected, [], undefined]);
    });
  }

  rigTestBothWays(`what a ${delivery} reader skips by pausing is no gap`, async (rig) => {
    const writer = await writerOf(rig);
    const seen = await watch(rig, { delivery });
    const write = () => rig.settled(writer.write(Uint8Array.of(1)));
    await write();
    await rig.clock.run(seen.reader.update({ paused: true }));
    await write();
    writer.nextGroup();
    await write();
    await rig.settle(2000);
    await rig.clock.run(seen.reader.update({ paused: false }));
    await write();
    await rig.clock.run(Promise.all([writer.end(), seen.done]));
    assert.deepEqual([seen.objects, seen.gaps, seen.error], [["100:0", "101:1"], [], undefined]);
  });

  for (const draft of [18, 19, 20, 22, 23]) {
    for (const [groupsBack, first] of [[1, 102], [50, 100]]) {
      rigTest(`a ${delivery} reader of draft ${draft} begins ${groupsBack} Groups back`, async (rig) => {
        const writer = await writerOf(rig);
        const write = () => [writer.nextGroup(), writer.write(Uint8Array.of(1))];
        for (let count = 0; count < 4; count++) await rig.settled(write());
        const seen = await watch(rig, { delivery, ordered: true, start: { groupsBack } }, { draft });
        write();
        await rig.clock.run(Promise.all([writer.end(), seen.done]));
        const expected = Array.from({ length: 105 - first }, (_, at) => `${first + at}:0`);
        assert.deepEqual([seen.objects, seen.gaps, seen.error], [expected, [], undefined]);
      }, { resets: false });
    }
  }
}

/** Publishes twice as fast as the readers' links carry, and gives the Locations. */
async function flood(rig, writer) {
  const written = [];
  for (let count = 0; count < 200; count++) {
    if (count % 10 === 0) writer.nextGroup();
    written.push(writer.write(new Uint8Array(10_000)));
    await rig.settle(40);
  }
  await rig.clock.run(writer.end());
  return written;
}

const SLOW = { rate: 125_000 };

for (const draft of [18, 22, 23]) {
  rigTestBothWays(`the gaps are exactly what a slow reader of draft ${draft} lost`, async (rig) => {
    const writer = await writerOf(rig);
    const gaps = [];
    const seen = await watch(rig, { onGap: (gap) => gaps.push(gap) }, { ...SLOW, draft });
    const written = await flood(rig, writer);
    await rig.clock.run(seen.done);
    const lost = written.filter((location) => !seen.objects.includes(text(location)));
    assert.ok(lost.length > 0);
    assert.deepEqual(written.filter((location) => gaps.some((gap) => contains(gap, location))), lost);
    assert.ok(gaps.every((gap) => lost.some((location) => contains(gap, location))));
  });

  rigTestBothWays(`a slow reliable reader of draft ${draft} gets every Object in order`, async (rig) => {
    const writer = await writerOf(rig);
    const seen = await watch(rig, { delivery: "reliable" }, { ...SLOW, draft });
    const written = await flood(rig, writer);
    await rig.clock.run(seen.done);
    assert.deepEqual([seen.objects, seen.error], [written.map(text), undefined]);
    assert.deepEqual(await seen.reader.ended, { code: DoneCode.TRACK_ENDED, reason: "" });
  });
}

/** Tracks that lose Objects before the relay, each with the gap and with the Objects that come before it. */
const LOSSY = {
  "a cut tail": [
    (publisher) => {
      publisher.subgroup(0).objects(0).object(1, END).fin();
      publisher.subgroup(1).objects(0, 1).fin();
      publisher.subgroup(2).objects(0).fin();
    },
    "Objects 1:2 to the end of Group 1",
    "0:0 1:0 1:1",
  ],
  "whole Groups": [
    (publisher) => [0, 3].forEach((group) => publisher.subgroup(group).objects(0).object(1, END).fin()),
    "Objects 1:0 to the end of Group 2",
    "0:0",
  ],
  "a datagram": [
    (publisher) => [0, 2].forEach((object) => publisher.datagram({ group: 0, object })),
    "Object 0:1",
    "0:0",
  ],
};

for (const [name, [play, gap, before]] of Object.entries(LOSSY)) {
  rigTestBothWays(`${name} that nobody can serve is reported, and fails a reliable reader`, async (rig) => {
    const publisher = await forgetful(rig);
    const [live, reliable] = [await watch(rig), await watch(rig, { delivery: "reliable" })];
    play(publisher);
    await rig.settle(5000);
    assert.deepEqual(live.gaps, [`${gap}?`]);
    assert.ok(reliable.error instanceof DeliveryError);
    assert.deepEqual([reliable.objects.join(" "), describeGap(reliable.error.gap)], [before, gap]);
    assert.equal((await reliable.reader.ended).code, DoneCode.INTERNAL_ERROR);
  });
}

rigTest("a reliable reader fails when its publisher is lost", async (rig) => {
  const publisher = await forgetful(rig);
  const seen = await watch(rig, { delivery: "reliable" });
  await rig.settled(publisher.subgroup(0).objects(0));
  publisher.peer.close();
  await rig.clock.run(seen.done);
  assert.deepEqual(seen.objects, ["0:0"]);
  assert.match(seen.error.message, /ended before the track did: the publisher closed its session/);
});
