import assert from "node:assert/strict";
import { DoneCode, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { ASK, authTest, bearing } from "../auth/support.ts";
import { times } from "../limits/support.ts";
import { rigTest, TRACK } from "../support/rig.ts";

const GREASE = 0x9d;

authTest("an expired token ends a subscription with a code of the subscriber's draft", async (rig) => {
  await rig.stage("room");
  const params = await bearing({ subscribe: "room", until: 5 });
  const viewers = [18, 22, 23].map((draft) => ASK.SUBSCRIBE(rig.peer({ draft }), "room", params));
  await rig.reach(5010);
  const ends = viewers.map((viewer) => viewer.last("PUBLISH_DONE"));
  const { UNAUTHORIZED, EXPIRED_AUTH_TOKEN } = DoneCode;
  assert.deepEqual(ends.map(({ code }) => code), [UNAUTHORIZED, UNAUTHORIZED, EXPIRED_AUTH_TOKEN]);
  for (const { reason } of ends) assert.match(reason, /expired/);
});

for (
  const [code, draft, expected] of [
    [RequestCode.UNAVAILABLE, 23, RequestCode.UNAVAILABLE],
    [RequestCode.UNAVAILABLE, 22, RequestCode.EXCESSIVE_LOAD],
    [RequestCode.INVALID_FILTER, 18, RequestCode.INVALID_RANGE],
    [RequestCode.INVALID_JOINING_REQUEST_ID, 22, RequestCode.INTERNAL_ERROR],
    [GREASE, 22, RequestCode.INTERNAL_ERROR],
  ]
) {
  rigTest(`a publisher's refusal ${code} reaches draft ${draft} as ${expected}`, async (rig) => {
    (await rig.announcer("live", { draft: 23 })).onRequest = (request) => request.refuse(code);
    assert.equal((await rig.subscriber({}, { draft })).refusal, expected);
  });
}

rigTest("a PUBLISH_DONE code that no draft has is passed on as INTERNAL_ERROR", async (rig) => {
  const [publisher, viewer] = [await rig.publisher(), await rig.subscriber()];
  publisher.done(GREASE, "why");
  await rig.settle(1000);
  assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.INTERNAL_ERROR);
});

rigTest("draft 18 is not closed with TOO_MANY_REQUEST_UPDATES, which it lacks", async (rig) => {
  const peer = rig.peer({ draft: 18 });
  await rig.announcer().then((announcer) => announcer.onRequest = undefined);
  const waiting = peer.subscribe(TRACK);
  await rig.settled(times(4, () => waiting.update({})));
  assert.equal(peer.closed.code, SessionCode.INTERNAL_ERROR);
}, { limits: { requestUpdates: 3 } });
