/** Checks of an application's arguments, made before anything is sent or kept. */

import { encodePairs, holdsInteger, type Id, type Location, MAX_ID, type Pair, toId } from "../wire/mod.ts";

const MAX_VALUE_BYTES = 0xffff;

/** The ID in its one form. Throws a RangeError that names it as `what` if it is not an unsigned 64-bit integer. */
export function checkInteger(id: Id, what: string): Id {
  if (!(typeof id === "bigint" || Number.isInteger(id)) || id < 0 || id > MAX_ID) {
    throw new RangeError(`${what} must be an integer from 0 to 2^64 - 1, not ${id}`);
  }
  return toId(id);
}

/** Throws a RangeError if either ID is illegal. */
export function checkLocation({ group, object }: Location): Location {
  return { group: checkInteger(group, "a Group ID"), object: checkInteger(object, "an Object ID") };
}

/** Throws a RangeError if a priority is given and does not fit its byte. */
export function checkPriority(priority: number | undefined): number | undefined {
  if (priority === undefined || (Number.isInteger(priority) && priority >= 0 && priority <= 255)) {
    return priority;
  }
  throw new RangeError(`a priority must be an integer from 0 to 255, not ${priority}`);
}

/** Whole milliseconds, rounded up because 0 means none. Throws a RangeError if `ms` is no length of time. */
export function checkDuration(ms: number | undefined, what: string): number | undefined {
  if (ms === undefined) return undefined;
  if (typeof ms === "number" && ms >= 0) return Math.min(Math.ceil(ms), Number.MAX_SAFE_INTEGER);
  throw new RangeError(`${what} must be 0 or more milliseconds, not ${ms}`);
}

/** Encodes Properties. Throws a RangeError if a peer could not parse them, or they take over `limit` bytes. */
export function checkProperties(pairs: readonly Pair[], limit: number): Uint8Array {
  for (const { type, value } of pairs) {
    if (holdsInteger(checkInteger(type, "a Property's type"))) checkInteger(value as Id, `Property ${type}`);
    else if (!(value instanceof Uint8Array) || value.length > MAX_VALUE_BYTES) {
      throw new RangeError(`Property ${type} must be a Uint8Array of at most ${MAX_VALUE_BYTES} bytes`);
    }
  }
  const bytes = encodePairs(pairs);
  if (bytes.length > limit) throw new RangeError(`Properties may take at most ${limit} bytes`);
  return bytes;
}
