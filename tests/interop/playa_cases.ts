/** FETCH, Joining FETCH, PUBLISH and datagrams with Playa, which speaks draft 18. */

import assert from "node:assert/strict";
import { entryOf, readAll, sampleObjects, writeAll } from "./pages.ts";

const TRACK = ["room/carol", "video"];
const OBJECTS = sampleObjects(4, 4);

/** Publishes the first `count` Objects from our client, and waits until the relay has them. */
async function trackWithPast(ours, count) {
  const writer = await (await ours()).publish(...TRACK, { firstGroup: 0 });
  const witness = await (await ours()).subscribe(...TRACK);
  writeAll(writer, OBJECTS.slice(0, count));
  let seen = 0;
  for await (const _ of witness) if (++seen === count) break;
  return writer;
}

export const PLAYA_CASES = {
  async "Playa fetches part of a Group, whole Groups, and Groups in descending order"({ playa, ours }) {
    await trackWithPast(ours, 14);
    const session = await playa();
    const fetch = (range) => session.fetch(...TRACK, range);

    assert.deepEqual(await fetch({ start: [0, 2], end: [1, 3] }), {
      end: [1, 3],
      items: OBJECTS.slice(2, 7),
    });
    assert.deepEqual(await fetch({ start: [1, 0], end: [2, 0] }), {
      end: [2, 0],
      items: OBJECTS.slice(4, 12),
    });
    assert.deepEqual(await fetch({ start: [2, 0], end: [9, 0], groupOrder: "descending" }), {
      end: [3, 2],
      items: [...OBJECTS.slice(12, 14), ...OBJECTS.slice(8, 12)],
    });
    await assert.rejects(fetch({ start: [8, 0], end: [9, 0] }), /refused with 17/);
  },

  async "Playa's Joining FETCH, relative or absolute, ends where its subscription begins"({ playa, ours }) {
    const writer = await trackWithPast(ours, 10);
    const [relative, absolute] = [await playa(), await playa()];

    assert.deepEqual(await relative.join(...TRACK, "relative", 0), {
      end: [2, 2],
      items: OBJECTS.slice(8, 10),
    });
    assert.deepEqual(await absolute.join(...TRACK, "absolute", 1), {
      end: [2, 2],
      items: OBJECTS.slice(4, 10),
    });
    writeAll(writer, OBJECTS.slice(10));
    await writer.end();

    assert.deepEqual(await relative.untilEnd(), OBJECTS.slice(10));
    assert.deepEqual(await absolute.untilEnd(), OBJECTS.slice(10));
  },

  async "Playa's Joining FETCH gets the open Group from @moq/net at 20"({ playa, moqNet, ours }) {
    const [publisher, session] = [await moqNet(20), await playa()];
    await publisher.offer(...TRACK);
    await publisher.write(OBJECTS.slice(0, 6));
    for await (const _ of (await ours()).namespaces()) break;

    assert.deepEqual(await session.join(...TRACK, "relative", 0), {
      end: [1, 2],
      items: OBJECTS.slice(4, 6),
    });
    await publisher.write(OBJECTS.slice(6, 8));
    await session.receivedAtLeast(2);
    await publisher.end();
    assert.deepEqual(await session.untilEnd(), OBJECTS.slice(6, 8));
  },

  async "Playa serves our fill and FETCH, and @moq/net joins it at the next Group"({ playa, moqNet, ours }) {
    const [publisher, subscriber, client] = [await playa(), await moqNet(20), await ours()];
    await publisher.keep(OBJECTS.slice(0, 10));
    await publisher.offer(...TRACK);

    const reader = await client.subscribe(...TRACK, { start: "current-group" });
    assert.deepEqual(reader.largest, { group: 2, object: 1 });
    const read = readAll(reader);
    const earlier = await client.fetch(...TRACK, {
      from: { group: 0, object: 1 },
      to: { group: 1, object: 2 },
    });
    assert.deepEqual(await readAll(earlier), OBJECTS.slice(1, 7));

    await subscriber.subscribe(...TRACK);
    await publisher.write(OBJECTS.slice(10));
    await subscriber.receivedAtLeast(4);
    await publisher.end();
    assert.deepEqual(await read, OBJECTS.slice(8));
    // It asks for no fill, and the start of the open Group never came on a subscription.
    assert.deepEqual(await subscriber.untilEnd(), OBJECTS.slice(12));
  },

  async "Playa reads a range that nobody can serve as unknown, and the Objects after it"({ playa, moqNet }) {
    const [publisher, witness, session] = [await moqNet(18), await moqNet(20), await playa()];
    await publisher.offer(...TRACK);
    await publisher.write(OBJECTS.slice(0, 8));
    await witness.subscribe(...TRACK);
    await witness.receivedAtLeast(4);

    const { items: [gap, ...cached] } = await session.fetch(...TRACK, { start: [0, 0], end: [1, 4] });
    assert.deepEqual([gap[0], gap[2]], [0, "unknown"]);
    assert.deepEqual(cached, OBJECTS.slice(4, 8));
  },

  async "Playa's unsubscribing reaches a Playa publisher, which then serves anew and withdraws"(clients) {
    const [publisher, leaver, client] = [await clients.playa(), await clients.playa(), await clients.ours()];
    const namespaces = client.namespaces()[Symbol.asyncIterator]();
    await publisher.offer(...TRACK);
    assert.equal((await namespaces.next()).value.announced, true);
    await leaver.subscribe(...TRACK);
    await publisher.write(OBJECTS.slice(0, 2));
    await leaver.receivedAtLeast(2);
    await leaver.unsubscribe();
    await publisher.untilUnwanted();

    const read = readAll(await client.subscribe(...TRACK));
    await publisher.write(OBJECTS.slice(4));
    await publisher.end();
    assert.deepEqual(await read, OBJECTS.slice(4));
    await publisher.withdraw();
    assert.equal((await namespaces.next()).value.announced, false);
  },

  async "Playa takes the PUBLISH that its SUBSCRIBE_TRACKS brings"({ playa, ours }) {
    const writer = await (await ours()).publish(...TRACK, { firstGroup: 0 });
    const session = await playa();
    await session.subscribeTracks("room");

    writeAll(writer, OBJECTS);
    await session.receivedAtLeast(OBJECTS.length);
    await writer.end();
    assert.deepEqual(await session.untilEnd(), OBJECTS);
  },

  async "Playa's datagrams reach Playa and our client as datagrams"({ playa, ours }) {
    const [publisher, subscriber] = [await playa(), await playa()];
    await publisher.publish(...TRACK);
    await subscriber.subscribe(...TRACK);
    const reader = (await (await ours()).subscribe(...TRACK))[Symbol.asyncIterator]();

    // One at a time, so that no queue has a reason to drop any.
    const objects = sampleObjects(2, 4, [1, 160, 1000]);
    for (const [index, object] of objects.entries()) {
      await publisher.writeDatagrams([object]);
      const { value } = await reader.next();
      assert.deepEqual([entryOf(value), value.subgroup], [object, undefined]);
      await subscriber.receivedAtLeast(index + 1);
    }
    await publisher.end();

    assert.deepEqual(await subscriber.untilEnd(), objects);
    assert.equal(await subscriber.datagrams(), objects.length);
  },

  async "our datagrams reach Playa as datagrams, and it can fetch them afterwards"({ playa, ours }) {
    const writer = await (await ours()).publish(...TRACK, { firstGroup: 0 });
    const session = await playa();
    await session.subscribe(...TRACK);

    const objects = sampleObjects(2, 4, [1, 160, 1000]);
    for (const [index, object] of objects.entries()) {
      writeAll(writer, [object], { subgroup: "datagram" });
      await session.receivedAtLeast(index + 1);
    }
    assert.deepEqual(await session.fetch(...TRACK, { start: [0, 0], end: [1, 4] }), {
      end: [1, 4],
      items: objects,
    });
    await writer.end();

    assert.deepEqual(await session.untilEnd(), objects);
    assert.equal(await session.datagrams(), objects.length);
  },
};
