import { Alarm, type Clock } from "../../clock.ts";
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

/**
 * Bounds what all logs hold together. The oldest item goes first. An item that its owner keeps is set aside instead;
 * kept items may fill half the cache, and beyond that whoever keeps the most loses its oldest.
 */
export class Cache {
  readonly #clock: Clock;
  readonly bounds: CacheBounds;
  readonly #alarm: Alarm;
  readonly #main = new Queue();
  readonly #kept = new Map<CacheOwner, Queue>();
  readonly #keptBySize = new BTree<Queue, Queue>(undefined, (a, b) => a.bytes - b.bytes || a.id - b.id);
  #bytes = 0;
  #closed = false;

  constructor(clock: Clock, bounds: CacheBounds) {
    this.#clock = clock;
    this.bounds = bounds;
    this.#alarm = new Alarm(clock, () => this.#sweep());
  }

  /** What it holds, overhead included. */
  get bytes(): number {
    return this.#bytes;
  }

  /** Takes an item in and makes room for it. An item larger than the cache stays until the next is added. */
  add(item: Cached): void {
    item.storedAt = this.#clock.now();
    this.#main.insert(item, this.#main.newest);
    this.#bytes += item.cost;
    this.#sweep(item);
  }

  /** Evicts an item now. */
  evict(item: Cached): void {
    const { queue } = item;
    if (!queue) return;
    if (queue === this.#main) queue.remove(item);
    else this.#changeKept(item.owner, () => queue.remove(item));
    this.#bytes -= item.cost;
    item.owner.evicted(item);
  }

  /** The owner may no longer keep what it kept, so those items become the next to be evicted. */
  reconsider(owner: CacheOwner): void {
    if (!this.#kept.has(owner)) return;
    this.#changeKept(owner, (queue) => {
      for (let item; (item = queue.newest);) {
        queue.remove(item);
        this.#main.insert(item, undefined);
      }
    });
    if (!this.#closed) this.#alarm.set(this.#clock.now() + SWEEP_MS);
  }

  /** Stops its timer for good. */
  close(): void {
    this.#closed = true;
    this.#alarm.clear();
  }

  #sweep(spared?: Cached): void {
    const { size, age } = this.bounds;
    const now = this.#clock.now();
    while (true) {
      const item = this.#main.oldest === spared ? undefined : this.#main.oldest;
      const keptBytes = this.#bytes - this.#main.bytes;
      if (this.#bytes > size && keptBytes > (item ? size / 2 : 0)) {
        this.evict(this.#keptBySize.maxKey()!.oldest!);
      } else if (!item || (this.#bytes <= size && now - item.storedAt < age)) break;
      else if (!item.owner.keeps(item)) this.evict(item);
      else {
        this.#main.remove(item);
        this.#changeKept(item.owner, (queue) => queue.insert(item, queue.newest));
      }
    }
    const next = this.#main.oldest;
    if (next && !this.#closed) this.#alarm.set(Math.max(next.storedAt + age, now + SWEEP_MS));
  }

  #changeKept(owner: CacheOwner, change: (queue: Queue) => void): void {
    const queue = this.#kept.get(owner) ?? new Queue();
    this.#keptBySize.delete(queue);
    change(queue);
    if (!queue.oldest) return void this.#kept.delete(owner);
    this.#kept.set(owner, queue);
    this.#keptBySize.set(queue, queue);
  }
}
