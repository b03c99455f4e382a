import assert from "node:assert/strict";
import { ResetCode } from "../../../lib/wire/mod.ts";
import { TO_QUINN } from "../../support/network/link.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { burst, idsOf, lastPeer, range, wide } from "./shaping.ts";

const WINDOW = 16_000;
const FRAME = "x".repeat(10_000);
const test = (name, body) => rigTest(name, body, TO_QUINN);

/** A subscriber whose transport tells of a path. Its unacknowledged bytes change only when the test says so. */
async function behindPath(rig, options) {
  const figures = {
    roundTrip: 50,
    congestionWindow: WINDOW,
    unacknowledged: 0,
    sentPackets: 0,
    lostPackets: 0,
  };
  const peer = rig.peer(options);
  let watch;
  rig.link(peer).server.networkPath = {
    read: () => ({ ...figures }),
    onDrain: (bytes, listener) => watch = { bytes, listener },
  };
  const subscriber = await rig.settled(peer.subscribe(TRACK));
  async function set(changes) {
    Object.assign(figures, changes);
    const due = figures.unacknowledged <= watch?.bytes ? watch : undefined;
    if (due) watch = undefined;
    due?.listener();
    await rig.settle(10);
  }
  return { subscriber, set };
}

test("Objects wait in the relay while QUIC's window is full, and no receipt is asked for", async (rig) => {
  const publisher = await rig.publisher();
  const { subscriber, set } = await behindPath(rig, wide({ overflow: "reliable" }));
  const { session } = lastPeer(rig);
  let asks = 0;
  session.ping = session.receipt = () => Promise.resolve(++asks > 0);
  await set({ unacknowledged: 2 * WINDOW });
  await rig.settled(burst(publisher.subgroup(0), range(0, 3), FRAME));
  await rig.settle(3000);
  assert.deepEqual(idsOf(subscriber), []);
  await set({ unacknowledged: WINDOW + 5000 });
  assert.deepEqual(idsOf(subscriber), []);
  await set({ unacknowledged: WINDOW });
  assert.notDeepEqual(idsOf(subscriber), []);
  await set({ unacknowledged: 0, congestionWindow: 10 * WINDOW });
  assert.deepEqual(idsOf(subscriber), [0, 1, 2]);
  assert.equal(asks, 0);
});

test("Small Objects overdraw a full window by 16 KiB, however full it is", async (rig) => {
  const publisher = await rig.publisher();
  const { subscriber, set } = await behindPath(rig, wide({ overflow: "reliable" }));
  await set({ unacknowledged: 100 * WINDOW });
  const stream = publisher.subgroup(0);
  for (const id of range(0, 30)) await rig.settled(stream.object(id, "x".repeat(1000)));
  assert.deepEqual(idsOf(subscriber), range(0, 17));
  await set({ unacknowledged: 0 });
  assert.deepEqual(idsOf(subscriber), range(0, 30));
});

for (const [unsent, arrives] of [[4000, true], [8000, false]]) {
  test(`An Object with ${unsent} bytes unsent ${arrives ? "arrives before" : "goes with"} its shed stream`, async (rig) => {
    const publisher = await rig.publisher();
    const { subscriber, set } = await behindPath(rig, { ...wide({ maxHold: 300 }), receipts: true });
    rig.link(subscriber.peer).rate = 20_000;
    const stream = await rig.settled(publisher.subgroup(0).object(0, FRAME));
    await set({ unacknowledged: WINDOW + unsent });
    await rig.settled(burst(stream, [1, 2], FRAME).fin());
    await rig.settle(150);
    publisher.subgroup(1).object(0, FRAME);
    await rig.settle(1500);
    const [{ end, code }] = subscriber.streams;
    assert.deepEqual([idsOf(subscriber), end, code], [
      arrives ? [0] : [],
      "reset",
      ResetCode.DELIVERY_TIMEOUT,
    ]);
  });
}
