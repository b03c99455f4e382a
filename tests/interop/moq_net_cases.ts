/** Joining, and many streams, with @moq/net. */

import assert from "node:assert/strict";
import { readAll, sampleObjects, writeAll } from "./pages.ts";

const TRACK = ["room/bob", "video"];

async function announcedTrack(client) {
  const writer = await client.publish(...TRACK, { firstGroup: 0 });
  await client.announce(TRACK[0]);
  return writer;
}

export const MOQ_NET_CASES = {
  async "@moq/net joins at the open Group's start at 20, and at the next Group at 18"({ moqNet, ours }) {
    const [early, late, lateAt18] = [await moqNet(), await moqNet(), await moqNet(18)];
    const writer = await announcedTrack(await ours());
    await early.subscribe(...TRACK);

    const objects = sampleObjects(3, 7);
    writeAll(writer, objects.slice(0, 10));
    await early.receivedAtLeast(10);
    await late.subscribe(...TRACK);
    await lateAt18.subscribe(...TRACK);
    await late.receivedAtLeast(3);
    writeAll(writer, objects.slice(10));
    await writer.end();

    assert.deepEqual(await early.untilEnd(), objects);
    assert.deepEqual(await late.untilEnd(), objects.slice(7));
    // At 18 it asks for the next Object, and drops a Group whose start it lacks.
    assert.deepEqual(await lateAt18.untilEnd(), objects.slice(14));
  },

  async "a thousand Groups of one Object all reach @moq/net, and each of them ends"({ moqNet, ours }) {
    const subscriber = await moqNet();
    const writer = await announcedTrack(await ours());
    await subscriber.subscribe(...TRACK);

    const objects = sampleObjects(1000, 1, [100]);
    // More at a time than Chromium allows streams, but never so far ahead that a busy machine would shed.
    for (let sent = 0; sent < 1000; sent += 125) {
      writeAll(writer, objects.slice(sent, sent + 125));
      await subscriber.receivedAtLeast(sent + 125);
    }
    await writer.end();

    assert.deepEqual(await subscriber.untilEnd(), objects);
  },

  async "a cold join gets the open Group of @moq/net at 20, and FETCH the one before"({ moqNet, ours }) {
    const [publisher, client] = [await moqNet(), await ours()];
    const objects = sampleObjects(2, 7);
    await publisher.offer(...TRACK);
    await publisher.write(objects.slice(0, 11));

    const reader = await client.subscribe(...TRACK, { start: "current-group", wait: 10_000 });
    assert.deepEqual(reader.largest, { group: 1, object: 3 });
    const read = readAll(reader);

    await publisher.write(objects.slice(11));
    // The package resets FETCH, so the relay asks it for the Group before by a fill.
    const earlier = await client.fetch(...TRACK, { to: { group: 0, object: 6 } });
    assert.deepEqual(await readAll(earlier), objects.slice(0, 7));
    await publisher.end();
    assert.deepEqual(await read, objects.slice(7));
  },

  async "a cold join gets the open Group of @moq/net at 18, and FETCH only the cache"({ moqNet, ours }) {
    const [publisher, witness, client] = [await moqNet(18), await moqNet(), await ours()];
    const objects = sampleObjects(2, 7);
    await publisher.offer(...TRACK);
    await publisher.write(objects.slice(0, 11));

    const read = readAll(await client.subscribe(...TRACK, { start: "current-group", wait: 10_000 }));
    await witness.subscribe(...TRACK);
    await publisher.write(objects.slice(11));
    await witness.receivedAtLeast(7);

    // At 18 the package serves neither FETCH nor fills.
    const [gap, ...cached] = await readAll(await client.fetch(...TRACK));
    assert.deepEqual([gap[0], gap[2]], [0, "unknown"]);
    assert.deepEqual(cached, objects.slice(7));
    await publisher.end();
    assert.deepEqual(await read, objects.slice(7));
  },
};
