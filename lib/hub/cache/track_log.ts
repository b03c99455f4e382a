import type { Clock } from "../../clock.ts";
import type { Tally } from "../../shape/core.ts";
import { Turns, type Work } from "../../turns.ts";
import {
  add,
  compare,
  compareIds,
  earlier,
  type Ending,
  endOfGroup,
  FIRST,
  type Id,
  LAST,
  later,
  type Location,
  MAX_ID,
  type Params,
  predecessor,
  type Range,
  Status,
  successor,
  TrackProperties,
} from "../../wire/mod.ts";
import type { Cache, Cached, CacheOwner } from "./cache.ts";
import { type Arrival, CachedObject, type Claim, Gap } from "./cached_object.ts";
import { Consistency } from "./consistency.ts";
import { type Item, LocationIndex, MAX_RUN } from "./location_index.ts";
import { Notifier } from "./notifier.ts";
import { Provenance } from "./provenance.ts";
import { type SubgroupKey, SubgroupLog } from "./subgroup_log.ts";

/** MAX_CACHE_DURATION is taken as no less than this, or a value of 0 would let nothing through at all. */
const MIN_LIFETIME_MS = 50;

/** What a track and its log take beyond the name and the Properties, by estimate. */
const TRACK_OVERHEAD = 6000;

let serials = 0;

/** Where a log keeps its items. */
export interface Store {
  readonly clock: Clock;
  readonly cache: Cache;
  /** The path of the track's scope, whose share of the cache the log is in. */
  readonly path?: string;
  /** What the track takes in memory because of its name, roughly. */
  readonly nameBytes?: number;
}

/**
 * What is known of one incarnation of a track: a log for each Subgroup, and an index by Location over all
 * Objects. A publisher that starts the track over gets a new one, so old and new Objects never mix.
 */
