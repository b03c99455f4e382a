import { compare, type Id, type Location, type Range, successor } from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";

/**
 * Whether the log has each Location of a range, or knows it to be empty.
 * @param outside A Subgroup whose Objects do not count.
 */
export function isKnown(log: TrackLog, range: Range, outside?: Id): boolean {
  const search = findUnknown(log, range, outside);
  for (let step;;) if ((step = search.next()).done) return step.value === undefined;
}

/** Returns the first Location that keeps a range from being {@linkcode isKnown known}. Yields after each item. */
export function* findUnknown(
  log: TrackLog,
  { start, end }: Range,
  outside?: Id,
): Generator<void, Location | undefined> {
  for (let at: Location = start;; yield) {
    const item = log.covering(at);
    if (!item || (outside !== undefined && "subgroup" in item && item.subgroup === outside)) return at;
    if (compare(item.end, end) >= 0) return undefined;
    at = successor(item.end);
  }
}
