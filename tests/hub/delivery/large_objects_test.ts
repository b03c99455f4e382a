import assert from "node:assert/strict";
import { encodePairs } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import { streamOf } from "../fetch/support.ts";
import { queuedBytes } from "./counting.ts";
import { doneCode, range } from "./shaping.ts";

const MIB = 2 ** 20;
const sized = (size) => ({ payload: new Uint8Array(size).fill(7) });

/** Adds to `buffers` each buffer of which the relay writes a large part to this peer. */
function recordWrites(rig, peer, buffers) {
  const { server } = rig.link(peer);
  const openUni = server.openUni.bind(server);
  server.openUni = async (order) => {
    const stream = await openUni(order);
    const write = stream.write.bind(stream);
    stream.write = (bytes) => (bytes.length > 1000 && buffers.add(bytes.buffer), write(bytes));
    return stream;
  };
  return peer;
}

rigTest("all subscribers and FETCHes are sent the cache's buffer, wherever an Object stands", async (rig) => {
  const publisher = await rig.publisher();
  const buffers = new Set();
  const peers = range(0, 4).map(() => recordWrites(rig, rig.peer(), buffers));
  const subscribers = await rig.settled(peers.slice(0, 2).map((peer) => peer.subscribe(TRACK)));
  const properties = encodePairs([{ type: 0x78, value: 1 }]);
  publisher.subgroup(0).object(0, sized(10_000)).object(1, sized(10_000)).object(5, sized(10_000)).fin();
  publisher.subgroup(1, { hasProperties: true }).object(0, sized(10_000))
    .object(2, { ...sized(10_000), properties }).fin();
  await rig.settle();
  const fetches = await rig.settled(peers.slice(2).map((peer) => peer.fetch(TRACK, { fillTimeout: 0 })));
  const received = [
    ...subscribers.map(({ streams }) => streams.flatMap(({ objects }) => objects)),
    ...fetches.map((fetch) => streamOf(fetch).items.filter(({ body }) => body)),
  ];
  for (const objects of received) {
    assert.deepEqual(objects.map(({ body }) => body.payload), Array(5).fill(sized(10_000).payload));
    assert.deepEqual(objects.at(-1).body.properties, properties);
  }
  assert.equal(buffers.size, 5);
});

rigTest(
  "Objects of 15 MiB count once for 40 slow viewers, being sent or queued, and none is ended",
  async (rig) => {
    const publisher = await rig.publisher();
    const slow = { rate: 10_000, streamWindow: 20_000 };
    const viewers = await rig.settled(range(0, 40).map(() => rig.peer(slow).subscribe(TRACK)));
    await rig.settle(100);
    publisher.subgroup(0).object(0, sized(15 * MIB));
    await rig.settle(1500);
    assert.equal(Math.round(queuedBytes(rig) / MIB), 16);
    publisher.subgroup(0).object(1, sized(15 * MIB));
    await rig.settle(300);
    assert.equal(Math.round(queuedBytes(rig) / MIB), 31);
    assert.ok(viewers.every((viewer) => doneCode(viewer) === undefined && !viewer.peer.closed));
  },
  { limits: { queuedBytes: 64 * MIB }, streamWindow: 16 * MIB, connectionBuffer: 16 * MIB },
);

rigTestBothWays(
  "a stalled session that fetches and keeps subscribing is closed, and a viewer is not",
  async (rig) => {
    const publisher = await rig.publisher();
    const stream = publisher.subgroup(0);
    for (const id of range(0, 10)) stream.object(id, sized(20_000));
    await rig.settle();
    const viewer = await rig.subscriber();
    const stalled = rig.peer({ streamWindow: 1000 });
    stalled.stopReading();
    let most = 0;
    for (let round = 0; round < 40 && !stalled.closed; round++) {
      stalled.subscribe(TRACK);
      stalled.fetch(TRACK);
      await rig.settle();
      most = Math.max(most, queuedBytes(rig));
    }
    assert.match(stalled.closed.reason, /too much queued/);
    assert.ok(most > MIB && most < 3 * MIB, `${most} bytes were queued`);
    await rig.settled(stream.objects(10));
    assert.deepEqual([viewer.locations, doneCode(viewer)], [["0/10"], undefined]);
  },
  { limits: { queuedBytes: MIB } },
);
