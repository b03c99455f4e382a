import type { Request } from "../../session/mod.ts";
import { RequestError } from "../../wire/mod.ts";
import { isWithin, reaches } from "../reach.ts";
import { TrackClaim } from "../remote/track_claim.ts";
import type { Track } from "../track/track.ts";
import type { Serving } from "./serving.ts";

/**
 * Counts a request that may have to be passed to another relay against its session's share of the scope's links.
 * Returns false, having refused the request, if the session has had its share.
 */
export function claimLink(track: Track, request: Request, serving: Serving): boolean {
  if (!usesShare(track, serving)) return true;
  const release = serving.scope.remote.shares.claim(serving.session);
  if (release instanceof RequestError) return refuse(track, request, release);
  request.over.then(release);
  return true;
}

/** As {@linkcode claimLink}, for a request that is served by the track's one subscription at the other relay. */
export function claimTrack(track: Track, request: Request, serving: Serving): boolean {
  if (!usesShare(track, serving)) return true;
  const { session, scope: { remote: { shares } } } = serving;
  if (!track.live) {
    // Even where the track has its place, each request may have the other relay asked again.
    const outcome = track.claim ? shares.pace(session) : shares.claim(session);
    if (outcome instanceof RequestError) return refuse(track, request, outcome);
    if (outcome) track.claim = new TrackClaim(shares, session, outcome);
  }
  if (track.claim) request.over.then(track.claim.join(session));
  return true;
}

function usesShare(track: Track, { scope, reach, trusted }: Serving): boolean {
  return !trusted && reaches(reach, "remote") && (scope.remote.mayHave(track.name) || endedElsewhere(track));
}

/** Whether the track has ended at another relay, which may still be asked for its past. */
function endedElsewhere({ log, publishers: { upstreams } }: Track): boolean {
  return log.provenance.formerSessions.some((session) =>
    isWithin("outside", { publisher: upstreams.publisherOf(session) })
  );
}

function refuse(track: Track, request: Request, error: RequestError): false {
  request.reject(error);
  // The track may have been made for this request alone.
  track.hold()();
  return false;
}
