import { add, compare, earlier, type Location, predecessor, type Range } from "../../wire/mod.ts";
import { Entry } from "../cache/entry.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { Walk } from "./walk.ts";

/** What a log knows of a stretch of a Walk, which runs from the Location asked about to `through`. */
export type Stretch =
  | { readonly state: "held"; readonly entry: Entry }
  | { readonly state: "arriving" }
  | { readonly state: "absent"; readonly through: Location }
  /** `range` is the stretch as a FETCH would ask for it. */
  | { readonly state: "unknown"; readonly through: Location; readonly range: Range };

/** Looks a Location up, and finds how far the same holds in the Walk's order. */
export function survey(log: TrackLog, walk: Walk, at: Location): Stretch {
  const item = log.covering(at);
  if (item instanceof Entry && item.exists) return { state: "held", entry: item };
  const ceiling = walk.ceiling(at);
  // A descending Walk can take several Groups in one stretch, if it covers each of them whole.
  const spansGroups = (end: Location) =>
    walk.descending && compare(end, ceiling) === 0 && compare(at, walk.startOf(at.group)) === 0;

  if (item) {
    const end = earlier(item.end, ceiling);
    const lowest = walk.startOf(item.object === 0 ? item.group : add(item.group, 1));
    return {
      state: "absent",
      through: spansGroups(end) && lowest.group < at.group ? walk.ceiling(lowest) : end,
    };
  }
  const next = log.knownFrom(at);
  if (next && compare(next, at) === 0) return { state: "arriving" };
  const end = next ? earlier(predecessor(next), ceiling) : ceiling;
  if (!spansGroups(end)) return { state: "unknown", through: end, range: { start: at, end } };
  const below = log.knownBefore(at);
  const start = earlier(at, walk.startOf(below ? add(below.group, 1) : 0));
  return { state: "unknown", through: walk.ceiling(start), range: { start, end } };
}
