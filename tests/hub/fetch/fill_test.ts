import assert from "node:assert/strict";
import { DEFAULT_QUEUE, UNSHAPED } from "../../../lib/shape/mod.ts";
import { DoneCode, RequestCode } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import {
  at,
  between,
  fetchesTo,
  itemsOf,
  JOIN,
  objectsOf,
  publishGroups,
  serve,
  streamOf,
} from "./support.ts";

const SLOW = {
  ...UNSHAPED,
  buckets: [{ name: "link", rate: 1000, burst: 1000 }],
  classes: [{
    name: "all",
    bucket: "link",
    rank: 0,
    weight: 1,
    delay: 0,
    queue: { ...DEFAULT_QUEUE, overflow: "reliable" },
  }],
};
const KILOBYTE = "x".repeat(997);

rigTestBothWays("a join gets each Object once, even one that is half there", async (rig) => {
  const publisher = await rig.publisher();
  publishGroups(publisher, [0], 2);
  const stream = publisher.subgroup(1).objects(0, 1);
  const torn = stream.encode(2, KILOBYTE);
  stream.write(torn.subarray(0, 100));
  await rig.settle();
  const subscriber = await rig.subscriber(JOIN);
  stream.write(torn.subarray(100)).objects(3, 4).fin();
  publisher.done();
  await rig.settle();
  assert.deepEqual([itemsOf(subscriber), subscriber.locations], [["1/0", "1/1", "1/2"], ["1/3", "1/4"]]);
  assert.deepEqual([streamOf(subscriber).end, subscriber.last("PUBLISH_DONE").streams], ["fin", 2]);
});

rigTest("a cold join fetches the start of the Group from the publisher", async (rig) => {
  const peer = await rig.announcer();
  peer.onRequest = (request) => {
    if (request.kinds[0] === "FETCH") return serve(request, objectsOf([7], 3));
    request.accept({ largest: at(7, 2) }).subgroup(7, { first: false }).objects(3, 4);
  };
  const subscriber = await rig.subscriber(JOIN);
  assert.deepEqual([itemsOf(subscriber), subscriber.locations], [["7/0", "7/1", "7/2"], ["7/3", "7/4"]]);
});

rigTest(
  "an Object that was fetched first is still forwarded when the subscription brings it",
  async (rig) => {
    const publisher = await rig.publisher({ largest: at(0, 1) });
    publisher.peer.onRequest = (request) => serve(request, objectsOf([0], 2));
    const [plain] = [await rig.subscriber(), await rig.subscriber(JOIN)];
    publisher.subgroup(0).objects(0, 1, 2);
    await rig.settle();
    assert.deepEqual(plain.locations, ["0/0", "0/1", "0/2"]);
  },
);

rigTest("an update's fill has its own Request ID, range and order", async (rig) => {
  publishGroups(await rig.publisher(), [0, 1, 2], 1);
  await rig.settle();
  const subscriber = await rig.subscriber(between(at(1, 0)));
  subscriber.peer.descending = true;
  const inherited = subscriber.update({ fill: { descending: true } });
  const own = subscriber.update({ fill: { ...between(at(0, 0), at(1)), descending: true } });
  await rig.settle();
  assert.deepEqual([itemsOf(subscriber, inherited), itemsOf(subscriber, own)], [["2/0", "1/0"], [
    "1/0",
    "0/0",
  ]]);
});

rigTest("no fill opens while paused, on resuming, for an empty range or on an empty track", async (rig) => {
  const publisher = await rig.publisher();
  const early = await rig.subscriber(JOIN);
  publishGroups(publisher, [3], 1);
  await rig.settle();
  const paused = await rig.subscriber({ ...JOIN, forward: false });
  paused.update({ forward: true });
  const beyond = await rig.subscriber({ ...JOIN, fill: between(at(3, 1)) });
  assert.deepEqual([early, paused, beyond].map((each) => streamOf(each)), [undefined, undefined, undefined]);
});

