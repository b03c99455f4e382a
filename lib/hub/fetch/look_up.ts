import { add, compare, earlier, type Location, predecessor, type Range } from "../../wire/mod.ts";
import { CachedObject } from "../cache/cached_object.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { FetchOrder } from "./order.ts";

/** What a log knows of a span of a response, which runs from the Location asked about to `through`. */
export type Span =
  | { readonly state: "held"; readonly entry: CachedObject }
  | { readonly state: "arriving" }
  | { readonly state: "absent"; readonly through: Location }
  /** `range` is the span as a FETCH would ask for it. */
  | { readonly state: "unknown"; readonly through: Location; readonly range: Range };

/** Looks a Location up, and finds how far the same holds in the response's order. */
export function lookUp(log: TrackLog, order: FetchOrder, at: Location): Span {
  const item = log.covering(at);
  if (item instanceof CachedObject && item.exists) return { state: "held", entry: item };
  const ceiling = order.ceiling(at);
  // A descending response can take several Groups in one span, if it covers each of them whole.
  const spansGroups = (end: Location) =>
    order.descending && compare(end, ceiling) === 0 && compare(at, order.startOf(at.group)) === 0;

  if (item) {
    const end = earlier(item.end, ceiling);
    const lowest = order.startOf(item.object === 0 ? item.group : add(item.group, 1));
    return {
      state: "absent",
      through: spansGroups(end) && lowest.group < at.group ? order.ceiling(lowest) : end,
    };
  }
  const next = log.knownFrom(at);
  if (next && compare(next, at) === 0) return { state: "arriving" };
  const end = next ? earlier(predecessor(next), ceiling) : ceiling;
  if (!spansGroups(end)) return { state: "unknown", through: end, range: { start: at, end } };
  const below = log.knownBefore(at);
  const start = earlier(at, order.startOf(below ? add(below.group, 1) : 0));
  return { state: "unknown", through: order.ceiling(start), range: { start, end } };
}
