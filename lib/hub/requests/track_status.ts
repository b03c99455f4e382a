import { type Request, requestOk } from "../../session/mod.ts";
import { type Incarnation, RequestCode, RequestError } from "../../wire/mod.ts";
import type { Reach } from "../reach.ts";
import type { Track } from "../track/track.ts";
import { awaitPublisher } from "./await_publisher.ts";
import { claimLink } from "./link_share.ts";
import type { Serving } from "./serving.ts";

const SUPERSEDED = new RequestError(RequestCode.DOES_NOT_EXIST, "that incarnation of the track is over");

/** Serves a TRACK_STATUS by subscribing, which works even with publishers that ignore that request (section 9.13). */
export function serveTrackStatus(request: Request<"TRACK_STATUS">, serving: Serving): void {
  const { session, scope, reach } = serving;
  const track = scope.track(request.message.track);
  const { params } = request.message;
  const start = () => {
    request.accept(requestOk({ largest: track.log.largest }, track.log.propertiesFor(params)));
    request.finish();
    return undefined;
  };
  if (!params.incarnation) return awaitPublisher(track, request, { serving, start });
  if (!track.live && !claimLink(track, request, serving)) return;
  session.spawn(
    isCurrent(track, params.incarnation, reach).then((yes) => yes ? start() : request.reject(SUPERSEDED)),
  );
}

/** Another Sluice relay asks whether what it has cached is still the track. That needs no subscription. */
async function isCurrent(track: Track, { relay, serial }: Incarnation, reach: Reach): Promise<boolean> {
  const release = track.hold();
  const fetches = track.upstreamFetches(reach);
  await fetches.prepare();
  const present = track.publishers.nameOf(track.log);
  const current = present.relay === relay && present.serial === serial && fetches.isCurrent;
  release();
  return current;
}
