import assert from "node:assert/strict";
import { connect } from "../../lib/client/mod.ts";
import { browserTest } from "../support/browser.ts";
import { localRelay, pageOf, payloadsOf, readAll, sampleObjects, writeAll } from "./pages.ts";

async function moqNet(browser, relay) {
  const page = await pageOf(browser, "moq_net_page.ts");
  assert.equal(await page.connect(relay.http), "moq-transport-20");
  return page;
}

browserTest("@moq/net reaches @moq/net and a raw QUIC subscriber byte for byte", async (browser) => {
  await using relay = await localRelay();
  const [publisher, subscriber] = await Promise.all([moqNet(browser, relay), moqNet(browser, relay)]);
  const client = await connect(relay.quic, { ...relay, drafts: [22] });
  assert.equal(client.draft, 22);
  await publisher.publish("room/alice", "video");
  await subscriber.subscribe("room/alice", "video");
  const ours = readAll(await client.subscribe("room/alice", "video"));

  const objects = sampleObjects(4, 7);
  for (let group = 0; group < 4; group++) {
    await publisher.write(payloadsOf(objects, group));
    await publisher.endGroup();
    await subscriber.receivedAtLeast((group + 1) * 7);
  }
  await publisher.endTrack();

  assert.deepEqual(await subscriber.untilEnd(), objects);
  assert.deepEqual(await ours, objects);
  await client.close();
});

browserTest(
  "a raw QUIC publisher reaches @moq/net, which joins an open Group at its start",
  async (browser) => {
    await using relay = await localRelay();
    const [early, late] = await Promise.all([moqNet(browser, relay), moqNet(browser, relay)]);
    const client = await connect(relay.quic, { ...relay, drafts: [22] });
    const writer = await client.publish("room/bob", "video", { firstGroup: 0 });
    await client.announce("room/bob");
    await early.subscribe("room/bob", "video");

    const objects = sampleObjects(4, 7);
    writeAll(writer, objects.slice(0, 1));
    await early.receivedAtLeast(1);
    writeAll(writer, objects.slice(1, 10));
    await early.receivedAtLeast(10);
    await late.subscribe("room/bob", "video");
    await late.receivedAtLeast(3);
    writeAll(writer, objects.slice(10));
    await writer.end();

    assert.deepEqual(await early.untilEnd(), objects);
    assert.deepEqual(await late.untilEnd(), objects.slice(7));
    await client.close();
  },
);

browserTest("a thousand Groups of one Object all reach a browser, and each of them ends", async (browser) => {
  await using relay = await localRelay();
  const subscriber = await moqNet(browser, relay);
  const client = await connect(relay.quic, { ...relay, drafts: [22] });
  const writer = await client.publish("feed", "ticks", { firstGroup: 0 });
  await client.announce("feed");
  await subscriber.subscribe("feed", "ticks");

  const objects = sampleObjects(1000, 1, [100]);
  writeAll(writer, objects.slice(0, 1));
  await subscriber.receivedAtLeast(1);
  // More at a time than Chromium allows streams, but never so far ahead that a busy machine would shed.
  for (let sent = 1; sent < 1000; sent += 111) {
    writeAll(writer, objects.slice(sent, sent + 111));
    await subscriber.receivedAtLeast(sent + 111);
  }
  await writer.end();

  assert.deepEqual(await subscriber.untilEnd(), objects);
  await client.close();
});

browserTest(
  "a cold join by fill gets the open Group that @moq/net publishes, each Object once",
  async (browser) => {
    await using relay = await localRelay();
    const publisher = await moqNet(browser, relay);
    const objects = sampleObjects(3, 7);
    await publisher.publish("room/carol", "video");
    await publisher.write(payloadsOf(objects, 0));
    await publisher.endGroup();
    await publisher.write(payloadsOf(objects, 1).slice(0, 4));

    const client = await connect(relay.quic, { ...relay, drafts: [22] });
    const reader = await client.subscribe("room/carol", "video", { start: "current-group", wait: 10_000 });
    assert.deepEqual(reader.largest, { group: 1, object: 3 });
    const ours = readAll(reader);

    await publisher.write(payloadsOf(objects, 1).slice(4));
    await publisher.endGroup();
    // The package resets FETCH, so the relay asks it for the Group before by a fill.
    const earlier = await client.fetch("room/carol", "video", { to: { group: 0, object: 6 } });
    assert.deepEqual(await readAll(earlier), objects.slice(0, 7));
    await publisher.endTrack();
    assert.deepEqual(await ours, objects.slice(7, 14));
    await client.close();
  },
);
