import assert from "node:assert/strict";
import { requestOk } from "../../../lib/session/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { at, fetchFrom, itemsOf, objectAt, respond } from "./support.ts";

const LATEST = { draft: 23 };

for (const [ends, held] of [["group", at(0, 3)], ["track", at(0, 3)], ["track", at(1, 0)]]) {
  rigTest(
    `a fetched end of ${ends} before the held ${held.group}/${held.object} makes the track malformed`,
    async (rig) => {
      const [publisher, subscriber] = [await rig.publisher({}, LATEST), await rig.subscriber()];
      publisher.peer.onRequest = (request) =>
        respond(request.send(requestOk({}))).items(objectAt(0, 0), { ...at(0, 0), ends }).fin();
      await rig.settled(publisher.datagram(held));
      const fetch = await rig.settled(fetchFrom(rig, {}, LATEST));
      assert.equal(subscriber.last("PUBLISH_DONE")?.code, DoneCode.MALFORMED_TRACK);
      assert.equal(fetch.peer.closed, undefined);
    },
  );
}

rigTest("a response has no more of a Group once it has marked its end, whatever comes later", async (rig) => {
  const publisher = await rig.publisher();
  publisher.subgroup(0, { endsGroup: true }).object(0, "x".repeat(500_000)).fin();
  await rig.settled(publisher.datagram(at(1, 0)));
  const peer = rig.peer({ ...LATEST, streamWindow: 1000 });
  peer.stopReading();
  const fetch = peer.fetch(TRACK);
  // The cache forgets that the Group has ended.
  await rig.settle(3000);
  await rig.settled(publisher.datagram(at(0, 1)));
  peer.resumeReading();
  await rig.settle(2000);
  assert.deepEqual(itemsOf(fetch), ["0/0", "end of group", "1/0"]);
}, { cache: { age: 1000 } });
