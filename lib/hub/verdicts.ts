/** A publisher's refusals and endings as a subscriber should hear them. */

import { RequestEnded, type TrackEnd } from "../session/mod.ts";
import { codeName, DoneCode, RequestCode, RequestError } from "../wire/mod.ts";

/** The refusal of a track that nobody offers. */
export const NO_PUBLISHER: RequestError = new RequestError(
  RequestCode.DOES_NOT_EXIST,
  "nobody publishes that track",
);

/** A publisher's refusal as a subscriber should hear it. Some codes are about the relay's own session. */
export function forwardable(error: RequestError): RequestError {
  const { GOING_AWAY, REDIRECT, DOES_NOT_EXIST } = RequestCode;
  const ours = error instanceof RequestEnded || error.code === GOING_AWAY || error.code === REDIRECT;
  return ours ? new RequestError(DOES_NOT_EXIST, "the publisher did not serve the track") : error;
}

/** A publisher's PUBLISH_DONE as a subscriber should hear it, who would take some codes for its own fault. */
export function forwardableEnd(end: TrackEnd): TrackEnd {
  const { UNAUTHORIZED, GOING_AWAY, TOO_FAR_BEHIND, EXPIRED, UPDATE_FAILED, INTERNAL_ERROR } = DoneCode;
  const ours: number[] = [UNAUTHORIZED, GOING_AWAY, TOO_FAR_BEHIND, EXPIRED, UPDATE_FAILED];
  if (!ours.includes(end.code)) return end;
  const reason = `the publisher ended the relay's subscription with ${codeName(DoneCode, end.code)}`;
  return { code: INTERNAL_ERROR, reason };
}
