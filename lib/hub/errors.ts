/** A publisher's refusals and endings as a subscriber should hear them. */

import { RequestEnded, type TrackEnd } from "../session/mod.ts";
import { codeName, DoneCode, RequestCode, RequestError } from "../wire/mod.ts";

/** The refusal of a track that nobody offers. */
export const NO_PUBLISHER: RequestError = new RequestError(
  RequestCode.DOES_NOT_EXIST,
  "nobody publishes that track",
);

/** The refusal of a track that only another relay could have had. */
export const UNREACHABLE: RequestError = new RequestError(
  RequestCode.INTERNAL_ERROR,
  "the relay to ask for that cannot be reached",
  { retry: 1001 },
);

/** A publisher's refusal as a subscriber should hear it. Some codes are about the relay's own session. */
export function forwardable(error: RequestError): RequestError {
  const { GOING_AWAY, MALFORMED_AUTH_TOKEN, EXPIRED_AUTH_TOKEN, DOES_NOT_EXIST } = RequestCode;
  const ours: number[] = [
    GOING_AWAY,
    MALFORMED_AUTH_TOKEN,
    EXPIRED_AUTH_TOKEN,
    RequestCode.DUPLICATE_SUBSCRIPTION,
  ];
  const { code, retry, redirect } = error;
  // A Redirect to another track name can be passed on, but one with a URI would lead subscribers around the relay.
  if (!(error instanceof RequestEnded || ours.includes(code) || redirect?.uri)) return error;
  return new RequestError(DOES_NOT_EXIST, "the publisher did not serve the track", { retry });
}

/** A publisher's PUBLISH_DONE as a subscriber should hear it. Some codes would seem to blame the subscriber. */
export function forwardableEnd(end: TrackEnd): TrackEnd {
  const { UNAUTHORIZED, GOING_AWAY, TOO_FAR_BEHIND, EXPIRED, EXPIRED_AUTH_TOKEN, UPDATE_FAILED } = DoneCode;
  const ours: number[] = [
    UNAUTHORIZED,
    GOING_AWAY,
    TOO_FAR_BEHIND,
    EXPIRED,
    EXPIRED_AUTH_TOKEN,
    UPDATE_FAILED,
    DoneCode.SUBSCRIPTION_ENDED,
  ];
  if (!ours.includes(end.code)) return end;
  const reason = `the publisher ended the relay's subscription with ${codeName(DoneCode, end.code)}`;
  return { code: DoneCode.INTERNAL_ERROR, reason };
}

/** The PUBLISH_DONE of a subscription whose token has expired, or whose update was refused by a limit or a token. */
export function revocation({ code, message: reason }: RequestError): TrackEnd {
  if (code === RequestCode.EXPIRED_AUTH_TOKEN) return { code: DoneCode.EXPIRED_AUTH_TOKEN, reason };
  return { code: DoneCode.UPDATE_FAILED, reason };
}

/** The refusal of a further publisher of a track that has as many as it may. */
export const TOO_MANY_PUBLISHERS: RequestError = new RequestError(
  RequestCode.EXCESSIVE_LOAD,
  "the track has too many publishers",
  { retry: 1001 },
);
