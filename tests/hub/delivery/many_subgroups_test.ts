import assert from "node:assert/strict";
import { Forwarder } from "../../../lib/hub/delivery/forwarder.ts";
import { LOSSLESS } from "../../../lib/shape/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { rigTest } from "../../support/rig.ts";
import { at, between } from "../fetch/support.ts";
import { countCalls, queuedBytes } from "./counting.ts";
import { doneCode, lastPeer, range } from "./shaping.ts";

const COUNT = 1500;
const ROOMY = { maxStreams: 2 * COUNT, limits: { streams: 2 * COUNT } };

/** Opens {@linkcode COUNT} Subgroups of Group 0, with one Object each. */
async function openSubgroups(rig, publisher) {
  const streams = range(0, COUNT).map((subgroup) => publisher.subgroup(0, { subgroup }).objects(subgroup));
  await rig.settle(100);
  return streams;
}

rigTest(
  "a late join, an update and the end of thousands of Subgroups are each done in slices",
  async (rig) => {
    const streams = await openSubgroups(rig, await rig.publisher());
    using calls = countCalls(rig, Forwarder.prototype, "wake", "close");
    const subscriber = await rig.subscriber(between(at(0, 0)));
    assert.equal(subscriber.locations.length, COUNT);
    assert.ok(queuedBytes(rig) >= COUNT * 1000, "the forwarders count as queued");

    for (const priority of range(0, 50)) subscriber.update({ priority });
    subscriber.update({ subgroupFilters: [{ set: 0, ranges: [{ start: 0, end: 0 }] }] });
    await rig.settle(3);
    streams[0].objects(COUNT);
    streams.at(-1).objects(COUNT + 1);
    await rig.settle(1000);
    assert.equal(subscriber.locations.length, COUNT + 1);

    await rig.settled(subscriber.cancel());
    assert.equal(queuedBytes(rig), 0);
    assert.ok(calls.most <= 1000 && calls.total < 10 * COUNT, `${calls.most} of ${calls.total} at once`);
  },
  ROOMY,
);

rigTest("an Object that comes during a late join is sent once, after its Subgroup's past", async (rig) => {
  const publisher = await rig.publisher();
  const streams = await openSubgroups(rig, publisher);
  const peer = await rig.settled(rig.peer());
  const subscriber = peer.subscribe("live/video", between(at(0, 0)));
  await rig.settle(0);
  streams.at(-1).objects(COUNT);
  await rig.settle(100);
  const ofLast = subscriber.streams.filter(({ header }) => header.subgroup === COUNT - 1);
  assert.deepEqual(ofLast.map(({ ids }) => ids), [[COUNT - 1, COUNT]]);
}, ROOMY);

rigTest("a new Subgroup does not wake each of those that broke off before it", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { profile: LOSSLESS, resets: false });
  using calls = countCalls(rig, Forwarder.prototype, "prepare");
  for (const subgroup of range(0, 600)) {
    const stream = publisher.subgroup(0, { subgroup }).objects(subgroup);
    rig.clock.after(3, () => stream.reset());
    await rig.settle(0.1);
  }
  await rig.settle();
  assert.equal(subscriber.locations.length, 600);
  assert.ok(calls.total < 20 * 600, `${calls.total} calls`);
}, ROOMY);

rigTest("a new Group does not review each of the Groups that wait", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { profile: LOSSLESS, maxStreams: 1 });
  publisher.subgroup(0).objects(0);
  publisher.subgroup(1).objects(0).fin();
  await rig.settle(150);
  using reviews = countCalls(rig, Forwarder.prototype, "expire");
  for (const group of range(2, COUNT)) publisher.subgroup(group).objects(0).fin();
  await rig.settle(500);
  assert.equal(doneCode(subscriber), undefined);
  assert.ok(reviews.most <= 1000 && reviews.total < 5 * COUNT, `${reviews.most} of ${reviews.total} at once`);
}, ROOMY);

rigTest("forwarders alone can take a session over the limit on queued bytes", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber();
  for (const subgroup of range(0, 300)) publisher.subgroup(0, { subgroup }).objects(subgroup);
  await rig.settle(100);
  assert.deepEqual([doneCode(subscriber), lastPeer(rig).queued], [DoneCode.EXCESSIVE_LOAD, 0]);
}, { limits: { queuedBytes: 300_000 } });
