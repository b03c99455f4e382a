import assert from "node:assert/strict";
import { parseProfile } from "../../lib/shape/mod.ts";
import { DoneCode, RequestCode, ResetCode, SessionCode } from "../../lib/wire/mod.ts";
import { itemsOf, streamOf } from "../hub/fetch/support.ts";
import { assertRefusals, outcome } from "../limits/support.ts";
import { ASK, authTest, bearing, KEYS, listed, OTHER_KEYS } from "./support.ts";

const BRIEF = { publish: "room", subscribe: "room", until: 5 };
const LONGER = { ...BRIEF, until: 9 };

/** Whether an Object of a new Group gets from one to the other. */
async function flows(rig, from, to) {
  const group = Math.floor(rig.clock.now());
  await rig.settled(from.subgroup(group).objects(0).fin());
  return to.locations.includes(`${group}/0`);
}

authTest("a session ends when its only token does, and not before", async (rig) => {
  const [track] = await rig.stage("room");
  const viewer = ASK.SUBSCRIBE(await rig.holder(BRIEF), "room");
  await rig.reach(4970);
  assert.ok(await flows(rig, track, viewer));
  await rig.reach(5002);
  assert.equal(viewer.peer.closed.code, SessionCode.EXPIRED_AUTH_TOKEN);
  assertRefusals(rig.hub.meter, { expiredToken: 1 });
});

authTest("a token is expired from the millisecond that it names", async (rig) => {
  const params = await bearing({ ...BRIEF, until: 1.5 });
  await rig.reach(1500);
  assert.equal(
    outcome(await rig.settled(ASK.PUBLISH(rig.peer(), "room", params))),
    RequestCode.EXPIRED_AUTH_TOKEN,
  );
});

authTest("what is public outlasts a token, and the rest is then refused as expired", async (rig) => {
  const [room, free] = await rig.stage("room", "free");
  const peer = await rig.holder(BRIEF);
  const [paid, unpaid] = ["room", "free"].map((each) => ASK.SUBSCRIBE(peer, each));
  await rig.reach(5010);
  assert.deepEqual([await flows(rig, room, paid), await flows(rig, free, unpaid)], [false, true]);
  assert.equal(outcome(await rig.settled(ASK.FETCH(peer, "room"))), RequestCode.EXPIRED_AUTH_TOKEN);
}, { public: { subscribe: ["free"] } });

for (const resets of [true, false]) {
  const test = (name, body) => authTest(`${name}, with${resets ? "" : "out"} resets`, body, { resets });

  test("a request's token takes its subscription with it, open stream and all", async (rig) => {
    const [track] = await rig.stage("room");
    const viewer = await rig.settled(ASK.SUBSCRIBE(rig.peer(), "room", await bearing(BRIEF)));
    const stream = track.subgroup(1).objects(0);
    await rig.reach(5010);
    await rig.settled(stream.objects(1));
    assert.deepEqual([viewer.locations.at(-1), viewer.last("PUBLISH_DONE").code], [
      "1/0",
      DoneCode.UNAUTHORIZED,
    ]);
    assert.equal(viewer.streams.at(-1).code, resets ? ResetCode.EXPIRED_AUTH_TOKEN : undefined);
    assert.equal(viewer.peer.closed, undefined);
    assertRefusals(rig.hub.meter, { expiredToken: 1 });
  });

  test("a publisher whose token has expired is heard no more", async (rig) => {
    const track = await rig.settled(rig.peer().publish("room/video", await bearing(BRIEF)));
    const viewer = await rig.settled(ASK.SUBSCRIBE(await rig.holder({ subscribe: "" }), "room"));
    assert.ok(await flows(rig, track, viewer));
    await rig.reach(5010);
    assert.equal(await flows(rig, track, viewer), false);
    await rig.settle(1000);
    assert.equal(track.output.stopped, resets ? ResetCode.EXPIRED_AUTH_TOKEN : 0);
  });

  test("an announcement ends with its token, and so do the tracks that it brought", async (rig) => {
    const publisher = rig.peer();
    publisher.onRequest = (request) => request.accept();
    await rig.settled(ASK.PUBLISH_NAMESPACE(publisher, "room", await bearing(BRIEF)));
    const peer = await rig.holder({ subscribe: "" });
    const [viewer, discovery] = await rig.settled([ASK.SUBSCRIBE(peer, "room"), peer.discover("")]);
    assert.ok(await flows(rig, publisher.requests[0], viewer));
    await rig.reach(5010);
    assert.equal(await flows(rig, publisher.requests[0], viewer), false);
    assert.deepEqual(discovery.kinds, ["REQUEST_OK", "NAMESPACE", "NAMESPACE_DONE"]);
  });

  test("discovery ends with its token, and so do the subscriptions that it brought", async (rig) => {
    const [track] = await rig.stage("room");
    const [peer, params] = [rig.peer(), await bearing(BRIEF)];
    const names = ASK.SUBSCRIBE_NAMESPACE(peer, "", params);
    await rig.settled(ASK.SUBSCRIBE_TRACKS(peer, "", params));
    assert.ok(await flows(rig, track, peer.requests[0]));
    await rig.reach(5010);
    await rig.stage("room/late");
    assert.equal(await flows(rig, track, peer.requests[0]), false);
    assert.deepEqual([listed(names), peer.requests.length], [["room"], 1]);
    assert.equal(peer.requests[0].last("PUBLISH_DONE").code, DoneCode.UNAUTHORIZED);
  });
}

