/** How a track's publishers stand, each for itself and against the others. */

import { compare, type Id, type Location } from "../../wire/mod.ts";
import type { Arrival } from "../cache/cached_object.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { hasRestarted } from "./restart.ts";
import type { Seat } from "./standby.ts";

/** What an arbiter knows of one publisher. */
export interface Standing {
  /** The order in which the publishers were established. */
  order: number;
  /** Until when its Objects may be the open Subgroups that another relay sends a new subscription, however old. */
  replaysUntil?: number;
  seat?: Seat;
  /** The Group of its last Object, and when that came. Absent before the first. */
  lastGroup?: Id;
  lastAt: number;
  /** Whether it has sent the same Object as another publisher, and so lags rather than starts over if it is behind. */
  redundant?: boolean;
  /** Its Largest Object, while it has yet to show by a later one that it is alive and of the present incarnation. */
  doubted?: Location;
  /** The Group in which it showed that, or came back after it was replaced. What it brought of earlier Groups may be a dead publisher's. */
  aliveFrom?: Id;
  /** Whether it has been warned of. */
  warned?: boolean;
}

/**
 * Whether a publisher that has just been established may go on with the incarnation that the log holds.
 * @param inUse Whether the track has another publisher that is heard, or a subscriber that this one may serve.
 */
export function continues(log: TrackLog, { session, params }: UpstreamSubscription, inUse: boolean): boolean {
  const { incarnation, largest } = params;
  const matches = incarnation && log.provenance.matches(incarnation);
  if (matches !== undefined) return matches;
  // Its Objects will show whether it has started over.
  if (inUse) return true;
  // A publisher that is asked again may serve the track from scratch, and then reports less than is held.
  return !!session && log.provenance.has(session, params) && !log.final && !!largest &&
    compare(largest, log.largest!) >= 0;
}

/** Whether a publisher that had reached `mark` has nothing new in this Location. One far lower has started over. */
export function isPast(location: Location, mark: Location): boolean {
  return compare(location, mark) <= 0 && !hasRestarted(location.group, mark.group);
}

/** Whether an Object shows that a publisher which had reached `mark` is alive. */
export function isNews(arrival: Arrival, mark: Location, { replaysUntil = -Infinity }: Standing): boolean {
  return arrival.at < replaysUntil ? compare(arrival, mark) > 0 : !isPast(arrival, mark);
}

/** Whether the first has a larger Largest Object than the second, if both have one. */
export function isAhead(one: { largest?: Location }, other: { largest?: Location }): boolean {
  return !!one.largest && !!other.largest && compare(one.largest, other.largest) > 0;
}

/** When any of the publishers last sent. One that has ended the track has no more to send. */
export function lastSent(upstreams: UpstreamSubscription[]): number {
  return upstreams.reduce(
    (latest, { writer }) => writer.endedTrack ? latest : Math.max(latest, writer.sentAt),
    -Infinity,
  );
}
