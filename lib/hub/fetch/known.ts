import { compare, type Id, type Location, type Range, successor } from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";

/**
 * Whether the log has each Location of a range, or knows it to be empty.
 * @param outside A Subgroup whose Objects do not count.
 */
export function isKnown(log: TrackLog, { start, end }: Range, outside?: Id): boolean {
  for (let at: Location = start;;) {
    const item = log.covering(at);
    if (!item || (outside !== undefined && "subgroup" in item && item.subgroup === outside)) return false;
    if (compare(item.end, end) >= 0) return true;
    at = successor(item.end);
  }
}
