import assert from "node:assert/strict";
import { requestOk } from "../../lib/session/mod.ts";
import { encodePairs, RequestCode, TrackProperties } from "../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../support/rig.ts";
import { fieldsOf } from "../support/scripted.ts";
import { at, itemsOf, JOIN } from "./fetch/support.ts";

const HEIGHT = 0x78;
const ofHeight = (value) => new TrackProperties(encodePairs([{ type: HEIGHT, value }]));

/** Sends SUBSCRIBE_TRACKS from a peer that accepts every PUBLISH. */
function subscribeTracks(peer, prefix, params = {}) {
  peer.onRequest = (request) => request.send(requestOk({}));
  return peer.request({ kind: "SUBSCRIBE_TRACKS", prefix: fieldsOf(prefix), params });
}

const offered = ({ peer }) =>
  peer.requests.map(({ messages: [{ track }] }) => [...track.namespace, track.name].join("/"));

rigTestBothWays(
  "present and future tracks under the prefix are published, from their first Object",
  async (rig) => {
    const publisher = rig.peer();
    await rig.settled([publisher.publish("room/a/early"), publisher.publish("hall/other")]);
    const tracks = await rig.settled(subscribeTracks(rig.peer(), "room"));
    const late = publisher.publish("room/b/late");
    late.subgroup(0).objects(0, 1).fin();
    await rig.settled(late.done());
    const [, { locations, kinds }] = tracks.peer.requests;
    assert.deepEqual([offered(tracks), locations, kinds], [["room/a/early", "room/b/late"], ["0/0", "0/1"], [
      "PUBLISH",
      "PUBLISH_DONE",
    ]]);
  },
);

rigTest(
  "a track is not offered to its publisher, twice, or to one who waited for it with SUBSCRIBE",
  async (rig) => {
    const [own, other, waiting] = [0, 1, 2].map(() => subscribeTracks(rig.peer(), "live"));
    const rendezvous = await rig.settled(waiting.peer.subscribe(TRACK, { rendezvousTimeout: 1000 }));
    const first = await rig.settled(own.peer.publish(TRACK));
    const second = await rig.publisher();
    assert.deepEqual([own, other, waiting].map(offered), [[], [TRACK], []]);
    assert.deepEqual(rendezvous.kinds, ["SUBSCRIBE_OK"]);
    await rig.settled([first.done(), second.done()]);
    await rig.publisher();
    assert.deepEqual(offered(other), [TRACK, TRACK]);
  },
);

rigTest("its parameters become the subscription's, and an update changes only later ones", async (rig) => {
  const publisher = await rig.publisher({}, { properties: ofHeight(720) });
  await rig.settled(publisher.subgroup(3).objects(0));
  const params = { forward: false, descending: true, includeProperties: false };
  const tracks = await rig.settled(subscribeTracks(rig.peer(), "live", params));
  await rig.settled(tracks.update({ forward: true }));
  const second = publisher.peer.publish("live/audio");
  await rig.settled([publisher.subgroup(4).objects(0), second.subgroup(0).objects(0)]);
  const [paused, running] = tracks.peer.requests;
  assert.deepEqual(paused.messages[0].params, { largest: at(3, 0), forward: false, descending: true });
  assert.deepEqual([paused.messages[0].properties.pairs, paused.locations, running.locations], [[], [], [
    "0/0",
  ]]);
});

rigTest("a fill joins each track, under the Request ID of its PUBLISH", async (rig) => {
  await rig.settled((await rig.publisher()).subgroup(3).objects(0, 1));
  const [publish] = (await rig.settled(subscribeTracks(rig.peer(), "live", JOIN))).peer.requests;
  assert.deepEqual(itemsOf(publish, publish.messages[0].id), ["3/0", "3/1"]);
});

rigTest(
  "a Track Property filter picks tracks, and brings along the other filters of its set",
  async (rig) => {
    const height = (set, start, end) => ({ set, property: HEIGHT, ranges: [{ start, end }] });
    const tracks = await rig.settled(subscribeTracks(rig.peer(), "live", {
      trackPropertyFilters: [height(0, 0, 480), height(1, 1080, 1080)],
      objectFilters: [{ set: 1, ranges: [{ start: 0, end: 0 }] }],
    }));
    const publisher = rig.peer();
    for (const value of [360, 720, 1080]) {
      publisher.publish(`live/${value}`, {}, ofHeight(value)).subgroup(0)
        .objects(0, 1);
    }
    await rig.settled(publisher.publish("live/plain"));
    assert.deepEqual(offered(tracks), ["live/360", "live/1080"]);
    assert.deepEqual(tracks.peer.requests.map(({ locations }) => locations), [["0/0", "0/1"], ["0/0"]]);
    await rig.settled(tracks.update({ trackPropertyFilters: [] }));
    assert.deepEqual(offered(tracks).slice(2), ["live/720", "live/plain"]);
  },
);

rigTest("a track that has no stream to go on is skipped, and never published after that", async (rig) => {
  const publisher = rig.peer();
  const [a] = await rig.settled(["a", "b", "c"].map((name) => publisher.publish(`live/x/${name}`)));
  const tracks = subscribeTracks(rig.peer({ maxStreams: 1 }), "live");
  await rig.settle(1500);
  const skipped = tracks.messages.slice(1).map(({ kind, track }) => [kind, track]);
  assert.deepEqual(skipped, ["b", "c"].map((name) => ["PUBLISH_SKIPPED", { namespace: ["x"], name }]));
  a.done();
  await rig.settle(2000);
  assert.deepEqual(offered(tracks), ["live/x/a"]);
});

rigTestBothWays("cancelling it stops the offers and leaves the subscriptions", async (rig) => {
  const publisher = await rig.publisher();
  const tracks = await rig.settled(subscribeTracks(rig.peer(), "live"));
  tracks.cancel();
  await rig.settle(1000);
  await rig.settled([publisher.peer.publish("live/late"), publisher.subgroup(0).objects(0)]);
  assert.deepEqual([offered(tracks), tracks.peer.requests[0].locations], [[TRACK], ["0/0"]]);
});

rigTest("its prefixes may not overlap each other, but may those of SUBSCRIBE_NAMESPACE", async (rig) => {
  const peer = rig.peer();
  await rig.settled([subscribeTracks(peer, "a/b"), rig.peer().publish("d/t")]);
  const [overlapping, names, moved] = await rig.settled([
    subscribeTracks(peer, "a"),
    peer.discover("a"),
    subscribeTracks(peer, "c"),
  ]);
  assert.deepEqual([overlapping, names, moved].map(({ refusal }) => refusal), [
    RequestCode.PREFIX_OVERLAP,
    undefined,
    undefined,
  ]);
  await rig.settled(moved.update({ prefix: ["d"] }));
  await rig.settled(moved.update({ prefix: ["a", "b", "c"] }));
  assert.deepEqual([offered(moved), moved.refusal, moved.end], [["d/t"], RequestCode.PREFIX_OVERLAP, "fin"]);
});
