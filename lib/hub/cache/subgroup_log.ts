import type { StreamEnd } from "../../session/mod.ts";
import { compareIds, decodeProperties, type Id, integerOf, type Pair, Property } from "../../wire/mod.ts";
import { BTree } from "./btree.ts";
import type { CachedObject } from "./cached_object.ts";
import { Malformed } from "./malformed.ts";

/** Sound and messages are below this many bytes, and a key frame is not. */
const SMALL_BYTES = 1000;

/** What a Subgroup's Objects have in common. */
export interface SubgroupKey {
  readonly group: Id;
  readonly subgroup: Id;
  readonly priority: number;
  readonly hasProperties: boolean;
  /** Whether the publisher has set the END_OF_GROUP bit. */
  readonly endsGroup?: boolean;
}

/** A publisher's stream, as the log that it writes to sees it. */
export interface IngestPosition {
  /** The last Object whose header has come on it. */
  readonly position: Id;
  /** Whether that Object is not whole yet. */
  readonly midObject: boolean;
}

/** The held Objects of one Subgroup, whichever streams and publishers brought them. */
export class SubgroupLog implements SubgroupKey {
  readonly group: Id;
  readonly subgroup: Id;
  readonly priority: number;
  readonly endsGroup: boolean;
  /** Whether streams that open from now on need a Properties field. */
  hasProperties: boolean;
  /** Bytes taken in so far, evicted ones included. */
  bytes = 0;
  /** The highest ID that has been evicted, or -1. */
  evictedThrough: Id = -1;
  /** The delivery timeouts that its first Object set, if it did (section 5.2). */
  timeouts?: { readonly object?: number; readonly subgroup?: number };
  /** Why a publisher is known to have lost the rest of it, if one is. */
  loss?: string;
  readonly #entries = new BTree<Id, CachedObject>(undefined, compareIds);
  readonly #ingests: IngestPosition[] = [];
  #newest?: CachedObject;
  #objects = 0;
  #firstSize = 0;
  #end: StreamEnd = "reset";
  #endedAt = Infinity;
  /** The last Object proper before a FIN that proves the Subgroup complete. */
  #final?: Id;

  constructor({ group, subgroup, priority, hasProperties, endsGroup = false }: SubgroupKey) {
    this.group = group;
    this.subgroup = subgroup;
    this.priority = priority;
    this.endsGroup = endsGroup;
    this.hasProperties = hasProperties;
  }

  /** How it ended, or `undefined` while a stream may bring more. Only "complete" is final. */
  get end(): StreamEnd | undefined {
    if (this.#end === "complete") return this.#end;
    if (this.#ingests.length > 0) return undefined;
    return this.loss === undefined ? this.#end : "reset";
  }

  /** Objects taken in so far, evicted ones included. */
  get objects(): number {
    return this.#objects;
  }

  /** Whether its first Object and its average Object are small, so that it is unlikely to hang on a key frame. */
  get hasSmallObjects(): boolean {
    return this.#firstSize < SMALL_BYTES && this.bytes < SMALL_BYTES * this.#objects;
  }

  /** When a FIN came, or Infinity. */
  get endedAt(): number {
    return this.#endedAt;
  }

  /** How many streams are writing to it. */
  get ingests(): number {
    return this.#ingests.length;
  }

  /** The held Object with the highest ID. */
  get newest(): CachedObject | undefined {
    return this.#newest;
  }

  get isEmpty(): boolean {
    return this.#entries.isEmpty;
  }

  /** The held Object with the lowest ID that is at least `id`. */
  from(id: Id): CachedObject | undefined {
    // Nearly every reader is at the live edge.
    if (this.#newest && id >= this.#newest.object) return id > this.#newest.object ? undefined : this.#newest;
    return this.#entries.getPairOrNextHigher(id)?.[1];
  }

  /** Whether an open stream has yet to reach `id`, and so may bring Objects below it. */
  awaits(id: Id): boolean {
    return this.#ingests.some((ingest) => ingest.position < id);
  }

  /** The Objects that have begun to arrive. */
  arriving(): Id[] {
    return this.#ingests.filter((ingest) => ingest.midObject).map((ingest) => ingest.position);
  }

  /** Throws if an Object cannot belong to this Subgroup. */
  check(entry: CachedObject): void {
    if (!entry.exists) return;
    if (entry.priority !== this.priority) throw new Malformed("a Subgroup's Objects differ in priority");
    if (entry.object > (this.#final ?? entry.object)) {
      throw new Malformed("an Object lies beyond its Subgroup's end");
    }
  }

  /** A stream has proved this Object to be the Subgroup's last. Throws if more is known. */
  finalize(id: Id): void {
    const beyond = this.#entries.nextHigherPair(id)?.[1].exists;
    if (beyond || (this.#final ?? id) !== id) throw new Malformed("a Subgroup has two different ends");
    this.#final = id;
  }

  open(ingest: IngestPosition): void {
    this.#ingests.push(ingest);
  }

  close(ingest: IngestPosition, how: StreamEnd, now: number): void {
    this.#ingests.splice(this.#ingests.indexOf(ingest), 1);
    this.#ended(how, now);
  }

  add(entry: CachedObject, now: number): void {
    const { properties } = entry.body;
    entry.offset = this.bytes;
    this.bytes += entry.size;
    if (this.#objects++ === 0) this.#firstSize = entry.size;
    this.#entries.set(entry.object, entry);
    if (entry.object === this.#entries.maxKey()) this.#newest = entry;
    if (properties.length > 0) this.hasProperties = true;
    if (properties.length > 0 && entry.first) this.timeouts = timeoutsOf(decodeProperties(properties));
    if (!entry.exists) this.#ended("complete", now);
  }

  /** Whether this very entry is in the log. */
  has(entry: CachedObject): boolean {
    return this.from(entry.object) === entry;
  }

  remove(entry: CachedObject): void {
    if (!this.has(entry)) return;
    this.#entries.delete(entry.object);
    if (this.#newest === entry) this.#newest = undefined;
    if (entry.object > this.evictedThrough) this.evictedThrough = entry.object;
  }

  #ended(how: StreamEnd, now: number): void {
    if (this.#end === "complete") return;
    this.#end = how;
    this.#endedAt = how === "reset" ? Infinity : now;
  }
}

function timeoutsOf(pairs: readonly Pair[]): SubgroupLog["timeouts"] {
  const [object, subgroup] = [Property.OBJECT_DELIVERY_TIMEOUT, Property.SUBGROUP_DELIVERY_TIMEOUT]
    .map((type) => integerOf(pairs, type)).map((value) => value === undefined ? value : Number(value));
  return { object, subgroup };
}
