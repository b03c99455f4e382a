import assert from "node:assert/strict";
import { DoneCode, ResetCode, SessionCode } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";

rigTestBothWays("PUBLISH_DONE follows the data and counts this subscriber's streams", async (rig) => {
  const publisher = await rig.publisher();
  await rig.settled(publisher.subgroup(0).objects(0).fin());
  const subscriber = await rig.subscriber({}, { rate: 100_000 });
  let endsAtDone;
  subscriber.onMessage = () => endsAtDone = subscriber.streams.map(({ end }) => end);
  for (const group of [1, 2, 3]) publisher.subgroup(group).object(0, "x".repeat(10_000)).fin();
  publisher.done(DoneCode.TRACK_ENDED, "that is all");
  await rig.settle(1000);
  const { code, reason, streams } = subscriber.last("PUBLISH_DONE");
  assert.deepEqual([code, reason, streams], [DoneCode.TRACK_ENDED, "that is all", 3]);
  assert.deepEqual([endsAtDone, subscriber.end], [["fin", "fin", "fin"], "fin"]);
});

rigTestBothWays("data that comes after the publisher's PUBLISH_DONE still goes first", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = publisher.subgroup(0).objects(0);
  publisher.done();
  await rig.settle(500);
  assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK"]);
  await rig.settled(stream.objects(1).fin());
  assert.deepEqual([subscriber.locations, subscriber.last("PUBLISH_DONE").streams], [["0/0", "0/1"], 1]);
});

rigTestBothWays("a publisher that vanishes ends its subscribers, paused ones too", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const paused = await rig.subscriber({ forward: false });
  await rig.settled(publisher.subgroup(0, { endsGroup: true }).objects(0));
  rig.link(publisher.peer).sever();
  await rig.settle(6000);
  assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[
    [0],
    rig.resets ? "reset" : "fin",
  ]]);
  assert.deepEqual([subscriber, paused].map((each) => each.last("PUBLISH_DONE").streams), [1, 0]);
});

rigTestBothWays("a subscriber that vanishes frees everything that it held", async (rig) => {
  const { requests } = await rig.announcer();
  const subscriber = await rig.subscriber({}, { streamWindow: 1000 });
  rig.link(subscriber.peer).sever();
  const stream = requests[0].subgroup(0);
  for (let id = 0; id < 20; id++) stream.object(id, "x".repeat(10_000));
  await rig.settle(7000);
  assert.deepEqual([rig.hub.peers.size, requests[0].cancelled], [1, true]);
  await rig.settle(31_000);
  // The one timer is the hub's review of all queues, which runs while it has a session.
  assert.deepEqual([rig.hub.scopes.get("/").tracks.size, rig.hub.cache.bytes, rig.clock.pending], [0, 0, 1]);
});

rigTestBothWays("cancelling a subscription ends its open streams", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.cancel();
  await rig.settle(1000);
  await rig.settled(stream.objects(1));
  assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[
    [0],
    rig.resets ? "reset" : "fin",
  ]]);
});

rigTest("a stream that the subscriber stops is not reopened, and the next Group comes", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  await rig.settled(subscriber.streams[0].stream.stop(ResetCode.CANCELLED));
  stream.objects(1).fin();
  await rig.settled(publisher.subgroup(1).objects(0));
  assert.deepEqual(subscriber.locations, ["0/0", "1/0"]);
});

rigTest("after the relay's GOAWAY data flows until its timeout closes the session", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  [...rig.hub.peers][1].session.sendGoAway({ uri: "moqt://next.test/", timeout: 1000 });
  await rig.settled(publisher.subgroup(0).objects(0));
  assert.deepEqual([subscriber.peer.messages[1].uri, subscriber.locations], ["moqt://next.test/", ["0/0"]]);
  await rig.settle(1000);
  assert.equal(subscriber.peer.closed.code, SessionCode.GOAWAY_TIMEOUT);
});

rigTestBothWays("one session's violation closes it and no other", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const [badPublisher, badSubscriber] = [await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  badPublisher.subgroup(1).object(0, { status: 9 });
  await rig.settled(badSubscriber.peer.control.write(Uint8Array.of(0x3f, 0, 0)));
  await rig.settled(stream.objects(1).fin());
  for (const { peer } of [badPublisher, badSubscriber]) {
    assert.equal(peer.closed.code, SessionCode.PROTOCOL_VIOLATION);
  }
  assert.deepEqual([subscriber.locations, subscriber.kinds], [["0/0", "0/1"], ["SUBSCRIBE_OK"]]);
});
