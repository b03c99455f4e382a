import type { Requester } from "../../shape/core.ts";
import {
  compare,
  contains,
  DEFAULT_PRIORITY,
  type Id,
  LAST,
  type Location,
  type LocationFilter,
  type MoqObject,
  type Params,
  type Range,
  resolveFilter,
  type TrackProperties,
} from "../../wire/mod.ts";
import { RangeFilters } from "./range_filters.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";

/** What a subscriber has asked for, as its SUBSCRIBE and later updates leave it. */
export class SubscriptionParams implements Requester {
  priority: number = DEFAULT_PRIORITY;
  paused = false;
  filter?: LocationFilter;
  /** The Locations that the filter passes. */
  range: Range = resolveFilter(undefined, undefined);
  /** Its Range Filters. */
  rangeFilters: RangeFilters = RangeFilters.OPEN;
  descending: boolean;
  /** How many times it has been updated. */
  revision = 0;
  readonly #properties: TrackProperties;
  /** Every Group above this ID is in the range, which spares most Objects a comparison with a bigint. */
  #openAfter: Id = -1;
  #objectTimeout = 0;
  #subgroupTimeout = 0;

  constructor(params: Params, track: { properties: TrackProperties; largest?: Location }) {
    this.#properties = track.properties;
    this.descending = track.properties.descending;
    this.update(params, track.largest);
  }

  /** Applies the parameters that are present. */
  update(params: Params, largest: Location | undefined): void {
    this.revision++;
    this.priority = params.priority ?? this.priority;
    this.descending = params.descending ?? this.descending;
    this.paused = !(params.forward ?? !this.paused);
    this.#objectTimeout = params.objectTimeout ?? this.#objectTimeout;
    this.#subgroupTimeout = params.subgroupTimeout ?? this.#subgroupTimeout;
    if (!params.filter) return;
    this.filter = params.filter.kind === "none" ? undefined : params.filter;
    this.range = resolveFilter(this.filter, largest);
    this.#openAfter = compare(this.range.end, LAST) === 0 ? this.range.start.group : Infinity;
  }

  /** Whether an Object at this Location is to be sent. */
  wants(location: Location): boolean {
    return !this.paused && (location.group > this.#openAfter || contains(this.range, location));
  }

  /** Whether the Object passes every filter (section 3.3.3). */
  passes(object: MoqObject): boolean {
    return this.wants(object) && this.rangeFilters.passes(object);
  }

  /** How long after its header came an Object may still be sent (section 5.2). */
  objectTimeout(log?: SubgroupLog): number {
    return shorter(this.#objectTimeout, log?.timeouts?.object ?? this.#properties.objectTimeout);
  }

  /** How long after its FIN came a Subgroup may still be sent. */
  subgroupTimeout(log?: SubgroupLog): number {
    return shorter(this.#subgroupTimeout, log?.timeouts?.subgroup ?? this.#properties.subgroupTimeout);
  }

  /** When a stream of the Subgroup must be reset if it has not ended by then. Never, until the FIN has come. */
  subgroupDeadline(log: SubgroupLog): number {
    return log.endedAt + this.subgroupTimeout(log);
  }
}

/** A timeout of 0 is none. */
function shorter(a: number, b: number): number {
  return Math.min(a || Infinity, b || Infinity);
}
