import assert from "node:assert/strict";
import { mock } from "node:test";
import { TrackSender } from "../../../lib/session/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { rigTestBothWays } from "../../support/rig.ts";
import { doneCode, lastPeer, range } from "./shaping.ts";

rigTestBothWays("hundreds of open streams are all ended before PUBLISH_DONE is sent", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const { session } = lastPeer(rig);
  const [open, { streams }] = [new Set(), session];
  const openStream = streams.open.bind(streams);
  streams.open = (...parts) => {
    const stream = openStream(...parts);
    open.add(stream);
    return stream;
  };
  for (const subgroup of range(0, 300)) publisher.subgroup(0, { subgroup }).objects(subgroup);
  await rig.settle(100);
  assert.equal(subscriber.streams.length, 300);

  let unended;
  const abort = TrackSender.prototype.abort;
  const spy = mock.method(TrackSender.prototype, "abort", function (end) {
    unended ??= [...open].filter(({ ended }) => !ended).length;
    abort.call(this, end);
  });
  // The second copy of an Object differs, which makes the track malformed.
  await rig.settled(publisher.subgroup(0).object(0, "other"));
  spy.mock.restore();
  assert.deepEqual([doneCode(subscriber), unended], [DoneCode.MALFORMED_TRACK, 0]);
});
