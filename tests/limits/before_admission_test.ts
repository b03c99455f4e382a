import assert from "node:assert/strict";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { encodeMessage, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { trackOf } from "../support/scripted.ts";
import { assertRefusals, outcome, times } from "./support.ts";

const limits = { pendingBytes: 100_000 };
const bulky = (size) => ({ tokens: [{ use: "value", type: 7, value: new Uint8Array(size) }] });

/** Has the rig's next sessions wait after SETUP, as for a token check. Returns a function that lets them in. */
function withhold(rig) {
  const { promise, resolve } = Promise.withResolvers();
  rig.admit = async (connection) => {
    const session = await rig.hub.open(connection);
    await promise;
    if (session?.isOpen) rig.hub.attach(session, { profile: UNSHAPED });
  };
  return () => rig.settled(resolve(rig.admit = undefined));
}

rigTest("a peer without SETUP that writes on many streams is closed at the limit", async (rig) => {
  const { client, server } = memoryLink(rig.clock);
  rig.hub.open(server);
  const write = async () => (await client.openBidi(0)).send.write(new Uint8Array(10_000)).catch(() => {});
  await rig.settled(times(10, write));
  assertRefusals(rig.hub.meter, {});
  await rig.settled(write());
  assertRefusals(rig.hub.meter, { pendingBytes: 1 });
  assert.equal((await client.closed).code, SessionCode.INTERNAL_ERROR);
}, { limits });

rigTest("requests and data right behind SETUP are served once the peer is let in", async (rig) => {
  const admit = withhold(rig);
  const [honest, greedy] = [rig.peer(), rig.peer()];
  const track = honest.publish(TRACK);
  track.subgroup(0).objects(0, 1).fin();
  const asked = times(200, (index) => honest.announce(`n${index}`));
  times(11, () => greedy.subscribe(TRACK, bulky(10_000)));
  await rig.settle(500);
  await admit();
  assert.deepEqual(new Set([track, ...asked].map(outcome)), new Set(["ok"]));
  assert.equal(rig.hub.meter.received.objects, 2);
  assert.equal([...rig.hub.peers][0].session.context.allowance.pending, 0);
  assert.match(greedy.closed.reason, /half sent or wait/);
}, { limits });

rigTest("half-sent requests count together, and whole ones no longer", async (rig) => {
  const peer = rig.peer();
  const begin = async () => {
    const request = { kind: "SUBSCRIBE", id: peer.takeId(), track: trackOf(TRACK), params: bulky(30_000) };
    const bytes = encodeMessage(request, peer.draft);
    const { send } = await peer.connection.openBidi(0);
    send.write(bytes.subarray(0, -1)).catch(() => {});
    return () => send.write(bytes.subarray(-1));
  };
  await rig.settle();
  for (let round = 0; round < 3; round++) {
    for (const complete of await rig.settled(times(3, begin))) await rig.settled((await complete)());
  }
  assert.equal(peer.closed, undefined);
  await rig.settled(times(4, begin));
  assertRefusals(rig.hub.meter, { pendingBytes: 1 });
}, { limits });

for (
  const [what, send] of Object.entries({
    "updates of a SUBSCRIBE that waits": (peer) => {
      const waiting = peer.subscribe(TRACK);
      return () => waiting.update(bulky(30_000));
    },
    "FETCHes that wait for the SUBSCRIBE that they join": (peer) => () =>
      peer.request({
        kind: "FETCH",
        joins: 1000,
        track: trackOf(TRACK),
        params: { ...bulky(30_000), filter: { kind: "relative", groups: 1 } },
      }),
  })
) {
  rigTest(`${what} count as pending`, async (rig) => {
    (await rig.announcer()).onRequest = undefined;
    const peer = rig.peer({ draft: 19 });
    const another = send(peer);
    for (let count = 0; count < 3; count++) await rig.settled(another());
    assert.equal(peer.closed, undefined);
    await rig.settled(another());
    assertRefusals(rig.hub.meter, { pendingBytes: 1 });
  }, { limits });
}

rigTest("a peer that may send no track yet has less room for unknown aliases", async (rig) => {
  const [stranger, publisher] = [rig.peer().status(TRACK), (await rig.publisher()).peer.status(TRACK)];
  const send = (exchange) => rig.settled(exchange.subgroup(0, { alias: 99 }).object(0, "x".repeat(200_000)));
  await send(publisher);
  assertRefusals(rig.hub.meter, {});
  await send(stranger);
  assertRefusals(rig.hub.meter, { unknownAliasBytes: 1 });
}, { limits });

rigTest("receipts have a rate of their own, over which they are still answered", async (rig) => {
  const peer = rig.peer();
  const asked = await rig.settled(times(12, () => peer.status(".session/receipt")));
  assert.deepEqual(asked.map(outcome), [
    ...Array(10).fill(RequestCode.DOES_NOT_EXIST),
    ...Array(2).fill(RequestCode.EXCESSIVE_LOAD),
  ]);
  assert.equal(outcome(await rig.settled(peer.announce("live"))), "ok");
  assertRefusals(rig.hub.meter, { requestRate: 2 });
}, { limits: { requestRate: 5 } });

for (
  const [what, waste] of Object.entries({
    "empty streams": (peer) => peer.open().fin(),
    "empty requests": async (peer) => (await peer.connection.openBidi(0)).send.finish(),
    "padding streams": (peer) => peer.open().write(Uint8Array.fromHex("f0132b3e28")).fin(),
    "fetch streams that nobody asked for": (peer) => peer.open().write(Uint8Array.of(5, 1)).fin(),
    "requests over the rate": (peer) => peer.status(TRACK),
    "receipts over the rate": (peer) => peer.status(".session/receipt"),
  })
) {
  rigTest(`too many ${what} close the session`, async (rig) => {
    const peer = await rig.settled(rig.peer());
    await rig.settled(times(20, () => waste(peer)));
    assert.equal(peer.closed, undefined);
    await rig.settled(times(5, () => waste(peer)));
    assert.match(peer.closed.reason, /useless/);
    assert.equal(rig.hub.meter.refusals.get("wasteRate"), 1);
  }, { limits: { wasteRate: 2, requestRate: 1 } });
}
