import assert from "node:assert/strict";
import { parseProfile, shippedProfile } from "../../lib/shape/mod.ts";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { ASK, authTest, bearing } from "./support.ts";

const plan = (name, rate) =>
  parseProfile(
    `[queue]\noverflow = "reliable"\n[[bucket]]\nname = "b"\nrate = "${rate}"\nburst = "1KiB"\n` +
      '[[class]]\nname = "all"\nbucket = "b"',
    { name },
  );
const OPTIONS = { plans: [plan("basic", "80kbit/s"), plan("gold", "400kbit/s")], clientProfiles: ["dsl"] };
const newest = (rig) => [...rig.hub.peers].at(-1);

authTest("a plan's rate travels in the token, whatever the URL picks", async (rig) => {
  const [track] = await rig.stage("room");
  const viewers = [];
  for (const [profile, query] of [["basic", ""], ["basic", "&profile=dsl"], ["gold", "&profile=basic"]]) {
    viewers.push(ASK.SUBSCRIBE(await rig.holder({ subscribe: "", profile }, { query }), "room"));
  }
  const stream = (await rig.settled(track)).subgroup(1);
  for (let id = 0; id < 100; id++) stream.object(id, "x".repeat(1000));
  await rig.settle(1000);
  const tens = viewers.map(({ locations }) => Math.round(locations.length / 10));
  assert.deepEqual(tens, [1, 1, 5]);
}, OPTIONS);

authTest("a token may name a shipped profile, and one that names none leaves the choice", async (rig) => {
  for (
    const [profile, query, name] of [["3g", "", "3g"], [undefined, "&profile=dsl", "dsl"], [
      undefined,
      "",
      "default",
    ]]
  ) {
    await rig.settled(await rig.holder({ profile }, { query }));
    assert.equal(newest(rig).profile.name, name);
  }
}, OPTIONS);

authTest("a plan cannot be picked in the URL, and a token must name one that exists", async (rig) => {
  const peers = [await rig.holder({}, { query: "&profile=gold" }), await rig.holder({ profile: "tin" })];
  const request = ASK.PUBLISH(rig.peer(), "room", await bearing({ publish: "", profile: "tin" }));
  await rig.settle();
  assert.deepEqual(peers.map(({ closed }) => closed.code), [
    SessionCode.UNAUTHORIZED,
    SessionCode.UNAUTHORIZED,
  ]);
  assert.equal(request.refusal, RequestCode.UNAUTHORIZED);
}, OPTIONS);

authTest("the newest token's plan holds until that token expires", async (rig) => {
  const peer = await rig.holder({ publish: "" }, { query: "&profile=dsl" });
  await rig.settled(ASK.PUBLISH(peer, "a", await bearing({ profile: "basic", until: 9 })));
  await rig.settled(ASK.PUBLISH(peer, "b", await bearing({ profile: "gold", until: 5 })));
  for (const [time, name] of [[4990, "gold"], [5010, "basic"], [9010, "dsl"]]) {
    await rig.reach(time);
    assert.equal(newest(rig).profile.name, name);
  }
}, OPTIONS);

authTest("renewing a plan does not undo the operator's reshaping", async (rig) => {
  const request = await rig.settled(
    ASK.PUBLISH(await rig.holder({ publish: "", profile: "gold", until: 5 }), "a"),
  );
  newest(rig).reshape(shippedProfile("3g"));
  request.update(await bearing({ publish: "", profile: "gold" }));
  await rig.reach(6000);
  assert.equal(newest(rig).profile.name, "3g");
}, OPTIONS);
