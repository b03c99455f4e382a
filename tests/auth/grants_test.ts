import assert from "node:assert/strict";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { itemsOf } from "../hub/fetch/support.ts";
import { assertRefusals, outcome } from "../limits/support.ts";
import { ASK, authTest, bearing, listed, offered } from "./support.ts";

const { UNAUTHORIZED } = RequestCode;

for (const [kind, ask] of Object.entries(ASK)) {
  const [action, other] = kind.startsWith("PUBLISH") ? ["publish", "subscribe"] : ["subscribe", "publish"];

  for (const draft of [18, 22, 23]) {
    authTest(`${kind} needs a ${action} prefix of whole fields, in draft ${draft}`, async (rig) => {
      await rig.stage("room/ab");
      const range = {
        filter: { kind: "absolute", start: { group: 0, object: 0 }, end: { group: 0, object: 0 } },
      };
      const params = kind === "FETCH" ? range : {};
      const attempt = async (claims) => {
        const peer = claims ? await rig.holder(claims, { draft }) : rig.peer({ draft });
        return await rig.settled(ask(peer, "room/ab", params));
      };
      for (const prefix of ["", "room", "/room/ab/", ["hall", "room"], [["room", "ab"]]]) {
        assert.equal(outcome(await attempt({ [action]: prefix })), "ok", String(prefix));
      }
      const wrong = ["room/a", "room/abc", "ROOM", "ab", [["room/ab"]], []].map((each) => ({
        [action]: each,
      }));
      for (const claims of [...wrong, { [other]: "" }, {}, undefined]) {
        const { kinds, refusal, peer } = await attempt(claims);
        assert.deepEqual([kinds, refusal], [["REQUEST_ERROR"], UNAUTHORIZED], JSON.stringify(claims));
        assert.deepEqual([peer.streams, peer.requests, peer.closed], [[], [], undefined]);
      }
      assertRefusals(rig.hub.meter, { unauthorized: 9 });
    });
  }

  authTest(`${kind} needs no token under a public prefix, and one elsewhere`, async (rig) => {
    await rig.stage("free/a", "freedom", "half");
    const asked = await rig.settled(["free/a", "freedom", "half"].map((each) => ask(rig.peer(), each)));
    assert.deepEqual(asked.map(outcome), ["ok", UNAUTHORIZED, UNAUTHORIZED]);
    assert.equal(outcome(await rig.settled(ask(await rig.holder({}), "free/a"))), "ok");
  }, { public: { [action]: ["free"], [other]: ["half"] } });

  authTest(`a token on ${kind} admits that request and no other`, async (rig) => {
    await rig.stage("room");
    const peer = rig.peer();
    assert.equal(outcome(await rig.settled(ask(peer, "room", await bearing({ [action]: "room" })))), "ok");
    assert.equal(outcome(await rig.settled(ask(peer, "room"))), UNAUTHORIZED);
  });
}

authTest("what one client has fetched from the cache is refused to another", async (rig) => {
  const [track] = await rig.stage("room");
  await rig.settled(track.peer.close());
  const allowed = await rig.settled(ASK.FETCH(await rig.holder({ subscribe: "room" }), "room"));
  const refused = await rig.settled(ASK.FETCH(await rig.holder({ subscribe: "hall" }), "room"));
  assert.deepEqual([itemsOf(allowed), refused.refusal, refused.peer.streams], [["0/0"], UNAUTHORIZED, []]);
});

authTest("a Joining FETCH has the token of its subscription", async (rig) => {
  await rig.stage("room");
  const peer = rig.peer({ draft: 19 });
  const { id } = await rig.settled(ASK.SUBSCRIBE(peer, "room", await bearing({ subscribe: "room" })));
  const track = { namespace: [], name: "" };
  const fetch = peer.request({
    kind: "FETCH",
    joins: id,
    track,
    params: { filter: { kind: "relative", groups: 1 } },
  });
  assert.deepEqual(itemsOf(await rig.settled(fetch)), ["0/0"]);
});

authTest("a namespace wider than the grant cannot be announced", async (rig) => {
  const peer = await rig.holder({ publish: "room/a" });
  const asked = await rig.settled(["room/a/b", "room"].map((each) => peer.announce(each)));
  assert.deepEqual(asked.map(outcome), ["ok", UNAUTHORIZED]);
});

authTest("a refused request reaches no publisher, and a refused publisher no subscriber", async (rig) => {
  const [track] = await rig.stage("room");
  const viewer = await rig.settled(ASK.SUBSCRIBE(await rig.holder({ subscribe: "room" }), "room"));
  const [before, asked] = [viewer.locations, track.peer.requests.length];
  const stranger = await rig.holder({ publish: "hall", subscribe: "hall" });
  stranger.subscribe("room/audio");
  stranger.publish("room/video").subgroup(1).objects(0).fin();
  await rig.settle(4000);
  assert.deepEqual([viewer.locations, track.peer.requests.length], [before, asked]);
  assertRefusals(rig.hub.meter, { unauthorized: 2 });
});

for (const [kind, found] of [["SUBSCRIBE_NAMESPACE", listed], ["SUBSCRIBE_TRACKS", offered]]) {
  authTest(`${kind} above the grant tells only of what is granted or public`, async (rig) => {
    await rig.stage("room/a", "room/ab", "room", "free/a");
    const discovery = await rig.settled(ASK[kind](await rig.holder({ subscribe: "room/a" }), ""));
    const anonymous = await rig.settled(ASK[kind](rig.peer(), ""));
    const [late] = await rig.stage("room/b", "room/a/late");
    await rig.settled(late.peer.close());
    assert.deepEqual([found(discovery), found(anonymous)], [["free/a", "room/a", "room/a/late"], ["free/a"]]);
    assert.doesNotMatch(JSON.stringify(discovery.messages), /"b"/);
  }, { public: { subscribe: ["free"] } });

  authTest(`${kind} can be moved to a prefix that is granted, and to no other`, async (rig) => {
    const discovery = await rig.settled(ASK[kind](await rig.holder({ subscribe: ["a", "b"] }), "a"));
    await rig.settled(discovery.update({ prefix: ["b"] }));
    await rig.settled(discovery.update({ prefix: ["c"], ...await bearing({ subscribe: "c" }) }));
    await rig.settled(discovery.update({ prefix: ["d"] }));
    assert.deepEqual(discovery.kinds, ["REQUEST_OK", "REQUEST_OK", "REQUEST_OK", "REQUEST_ERROR"]);
    assert.deepEqual([discovery.refusal, discovery.end], [UNAUTHORIZED, "fin"]);
  });
}

authTest("a token with a path is good on that path alone", async (rig) => {
  const closeCode = async (claim, path) =>
    (await rig.settled(await rig.holder({ path: claim }, { path }))).closed?.code;
  for (
    const [claim, path] of [["/a", "/a"], ["a", "/a"], ["/", ""], ["/é b", "/%C3%A9%20b"], [undefined, "/z"]]
  ) {
    assert.equal(await closeCode(claim, path), undefined, path);
  }
  for (const path of ["/", "/ab", "/a/", "/a/b", "/A"]) {
    assert.equal(await closeCode("/a", path), SessionCode.UNAUTHORIZED, path);
  }
  const request = ASK.PUBLISH(rig.peer({ path: "/b" }), "room", await bearing({ publish: "", path: "/a" }));
  assert.equal(outcome(await rig.settled(request)), UNAUTHORIZED);
  assertRefusals(rig.hub.meter, { unauthorized: 6 });
});