export class TrackLog implements CacheOwner {
  properties: TrackProperties = TrackProperties.NONE;
  /** Tells it from every other incarnation in this process. */
  readonly serial: number = ++serials;
  /** Where the track ends, once that is known, and who said so. */
  final?: Location & Claim;
  /** Whether publishers have overlapped, so that one may finish what another broke off. */
  shared = false;
  /** The Group from which on it is another publisher's than before. That one's earlier Groups are not the track's. */
  handedOverAt: Id = 0;
  /** Whether it has turned out to be malformed. */
  condemned = false;
  /** Until when a link or a publisher that has failed may come back and take up the Subgroups that broke off. */
  awaitedUntil = -Infinity;
  /** Called when its last item has been evicted. */
  onEmpty?: () => void;
  readonly provenance: Provenance = new Provenance();
  /** The Objects that it has ever taken in. */
  readonly received: Tally = { objects: 0, bytes: 0 };
  /** What it takes up in the cache. */
  cost = 0;
  readonly notifier: Notifier;
  readonly #store: Store;
  readonly #index = new LocationIndex();
  readonly consistency: Consistency = new Consistency(this.#index);
  readonly #groups = new Map<Id, Map<Id, SubgroupLog>>();
  readonly #open = new Set<SubgroupLog>();
  readonly #watchers = new Set<() => void>();
  readonly #readers = new Set<() => void>();
  #largest?: Location;
  #newest?: Location & { readonly subgroup?: Id };
  #live = false;
  /** What the cache has been charged for the track itself. */
  #charged = 0;

  constructor(store: Store) {
    this.#store = store;
    this.notifier = new Notifier(store.clock);
  }

  get share(): string | undefined {
    return this.#store.path;
  }

  get clock(): Clock {
    return this.#store.clock;
  }

  /** Largest Object (section 3.1.4), which may still be arriving or only have been reported. */
  get largest(): Location | undefined {
    return this.#largest;
  }

  /** The highest Group of which a whole Object has come, or -1. */
  get newestGroup(): Id {
    return this.#newest?.group ?? -1;
  }

  /** The last Object that a subscription has brought. */
  get newest(): Location | undefined {
    return this.#newest;
  }

  /** The Subgroups of the last two Groups whose streams were broken off. */
  get brokenOff(): SubgroupLog[] {
    const recent = [...this.#groups].filter(([group]) => add(group, 1) >= this.newestGroup);
    return recent.flatMap(([, subgroups]) => [...subgroups.values()]).filter(({ end }) => end === "reset");
  }

  /** How long after it began to arrive an Object may be sent. */
  get lifetime(): number {
    return Math.max(this.properties.maxCacheDuration, MIN_LIFETIME_MS);
  }

  get isEmpty(): boolean {
    return this.#index.isEmpty;
  }

  /** While a publisher feeds it, its newest Group stays in the cache. */
  set live(live: boolean) {
    this.#live = live;
    if (!live) this.#store.cache.reconsider(this);
    this.#recharge();
  }

  /** The Track Properties for the answer to a request with these parameters. */
  propertiesFor({ includeProperties = true }: Params): TrackProperties {
    return includeProperties ? this.properties : TrackProperties.NONE;
  }

  /** Raises Largest Object. */
  advance(location: Location): void {
    if (this.#largest && compare(location, this.#largest) <= 0) return;
    this.#largest = { group: location.group, object: location.object };
  }

  /** Whether the Subgroup has the track's last Object so far. */
  endsIn(log: SubgroupLog): boolean {
    return this.#newest?.group === log.group && this.#newest.subgroup === log.subgroup;
  }

  /** Whether a stream is still bringing a Subgroup of this Group. */
  isArriving(group: Id): boolean {
    Turns.of(this.clock).spend(this.#open.size / 10);
    return this.#open.values().some((log) => log.group === group);
  }

  /** The Subgroups that a new subscriber can join: the open ones, and those of the newest Group. */
  current(): Set<SubgroupLog> {
    return new Set([...this.#open, ...this.#groups.get(this.newestGroup)?.values() ?? []]);
  }

  /** The Subgroups of this Group and later ones, in the order of their Groups. */
  subgroupsFrom(first: Id): SubgroupLog[] {
    const groups = [...this.#groups].filter(([group]) => group >= first).sort(([a], [b]) => compareIds(a, b));
    return groups.flatMap(([, subgroups]) => [...subgroups.values()]);
  }

  /** The log that a stream with this header writes to. `closed` must follow. */
  open(key: SubgroupKey): SubgroupLog {
    let subgroups = this.#groups.get(key.group);
    if (!subgroups) this.#groups.set(key.group, subgroups = new Map());
    let log = subgroups.get(key.subgroup);
    if (!log) subgroups.set(key.subgroup, log = new SubgroupLog(key));
    this.#open.add(log);
    return log;
  }

  /** A stream has stopped writing to this log. */
  closed(log: SubgroupLog): void {
    if (log.ingests === 0) this.#open.delete(log);
    this.#forgetIfSpent(log);
    this.#notify();
  }

  /**
   * Stores an Object, with its Subgroup's log if a stream brought it. Returns nothing for one that is held
   * already or known not to exist. Throws {@linkcode Malformed}, and stores nothing, if it contradicts the track.
   */
  add(arrival: Arrival, log?: SubgroupLog): CachedObject | undefined {
    const { cache, clock } = this.#store;
    const entry = new CachedObject(this, arrival, log?.isEmpty);
    if (log) this.consistency.checkSubgroup(log, entry);
    const isNew = this.#isNew(entry);
    // An End of Track status is recorded even at a Location that is known to have no Object.
    if (entry.body.status === Status.END_OF_TRACK) {
      this.final = { group: entry.group, object: entry.object, publisher: entry.publisher };
    }
    if (!isNew) return void this.#notify();
    const gaps = entry.body.properties.length > 0 ? this.consistency.gapsBefore(entry) : undefined;
    this.#index.add(entry);
    log?.add(entry, clock.now());
    if (entry.exists && !entry.fetched && (!this.#newest || compare(entry, this.#newest) > 0)) {
      if (entry.group > this.newestGroup) cache.reconsider(this);
      this.#newest = { group: entry.group, object: entry.object, subgroup: entry.subgroup };
    }
    this.received.objects++;
    this.received.bytes += entry.size;
    this.#cache(entry);
    for (const gap of gaps ?? []) this.markAbsent(gap, { publisher: entry.publisher });
    this.#notify();
    return entry;
  }

  /**
   * Records that the unknown parts of a range have no Objects.
   * @param declared Who has said so outright, which makes an Object there a contradiction.
   */
  markAbsent(range: Range, declared?: Claim): void {
    for (const hole of this.#index.holes(range)) {
      const gap = new Gap(this, hole, declared);
      this.#index.add(gap);
      this.#cache(gap);
    }
    this.#notify();
  }

  /** Records that a datagram has the END_OF_GROUP bit. Throws if a later Object is held. */
  endGroupAt({ group, object, publisher }: Location & Claim): void {
    const rest = { start: successor({ group, object }), end: endOfGroup(group) };
    this.consistency.checkEmpty(rest);
    this.markAbsent(rest, { publisher });
  }

  /** Records that an Object is the last of its Group or track. Throws if a later one is held. */
  markEnding({ group, object, ends, publisher }: Ending & Claim): void {
    const rest = { start: successor({ group, object }), end: endOfGroup(group) };
    this.consistency.checkEmpty(ends === "track" ? { ...rest, end: LAST } : rest);
    if (ends === "track") this.final = { group, object, publisher };
    this.markAbsent(rest);
  }

  /** Takes all of it out of the cache, an item at a time. */
  *clear(): Work {
    for (let item; (item = this.#index.from(FIRST));) yield this.#store.cache.evict(item);
  }

  /** The Location itself, or if it is the end of a whole Group, the last Object that the Group is known to have. */
  lastPossible(location: Location): Location {
    const tail = location.object === MAX_ID ? this.covering(location) : undefined;
    const last = tail && !tail.exists && tail.object !== 0 ? predecessor(tail) : undefined;
    return last?.group === location.group ? last : location;
  }

  /** What the Object is known to be the last of. */
  endingOf(entry: CachedObject): Ending | undefined {
    const { group, object } = entry;
    let known: Location = entry;
    for (
      let count = 0, next;
      count < MAX_RUN && (next = this.covering(successor(known))) && !next.exists;
      count++
    ) {
      known = next.end;
      if (!this.final && compare(known, endOfGroup(group)) >= 0) break;
    }
    const last = this.final && compare(known, this.final) >= 0;
    if (last || compare(known, endOfGroup(group)) >= 0) {
      return { group, object, ends: last ? "track" : "group" };
    }
    return undefined;
  }

  /** The Object or gap that covers a Location. An Object that has outlived MAX_CACHE_DURATION does not count. */
  covering(location: Location): Item | undefined {
    const item = this.#index.covering(location);
    return item && this.#expired(item) ? undefined : item;
  }

  /** The first Location, from an unknown one on, that is known or whose Object has begun to arrive. */
  knownFrom(location: Location): Location | undefined {
    let item;
    do item = this.#index.from(location); while (item && this.#expired(item));
    const arriving = this.#arriving().filter((each) => compare(each, location) >= 0);
    return arriving.reduce<Location | undefined>((a, b) => a ? earlier(a, b) : b, item);
  }

  /** The last Location before an unknown one that is known or whose Object has begun to arrive. */
  knownBefore(location: Location): Location | undefined {
    const arriving = this.#arriving().filter((each) => compare(each, location) < 0);
    return arriving.reduce<Location | undefined>(
      (a, b) => a ? later(a, b) : b,
      this.#index.before(location)?.end,
    );
  }

  /** Calls `watcher` whenever more becomes known, or an Object stops arriving. */
  watch(watcher: () => void): void {
    this.#watchers.add(watcher);
  }

  unwatch(watcher: () => void): void {
    this.#watchers.delete(watcher);
  }

  /** Calls `reader` if the track turns out to be malformed. Returns a function that removes it. */
  onMalformed(reader: () => void): () => void {
    this.#readers.add(reader);
    return () => this.#readers.delete(reader);
  }

  /** The track has turned out to be malformed. */
  condemn(): void {
    this.condemned = true;
    for (const reader of this.#readers) reader();
  }

  keeps(item: Cached): boolean {
    return this.#live && (item as Item).group === this.newestGroup && !this.#outlived(item as Item);
  }

  evicted(item: Cached): void {
    this.cost -= item.cost;
    this.#index.delete(item as Item);
    const log = item instanceof CachedObject ? this.#logOf(item) : undefined;
    if (log) {
      log.remove(item as CachedObject);
      this.#forgetIfSpent(log);
    }
    if (!this.isEmpty) return;
    this.#recharge();
    this.onEmpty?.();
  }

  #cache(item: Item): void {
    this.cost += item.cost;
    if (!this.#live) this.#recharge();
    this.#store.cache.add(item);
  }

  /** A live track counts against its publisher's limits. Once only its items keep it in memory, it is the cache's. */
  #recharge(): void {
    const { cache, nameBytes = 0 } = this.#store;
    const due = this.#live || this.isEmpty ? 0 : TRACK_OVERHEAD + nameBytes + this.properties.bytes.length;
    if (due === this.#charged) return;
    cache.charge(this, due - this.#charged);
    this.cost += due - this.#charged;
    this.#charged = due;
  }

  #isNew(entry: CachedObject): boolean {
    const known = this.covering(entry);
    this.consistency.checkObject(entry, known, this.final);
    if (!known) return true;
    if (!entry.exists || known instanceof Gap) return false;
    // A copy that a FETCH brought first has not been forwarded, so the subscription's takes its place.
    if (!known.fetched || entry.fetched) return false;
    this.#store.cache.evict(known);
    return true;
  }

  #outlived(item: Item): boolean {
    return this.lifetime < Infinity && item instanceof CachedObject &&
      this.#store.clock.now() - item.at > this.lifetime;
  }

  /** Evicts the item if it has outlived MAX_CACHE_DURATION. */
  #expired(item: Item): boolean {
    if (!this.#outlived(item)) return false;
    this.#store.cache.evict(item);
    return true;
  }

  #arriving(): Location[] {
    Turns.of(this.clock).spend(this.#open.size / 10);
    return [...this.#open].flatMap((log) => log.arriving().map((object) => ({ group: log.group, object })));
  }

  #notify(): void {
    for (const watcher of this.#watchers) watcher();
  }

  #logOf({ group, subgroup }: CachedObject): SubgroupLog | undefined {
    return subgroup === undefined ? undefined : this.#groups.get(group)?.get(subgroup);
  }

  #forgetIfSpent(log: SubgroupLog): void {
    if (log.ingests > 0 || !log.isEmpty) return;
    const subgroups = this.#groups.get(log.group);
    subgroups?.delete(log.subgroup);
    if (subgroups?.size === 0) this.#groups.delete(log.group);
  }
}
