import assert from "node:assert/strict";
import { requestOk } from "../../../lib/session/mod.ts";
import { encodePairs, RequestCode, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import { fieldsOf } from "../../support/scripted.ts";
import { at, itemsOf, JOIN } from "../fetch/support.ts";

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

rigTest("a track that the relay has subscribed to is offered too, and kept for the taker", async (rig) => {
  const publisher = await rig.announcer();
  const early = await rig.settled(subscribeTracks(rig.peer(), "live"));
  const subscriber = await rig.subscriber();
  await rig.settled(subscriber.cancel());
  const late = await rig.settled(subscribeTracks(rig.peer(), "live"));
  await rig.settle(2000);
  await rig.settled(publisher.requests[0].subgroup(0).objects(0));
  for (const { peer } of [early, late]) {
    assert.deepEqual(peer.requests.map(({ locations }) => locations), [["0/0"]]);
  }
});

rigTest("a track that is offered is asked of its announcers as well", async (rig) => {
  const [announcer, publisher] = [await rig.announcer(), await rig.publisher()];
  const tracks = await rig.settled(subscribeTracks(rig.peer(), "live"));
  await rig.settled(publisher.done());
  await rig.settled(announcer.requests[0].subgroup(0).objects(0));
  await rig.publisher();
  assert.deepEqual(tracks.peer.requests.map(({ locations }) => locations), [["0/0"]]);
});

rigTest("a track that starts over is offered again, with its Largest Object", async (rig) => {
  const dead = await rig.publisher({ largest: at(500, 0) });
  const tracks = await rig.settled(subscribeTracks(rig.peer(), "live"));
  const restarted = await rig.publisher();
  await rig.settled(restarted.subgroup(0).objects(0));
  await rig.settled(dead.peer.close());
  await rig.settled(restarted.subgroup(1).objects(0));
  const [old, fresh] = tracks.peer.requests;
  assert.deepEqual([old.kinds.at(-1), fresh.messages[0].params.largest, fresh.locations], [
    "PUBLISH_DONE",
    at(0, 0),
    ["1/0"],
  ]);
});

rigTest("a subscriber that has sent GOAWAY is told of new tracks, but sent no PUBLISH", async (rig) => {
  const tracks = await rig.settled(subscribeTracks(rig.peer(), "live"));
  await rig.settled(tracks.peer.send({ kind: "GOAWAY", uri: "", timeout: 0 }));
  await rig.publisher();
  assert.deepEqual([offered(tracks), tracks.kinds], [[], ["REQUEST_OK", "PUBLISH_SKIPPED"]]);
});

/** Track `a` takes the subscriber's only stream, and the PUBLISH of `b` waits for it. */
async function starved(rig) {
  const publisher = rig.peer();
  const [a, b] = await rig.settled(["a", "b"].map((name) => publisher.publish(`live/x/${name}`)));
  return { a, b, tracks: await rig.settled(subscribeTracks(rig.peer({ maxStreams: 1 }), "live")) };
}

rigTest("a PUBLISH that waits for a stream is taken back when the request is cancelled", async (rig) => {
  const { a, tracks } = await starved(rig);
  await rig.settled(tracks.cancel());
  a.done();
  await rig.settle(2000);
  assert.deepEqual(offered(tracks), ["live/x/a"]);
});

rigTest("a track that is skipped after an update is named under the new prefix", async (rig) => {
  const { tracks } = await starved(rig);
  tracks.update({ prefix: ["live", "x"] });
  await rig.settle(2000);
  assert.deepEqual(tracks.last("PUBLISH_SKIPPED").track, { namespace: [], name: "b" });
});

rigTest("a track that ends while it waits for a stream is not both skipped and published", async (rig) => {
  const { a, b, tracks } = await starved(rig);
  b.done();
  await rig.settle(1500);
  a.done();
  await rig.settle(2000);
  assert.deepEqual([offered(tracks), tracks.kinds], [["live/x/a", "live/x/b"], ["REQUEST_OK"]]);
});

rigTest("no update can move a prefix into a reserved namespace", async (rig) => {
  const peer = rig.peer();
  const requests = await rig.settled([subscribeTracks(peer, "a"), peer.discover("a")]);
  await rig.settled([requests[0].update({ prefix: ["."] }), requests[1].update({ prefix: [".session"] })]);
  for (const { refusal, end } of requests) {
    assert.deepEqual([refusal, end], [RequestCode.DOES_NOT_EXIST, "fin"]);
  }
});

rigTest("a track is not offered to a session whose SUBSCRIBE waits behind a crowd", async (rig) => {
  const crowd = rig.peer();
  const wait = { rendezvousTimeout: 10_000 };
  await rig.settled(Array.from({ length: 300 }, () => crowd.subscribe(TRACK, wait)));
  const [waiting, other] = [0, 1].map(() => subscribeTracks(rig.peer(), "live"));
  const late = await rig.settled(waiting.peer.subscribe(TRACK, wait));
  await rig.publisher();
  assert.deepEqual([late.kinds, offered(waiting), offered(other)], [["SUBSCRIBE_OK"], [], [TRACK]]);
}, { maxStreams: 400 });
