import assert from "node:assert/strict";
import { DoneCode, ResetCode, Status } from "../../../lib/wire/mod.ts";
import { TO_QUINN } from "../../support/network/link.ts";
import { rigTest } from "../../support/rig.ts";
import { assertStrictEndings } from "../../support/strict_receiver.ts";
import { burst, doneCode, narrow, pace, range, statsOf, wide } from "./shaping.ts";

const END_OF_GROUP = { status: Status.END_OF_GROUP };
const DENO_CLIENT = { implementation: "sluice/1" };
const shapes = ({ streams }) => streams.map(({ ids, end }) => [ids, end]);
const test = (name, body) => rigTest(name, body, TO_QUINN);

for (
  const [peer, options, bit] of [
    ["another implementation", {}, true],
    ["a Sluice relay of this release", { implementation: "sluice-relay/1", saysResets: 0 }, true],
    ["a Sluice relay that believes no FIN", { implementation: "sluice-relay/1" }, false],
    ["a Sluice client that may believe no FIN", DENO_CLIENT, false],
  ]
) {
  test(`${peer} learns of a Group's end by ${bit ? "the publisher's bit" : "a status"}`, async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, options)];
    await rig.settled(publisher.subgroup(0, { endsGroup: true }).objects(0, 1).fin());
    assert.deepEqual(shapes(subscriber), [[bit ? [0, 1] : [0, 1, 2], "fin"]]);
    assert.equal(subscriber.streams[0].header.endsGroup, bit);
  });
}

test("a publisher's own End of Group stays a status, and gains no bit", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  await rig.settled(publisher.subgroup(0).objects(0).object(1, END_OF_GROUP).fin());
  const [{ header, objects }] = subscriber.streams;
  assert.deepEqual([header.endsGroup, objects.map(({ body }) => body.status)], [false, [
    0,
    Status.END_OF_GROUP,
  ]]);
});

test("a second publisher's bit becomes a status on a stream that began without it", async (rig) => {
  const [first, second, subscriber] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  await rig.settled(first.subgroup(0).objects(0));
  await rig.settled(second.subgroup(0, { endsGroup: true }).objects(0, 1).fin());
  assert.deepEqual(shapes(subscriber), [[[0, 1, 2], "fin"]]);
});

test("a stream with the bit is reset when a filter takes its last Object, after its Objects", async (rig) => {
  const publisher = await rig.publisher();
  const objectFilters = [{ set: 0, ranges: [{ start: 0, end: 2 }] }];
  const subscriber = await rig.subscriber({ objectFilters }, { rate: 20_000 });
  burst(publisher.subgroup(0, { endsGroup: true }), range(0, 5)).fin();
  await rig.settle(1000);
  assert.deepEqual(shapes(subscriber), [[[0, 1, 2], "reset"]]);
});

test("a Subgroup that a Deno client has cut is reset once the track moves on", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({}, DENO_CLIENT), await rig.subscriber()];
  await rig.settled(publisher.subgroup(0).objects(0).fin());
  assert.deepEqual(shapes(subscriber), [[[0], undefined]]);
  publisher.subgroup(1).objects(0).object(1, END_OF_GROUP).fin();
  await rig.settle(100);
  assert.deepEqual(shapes(subscriber), [[[0], "reset"], [[0, 1], "fin"]]);
});

test("a reliable subscriber has a second to read a Subgroup that cannot be shown whole", async (rig) => {
  const publisher = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({}, { ...wide({ overflow: "reliable" }), receipts: true });
  await rig.settled(publisher.subgroup(0).objects(0, 1).fin());
  publisher.subgroup(1).objects(0);
  await rig.settle(950);
  assert.deepEqual(shapes(subscriber)[0], [[0, 1], undefined]);
  await rig.settle(100);
  assert.deepEqual(shapes(subscriber)[0], [[0, 1], "reset"]);
});

