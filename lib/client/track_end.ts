/** What the end of a subscription says of its track. */

import { RESTARTED } from "../hub/track/restart.ts";
import type { TrackEnd } from "../session/mod.ts";
import { DoneCode } from "../wire/mod.ts";
import { DeliveryError } from "./delivery_error.ts";

/** Whether a Sluice relay ended the subscription because the track has started over. */
export function isRestart({ code, reason }: TrackEnd): boolean {
  return code === RESTARTED.code && reason === RESTARTED.reason;
}

/** Whether the publisher ended the track, and the subscription lasted until then. */
export function isComplete(end: TrackEnd): boolean {
  return end.code === DoneCode.TRACK_ENDED && !isRestart(end);
}

/** What a reliable subscription throws when it has ended and its track has not. */
export function endedEarly({ code, reason }: TrackEnd): DeliveryError {
  return new DeliveryError(`the subscription ended before the track did: ${reason || `code ${code}`}`);
}
