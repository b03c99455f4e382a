import assert from "node:assert/strict";
import { Forwarder } from "../../../lib/hub/delivery/forwarder.ts";
import { SLICE_STEPS } from "../../../lib/turns.ts";
import { rigTest } from "../../support/rig.ts";
import { lastPeer, range } from "./shaping.ts";

const PAYLOAD = new Uint8Array(8);

/** Runs `body`, and returns how often forwarders were prepared: in all, and at most between two timers. */
async function preparations({ clock }, body) {
  const [{ prepare }, { after }] = [Forwarder.prototype, clock];
  let [total, inTurn, most] = [0, 0, 0];
  Forwarder.prototype.prepare = function (now) {
    total++;
    most = Math.max(most, ++inTurn);
    return prepare.call(this, now);
  };
  clock.after = (ms, callback) =>
    after.call(clock, ms, () => {
      inTurn = 0;
      callback();
    });
  try {
    await body();
  } finally {
    Forwarder.prototype.prepare = prepare;
    clock.after = after;
  }
  return { total, most };
}

rigTest("one Object to 1,500 subscriptions of a session is sent in slices", async (rig) => {
  const [publisher, peer] = [await rig.publisher(), rig.peer({ maxStreams: 1700 })];
  await rig.settled(range(0, 1500).map((index) => peer.subscribe("live/video", { priority: index % 256 })));
  const { total, most } = await preparations(rig, () => rig.settled(publisher.subgroup(0).objects(0)));
  assert.equal(peer.streams.length, 1500);
  assert.ok(total < 8 * 1500 && most < 1500, `${total} preparations, ${most} in one turn`);
});

/** A session's send loop, and a way to wake a flow of one Object on it, which adds its priority to `sent`. */
async function bareLoop(rig) {
  await rig.settled(rig.peer());
  const [{ sendLoop }, sent] = [lastPeer(rig), []];
  const wake = (priority) =>
    sendLoop.wake({
      requester: { priority, descending: false },
      shapeClass: sendLoop.scheduler.classify({}),
      ...{ bytes: 1, since: 0, publisherPriority: 0, group: 0, subgroup: 0 },
      prepare() {
        return this.bytes > 0;
      },
      release() {
        this.bytes = 0;
        sent.push(priority);
      },
      held() {},
    });
  return { wake, sent };
}

/** Calls `each` in every turn that is due now, for as long as it returns true. */
function everyTurn({ clock }, each) {
  clock.after(0, () => each() && everyTurn({ clock }, each));
}

rigTest("a flush of 5,000 flows keeps the order of priority from slice to slice", async (rig) => {
  const { wake, sent } = await bareLoop(rig);
  const priorities = range(0, 5000).map((index) => 255 - index % 200);
  const counts = [0];
  priorities.forEach(wake);
  everyTurn(rig, () => counts.push(sent.length) < 500);
  await rig.settle();
  assert.deepEqual(sent, priorities.sort((a, b) => a - b));
  assert.ok(counts.every((count, turn) => count - (counts[turn - 1] ?? 0) < 500));
});

rigTest("a flush goes on sending while more flows are woken than a slice takes", async (rig) => {
  const { wake, sent } = await bareLoop(rig);
  let [turns, meanwhile] = [0, 0];
  everyTurn(rig, () => {
    for (const _ of range(0, 600)) wake(128);
    meanwhile = sent.length;
    return ++turns < 10;
  });
  await rig.settle();
  assert.ok(meanwhile > SLICE_STEPS / 2, `${meanwhile} were sent meanwhile`);
  assert.equal(sent.length, 6000);
});

rigTest("1,000 Groups that a client writes at once pass through 100 streams, in order", async (rig) => {
  const client = await rig.client({ maxStreams: 100 });
  const writer = await rig.clock.run(client.publish("live", "video", { firstGroup: 0 }));
  const subscriber = await rig.subscriber({}, { maxStreams: 100 });
  const { total } = await preparations(rig, async () => {
    for (const _ of range(0, 1000)) {
      writer.write(PAYLOAD);
      writer.nextGroup();
    }
    await rig.settle(200);
  });
  assert.deepEqual(subscriber.streams.map(({ header }) => header.group), range(0, 1000));
  assert.ok(total < 20 * 1000, `${total} preparations`);
});

rigTest("100 streams carry 1,000 tracks whose Groups are short", async (rig) => {
  const [client, peer] = [await rig.client({ maxStreams: 1700 }), rig.peer({ maxStreams: 1700 })];
  const writers = await rig.clock.run(
    Promise.all(range(0, 1000).map((id) => client.publish("live", `${id}`))),
  );
  await rig.settled(range(0, 1000).map((id) => peer.subscribe(`live/${id}`)));
  // Only the streams that carry data are limited, since each subscription needs a request stream.
  for (const _ of range(0, 1600)) await rig.link(peer).server.credit.uni.take();
  const { total } = await preparations(rig, async () => {
    for (const writer of writers) {
      writer.write(PAYLOAD);
      writer.nextGroup();
    }
    await rig.settle(100);
  });
  assert.equal(new Set(peer.streams.map(({ header }) => header.alias)).size, 1000);
  assert.ok(total < 20 * 1000, `${total} preparations`);
});
