import assert from "node:assert/strict";
import { RequestCode } from "../../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import { range } from "../delivery/shaping.ts";
import { fetchesTo, fetchFrom, objectAt, serve } from "./support.ts";

rigTest("FETCHes that wait their turn are not answered from a track that proved malformed", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = (request) => serve(request, [objectAt(0, 0)]);
  await rig.settled(fetchFrom(rig));
  publisher.onRequest = () => {};
  const peer = rig.peer();
  const fetches = await rig.settled(range(0, 200).map(() => peer.fetch(TRACK)));
  serve(fetchesTo(publisher).at(-1), [objectAt(0, 0, "other")]);
  await rig.settle(100);
  // The first turn's FETCHes are answered before the contradiction has been read.
  const refusals = new Set(fetches.slice(100).map(({ refusal }) => refusal));
  assert.deepEqual([...refusals], [RequestCode.MALFORMED_TRACK]);
});
