import assert from "node:assert/strict";
import { DoneCode, SessionCode } from "../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../support/rig.ts";

async function watching(rig, options) {
  const peer = rig.peer(options);
  const publisher = await rig.settled(peer.publish(TRACK));
  const client = await rig.client();
  const reader = await rig.clock.run(client.subscribe("live", "video"));
  return { peer, publisher, client, ended: () => rig.clock.run(reader.ended) };
}

rigTest("a publisher that closes its session has not ended its track", async (rig) => {
  const { peer, ended } = await watching(rig);
  rig.link(peer).client.close(SessionCode.NO_ERROR, "");
  assert.deepEqual(await ended(), {
    code: DoneCode.INTERNAL_ERROR,
    reason: "the publisher closed its session",
  });
});

rigTest("a bare FIN breaks a subscription off", async (rig) => {
  const { publisher, ended } = await watching(rig);
  publisher.output.fin();
  const reason = "the publisher broke off the subscription";
  assert.deepEqual(await ended(), { code: DoneCode.INTERNAL_ERROR, reason });
});

rigTest("a bare FIN ends the track of a peer that never sends PUBLISH_DONE", async (rig) => {
  const { publisher, ended } = await watching(rig, { implementation: "moq-lite-js", draft: 18 });
  publisher.output.fin();
  assert.deepEqual(await ended(), { code: DoneCode.TRACK_ENDED, reason: "" });
});

for (
  const [closeCode, code, reason] of [
    [SessionCode.NO_ERROR, DoneCode.INTERNAL_ERROR, "why"],
    [SessionCode.EXPIRED_AUTH_TOKEN, DoneCode.EXPIRED_AUTH_TOKEN, "EXPIRED_AUTH_TOKEN: why"],
    [SessionCode.GOAWAY_TIMEOUT, DoneCode.GOING_AWAY, "GOAWAY_TIMEOUT: why"],
  ]
) {
  rigTest(`a reader learns that the relay closed the session with code ${closeCode}`, async (rig) => {
    const { client, ended } = await watching(rig);
    rig.link(client).server.close(closeCode, "why");
    assert.deepEqual(await ended(), { code, reason: `the relay closed its session: ${reason}`, lost: true });
  });
}