test("a reliable subscriber does not wait out that second when the track starts over", async (rig) => {
  const old = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({}, { ...wide({ overflow: "reliable" }), receipts: true });
  await rig.settled(old.subgroup(10).objects(0, 1).fin());
  // The slow link puts off the receipt, from which the second counts.
  rig.link(subscriber.peer).rate = 2000;
  await rig.settled(old.subgroup(11).object(0, "x".repeat(1200)).object(1, END_OF_GROUP).fin());
  (await rig.publisher()).subgroup(11).object(0, "new");
  await rig.settle(1200);
  assert.deepEqual([shapes(subscriber)[0], doneCode(subscriber)], [[[0, 1], "reset"], DoneCode.TRACK_ENDED]);
});

test("10,000 Subgroups that cannot be shown whole do not use up a reliable subscriber's streams", async (rig) => {
  const publisher = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({}, { ...wide({ overflow: "reliable" }), receipts: true });
  let mostOpen = 0;
  for (const group of range(0, 10_000)) {
    publisher.subgroup(group).objects(0, 1).fin();
    await rig.settle(5);
    if (group % 100 === 0) mostOpen = Math.max(mostOpen, subscriber.streams.filter(({ end }) => !end).length);
  }
  assert.equal(subscriber.locations.length, 20_000);
  assert.ok(mostOpen <= 20, `${mostOpen} streams were open`);
});

test("a late reset waits for bytes that flow control holds back", async (rig) => {
  const publisher = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({}, { streamWindow: 1000, receipts: true });
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.peer.stopReading();
  await rig.settled(stream.object(1, "x".repeat(3000)).fin());
  publisher.subgroup(1).objects(0);
  await rig.settle(3000);
  subscriber.peer.resumeReading();
  await rig.settle(2000);
  assert.deepEqual(shapes(subscriber)[0], [[0, 1], "reset"]);
});

for (const [wait, movesOn] of [["the end of its Group", false], ["a receipt", true]]) {
  test(`SUBGROUP_DELIVERY_TIMEOUT resets a stream that waits for ${wait}`, async (rig) => {
    const publisher = await rig.publisher({}, DENO_CLIENT);
    const options = { ...wide({ overflow: "reliable" }), receipts: true };
    const subscriber = await rig.subscriber({ subgroupTimeout: 500 }, options);
    const stream = await rig.settled(publisher.subgroup(0).objects(0));
    rig.link(subscriber.peer).rate = 2000;
    burst(stream, range(1, 7)).fin();
    if (movesOn) publisher.subgroup(1).objects(0);
    await rig.settle(450);
    assert.equal(subscriber.streams[0].end, undefined);
    await rig.settle(100);
    const [{ end, code }] = subscriber.streams;
    assert.deepEqual([end, code], ["reset", ResetCode.DELIVERY_TIMEOUT]);
  });
}

test("SUBGROUP_DELIVERY_TIMEOUT reaches a stream that was interrupted before the FIN", async (rig) => {
  const publisher = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({ subgroupTimeout: 500 }, { receipts: true });
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  rig.link(subscriber.peer).rate = 2000;
  await rig.settled(burst(stream, range(1, 7)).reset());
  const rest = publisher.subgroup(0, { first: false }).objects(9);
  await rig.settle(50);
  rest.object(10, END_OF_GROUP).fin();
  await rig.settle(600);
  const [{ end, code }] = subscriber.streams;
  assert.deepEqual([end, code], ["reset", ResetCode.DELIVERY_TIMEOUT]);
});

test("a stopped stream that waited for its reset does not hold up PUBLISH_DONE", async (rig) => {
  const publisher = await rig.publisher({}, DENO_CLIENT);
  const subscriber = await rig.subscriber({}, { streamWindow: 1000, receipts: true });
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.peer.stopReading();
  await rig.settled(stream.object(1, "x".repeat(3000)).fin());
  await rig.settled(publisher.done());
  await rig.settle(100);
  subscriber.streams[0].stream.stop(ResetCode.CANCELLED);
  await rig.settle(200);
  assert.equal(doneCode(subscriber), DoneCode.TRACK_ENDED);
});

