/** What the older versions of @moq/net are forgiven, and that no other peer is. */

import assert from "node:assert/strict";
import { ForeignOption, SessionCode } from "../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { Exchange } from "../support/scripted_request.ts";

const hex = (text) => Uint8Array.fromHex(text.replaceAll(" ", ""));

const SOLICIT = { type: ForeignOption.SOLICIT, value: 1 };
const RELAY_HOPS = { type: ForeignOption.RELAY_HOPS, value: hex("2a") };

const V0_1 = { implementation: "moq-lite-js" };
const V0_2 = { ...V0_1, foreign: [SOLICIT] };
const V0_3 = { ...V0_1, foreign: [RELAY_HOPS, SOLICIT] };
const STRICT = [V0_3, {}, { implementation: "other" }, { implementation: "other", foreign: [SOLICIT] }];

/** Sends SUBSCRIBE for `live/video` with these bytes as the value of SUBSCRIBER_PRIORITY. */
function subscribeWithPriority(peer, priority) {
  const body = hex(`00 01 04 6c697665 05 766964656f 01 20 ${priority}`);
  const exchange = new Exchange(peer, peer.connection.openBidi(0));
  exchange.output.write(Uint8Array.of(0x03, 0, body.length, ...body));
  return exchange;
}

const priorities = ({ hub }) =>
  [...hub.peers.values()].flatMap(({ subscriptions }) =>
    [...subscriptions].map(({ params }) => params.priority)
  );

for (const draft of [18, 19]) {
  rigTest(`At draft ${draft}, only @moq/net 0.1 and 0.2 may send a priority as a varint`, async (rig) => {
    await rig.publisher();
    for (const version of [V0_1, V0_2]) await rig.settled(subscribeWithPriority(rig.peer(version), "80c3"));
    assert.deepEqual(priorities(rig), [195, 195]);

    for (const other of STRICT) {
      const { peer } = await rig.settled(subscribeWithPriority(rig.peer(other), "80c3"));
      assert.equal(peer.closed?.code, SessionCode.PROTOCOL_VIOLATION);
      await rig.settled(subscribeWithPriority(rig.peer(other), "c4"));
    }
    assert.deepEqual(priorities(rig), [195, 195, 196, 196, 196, 196]);

    const { peer } = await rig.settled(subscribeWithPriority(rig.peer(V0_2), "8100"));
    assert.equal(peer.closed?.reason, "SUBSCRIBER_PRIORITY is 256");
  }, { draft });

  rigTest(
    `At draft ${draft}, only @moq/net 0.1 and 0.2 get the current Group for Next Object`,
    async (rig) => {
      const publisher = await rig.publisher();
      publisher.subgroup(0).objects(0, 1).fin();
      const current = await rig.settled(publisher.subgroup(1).objects(0, 1));
      const join = (peers) =>
        Promise.all(peers.map((peer) => rig.peer(peer).subscribe(TRACK, { filter: { kind: "next" } })));
      const [forgiven, others] = await rig.settled([await join([V0_1, V0_2]), await join(STRICT)]);
      await rig.settled(current.object(2));
      for (const { locations } of forgiven) assert.deepEqual(locations, ["1/0", "1/1", "1/2"]);
      for (const { locations } of others) assert.deepEqual(locations, ["1/2"]);
    },
    { draft },
  );

  rigTest(`At draft ${draft}, only @moq/net 0.1 may put GROUP_ORDER in SUBSCRIBE_OK`, async (rig) => {
    for (const [index, version] of [V0_1, V0_2, ...STRICT].entries()) {
      const publisher = await rig.announcer(`room${index}`, version);
      publisher.onRequest = (request) => request.accept({ descending: true }).subgroup(0).object(0);
      const viewer = await rig.settled(rig.peer().subscribe(`room${index}/video`));
      assert.deepEqual(
        [viewer.locations, publisher.closed?.reason],
        version === V0_1 ? [["0/0"], undefined] : [[], "GROUP_ORDER is not allowed in SUBSCRIBE_OK"],
      );
    }
  }, { draft });
}

rigTest("A catalog that was sent once reaches @moq/net 0.2 long after the cache's age", async (rig) => {
  const publisher = await rig.announcer("live", V0_1);
  publisher.onRequest = (request) => request.accept().subgroup(0, { endsGroup: true }).object(0).fin();
  const first = await rig.subscriber({ filter: { kind: "next" } }, V0_2);
  await rig.settle(120_000);
  const late = await rig.subscriber({ filter: { kind: "next" } }, V0_2);
  assert.deepEqual([first.locations[0], late.locations[0], publisher.requests.length], ["0/0", "0/0", 1]);
}, { draft: 19 });

rigTest(
  "From draft 20 on, which its older versions do not speak, @moq/net's name forgives no varint",
  async (rig) => {
    await rig.publisher();
    const { peer } = await rig.settled(subscribeWithPriority(rig.peer(V0_1), "80c3"));
    assert.equal(peer.closed?.code, SessionCode.PROTOCOL_VIOLATION);
  },
  { draft: 20 },
);

rigTest("A repeated Setup Option of moq-dev's is ignored like any unknown one", async (rig) => {
  await rig.publisher();
  const subscriber = await rig.subscriber({}, { foreign: [SOLICIT, SOLICIT] });
  assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK"]);
});
