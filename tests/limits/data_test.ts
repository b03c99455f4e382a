import assert from "node:assert/strict";
import { memoryUsage } from "node:process";
import { DEFAULT_LIMITS } from "../../lib/limits.ts";
import { shippedProfile } from "../../lib/shape/mod.ts";
import {
  DoneCode,
  FETCH_HEADER,
  FetchEncoder,
  ResetCode,
  TrackProperties,
  Writer,
} from "../../lib/wire/mod.ts";
import { itemsOf, objectAt } from "../hub/fetch/support.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { assertRefusals, times } from "./support.ts";

const { EXCESSIVE_LOAD } = ResetCode;
const sized = (size) => ({ payload: new Uint8Array(size) });

/** Opens a stream with Object 0, and then only declares the length of Object 1. */
function declare(publisher, group, length) {
  return publisher.subgroup(group).objects(0).write(new Writer().varint(0).varint(length).finish());
}

rigTest(
  "an Object of 16 MiB is relayed, and one byte more stops its stream before any of it comes",
  async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
    const over = await rig.settled(declare(publisher, 0, 16 * 2 ** 20 + 1));
    assert.equal(over.stopped, EXCESSIVE_LOAD);
    publisher.subgroup(1).object(0, sized(16 * 2 ** 20)).fin();
    await rig.settle(1000);
    assert.deepEqual(subscriber.locations.filter((each) => each !== "0/0"), ["1/0"]);
    assert.equal(subscriber.streams.at(-1).objects[0].body.payload.length, 16 * 2 ** 20);
    assertRefusals(rig.hub.meter, { objectSize: 1 });
  },
);

rigTest("the size of an Object is limited on a fetch stream too", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = undefined;
  const fetch = await rig.settled(rig.peer().fetch(TRACK));
  const [asked] = publisher.requests;
  const end = { group: 0, object: 1 };
  asked.send({ kind: "FETCH_OK", end, endOfTrack: false, params: {}, properties: TrackProperties.NONE });
  const stream = publisher.open().write(
    new Writer().varint(FETCH_HEADER).varint(asked.messages[0].id).finish(),
  );
  const encoder = new FetchEncoder(false, publisher.draft.fetch);
  for (const id of [0, 1]) {
    const writer = new Writer();
    encoder.write(writer, objectAt(0, id, sized(100 + id)));
    await rig.settled(stream.write(writer.finish()));
  }
  assert.deepEqual([stream.stopped, itemsOf(fetch).filter((item) => /^\d/.test(item))], [EXCESSIVE_LOAD, [
    "0/0",
  ]]);
  assertRefusals(rig.hub.meter, { objectSize: 1 });
}, { limits: { objectSize: 100 } });

rigTest("a declared length allocates nothing until the bytes come", async (rig) => {
  const publisher = await rig.publisher();
  const before = memoryUsage().external;
  const streams = await rig.settled(
    times(100, (group) => declare(publisher, group, DEFAULT_LIMITS.objectSize)),
  );
  for (let round = 0; round < 3; round++) {
    await rig.settled(streams.map((stream) => stream.write(new Uint8Array(10))));
  }
  assert.ok(memoryUsage().external - before < DEFAULT_LIMITS.objectSize);
  assert.equal([...rig.hub.peers][0].session.context.unfinished, 3000);
  assertRefusals(rig.hub.meter, {});
});

rigTest("over the limit on unfinished Objects one stream is read at a time, and all arrive", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({}, { slice: 100 }), await rig.subscriber()];
  const { context } = [...rig.hub.peers][0].session;
  const streams = times(20, (group) => declare(publisher, group, 900));
  let most = 0;
  for (let round = 0; round < 9; round++) {
    await rig.settled(streams.map((stream) => stream.write(new Uint8Array(100))));
    most = Math.max(most, context.unfinished);
  }
  assert.equal(subscriber.locations.length, 40);
  assert.ok(most <= 1000 + 900 + 20 * 100, `${most} bytes were unfinished`);
  assert.equal(context.unfinished, 0);
  assertRefusals(rig.hub.meter, {});
}, { limits: { unfinishedBytes: 1000 } });

