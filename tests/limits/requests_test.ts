import assert from "node:assert/strict";
import { requestOk } from "../../lib/session/mod.ts";
import { HIGHEST_ORDER } from "../../lib/transport/connection.ts";
import { DoneCode, encodeMessage, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../support/rig.ts";
import { assertRefusals, outcome, times } from "./support.ts";

const { EXCESSIVE_LOAD } = RequestCode;

for (
  const [limit, ask] of Object.entries({
    requests: (peer, index) => peer.discover(`n${index}`),
    namespaces: (peer, index) => peer.announce(`n${index}`),
    tracks: (peer, index) => peer.publish(`n/${index}`),
  })
) {
  rigTestBothWays(
    `one too many ${limit} is refused until another ends, in that session alone`,
    async (rig) => {
      const peer = rig.peer();
      const asked = await rig.settled(times(4, (index) => ask(peer, index)));
      assert.deepEqual(asked.map(outcome), ["ok", "ok", "ok", EXCESSIVE_LOAD]);
      assert.equal(asked[3].last("REQUEST_ERROR").error.retry, 1001);
      assert.equal(outcome(await rig.settled(ask(rig.peer(), 4))), "ok");
      asked[0].cancel();
      await rig.settle(1000);
      assert.deepEqual((await rig.settled([ask(peer, 5), ask(peer, 6)])).map(outcome), [
        "ok",
        EXCESSIVE_LOAD,
      ]);
      assertRefusals(rig.hub.meter, { [limit]: 2 });
    },
    { limits: { [limit]: 3 } },
  );
}

rigTest("twice the request rate may come at once, and then the rate", async (rig) => {
  const peer = rig.peer();
  const served = async (count) =>
    (await rig.settled(times(count, () => peer.status(TRACK)))).filter(({ refusal }) =>
      refusal !== EXCESSIVE_LOAD
    ).length;
  assert.equal(await served(11), 10);
  await rig.settle(1000);
  assert.equal(await served(6), 5);
  assertRefusals(rig.hub.meter, { requestRate: 2 });
}, { limits: { requestRate: 5 } });

rigTest("updates count against the rate, on the relay's PUBLISH as on a SUBSCRIBE", async (rig) => {
  await rig.publisher();
  const taker = rig.peer();
  taker.onRequest = (request) => request.send(requestOk({}));
  taker.request({ kind: "SUBSCRIBE_TRACKS", prefix: [], params: {} });
  for (const subscription of [await rig.subscriber(), taker.requests[0]]) {
    await rig.settled(times(3, () => subscription.update({})));
    assert.equal(subscription.refusal, undefined);
    await rig.settled(subscription.update({}));
    assert.deepEqual([subscription.refusal, subscription.last("PUBLISH_DONE").code], [
      EXCESSIVE_LOAD,
      DoneCode.UPDATE_FAILED,
    ]);
  }
  assertRefusals(rig.hub.meter, { requestRate: 2 });
}, { limits: { requestRate: 2 } });

rigTest("one unanswered update more than SETUP allows closes the session", async (rig) => {
  const waiting = await rig.subscriber({ rendezvousTimeout: 5000 });
  await rig.settled(times(waiting.peer.messages[0].maxRequestUpdates, () => waiting.update({})));
  assert.equal(waiting.peer.closed, undefined);
  await rig.settled(waiting.update({}));
  assert.equal(waiting.peer.closed.code, SessionCode.TOO_MANY_REQUEST_UPDATES);
  assertRefusals(rig.hub.meter, { requestUpdates: 1 });
}, { limits: { requestUpdates: 3 } });

rigTest(
  "aliases may fill the token cache, and one byte more closes the session, unless in SETUP",
  async (rig) => {
    const tokens = (size) => [{ use: "register", alias: 1, type: 0, value: new Uint8Array(size - 16) }];
    const peers = [100, 101].map((size) => rig.peer().status(TRACK, { tokens: tokens(size) }).peer);
    await rig.settled(peers.push(rig.peer({ tokens: tokens(101) })));
    assert.equal(peers[0].messages[0].maxTokenCache, 100);
    assert.deepEqual(peers.map(({ closed }) => closed?.code), [
      undefined,
      SessionCode.AUTH_TOKEN_CACHE_OVERFLOW,
      undefined,
    ]);
    assertRefusals(rig.hub.meter, { tokenCache: 1 });
  },
  { limits: { tokenCache: 100 } },
);

for (
  const [where, begin] of Object.entries({
    "a request": async (peer) => [(await peer.connection.openBidi(0)).send, {
      kind: "SUBSCRIBE_NAMESPACE",
      id: peer.takeId(),
      prefix: [],
      params: {},
    }],
    "an update": (
      peer,
    ) => [peer.discover("").output, { kind: "REQUEST_UPDATE", id: peer.takeId(), params: {} }],
    "a GOAWAY": (peer) => [peer.control, { kind: "GOAWAY", uri: "", timeout: 0 }],
  })
) {
  rigTest(`${where} that has begun must be whole in time, however it trickles`, async (rig) => {
    const senders = [];
    for (const peer of await rig.settled([rig.peer(), rig.peer()])) {
      const [output, message] = await begin(peer);
      senders.push({ peer, output, bytes: encodeMessage(message, peer.draft) });
    }
    await rig.settle(5000);
    for (const { output, bytes } of senders) output.write(bytes.subarray(0, 1));
    await rig.settle(990);
    const [prompt, slow] = senders;
    prompt.output.write(prompt.bytes.subarray(1));
    slow.output.write(slow.bytes.subarray(1, -1));
    await rig.settle();
    assert.equal(slow.peer.closed.code, SessionCode.CONTROL_MESSAGE_TIMEOUT);
    await rig.settle(5000);
    assert.equal(prompt.peer.closed, undefined);
    assertRefusals(rig.hub.meter, { messageTime: 1 });
  }, { limits: { messageTime: 1000 } });
}

rigTest("unread replies are bounded for a whole session, and those that are read are not", async (rig) => {
  const [publisher, reader, deaf] = [rig.peer(), rig.peer(), rig.peer({ streamWindow: 1000 })];
  const prefixes = ["a", "b", "c", "d"];
  const heard = prefixes.map((prefix) => reader.discover(prefix));
  for (const prefix of await rig.settled(prefixes)) {
    const { send } = await deaf.connection.openBidi(HIGHEST_ORDER);
    const message = { kind: "SUBSCRIBE_NAMESPACE", id: deaf.takeId(), prefix: [prefix], params: {} };
    await send.write(encodeMessage(message, deaf.draft));
  }
  const announce = (round) =>
    rig.settled(prefixes.map((each) => publisher.announce(`${each}/${round}${"x".repeat(2000)}`)));
  await announce(0);
  await announce(1);
  assert.equal(deaf.closed, undefined);
  await announce(2);
  assert.equal(deaf.closed.code, SessionCode.CONTROL_MESSAGE_TIMEOUT);
  assert.deepEqual([heard.map(({ messages }) => messages.length), reader.closed], [[4, 4, 4, 4], undefined]);
  assertRefusals(rig.hub.meter, { unreadBytes: 1 });
}, { limits: { unreadBytes: 20_000 } });
