import type { Clock } from "../clock.ts";
import { compare, type Id, later, type Location, Status, TrackProperties } from "../wire/mod.ts";
import { BTree } from "./btree.ts";
import type { Cache, Cached, CacheOwner } from "./cache.ts";
import { type Arrival, Entry, type Gap } from "./entry.ts";
import { type SubgroupKey, SubgroupLog } from "./subgroup_log.ts";

/** What all logs of a hub share. */
export interface Store {
  readonly clock: Clock;
  readonly cache: Cache;
}

/**
 * What is known of one incarnation of a track: a log for each Subgroup, and an index by Location over all
 * Objects. A publisher that starts the track over gets a new one, so old and new Objects never mix.
 */
export class TrackLog implements CacheOwner {
  properties: TrackProperties = TrackProperties.NONE;
  /** Called when its last item has been evicted. */
  onEmpty?: () => void;
  readonly #store: Store;
  readonly #index = new BTree<Location, Entry | Gap>(undefined, compare);
  readonly #groups = new Map<Id, Map<Id, SubgroupLog>>();
  readonly #open = new Set<SubgroupLog>();
  #largest?: Location;
  #newest?: Location & { readonly subgroup?: Id };
  #final?: Location;
  #live = false;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Largest Object (section 3.1.4), which may still be arriving or only have been reported. */
  get largest(): Location | undefined {
    return this.#largest;
  }

  /** Where End of Track stands, once it has come. */
  get final(): Location | undefined {
    return this.#final;
  }

  /** The highest Group of which a whole Object has come, or -1. */
  get newestGroup(): Id {
    return this.#newest?.group ?? -1;
  }

  get isEmpty(): boolean {
    return this.#index.isEmpty;
  }

  /** While a publisher feeds it, its newest Group stays in the cache. */
  set live(live: boolean) {
    this.#live = live;
    if (!live) this.#store.cache.reconsider(this);
  }

  /** Raises Largest Object. */
  advance({ group, object }: Location): void {
    this.#largest = this.#largest ? later(this.#largest, { group, object }) : { group, object };
  }

  /** Whether the Subgroup has the track's last Object so far. */
  endsIn(log: SubgroupLog): boolean {
    return this.#newest?.group === log.group && this.#newest.subgroup === log.subgroup;
  }

  /** The Subgroups that a new subscriber can join: the open ones, and those of the newest Group. */
  current(): Set<SubgroupLog> {
    return new Set([...this.#open, ...this.#groups.get(this.newestGroup)?.values() ?? []]);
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
    if (log.feeds === 0) this.#open.delete(log);
    this.#forgetIfSpent(log);
  }

  /** Stores an Object of a subscription. Returns nothing for one that is held already or known not to exist. */
  add(arrival: Arrival, log?: SubgroupLog): Entry | undefined {
    const { cache, clock } = this.#store;
    if (this.#covering(arrival)) return undefined;
    const entry = new Entry(this, arrival, log?.isEmpty);
    this.#index.set(entry, entry);
    log?.add(entry, clock.now());
    if (entry.body.status === Status.END_OF_TRACK) this.#final = { group: entry.group, object: entry.object };
    if (entry.exists && (!this.#newest || compare(entry, this.#newest) > 0)) {
      if (entry.group > this.newestGroup) cache.reconsider(this);
      this.#newest = { group: entry.group, object: entry.object, subgroup: entry.subgroup };
    }
    cache.add(entry);
    return entry;
  }

  keeps(item: Cached): boolean {
    return this.#live && (item as Entry | Gap).group === this.newestGroup;
  }

  evicted(item: Cached): void {
    this.#index.delete(item as Entry | Gap);
    const log = item instanceof Entry ? this.#logOf(item) : undefined;
    if (log) {
      log.remove(item as Entry);
      this.#forgetIfSpent(log);
    }
    if (this.isEmpty) this.onEmpty?.();
  }

  /** The item that speaks for a Location. */
  #covering(location: Location): Entry | Gap | undefined {
    const item = this.#index.getPairOrNextLower(location)?.[1];
    return item && compare(location, item.end) <= 0 ? item : undefined;
  }

  #logOf({ group, subgroup }: Entry): SubgroupLog | undefined {
    return subgroup === undefined ? undefined : this.#groups.get(group)?.get(subgroup);
  }

  #forgetIfSpent(log: SubgroupLog): void {
    if (log.feeds > 0 || !log.isEmpty) return;
    const subgroups = this.#groups.get(log.group);
    subgroups?.delete(log.subgroup);
    if (subgroups?.size === 0) this.#groups.delete(log.group);
  }
}
