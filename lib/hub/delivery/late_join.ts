import { add, compare, FIRST, successor } from "../../wire/mod.ts";
import { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { classOf } from "./admission.ts";
import type { Delivery } from "./delivery.ts";
import type { Steps } from "./workload.ts";

/** The memory of a Subgroup's place in the list of those to be joined. */
const PLACE_BYTES = 40;

/** How many steps it takes to start a forwarder. */
const START_STEPS = 4;

/** How many of a log's first items are searched for datagrams. */
const MAX_SEARCHED = 250;

/** Hears what a {@linkcode LateJoin} finds. */
export interface JoinListener {
  /** The subscriber gets this Subgroup from an Object that came before it did. */
  past(log: SubgroupLog, start: CachedObject): void;
  /** The subscriber gets none of this Subgroup's past, and this Object has come since. */
  arrived(log: SubgroupLog, entry: CachedObject): void;
  done(): void;
}

/**
 * Whether a subscriber gets an Object that came before it. A filter that reaches back to a Subgroup's start gets all
 * of it. Under `reliable` a subscriber gets as much as its filter allows. Anyone else begins with the next Object.
 */
export function takesPast(delivery: Delivery, log: SubgroupLog, entry: CachedObject): boolean {
  const { filter, range: { start } } = delivery.params;
  const fromStart = filter !== undefined && compare(start, log.from(0) ?? entry) <= 0;
  return fromStart || classOf(delivery, entry).queue.overflow === "reliable";
}

/** The datagrams with which a track has begun. */
export function* firstDatagrams(log: TrackLog): Generator<CachedObject> {
  let at = log.knownFrom(FIRST);
  for (let count = 0; at && count < MAX_SEARCHED; count++) {
    const item = log.covering(at);
    if (item instanceof CachedObject && item.subgroup === undefined && !item.fetched) yield item;
    at = log.knownFrom(successor(item?.end ?? at));
  }
}

/** Goes through the Subgroups that were under way when a subscription began, in steps. */
export class LateJoin {
  readonly #delivery: Delivery;
  readonly #listener: JoinListener;
  readonly #left: Set<SubgroupLog>;
  /** The first Object that has come since, of each Subgroup that is left. */
  readonly #arrivals = new Map<SubgroupLog, CachedObject>();

  constructor(delivery: Delivery, subgroups: Set<SubgroupLog>, listener: JoinListener) {
    this.#delivery = delivery;
    this.#listener = listener;
    this.#left = subgroups;
  }

  /** Takes over a new Object if its Subgroup has not been reached yet. Returns whether it did. */
  postpones(log: SubgroupLog, entry: CachedObject): boolean {
    if (!this.#left.has(log)) return false;
    if (!this.#arrivals.has(log)) this.#arrivals.set(log, entry);
    return true;
  }

  cancel(): void {
    this.#left.clear();
  }

  *run(): Steps {
    const { params, trackLog, sendLoop: { clock, workload } } = this.#delivery;
    const bytes = this.#left.size * PLACE_BYTES;
    workload.hold(bytes);
    workload.spend(this.#left.size >> 4);
    for (const log of this.#left) {
      const { start } = params.range;
      const expiredBefore = clock.now() - trackLog.lifetime;
      let entry = log.group < start.group
        ? undefined
        : log.from(log.group === start.group ? start.object : 0);
      for (; entry && entry.at < expiredBefore && this.#left.has(log); yield) {
        entry = log.from(add(entry.object, 1));
      }
      if (!this.#left.delete(log)) break;
      const arrival = this.#arrivals.get(log);
      if (entry && params.wants(entry) && takesPast(this.#delivery, log, entry)) {
        this.#listener.past(log, entry);
      } else if (arrival) this.#listener.arrived(log, arrival);
      yield START_STEPS;
    }
    workload.hold(-bytes);
    this.#listener.done();
  }
}
