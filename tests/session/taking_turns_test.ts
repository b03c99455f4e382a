import assert from "node:assert/strict";
import { ReceiptPool } from "../../lib/session/receipt_pool.ts";
import { outcome, times } from "../limits/support.ts";
import { rigTest } from "../support/rig.ts";

/** Records the highest change of `count()` between two of the turns that the network gets. */
function largestSlice({ clock }, count) {
  const record = { most: 0, last: count() };
  clock.yield = (callback) =>
    clock.after(0, () => {
      record.most = Math.max(record.most, Math.abs(count() - record.last));
      record.last = count();
      callback();
    });
  return () => Math.max(record.most, Math.abs(count() - record.last));
}

/** The requests that the relay has begun to serve, of all its present sessions. */
function watchRequests({ hub }) {
  const requests = [];
  for (const { session } of hub.peers) {
    const add = session.joins.add.bind(session.joins);
    session.joins.add = (request) => (requests.push(request), add(request));
  }
  return requests;
}

const wait = (peer, index) => peer.subscribe(`live/${index}`, { rendezvousTimeout: 60_000 });

rigTest("a burst of requests is served in slices, in order, and another peer's goes between", async (rig) => {
  const [busy, other] = await rig.settled([rig.peer(), rig.peer()]);
  const requests = watchRequests(rig);
  const most = largestSlice(rig, () => requests.length);
  times(1000, (index) => wait(busy, index));
  await rig.settled(wait(other, "other"));
  const names = requests.map(({ message }) => message.track.name);
  assert.deepEqual(names.filter((name) => name !== "other"), times(1000, String));
  assert.ok(names.includes("other") && names.indexOf("other") < 250, `place ${names.indexOf("other")}`);
  assert.ok(most() <= 110, `${most()} in one slice`);
});

rigTest("sessions that end together release their requests in slices", async (rig) => {
  const peers = await rig.settled(times(4, () => rig.peer()));
  const requests = watchRequests(rig);
  await rig.settled(peers.map((peer) => times(250, (index) => wait(peer, index))));
  const ended = () => requests.filter(({ ended }) => ended).length;
  const most = largestSlice(rig, ended);
  await rig.settled(peers.map((peer) => peer.close()));
  assert.equal(ended(), 1000);
  assert.ok(most() <= 210, `${most()} in one slice`);
});

rigTest("thousands of Objects that have waited for their PUBLISH are taken in slices", async (rig) => {
  const peer = await rig.settled(rig.peer());
  const stream = peer.status("live/other").subgroup(0, { alias: 1 });
  await rig.settled(stream.objects(...times(5000, (id) => id)));
  const most = largestSlice(rig, () => rig.hub.meter.received.objects);
  assert.equal(outcome(await rig.settled(peer.publish("live/video"))), "ok");
  assert.equal(rig.hub.meter.received.objects, 5000);
  assert.ok(most() <= 1100, `${most()} in one slice`);
});

Deno.test("a thousand askers share a few receipts, each sent after it was asked for", async () => {
  const sent = [];
  const pool = new ReceiptPool(() => new Promise((resolve) => sent.push(resolve)));
  const asked = times(1000, () => pool.ask());
  assert.equal(sent.length, 16);
  for (const answer of [...sent]) answer(true);
  await asked[15];
  assert.equal(sent.length, 17);
  sent[16](false);
  assert.deepEqual(await Promise.all(asked), times(1000, (index) => index < 16));
});
