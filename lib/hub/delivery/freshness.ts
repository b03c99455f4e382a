/** Whether a cached Object is still worth sending to one subscriber. */

import type { Id } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { Delivery } from "./delivery.ts";

/** However short MAX_CACHE_DURATION is, an Object has this long to leave once it is whole. */
const PASSING_MS = 50;

/** Judges the Objects of one Subgroup as each comes to the head of its queue. */
export class Freshness {
  readonly #delivery: Delivery;
  readonly #log: SubgroupLog;
  /** Until the first Object has been sent, the last Object that came before the subscriber joined. */
  #joinedAfter?: Id;

  /** @param late Whether the subscriber has joined a Subgroup that was under way. */
  constructor(delivery: Delivery, log: SubgroupLog, late: boolean) {
    this.#delivery = delivery;
    this.#log = log;
    if (late) this.#joinedAfter = log.newest?.object;
  }

  /** The Subgroup's first Object has been sent. */
  began(): void {
    this.#joinedAfter = undefined;
  }

  /** Why an Object is left out, if it is. Later ones may still be sent. */
  reasonToSkip(entry: CachedObject, now: number): "evicted" | "filtered" | "timeout" | undefined {
    const { params, trackLog } = this.#delivery;
    const age = now - entry.at;
    if (age > trackLog.lifetime && now - entry.storedAt > PASSING_MS) return "evicted";
    if (!params.wants(entry)) return "filtered";
    // A stream that has not begun can skip what had timed out before the subscriber came, and need not end.
    const isPast = entry.object <= (this.#joinedAfter ?? -1);
    return isPast && age > params.objectTimeout(this.#log) ? "timeout" : undefined;
  }

  /** When a delivery timeout ends the Object's stream, unless the transport has taken the Object. */
  deadline({ at }: CachedObject): number {
    const { params } = this.#delivery;
    return Math.min(at + params.objectTimeout(this.#log), params.subgroupDeadline(this.#log));
  }
}