rigTest("a stream that stalls while others wait for it is stopped, and its share freed", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const [first, second] = await rig.settled(
    [0, 1].map((group) => declare(publisher, group, 900).write(new Uint8Array(500))),
  );
  await rig.settled(second.write(new Uint8Array(1)));
  await rig.settled(first.write(new Uint8Array(399)));
  await rig.settled(first.write(new Uint8Array(1)));
  assert.deepEqual([first.stopped, second.stopped], [undefined, undefined]);
  await rig.settle(10_000);
  assert.deepEqual([first.stopped, second.stopped], [undefined, EXCESSIVE_LOAD]);
  assert.deepEqual(subscriber.locations, ["0/0", "0/1", "1/0"]);
  assert.equal([...rig.hub.peers][0].session.context.unfinished, 0);
  assertRefusals(rig.hub.meter, { unfinishedBytes: 1 });
}, { limits: { unfinishedBytes: 1000 } });

rigTest(
  "data waits for its alias within the limit, each stream and datagram counting 1 KiB more",
  async (rig) => {
    const publisher = await rig.announcer();
    publisher.onRequest = undefined;
    const subscriber = await rig.subscriber();
    const [track] = publisher.requests;
    // Three bytes of each are the Object's ID and length.
    const [first, second] = await rig.settled(
      [0, 1].map((group) => track.subgroup(group).object(0, sized(997))),
    );
    assertRefusals(rig.hub.meter, {});
    await rig.settled(track.datagram({ group: 2, object: 0 }));
    await rig.settled(second.write(new Uint8Array(1)));
    assert.deepEqual([first.stopped, second.stopped], [undefined, EXCESSIVE_LOAD]);
    await rig.settled(track.accept());
    assert.deepEqual([subscriber.locations, subscriber.datagrams], [["0/0"], []]);
    assertRefusals(rig.hub.meter, { unknownAliasBytes: 2 });
  },
  { limits: { unknownAliasBytes: 2 * (1024 + 1000) } },
);

rigTest("data whose alias never comes is dropped after 3 s, which makes room again", async (rig) => {
  const publisher = await rig.publisher();
  for (const alias of [7, 8]) {
    const stream = publisher.subgroup(0, { alias }).object(0, sized(900));
    await rig.settle(3020);
    assert.equal(stream.stopped, ResetCode.CANCELLED);
  }
  assertRefusals(rig.hub.meter, {});
}, { limits: { unknownAliasBytes: 2048 } });

rigTest("when too much is queued in all, whoever has the most loses its subscriptions", async (rig) => {
  const publisher = await rig.publisher();
  const slow = { profile: shippedProfile("reliable"), streamWindow: 1000 };
  const [keen, worst] = [await rig.subscriber(), await rig.subscriber({}, slow)];
  const send = (group) => (publisher.subgroup(group).object(0, sized(40_000)).fin(), rig.settle(1100));
  worst.peer.stopReading();
  await send(0);
  await send(1);
  const late = await rig.subscriber({ filter: { kind: "next" } }, slow);
  late.peer.stopReading();
  assertRefusals(rig.hub.meter, {});
  await send(2);
  assert.deepEqual([keen, worst, late].map((each) => each.last("PUBLISH_DONE")?.code), [
    undefined,
    DoneCode.EXCESSIVE_LOAD,
    undefined,
  ]);
  assert.equal(keen.locations.length, 3);
  assertRefusals(rig.hub.meter, { queuedBytes: 1 });
}, { limits: { queuedBytes: 100_000 } });

rigTest("a session that only fetches counts towards what is queued in all", async (rig) => {
  const publisher = await rig.publisher();
  await rig.settled(publisher.subgroup(0).object(0, sized(200_000)).fin());
  const fetcher = rig.peer({ streamWindow: 1000 });
  fetcher.stopReading();
  fetcher.fetch("live/video");
  await rig.settle(1100);
  assert.match(fetcher.closed.reason, /too much queued/);
  assertRefusals(rig.hub.meter, { queuedBytes: 1 });
}, { limits: { queuedBytes: 100_000 } });
