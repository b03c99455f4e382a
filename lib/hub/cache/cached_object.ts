import {
  add,
  type Body,
  endOfGroup,
  type Id,
  LAST,
  type Location,
  type MoqObject,
  type Range,
  Status,
} from "../../wire/mod.ts";
import { Cached, type CacheOwner } from "./cache.ts";

/** What an item costs beyond its bytes: its objects, its buffer's bookkeeping and its place in two indexes. */
const ITEM_OVERHEAD = 600;

/** What the first Object of a Subgroup costs on top, for the Subgroup's log. */
const SUBGROUP_OVERHEAD = 1100;

/** Something that a publisher has said of a track. */
export interface Claim {
  /** Tells the publisher from the track's others. */
  readonly publisher?: number;
}

/** An Object and how it arrived. */
export interface Arrival extends MoqObject, Claim {
  /** When its header arrived. */
  readonly at: number;
  /** Whether it is the first that was ever published in its Subgroup. */
  readonly first?: boolean;
  /** The Object before it on the publisher's stream. */
  readonly previous?: Id;
  /** Whether a FETCH brought it, and not a subscription. */
  readonly fetched?: boolean;
  /** Whether it is an End of Group that stands for the END_OF_GROUP bit of a stream's header. */
  readonly implied?: boolean;
}

/** An Object in a track's log. A status Object stands for the Locations that it rules out. */
export class CachedObject extends Cached implements MoqObject {
  readonly group: Id;
  readonly object: Id;
  readonly subgroup?: Id;
  readonly priority: number;
  readonly body: Body;
  /** When its header arrived. */
  readonly at: number;
  /** Whether it is the first that was ever published in its Subgroup. */
  readonly first: boolean;
  /** Whether a FETCH brought it, and not a subscription. */
  readonly fetched: boolean;
  /** Whether it is an End of Group that stands for the END_OF_GROUP bit of a stream's header. */
  readonly implied: boolean;
  /** The publisher that brought it. */
  readonly publisher?: number;
  /** The bytes that its Subgroup's log had taken in before it. */
  offset = 0;
  readonly #previous?: Id;

  constructor(owner: CacheOwner, arrival: Arrival, opensSubgroup = false) {
    super(owner, arrival.body.frame.length + ITEM_OVERHEAD + (opensSubgroup ? SUBGROUP_OVERHEAD : 0));
    this.group = arrival.group;
    this.object = arrival.object;
    this.subgroup = arrival.subgroup;
    this.priority = arrival.priority;
    this.body = arrival.body;
    this.at = arrival.at;
    this.first = arrival.first ?? false;
    this.fetched = arrival.fetched ?? false;
    this.implied = arrival.implied ?? false;
    this.publisher = arrival.publisher;
    this.#previous = arrival.previous;
  }

  /** Its size on a subgroup stream. */
  get size(): number {
    return this.body.frame.length;
  }

  /** Whether it is an Object proper, and not a status. */
  get exists(): boolean {
    return this.body.status === Status.NORMAL;
  }

  /** The last Location that this item covers. */
  get end(): Location {
    return this.exists ? this : this.body.status === Status.END_OF_GROUP ? endOfGroup(this.group) : LAST;
  }

  /** Whether it is known to be the next in its Subgroup after Object `id` (section 11.3.2). */
  follows(id: Id): boolean {
    return this.#previous === id || add(id, 1) === this.object;
  }
}

/** Locations that are known to have no Object. */
export class Gap extends Cached implements Location {
  readonly group: Id;
  readonly object: Id;
  readonly end: Location;
  readonly exists = false;

  /** @param declared Who said so outright. Absent if the Locations were only left out of a FETCH. */
  constructor(owner: CacheOwner, { start, end }: Range, readonly declared?: Claim) {
    super(owner, ITEM_OVERHEAD);
    this.group = start.group;
    this.object = start.object;
    this.end = { group: end.group, object: end.object };
  }
}
