import assert from "node:assert/strict";
import { FETCH_HEADER, FetchEncoder, TrackProperties, Writer } from "../../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { itemsOf, objectAt } from "./support.ts";

/** Accepts a FETCH for Object 0 of Group 0, and returns its stream and that Object's bytes. */
function answer(asked, size) {
  const end = { group: 0, object: 0 };
  asked.send({ kind: "FETCH_OK", end, endOfTrack: false, params: {}, properties: TrackProperties.NONE });
  const header = new Writer().varint(FETCH_HEADER).varint(asked.messages[0].id).finish();
  const writer = new Writer();
  new FetchEncoder(false, asked.peer.draft.fetch).write(
    writer,
    objectAt(0, 0, { payload: new Uint8Array(size) }),
  );
  return [asked.peer.open().write(header), writer.finish()];
}

for (const [rate, arrives] of [[2, false], [10_000, true]]) {
  rigTest(
    `an upstream that sends ${rate} bytes a second is ${arrives ? "awaited" : "given up"}`,
    async (rig) => {
      const publisher = await rig.publisher();
      await rig.settled(publisher.subgroup(0, { first: false }).objects(1));
      const fetch = await rig.settled(rig.peer().fetch(TRACK));
      const [stream, bytes] = answer(publisher.peer.requests[0], 115_000);
      for (let second = 0; second < 12; second++) {
        stream.write(bytes.subarray(second * rate, (second + 1) * rate));
        await rig.settle(1000);
      }
      assert.deepEqual(
        itemsOf(fetch).filter((item) => /^\d+\/\d+$/.test(item)),
        arrives ? ["0/0", "0/1"] : ["0/1"],
      );
    },
  );
}

rigTest("a FETCH that one publisher ignores goes on to another", async (rig) => {
  const publishers = [await rig.announcer(), await rig.announcer()];
  let asked = 0;
  for (const publisher of publishers) {
    publisher.onRequest = (request) => {
      if (asked++ === 0) return;
      const [stream, bytes] = answer(request, 10);
      stream.write(bytes).fin();
    };
  }
  const fetch = rig.peer().fetch(TRACK);
  await rig.settle(2200);
  assert.deepEqual([fetch.refusal, itemsOf(fetch)[0]], [undefined, "0/0"]);
});
