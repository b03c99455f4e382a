import { Alarm, type Clock } from "../../clock.ts";
import type { Budget } from "../../threads/budget.ts";
import { SLICE_STEPS } from "../../turns.ts";
import { BTree } from "./btree.ts";

/** Expiry is swept no more often than this. */
const SWEEP_MS = 250;

/** How much a relay keeps. */
export interface CacheBounds {
  /** Bytes, overhead included. */
  readonly size: number;
  /** Milliseconds. */
  readonly age: number;
}

/** The log that an item belongs to. */
export interface CacheOwner {
  /** Owners with the same share stand together when room is short. By default all do. */
  readonly share?: string;
  /** Whether the item is to outlast its age and other owners' traffic. */
  keeps(item: Cached): boolean;
  /** The item has left the cache. */
  evicted(item: Cached): void;
}

/** Something that takes up room in the cache. Only the cache sets `older`, `newer` and `queue`. */
export abstract class Cached {
  older?: Cached;
  newer?: Cached;
  queue?: Queue;
  /** When it entered the cache. */
  storedAt = 0;

  constructor(readonly owner: CacheOwner, readonly cost: number) {}
}

let queues = 0;

/** Items from the oldest to the newest, linked through themselves so that any can leave at no cost. */
class Queue {
  readonly id = queues++;
  oldest?: Cached;
  newest?: Cached;
  bytes = 0;

  insert(item: Cached, older: Cached | undefined): void {
    const newer = older ? older.newer : this.oldest;
    this.#link(older, item);
    this.#link(item, newer);
    item.queue = this;
    this.bytes += item.cost;
  }

  remove(item: Cached): void {
    this.#link(item.older, item.newer);
    item.queue = item.older = item.newer = undefined;
    this.bytes -= item.cost;
  }

  #link(older: Cached | undefined, newer: Cached | undefined): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
  }
}

/** A share is filed anew once its size has changed by this part, so that most items cost no reordering. */
const REFILE = 1 / 16;

/** The items of one share. */
class Share {
  readonly main = new Queue();
  readonly kept = new Map<CacheOwner, Queue>();
  readonly keptBySize = new BTree<Queue, Queue>(undefined, (a, b) => a.bytes - b.bytes || a.id - b.id);
  readonly alarm: Alarm;
  /** What its items and their owners take. */
  bytes = 0;
  keptBytes = 0;
  /** Its size when it was last filed among the others. */
  filedAs = 0;

  constructor(readonly name: string, alarm: (share: Share) => Alarm) {
    this.alarm = alarm(this);
  }

  changeKept(owner: CacheOwner, change: (queue: Queue) => void): void {
    const queue = this.kept.get(owner) ?? new Queue();
    this.keptBySize.delete(queue);
    this.keptBytes -= queue.bytes;
    change(queue);
    this.keptBytes += queue.bytes;
    if (!queue.oldest) return void this.kept.delete(owner);
    this.kept.set(owner, queue);
    this.keptBySize.set(queue, queue);
  }
}

/**
 * Bounds what all logs hold together. When room is short, the largest share loses its oldest item. An item that its
 * owner keeps is set aside instead; those may fill half the share, and beyond that whoever keeps the most loses.
 */
