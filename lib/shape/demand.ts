import { compareIds, type Id } from "../wire/mod.ts";
import type { ShapeClass, ShapeProfile } from "./profile.ts";

/** A subscription or a FETCH, as its streams share it. */
export interface Requester {
  /** The subscriber's priority. */
  readonly priority: number;
  /** Whether newer Groups go first. */
  readonly descending: boolean;
}

/**
 * One stream's claim on the link: the Object that it would send next. Its owner keeps the fields current.
 *
 * A Demand that waits keeps the place that it had when it was last given to `Scheduler.demand` or `Scheduler.acquire`.
 * After a change, also of `requester.priority`, give each waiting Demand that the change concerns to `demand` again.
 */
export interface Demand {
  /** The request that the stream serves. */
  readonly requester: Requester;
  /** The Object's class. */
  readonly shapeClass: ShapeClass;
  /** The Object's size. */
  readonly bytes: number;
  /** When the Object joined its queue. */
  readonly since: number;
  /** The subscriber's priority, if this stream has its own, as a fill may. */
  readonly subscriberPriority?: number;
  /** The publisher's priority. */
  readonly publisherPriority: number;
  /** The Object's Group ID. */
  readonly group: Id;
  /** Breaks ties within a Group: {@linkcode FILL}, then {@linkcode DATAGRAM}, then Subgroup IDs. */
  readonly subgroup: Id;
  /** Whether it is a fill whose Group Order differs from its subscription's, and so yields to it. */
  readonly yields?: boolean;
  /** Whether the Object would open a stream, for which the peer may have given no credit. */
  readonly needsStream?: boolean;
}

/** Where a stream stands among those of its subscription. */
export type Position = Pick<Demand, "group" | "subgroup" | "yields">;

/** The `subgroup` of a fill's or a FETCH's {@linkcode Demand}. */
export const FILL = -2;

/** The `subgroup` of a datagram's {@linkcode Demand}. */
export const DATAGRAM = -1;

/** The two priorities as one number of 16 bits. Lower goes first (section 5.1.2, rules 1 and 2). */
export function priorityOf(demand: Demand): number {
  return (demand.subscriberPriority ?? demand.requester.priority) * 256 + demand.publisherPriority;
}

/** The class's rank, where the discipline heeds it, and then the two priorities, as one number. Higher goes first. */
export function urgencyOf(demand: Demand, discipline: ShapeProfile["discipline"]): number {
  // A fetch stream opens before its first Object has a class.
  const rank = discipline === "strict" ? demand.shapeClass?.rank ?? 0 : 0;
  return rank * 0x10000 + 0xffff - priorityOf(demand);
}

/** Negative when `a` goes first among two streams of one subscription (section 5.1.2, rules 3 and 4). */
export function byPosition(a: Position, b: Position, descending: boolean): number {
  if (a.group === b.group) return compareIds(a.subgroup, b.subgroup);
  return Number(a.yields ?? false) - Number(b.yields ?? false) ||
    compareIds(a.group, b.group) * (descending ? -1 : 1);
}
