import { RequestCode, type RequestError } from "../../wire/mod.ts";
import { getsEndedTrack } from "../reach.ts";
import type { Interest } from "./interest.ts";
import type { Publishers } from "./publishers.ts";

/** Accepts each pending request that has a publisher, and gives this refusal to those that have none to wait for. */
export function answerPending(
  { pending, subscribers }: Interest,
  publishers: Publishers,
  refusal: RequestError,
): void {
  const { upstreams } = publishers;
  // That is a verdict on the track, whoever else may publish it (section 3.7).
  const final = refusal.code === RequestCode.UNSUPPORTED_EXTENSION;
  if (pending.size > 0) publishers.resume();
  for (const request of pending) {
    const { log, bornAt, handover: { end } } = publishers;
    const live = upstreams.live(request.reach);
    if (!live && !final && (upstreams.asking(request.reach) || request.patient)) continue;
    if (
      live && request.needsLargest && !upstreams.upToDate && upstreams.some(({ refreshing }) => refreshing)
    ) continue;
    pending.delete(request);
    if (live) {
      const subscriber = request.start();
      if (subscriber) subscribers.add(subscriber);
    } else if (!log.isEmpty && getsEndedTrack(request.reach, log.clock.now() - bornAt)) {
      request.start()?.finish(end);
    } else request.refuse(refusal);
  }
}
