import type { Request } from "../../session/mod.ts";
import { RequestError } from "../../wire/mod.ts";
import { reaches } from "../reach.ts";
import type { Track } from "../track/track.ts";
import type { Serving } from "./serving.ts";

/**
 * Counts a request that may have to be passed to another relay against its session's share of the scope's links.
 * Returns false, having refused the request, if the session has had its share.
 */
export function claimLink(
  track: Track,
  request: Request,
  { session, scope, reach, trusted }: Serving,
): boolean {
  if (trusted || !reaches(reach, "remote") || !scope.remote.mayHave(track.name)) return true;
  const claim = scope.remote.shares.claim(session);
  if (claim instanceof RequestError) {
    request.reject(claim);
    // The track may have been made for this request alone.
    track.hold()();
    return false;
  }
  request.over.then(claim);
  return true;
}
