import { add, type Id } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";

/** A reader's place in a Subgroup's log. It holds IDs only, so eviction cannot leave it dangling. */
export class Cursor {
  readonly #log: SubgroupLog;
  #next: Id;
  #last?: Id;
  #offset: number;

  constructor(log: SubgroupLog, start: CachedObject) {
    this.#log = log;
    this.#next = start.object;
    this.#offset = start.offset;
  }

  /** Bytes in the log beyond the cursor. */
  get unread(): number {
    return Math.max(0, this.#log.bytes - this.#offset);
  }

  /** Whether Objects were evicted before it reached them. */
  get fellOff(): boolean {
    return this.#log.evictedThrough >= this.#next;
  }

  /** Whether the log holds nothing beyond it. */
  get atEnd(): boolean {
    return !this.#log.from(this.#next);
  }

  /** The next Object. It waits at a hole that another publisher's stream has yet to pass. */
  peek(): CachedObject | undefined {
    const entry = this.#log.from(this.#next);
    return entry && (this.adjoins(entry) || !this.#log.awaits(entry.object)) ? entry : undefined;
  }

  /** Whether nothing of the Subgroup lies between the cursor and this Object. */
  adjoins(entry: CachedObject): boolean {
    return this.#last === undefined ? entry.object === this.#next : entry.follows(this.#last);
  }

  /** Moves past the Object that `peek` gave. */
  pass(entry: CachedObject): void {
    this.#last = entry.object;
    this.#next = add(entry.object, 1);
    this.#offset = Math.max(this.#offset, entry.offset + entry.size);
  }
}
