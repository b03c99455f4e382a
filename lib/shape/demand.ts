import { compareIds, type Id } from "../wire/mod.ts";
import type { ShapeClass } from "./profile.ts";

/** A subscription or a FETCH, as its streams share it. */
export interface Requester {
  /** The subscriber's priority. */
  readonly priority: number;
  readonly descending: boolean;
}

/** One stream's claim on the link: the Object that it would send next. Its owner keeps the fields current. */
export interface Demand {
  readonly requester: Requester;
  readonly shapeClass: ShapeClass;
  readonly bytes: number;
  /** When the Object joined its queue. */
  readonly since: number;
  /** The subscriber's priority, if this stream has its own, as a fill may. */
  readonly subscriberPriority?: number;
  readonly publisherPriority: number;
  readonly group: Id;
  /** Breaks ties within a Group: {@linkcode FILL}, then {@linkcode DATAGRAM}, then Subgroup IDs. */
  readonly subgroup: Id;
  /** Whether it is a fill whose Group Order differs from its subscription's, and so yields to it. */
  readonly yields?: boolean;
}

/** The `subgroup` of a fill's or a FETCH's {@linkcode Demand}. */
export const FILL = -2;

/** The `subgroup` of a datagram's {@linkcode Demand}. */
export const DATAGRAM = -1;

/** Negative when `a` goes first by the two priorities (section 5.1.2, rules 1 and 2). */
export function byPriority(a: Demand, b: Demand): number {
  return (a.subscriberPriority ?? a.requester.priority) - (b.subscriberPriority ?? b.requester.priority) ||
    a.publisherPriority - b.publisherPriority;
}

/** Negative when `a` goes first among two streams of one subscription (section 5.1.2, rules 3 and 4). */
export function byPosition(a: Demand, b: Demand): number {
  if (a.group === b.group) return compareIds(a.subgroup, b.subgroup);
  return Number(a.yields ?? false) - Number(b.yields ?? false) ||
    compareIds(a.group, b.group) * (a.requester.descending ? -1 : 1);
}