authTest("a FETCH that is under way ends with its token", async (rig) => {
  const [track] = await rig.stage("room");
  const stream = track.subgroup(1);
  for (let id = 0; id < 20; id++) stream.object(id, "x".repeat(1000));
  await rig.settle();
  const peer = await rig.holder({ profile: "slow" });
  const fetch = ASK.FETCH(peer, "room", await bearing(BRIEF));
  await rig.reach(5010);
  const got = itemsOf(fetch).length;
  await rig.reach(30_000);
  assert.ok(got > 2 && got < 20, String(got));
  assert.deepEqual([itemsOf(fetch).length, streamOf(fetch).code], [got, ResetCode.EXPIRED_AUTH_TOKEN]);
}, {
  plans: [parseProfile(
    '[[bucket]]\nname = "b"\nrate = "8kbit/s"\nburst = "1KiB"\n[[class]]\nname = "all"\nbucket = "b"',
    { name: "slow" },
  )],
});

authTest("a SUBSCRIBE that waits for its publisher is refused when its token expires", async (rig) => {
  const viewer = ASK.SUBSCRIBE(rig.peer(), "room", { rendezvousTimeout: 60_000, ...await bearing(BRIEF) });
  await rig.reach(5010);
  assert.equal(viewer.refusal, RequestCode.EXPIRED_AUTH_TOKEN);
});

for (
  const [how, present] of Object.entries({
    "an update": (viewer, params) => viewer.update(params),
    "another request": (viewer, params) => ASK.TRACK_STATUS(viewer.peer, "room", params),
    "an update of the relay's PUBLISH": (viewer, params) => viewer.peer.requests[0].update(params),
  })
) {
  authTest(`a token that comes in ${how} renews all that it allows, for as long as it lasts`, async (rig) => {
    const [room, hall, offer] = await rig.stage("room", "hall", "room/more");
    const peer = await rig.holder({ ...BRIEF, subscribe: ["room", "hall"] });
    const [viewer, other] = ["room", "hall"].map((each) => ASK.SUBSCRIBE(peer, each));
    await rig.settled(ASK.SUBSCRIBE_TRACKS(peer, "room/more"));
    await rig.reach(4900);
    present(viewer, await bearing(LONGER));
    await rig.reach(8900);
    await rig.stage("room/more/late");
    assert.deepEqual(
      [await flows(rig, room, viewer), await flows(rig, offer, peer.requests[0]), peer.requests.length],
      [true, true, 2],
    );
    assert.deepEqual([await flows(rig, hall, other), other.last("PUBLISH_DONE").code], [
      false,
      DoneCode.UNAUTHORIZED,
    ]);
    await rig.reach(9010);
    assert.equal(peer.closed.code, SessionCode.EXPIRED_AUTH_TOKEN);
  });
}

authTest("a publisher renews its announcement, and its tracks go on", async (rig) => {
  const publisher = await rig.holder(BRIEF);
  publisher.onRequest = (request) => request.accept();
  const announcement = await rig.settled(publisher.announce("room"));
  const viewer = await rig.settled(ASK.SUBSCRIBE(await rig.holder({ subscribe: "" }), "room"));
  announcement.update(await bearing(LONGER));
  await rig.reach(8900);
  assert.ok(await flows(rig, publisher.requests[0], viewer));
});

authTest("a bad token in an update fails the update, which ends the subscription", async (rig) => {
  await rig.stage("room");
  const viewer = await rig.settled(ASK.SUBSCRIBE(await rig.holder(BRIEF), "room"));
  await rig.settled(viewer.update(await bearing(LONGER, OTHER_KEYS)));
  assert.deepEqual([viewer.refusal, viewer.last("PUBLISH_DONE").code], [
    RequestCode.UNAUTHORIZED,
    DoneCode.UPDATE_FAILED,
  ]);
});

authTest("removing a key ends its sessions, but for one that was renewed under another", async (rig) => {
  rig.keyring.replace([...KEYS, ...OTHER_KEYS]);
  const claims = { publish: "" };
  const peers = [
    await rig.holder(claims),
    await rig.holder(claims),
    await rig.holder(claims),
    await rig.holder(claims, { keys: OTHER_KEYS }),
    rig.peer(),
  ];
  const [, renewed, narrowed] = await rig.settled(peers.map((peer) => peer.announce("room")));
  renewed.update(await bearing(claims, OTHER_KEYS));
  await rig.settled(narrowed.update(await bearing({ publish: "hall" }, OTHER_KEYS)));
  await rig.settled(rig.keyring.replace(OTHER_KEYS));
  const { UNAUTHORIZED } = SessionCode;
  assert.deepEqual(peers.map(({ closed }) => closed?.code), [
    UNAUTHORIZED,
    undefined,
    UNAUTHORIZED,
    undefined,
    undefined,
  ]);
  assert.equal(outcome(await rig.settled(renewed.peer.announce("hall"))), RequestCode.UNAUTHORIZED);
  assert.equal(renewed.cancelled, false);
});
