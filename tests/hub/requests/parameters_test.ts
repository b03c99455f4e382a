import assert from "node:assert/strict";
import { encodePairs, Property, RequestCode, SessionCode, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { acceptFetch, at, fetchFrom } from "../fetch/support.ts";

const propertiesOf = (type, value) => new TrackProperties(encodePairs([{ type, value }]));
const DYNAMIC = propertiesOf(Property.DYNAMIC_GROUPS, 1);
const MANDATORY = propertiesOf(0x4000, 1);
const updatesOf = ({ messages }) =>
  messages.filter(({ kind }) => kind === "REQUEST_UPDATE").map(({ params }) => params);

rigTest("NEW_GROUP_REQUEST goes upstream once, and again when the Largest Group has risen", async (rig) => {
  const publisher = await rig.publisher({ largest: at(4, 0) }, { properties: DYNAMIC });
  const subscriber = await rig.subscriber({ newGroup: 4 });
  for (const newGroup of [5, 5, 0, 6]) await rig.settled(subscriber.update({ newGroup }));
  await rig.settled(publisher.subgroup(5).objects(0));
  await rig.subscriber({ newGroup: 0 });
  assert.deepEqual(updatesOf(publisher), [{ newGroup: 5 }, { newGroup: 6 }, { newGroup: 0 }]);
});

rigTest(
  "NEW_GROUP_REQUEST rides on the relay's SUBSCRIBE, and a track without dynamic Groups gets no update",
  async (rig) => {
    const peer = await rig.announcer();
    peer.onRequest = (request) =>
      request.accept({}, request.messages[0].track.name === "video" ? DYNAMIC : undefined);
    await rig.subscriber({ newGroup: 0 });
    const fixed = await rig.settled(rig.peer().subscribe("live/fixed"));
    await rig.settled(fixed.update({ newGroup: 0 }));
    assert.deepEqual(peer.requests.map(({ messages }) => messages.map(({ params }) => params)), [[{
      newGroup: 0,
    }], [{}]]);
  },
);

rigTest("INCLUDE_PROPERTIES 0 empties the Track Properties of every answer", async (rig) => {
  await rig.settled((await rig.publisher({}, { properties: DYNAMIC })).subgroup(0).objects(0));
  for (const includeProperties of [true, false]) {
    const peer = rig.peer();
    const requests = await rig.settled(
      ["subscribe", "status", "fetch"].map((ask) => peer[ask](TRACK, { includeProperties })),
    );
    assert.deepEqual(
      requests.map(({ messages }) => messages[0].properties.dynamicGroups),
      Array(3).fill(includeProperties),
    );
  }
});

rigTest("an upstream subscription is renewed before it expires", async (rig) => {
  const publisher = await rig.publisher({ expires: 4000 });
  await rig.settle(2900);
  assert.deepEqual(updatesOf(publisher), []);
  await rig.settle(200);
  assert.deepEqual(updatesOf(publisher), [{}]);
});

rigTest("a track with a mandatory Property is refused, however it comes", async (rig) => {
  const pushed = await rig.publisher({}, { properties: MANDATORY });
  const peer = await rig.announcer();
  peer.onRequest = (request) =>
    request.kinds[0] === "FETCH"
      ? acceptFetch(request, at(0, 0), { properties: MANDATORY })
      : request.accept({}, MANDATORY);
  const asked = [await rig.subscriber(), await rig.settled(fetchFrom(rig))];
  assert.deepEqual(
    [pushed, ...asked].map(({ refusal }) => refusal),
    Array(3).fill(RequestCode.UNSUPPORTED_EXTENSION),
  );
  assert.ok(peer.requests.every(({ cancelled }) => cancelled));
});

rigTest(
  "PUBLISH_STATE_NOTIFY raises Largest Object, and a pause that nobody wants is lifted",
  async (rig) => {
    const publisher = await rig.publisher();
    await rig.settled(
      publisher.send({ kind: "PUBLISH_STATE_NOTIFY", params: { largest: at(7, 1), forward: false } }),
    );
    assert.deepEqual(updatesOf(publisher), []);
    const subscriber = await rig.subscriber();
    assert.deepEqual([subscriber.messages[0].params.largest, updatesOf(publisher)], [at(7, 1), [{
      forward: true,
    }]]);
  },
);

const register = (alias, size = 10) => ({ use: "register", alias, type: 0, value: new Uint8Array(size) });
const TOKEN_CASES = {
  "registered, used, deleted and registered anew": [[register(1), { use: "alias", alias: 1 }, {
    use: "delete",
    alias: 1,
  }, register(1)]],
  "that fill the cache exactly": [[register(1, 8192 - 16), register(2, 8192 - 16)]],
  "that overfill the cache": [
    [register(1, 8192 - 16), register(2, 8192 - 15)],
    SessionCode.AUTH_TOKEN_CACHE_OVERFLOW,
  ],
  "registered twice": [[register(1), register(1)], SessionCode.DUPLICATE_AUTH_TOKEN_ALIAS],
  "that are unknown": [[{ use: "alias", alias: 1 }], SessionCode.UNKNOWN_AUTH_TOKEN_ALIAS],
};
for (const [what, [tokens, code]] of Object.entries(TOKEN_CASES)) {
  rigTest(
    `token aliases ${what} ${code ? "close" : "keep"} the session, even on requests that fail`,
    async (rig) => {
      const peer = rig.peer();
      for (const token of tokens) await rig.settled(peer.subscribe(TRACK, { tokens: [token] }));
      assert.deepEqual([peer.messages[0].maxTokenCache, peer.closed?.code], [16_384, code]);
    },
  );
}

rigTest("a NEW_GROUP_REQUEST on the relay's SUBSCRIBE is outstanding until it has been met", async (rig) => {
  const peer = await rig.announcer();
  peer.onRequest = (request) => request.accept({ largest: at(4, 0) }, DYNAMIC);
  for (const newGroup of [5, 5, 6]) await rig.subscriber({ newGroup });
  assert.deepEqual(updatesOf(peer.requests[0]), [{ newGroup: 6 }]);
});

rigTest("a mandatory Property refuses even those who would wait for another publisher", async (rig) => {
  (await rig.announcer()).onRequest = (request) => request.accept({}, MANDATORY);
  (await rig.announcer()).onRequest = undefined;
  assert.equal(
    (await rig.subscriber({ rendezvousTimeout: 1000 })).refusal,
    RequestCode.UNSUPPORTED_EXTENSION,
  );
});

rigTest("a Subgroup's delivery timeout counts inside Immutable Properties too", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const { bytes: value } = propertiesOf(Property.OBJECT_DELIVERY_TIMEOUT, 100);
  const stream = publisher.subgroup(0, { hasProperties: true })
    .object(0, { properties: encodePairs([{ type: Property.IMMUTABLE, value }]) });
  const slow = stream.encode(1, "a payload that is late");
  stream.write(slow.subarray(0, -1));
  await rig.settle(200);
  await rig.settled(stream.write(slow.subarray(-1)));
  assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[[0], "reset"]]);
});
