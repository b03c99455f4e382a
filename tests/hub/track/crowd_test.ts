import assert from "node:assert/strict";
import { Subscription } from "../../../lib/hub/delivery/subscription.ts";
import { Subscriptions } from "../../../lib/hub/delivery/subscriptions.ts";
import { RequestCode } from "../../../lib/wire/mod.ts";
import { countCalls } from "../../support/calls.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { trackOf } from "../../support/scripted.ts";

rigTest("a request that waits costs no more for the ten thousand that wait already", async (rig) => {
  const { scope, release } = rig.hub.enter("/");
  const track = scope.track(trackOf(TRACK));
  let [looks, started] = [0, 0];
  const waiting = Array.from({ length: 10_000 }, () => ({
    get reach() {
      looks++;
      return "anywhere";
    },
    patient: true,
    start: () => void started++,
  }));
  for (const request of waiting) track.request(request);
  const announcer = await rig.announcer("other");
  announcer.onRequest = (request) => request.refuse(RequestCode.DOES_NOT_EXIST);
  for (let round = 0; round < 20; round++) await rig.settled(announcer.announce("live"));
  for (const request of waiting.slice(5000)) track.withdraw(request);
  await rig.publisher();
  release();
  assert.equal(started, 5000);
  assert.ok(looks < 20 * waiting.length, `${looks} looks`);
});

rigTest("a crowd that waits is started, fed and finished in slices, and misses nothing", async (rig) => {
  using accepts = countCalls(rig.clock, Subscriptions.prototype, "accept");
  using finishes = countCalls(rig.clock, Subscription.prototype, "finish");
  const peer = rig.peer({ maxStreams: 2000 });
  const params = { filter: { kind: "next" }, rendezvousTimeout: 60_000 };
  const crowd = Array.from({ length: 1200 }, () => peer.subscribe(TRACK, params));
  await rig.settle(100);
  const publisher = rig.peer().publish(TRACK);
  publisher.subgroup(0).objects(0, 1).fin();
  publisher.done();
  await rig.settle(1000);
  assert.deepEqual([peer.streams.length, peer.streams.every(({ ids }) => ids.length === 2)], [1200, true]);
  assert.ok(crowd.every(({ kinds }) => kinds.at(-1) === "PUBLISH_DONE"));
  assert.ok(
    accepts.mostInATurn <= 110 && finishes.mostInATurn <= 110,
    `${accepts.mostInATurn} and ${finishes.mostInATurn}`,
  );
}, { maxStreams: 2000 });

rigTest("a track is asked of hundreds of announcers, and the last one serves it", async (rig) => {
  const announcers = Array.from({ length: 300 }, () => rig.peer());
  for (const peer of announcers) {
    peer.announce("live");
    peer.onRequest = (request) =>
      peer === announcers.at(-1) ? request.accept() : request.refuse(RequestCode.DOES_NOT_EXIST);
  }
  await rig.settle();
  assert.deepEqual((await rig.subscriber()).kinds, ["SUBSCRIBE_OK"]);
});

rigTest("a track takes 64 publishers", async (rig) => {
  const peer = rig.peer();
  const publishers = await rig.settled(Array.from({ length: 65 }, () => peer.publish(TRACK)));
  assert.deepEqual(publishers.flatMap(({ refusal }) => refusal ?? []), [RequestCode.EXCESSIVE_LOAD]);
});