test("a Subgroup that a Deno client cuts and resumes is no malformed track", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({}, DENO_CLIENT), await rig.subscriber()];
  await rig.settled(publisher.subgroup(0).objects(0, 1).fin());
  publisher.subgroup(0, { first: false }).objects(5).object(6, END_OF_GROUP).fin();
  await rig.settle(100);
  assert.deepEqual([shapes(subscriber), doneCode(subscriber)], [
    [[[0, 1], "reset"], [[5, 6], "fin"]],
    undefined,
  ]);
});

for (const [rest, ending] of [[[1, 3], "fin"], [[1], "reset"]]) {
  test(`a Deno client's layer ends with ${ending} if the other layer has Objects ${rest}`, async (rig) => {
    const [publisher, subscriber] = [await rig.publisher({}, DENO_CLIENT), await rig.subscriber()];
    publisher.subgroup(0).objects(0, 2).fin();
    const other = await rig.settled(publisher.subgroup(0, { subgroup: 1 }).objects(...rest));
    publisher.subgroup(1).objects(0);
    await rig.settle(500);
    assert.equal(subscriber.streams[0].end, undefined);
    other.object(4, END_OF_GROUP).fin();
    await rig.settle(100);
    assert.deepEqual(shapes(subscriber)[0], [[0, 2], ending]);
  });
}

test("a Deno client's layer that is cut after one Object is not taken for whole", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({}, DENO_CLIENT), await rig.subscriber()];
  publisher.subgroup(0).objects(0).fin();
  await rig.settled(publisher.subgroup(0, { subgroup: 1 }).objects(1, 3).object(4, END_OF_GROUP).fin());
  publisher.subgroup(1).objects(0);
  await rig.settle(100);
  assert.deepEqual(shapes(subscriber)[0], [[0], "reset"]);
});

test("a subscriber that is shed sees DELIVERY_TIMEOUT, and a FIN only on what is whole", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, narrow())];
  for (const group of range(0, 6)) {
    (await pace(rig, publisher.subgroup(group, { endsGroup: true }), range(0, 40), 25)).fin();
  }
  await rig.settle(5000);
  assertStrictEndings(subscriber.streams, () => range(0, 40));
  const codes = subscriber.streams.filter(({ end }) => end === "reset").map(({ code }) => code);
  assert.deepEqual([new Set(codes), doneCode(subscriber)], [
    new Set([ResetCode.DELIVERY_TIMEOUT]),
    undefined,
  ]);
});

test("drop-tail loses no Object that it has let through, though each gap needs a reset", async (rig) => {
  const publisher = await rig.publisher();
  const options = { ...narrow({ overflow: "drop-tail", maxObjects: 2 }), receipts: true };
  const subscriber = await rig.subscriber({}, options);
  rig.link(subscriber.peer).rate = 8000;
  (await pace(rig, publisher.subgroup(0), range(0, 40), 25)).fin();
  await rig.settle(3000);
  assertStrictEndings(subscriber.streams, () => range(0, 40));
  assert.ok(subscriber.streams.length > 5);
  assert.equal(subscriber.locations.length, statsOf(rig).delivered.objects);
});

test("a publisher that leaves in mid-Group costs a slow subscriber none of its Objects", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, { rate: 20_000 })];
  await rig.settled(burst(publisher.subgroup(0), range(0, 10)));
  publisher.peer.close();
  await rig.settle(1000);
  assert.deepEqual([shapes(subscriber), doneCode(subscriber)], [
    [[range(0, 10), "reset"]],
    DoneCode.INTERNAL_ERROR,
  ]);
});

test("TOO_FAR_BEHIND is the code of a subscription that ends for it", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, { streamWindow: 1000 })];
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.peer.stopReading();
  stream.object(1, "x".repeat(200_000));
  await rig.settle(11_000);
  await rig.settled(subscriber.peer.resumeReading());
  assert.deepEqual([subscriber.streams[0].code, doneCode(subscriber)], [
    ResetCode.TOO_FAR_BEHIND,
    DoneCode.TOO_FAR_BEHIND,
  ]);
});
