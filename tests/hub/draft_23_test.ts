import assert from "node:assert/strict";
import { requestOk } from "../../lib/session/mod.ts";
import { RequestCode, SessionCode, Status, ViolationCode } from "../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { at, between, fetchFrom, itemsOf, objectAt, publishGroups, respond } from "./fetch/support.ts";

const LATEST = { draft: 23 };

rigTest(
  "at draft 23 REQUEST_OK answers a FETCH, and the stream marks the ends of Groups and the track",
  async (rig) => {
    const publisher = await rig.publisher();
    publishGroups(publisher, [0], 2);
    await rig.settled(publisher.subgroup(1).objects(0).object(1, { status: Status.END_OF_TRACK }));
    const [all, part] = await rig.settled(
      [{}, between(at(0, 0), at(0, 0))].map((range) => fetchFrom(rig, range, LATEST)),
    );
    assert.deepEqual([all, part].map((fetch) => fetch.last("REQUEST_OK").params), [
      { largest: at(1, 1) },
      {},
    ]);
    assert.deepEqual([itemsOf(all), itemsOf(part)], [["0/0", "0/1", "end of group", "1/0", "end of track"], [
      "0/0",
    ]]);
    const relative = await rig.settled(fetchFrom(rig, { filter: { kind: "relative", groups: 1 } }, LATEST));
    assert.equal(relative.refusal, RequestCode.INVALID_RANGE);
  },
);

rigTest("a draft-23 publisher's answer to a FETCH reaches a draft-22 subscriber", async (rig) => {
  (await rig.announcer("live", LATEST)).onRequest = (request) => {
    const stream = respond(request.send(requestOk({ largest: at(1, 0) })));
    stream.items(objectAt(0, 0), { ...at(0, 0), ends: "group" }, objectAt(1, 0), {
      ...at(1, 0),
      ends: "track",
    }).fin();
  };
  const [first, second] = [await rig.settled(fetchFrom(rig)), await rig.settled(fetchFrom(rig))];
  assert.deepEqual([first.last("FETCH_OK").end, itemsOf(first)], [at(1, 0), ["0/0", "1/0"]]);
  assert.equal(second.last("FETCH_OK").endOfTrack, true);
});

rigTest("at draft 23 prefixes may overlap, and each PUBLISH names its SUBSCRIBE_TRACKS", async (rig) => {
  await rig.announcer();
  await rig.publisher();
  const peer = rig.peer(LATEST);
  const names = [peer.discover(""), peer.discover("live")];
  const tracks = [[], ["live"]].map((prefix) =>
    peer.request({ kind: "SUBSCRIBE_TRACKS", prefix, params: {} })
  );
  await rig.settle();
  assert.deepEqual(names.map(({ kinds }) => kinds), Array(2).fill(["REQUEST_OK", "NAMESPACE"]));
  assert.deepEqual(
    peer.requests.map(({ messages }) => messages[0].params.offerId),
    tracks.map(({ id }) => id),
  );
});

rigTest("the same violation closes draft 22 with the general code and draft 23 with its own", async (rig) => {
  const peers = [rig.peer(), rig.peer(LATEST)];
  for (const peer of peers) peer.subscribe(TRACK, { expires: 1 });
  await rig.settle();
  assert.deepEqual(peers.map(({ closed }) => closed.code), [
    SessionCode.PROTOCOL_VIOLATION,
    ViolationCode.INVALID_PARAMETER,
  ]);
});
