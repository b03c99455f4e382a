import assert from "node:assert/strict";
import { RequestCode, RequestError, ResetCode } from "../../lib/wire/mod.ts";
import { sessionTest, TRACK } from "./harness.ts";

const REFUSAL = { kind: "REQUEST_ERROR", error: new RequestError(RequestCode.DOES_NOT_EXIST, "") };

for (const resets of [true, false]) {
  const link = resets ? "with resets" : "without resets";

  sessionTest(
    `a receipt takes a Request ID, and ends its stream once refused, ${link}`,
    { resets },
    async (rig) => {
      const receipt = rig.session.receipt();
      await rig.tick();
      const [stream] = rig.bidis;
      stream.write(REFUSAL).fin();
      assert.equal(await rig.clock.run(receipt), true);
      const { request } = await rig.ask({ kind: "TRACK_STATUS", track: TRACK });
      const [{ kind, id, track }] = stream.messages;
      assert.deepEqual([kind, track.namespace, id, request.message.id], ["TRACK_STATUS", [".session"], 1, 3]);
      assert.equal(stream.end, "fin");
    },
  );

  sessionTest(`a receipt is given up after ten seconds, ${link}`, { resets }, async (rig) => {
    const began = rig.clock.now();
    assert.equal(await rig.clock.run(rig.session.receipt()), false);
    assert.equal(Math.floor((rig.clock.now() - began) / 1000), 10);
    await rig.tick();
    assert.equal(rig.bidis[0].end, resets ? `reset ${ResetCode.CANCELLED}` : "fin");
    assert.equal(rig.session.givesReceipts, false);
  });
}

sessionTest("the end of the session is no receipt", { closes: [0, /over/] }, async (rig) => {
  const receipt = rig.session.receipt();
  await rig.tick();
  rig.session.close(0, "over");
  assert.deepEqual(await rig.clock.run(Promise.all([receipt, rig.session.receipt()])), [false, false]);
});
