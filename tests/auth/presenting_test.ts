import assert from "node:assert/strict";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { assertRefusals, outcome, times } from "../limits/support.ts";
import { rigTest } from "../support/rig.ts";
import { ASK, authTest, bearing, EPOCH, OTHER_KEYS, sign, value } from "./support.ts";

const register = (alias, text) => ({ ...value(text), use: "register", alias });
const using = (alias, use = "alias") => ({ tokens: [{ use, alias }] });
const announce = ASK.PUBLISH_NAMESPACE;

authTest("the tokens of the URL, of SETUP and of a request add up", async (rig) => {
  const tokens = [value(await sign({ publish: "b" })), value(`${await sign({ publish: "c" })}\r\n`, 7)];
  const peer = await rig.holder({ publish: "a" }, { tokens });
  const own = await bearing({ publish: "d" });
  const asked = await rig.settled(["a", "b", "c", "d", "e"].map((each) => announce(peer, each, own)));
  assert.deepEqual(asked.map(outcome), ["ok", "ok", "ok", "ok", RequestCode.UNAUTHORIZED]);
});

for (
  const [what, token, code, cause] of [
    ["text that is no JWT", "secret", "MALFORMED_AUTH_TOKEN", "malformedToken"],
    ["a claim of the wrong type", await sign({ publish: 7 }), "MALFORMED_AUTH_TOKEN", "malformedToken"],
    ["an expired token", await sign({ publish: "", until: -1 }), "EXPIRED_AUTH_TOKEN", "expiredToken"],
    ["a token for later", await sign({ publish: "", nbf: EPOCH + 60 }), "UNAUTHORIZED", "unauthorized"],
    ["a stranger's token", await sign({ publish: "" }, OTHER_KEYS), "UNAUTHORIZED", "unauthorized"],
  ]
) {
  authTest(`${what} closes the session in its URL or SETUP, and otherwise fails one request`, async (rig) => {
    const tokens = [value(token)];
    const peers = [rig.peer({ path: `/?jwt=${token}` }), rig.peer({ tokens }), rig.peer()];
    const asked = await rig.settled(peers.map((peer) => announce(peer, "a", { tokens })));
    assert.deepEqual(peers.map(({ closed }) => closed?.code), [
      SessionCode[code],
      SessionCode[code],
      undefined,
    ]);
    assert.deepEqual(asked.map(outcome), [undefined, undefined, RequestCode[code]]);
    assertRefusals(rig.hub.meter, { [cause]: 3 });
  });
}

authTest("a token of an unknown type grants nothing and spoils nothing", async (rig) => {
  const tokens = [value("\x00grease", 0x9d)];
  const peer = await rig.holder({ publish: "a" }, { tokens });
  const asked = await rig.settled(["a", "b"].map((each) => announce(peer, each, { tokens })));
  assert.deepEqual(asked.map(outcome), ["ok", RequestCode.UNAUTHORIZED]);
});

authTest("a message may present eight tokens, and not nine", async (rig) => {
  const token = await sign({ publish: "" });
  const asked = [8, 9].map((count) =>
    announce(rig.peer(), "a", { tokens: times(count, (type) => value(token, type)) })
  );
  assert.deepEqual((await rig.settled(asked)).map(outcome), ["ok", RequestCode.UNAUTHORIZED]);
});

authTest("an alias stands for its token from a refused request on, until it is deleted", async (rig) => {
  const peer = rig.peer();
  const first = await rig.settled(
    announce(peer, "b", { tokens: [register(1, await sign({ publish: "a" }))] }),
  );
  const second = await rig.settled(announce(peer, "a", using(1)));
  const third = await rig.settled(announce(peer, "a/c", using(1, "delete")));
  assert.deepEqual([first, second, third].map(outcome), [
    RequestCode.UNAUTHORIZED,
    "ok",
    RequestCode.UNAUTHORIZED,
  ]);
  assert.equal(second.cancelled, false);
  await rig.settled(announce(peer, "a/d", using(1)));
  assert.equal(peer.closed.code, SessionCode.UNKNOWN_AUTH_TOKEN_ALIAS);
});

authTest("an alias from SETUP can be used, and not registered again", async (rig) => {
  const tokens = [register(1, await sign({ publish: "a" }))];
  const peer = rig.peer({ tokens });
  assert.equal(outcome(await rig.settled(announce(peer, "a", using(1)))), "ok");
  await rig.settled(announce(peer, "a/b", { tokens }));
  assert.equal(peer.closed.code, SessionCode.DUPLICATE_AUTH_TOKEN_ALIAS);
});

authTest("the alias of an expired token stays, and fails as expired", async (rig) => {
  const peer = rig.peer();
  await rig.settled(announce(peer, "a", { tokens: [register(1, await sign({ publish: "a", until: 5 }))] }));
  await rig.reach(5000);
  assert.equal(outcome(await rig.settled(announce(peer, "a", using(1)))), RequestCode.EXPIRED_AUTH_TOKEN);
  assert.equal(peer.closed, undefined);
});

authTest("a subscriber's token is not passed on to the publisher, nor a publisher's to it", async (rig) => {
  const publisher = rig.peer();
  const [publishing, subscribing] = [await bearing({ publish: "a" }), await bearing({ subscribe: "a" })];
  await rig.settled([announce(publisher, "a", publishing), ASK.PUBLISH(publisher, "a", publishing)]);
  const subscriber = rig.peer();
  await rig.settled(
    ["SUBSCRIBE", "FETCH", "SUBSCRIBE_TRACKS"].map((kind) => ASK[kind](subscriber, "a", subscribing)),
  );
  const sent = [...publisher.requests, ...subscriber.requests].map(({ messages: [first] }) => first);
  assert.deepEqual(new Set(sent.map(({ kind }) => kind)), new Set(["SUBSCRIBE", "FETCH", "PUBLISH"]));
  assert.deepEqual(sent.flatMap(({ params }) => params.tokens ?? []), []);
});

rigTest("an open relay pays no heed to tokens", async (rig) => {
  const tokens = [value("nonsense")];
  const request = announce(rig.peer({ path: "/?jwt=nonsense", tokens }), "a", { tokens });
  assert.equal(outcome(await rig.settled(request)), "ok");
});
