/** Why a subscription ended, including when no PUBLISH_DONE says so. */

import type { CloseInfo } from "../../transport/connection.ts";
import { CLOSE_CODES, codeName, DoneCode, SessionCode } from "../../wire/mod.ts";

/** How much of a session's close reason is repeated, so that the whole fits a PUBLISH_DONE. */
const MAX_QUOTED = 200;

/** The close codes that have a counterpart among the codes of PUBLISH_DONE. */
const DONE_CODES: ReadonlyMap<number, number> = new Map([
  [SessionCode.UNAUTHORIZED, DoneCode.UNAUTHORIZED],
  [SessionCode.EXPIRED_AUTH_TOKEN, DoneCode.EXPIRED_AUTH_TOKEN],
  [SessionCode.GOAWAY_TIMEOUT, DoneCode.GOING_AWAY],
]);

/** Why a subscription ended. */
export interface TrackEnd {
  /** One of `DoneCode`. A subscription that broke off never has TRACK_ENDED. */
  readonly code: number;
  /** Why, in words. It may be empty. */
  readonly reason: string;
  /** Whether the session or the request broke off, with no PUBLISH_DONE. */
  readonly lost?: boolean;
}

/**
 * The end of a subscription that had no PUBLISH_DONE.
 * @param peer What the reason calls the other end.
 * @param closed How the session ended, unless only the request did.
 */
export function brokenOff(peer: string, closed: CloseInfo | undefined): TrackEnd {
  const code = DONE_CODES.get(closed?.code ?? SessionCode.NO_ERROR) ?? DoneCode.INTERNAL_ERROR;
  return { code, reason: closed ? describe(peer, closed) : `${peer} broke off the subscription`, lost: true };
}

function describe(peer: string, { code, reason, local }: CloseInfo): string {
  if (code === undefined) return `the connection to ${peer} was lost`;
  const details = [code !== SessionCode.NO_ERROR && codeName(CLOSE_CODES, code), reason.slice(0, MAX_QUOTED)];
  const what = local ? `the session with ${peer} was closed` : `${peer} closed its session`;
  return [what, ...details].filter(Boolean).join(": ");
}
