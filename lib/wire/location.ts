import { add, compareIds, type Id, MAX_ID, subtract } from "./id.ts";

/** An Object's place in its track (section 8.2). */
export interface Location {
  /** The Group ID. */
  readonly group: Id;
  /** The Object ID within that Group. */
  readonly object: Id;
}

/** Locations from `start` to `end`, both included. Empty when `start` is the greater. */
export interface Range {
  /** The first Location. */
  readonly start: Location;
  /** The last Location. */
  readonly end: Location;
}

/** The lowest Location. */
export const FIRST: Location = { group: 0, object: 0 };

/** The highest Location. */
export const LAST: Location = { group: MAX_ID, object: MAX_ID };

/** Orders Locations ascending. */
export function compare(a: Location, b: Location): number {
  return compareIds(a.group, b.group) || compareIds(a.object, b.object);
}

/** The lesser of two Locations. */
export function earlier(a: Location, b: Location): Location {
  return compare(a, b) <= 0 ? a : b;
}

/** The greater of two Locations. */
export function later(a: Location, b: Location): Location {
  return compare(a, b) >= 0 ? a : b;
}

/** The next Location. The successor of {@linkcode LAST} cannot be encoded, but still compares as greater. */
export function successor({ group, object }: Location): Location {
  return object === MAX_ID ? { group: add(group, 1), object: 0 } : { group, object: add(object, 1) };
}

/** The previous Location. The predecessor of {@linkcode FIRST} cannot be encoded, but still compares as less. */
export function predecessor({ group, object }: Location): Location {
  return object === 0 ? endOfGroup(subtract(group, 1)) : { group, object: subtract(object, 1) };
}

/** The highest Location that a Group can have. */
export function endOfGroup(group: Id): Location {
  return { group, object: MAX_ID };
}

/** Whether the Location lies in the range. */
export function contains(range: Range, location: Location): boolean {
  return compare(range.start, location) <= 0 && compare(location, range.end) <= 0;
}

/** Whether the range holds no Location. */
export function isEmpty(range: Range): boolean {
  return compare(range.start, range.end) > 0;
}