rigTestBothWays("a fill outlives the publisher, and PUBLISH_DONE waits for it and counts it", async (rig) => {
  const publisher = await rig.publisher();
  publisher.subgroup(0, { first: false }).object(2, KILOBYTE).object(3, KILOBYTE).object(4, KILOBYTE);
  await rig.settle();
  const subscriber = await rig.subscriber(JOIN, { profile: SLOW });
  assert.equal(fetchesTo(publisher.peer).length, 1);
  publisher.peer.close();
  // A successor's Objects at the same Locations are another incarnation's.
  await rig.settle();
  publishGroups(await rig.publisher(), [0], 5);
  await rig.settle(1500);
  assert.equal(subscriber.last("PUBLISH_DONE"), undefined);
  await rig.settle(1000);
  assert.deepEqual(itemsOf(subscriber), ["unknown 0/1", "0/2", "0/3", "0/4"]);
  assert.ok(streamOf(subscriber).items.slice(1).every(({ body }) => body.payload.length === KILOBYTE.length));
  assert.deepEqual([streamOf(subscriber).end, subscriber.last("PUBLISH_DONE").streams], ["fin", 1]);
});

rigTest("a fill with no stream credit is held until it can open", async (rig) => {
  const publisher = await rig.publisher();
  const other = await rig.settled(publisher.peer.publish("live/other"));
  publishGroups(publisher, [0], 2);
  const peer = rig.peer({ maxStreams: 2 });
  await rig.settled(peer.subscribe("live/other"));
  const hog = await rig.settled(other.subgroup(0).object(0));
  const subscriber = peer.subscribe(TRACK, JOIN);
  await rig.settle(15_000);
  assert.deepEqual([subscriber.kinds, streamOf(subscriber)], [["SUBSCRIBE_OK"], undefined]);
  hog.fin();
  await rig.settle();
  assert.deepEqual(itemsOf(subscriber), ["0/0", "0/1"]);
});

rigTest(
  "a fill goes before the live Objects of its Group, and stopping it leaves the subscription",
  async (rig) => {
    const stream = (await rig.publisher()).subgroup(0);
    for (const object of [0, 1, 2, 3]) stream.object(object, KILOBYTE);
    await rig.settle();
    const subscriber = await rig.subscriber(JOIN, { profile: SLOW });
    stream.object(4, KILOBYTE);
    await rig.settle(1500);
    assert.deepEqual([itemsOf(subscriber), subscriber.locations], [["0/0", "0/1"], []]);
    streamOf(subscriber).stream.stop(1);
    await rig.settle(2000);
    assert.deepEqual([subscriber.locations, subscriber.kinds], [["0/4"], ["SUBSCRIBE_OK"]]);
  },
);

rigTestBothWays("cancelling the subscription fails its fill", async (rig) => {
  await rig.publisher({ largest: at(0, 5) });
  const subscriber = await rig.subscriber(JOIN);
  subscriber.cancel();
  await rig.settle(1000);
  if (rig.resets) assert.equal(streamOf(subscriber).end, "reset");
  else assert.deepEqual([itemsOf(subscriber), streamOf(subscriber).end], [["unknown 0/5"], "fin"]);
});

rigTest("a seventeenth fill at once fails the update and the subscription", async (rig) => {
  await rig.publisher({ largest: at(0, 5) });
  const subscriber = await rig.subscriber(JOIN);
  for (let count = 1; count < 16; count++) subscriber.update({ fill: JOIN.fill });
  await rig.settle();
  assert.equal(subscriber.refusal, undefined);
  subscriber.update({ fill: JOIN.fill });
  await rig.settle();
  assert.equal(subscriber.refusal, RequestCode.EXCESSIVE_LOAD);
  assert.equal(subscriber.last("PUBLISH_DONE").code, DoneCode.UPDATE_FAILED);
});

rigTestBothWays(
  "a client joins at the current Group and fetches the past from another client",
  async (rig) => {
    const [publisher, subscriber] = [await rig.client(), await rig.client()];
    const writer = await rig.clock.run(publisher.publish("live", "video", { firstGroup: 5, onDemand: true }));
    await rig.clock.run(publisher.announce("live"));
    const write = (count) => Array.from({ length: count }, () => writer.write(new Uint8Array(1)));
    const past = write(2);
    writer.nextGroup(9);
    const current = write(2);
    const places = async (reader) =>
      await Array.fromAsync(await reader, ({ group, object }) => ({ group, object }));

    assert.deepEqual(await rig.clock.run(places(subscriber.fetch("live", "video", { from: at(5, 0) }))), [
      ...past,
      ...current,
    ]);
    const joined = places(
      await rig.clock.run(subscriber.subscribe("live", "video", { start: "current-group", ordered: true })),
    );
    current.push(...write(2));
    await rig.clock.run(writer.end());
    assert.deepEqual(await rig.clock.run(joined), current);
  },
);