export class Cache {
  readonly #clock: Clock;
  readonly bounds: CacheBounds;
  readonly #shares = new Map<string, Share>();
  readonly #bySize = new BTree<Share, Share>(
    undefined,
    (a, b) => a.filedAs - b.filedAs || a.main.id - b.main.id,
  );
  readonly #budget?: Budget;
  /** Set while the cache holds room that another thread may want back. */
  readonly #loan: Alarm;
  #bytes = 0;
  #closed = false;

  /** With a `budget`, the size in `bounds` is that of all the threads' caches together. */
  constructor(clock: Clock, bounds: CacheBounds, budget?: Budget) {
    this.#clock = clock;
    this.bounds = bounds;
    this.#budget = budget;
    this.#loan = new Alarm(clock, () => this.#makeRoom());
  }

  /** What it holds, overhead included. */
  get bytes(): number {
    return this.#bytes;
  }

  /** Takes an item in and makes room for it. One larger than the cache stays until the next comes. */
  add(item: Cached): void {
    const share = this.#shareOf(item.owner);
    item.storedAt = this.#clock.now();
    share.main.insert(item, share.main.newest);
    this.#resize(share, item.cost);
    this.#makeRoom(item);
    this.#expire(share, item);
  }

  /** Counts what an owner holds beside its items, or with a negative number no longer does. Room is made later. */
  charge(owner: CacheOwner, bytes: number): void {
    const share = this.#shareOf(owner);
    this.#resize(share, bytes);
    if (this.#bytes > this.#size && !this.#closed) share.alarm.set(this.#clock.now());
  }

  /** Evicts an item now. */
  evict(item: Cached): void {
    const { queue, owner } = item;
    if (!queue) return;
    const share = this.#shareOf(owner);
    if (queue === share.main) queue.remove(item);
    else share.changeKept(owner, () => queue.remove(item));
    this.#resize(share, -item.cost);
    owner.evicted(item);
  }

  /** The owner may no longer keep what it kept, so those items become the next to be evicted. */
  reconsider(owner: CacheOwner): void {
    const share = this.#shares.get(owner.share ?? "");
    if (!share?.kept.has(owner)) return;
    share.changeKept(owner, (queue) => {
      for (let item; (item = queue.newest);) {
        queue.remove(item);
        share.main.insert(item, undefined);
      }
    });
    if (!this.#closed) share.alarm.set(this.#clock.now() + SWEEP_MS);
  }

  /** Stops its timers for good. */
  close(): void {
    this.#closed = true;
    this.#loan.clear();
    for (const { alarm } of this.#shares.values()) alarm.clear();
  }

  get #size(): number {
    return this.#budget?.allowance(this.bounds.size) ?? this.bounds.size;
  }

  #shareOf({ share: name = "" }: CacheOwner): Share {
    let share = this.#shares.get(name);
    if (share) return share;
    share = new Share(name, (share) =>
      new Alarm(this.#clock, () => {
        this.#makeRoom();
        this.#expire(share);
      }));
    this.#shares.set(name, share);
    return share;
  }

  #resize(share: Share, change: number): void {
    this.#bytes += change;
    this.#budget?.report(this.#bytes);
    share.bytes += change;
    if (share.bytes > 0 && Math.abs(share.bytes - share.filedAs) <= share.filedAs * REFILE) return;
    this.#bySize.delete(share);
    share.filedAs = share.bytes;
    if (share.bytes > 0) return void this.#bySize.set(share, share);
    share.alarm.clear();
    this.#shares.delete(share.name);
  }

  #makeRoom(spared?: Cached): void {
    const size = this.#size;
    if (this.#budget && this.#bytes > this.#budget.shareOf(this.bounds.size) && !this.#closed) {
      this.#loan.set(this.#clock.now() + SWEEP_MS);
    }
    while (this.#bytes > size) {
      let share = this.#bySize.maxKey()!;
      const isSpent = ({ main, keptBytes }: Share) => (main.oldest ?? spared) === spared && keptBytes === 0;
      if (isSpent(share)) share = this.#bySize.nextLowerKey(share) ?? share;
      if (isSpent(share)) return;
      const item = share.main.oldest === spared ? undefined : share.main.oldest;
      const room = size - (this.#bytes - share.bytes);
      if (!item || (share.keptBytes > 0 && share.keptBytes > room / 2)) {
        this.evict(share.keptBySize.maxKey()!.oldest!);
      } else this.#retire(share, item);
    }
  }

  #expire(share: Share, spared?: Cached): void {
    const { age } = this.bounds;
    const now = this.#clock.now();
    let item;
    for (
      let count = 0;
      (item = share.main.oldest) && item !== spared && now - item.storedAt >= age;
      count++
    ) {
      if (count === SLICE_STEPS) return this.#closed ? undefined : share.alarm.set(now);
      this.#retire(share, item);
    }
    if (item && !this.#closed) share.alarm.set(Math.max(item.storedAt + age, now + SWEEP_MS));
  }

  /** Evicts the oldest item of a share, or sets it aside if its owner keeps it. */
  #retire(share: Share, item: Cached): void {
    if (!item.owner.keeps(item)) return this.evict(item);
    share.main.remove(item);
    share.changeKept(item.owner, (queue) => queue.insert(item, queue.newest));
  }
}
