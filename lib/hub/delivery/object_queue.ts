import type { ClassStats, ShapeClass, Tally } from "../../shape/mod.ts";
import type { Id } from "../../wire/mod.ts";

/** An Object in one subscriber's queue. It names the Object and does not hold it, so eviction frees the bytes. */
export interface QueuedObject {
  readonly id: Id;
  readonly size: number;
  /** Whether it is an Object proper, and not a status. */
  readonly exists: boolean;
  shapeClass: ShapeClass;
  /** The figures of the class that it was offered to. */
  readonly stats: ClassStats;
  /** When it could first have been sent. */
  since: number;
  /** Whether Objects were left out just before it. */
  afterGap: boolean;
}

/** One stream's waiting Objects. Each enters and leaves through here, which keeps the class's figures true. */
export class ObjectQueue implements Tally {
  bytes = 0;
  /** Whether Objects were left out after the last that was queued. */
  gap = false;
  readonly #objects: QueuedObject[] = [];

  get objects(): number {
    return this.#objects.length;
  }

  get head(): QueuedObject | undefined {
    return this.#objects[0];
  }

  push(queued: QueuedObject): void {
    queued.afterGap = this.gap;
    queued.stats.offer(queued.size);
    this.gap = false;
    this.bytes += queued.size;
    this.#objects.push(queued);
  }

  /** Counts an Object as dropped on arrival. */
  refuse({ stats, size }: QueuedObject): void {
    stats.offer(size);
    stats.drop(size);
    this.gap = true;
  }

  /** Takes the head off as sent. */
  deliver(): void {
    const { stats, size } = this.#shift();
    stats.deliver(size);
  }

  /** Drops Objects from the head for as long as `unwanted` holds. Returns whether it dropped any. */
  dropWhile(unwanted: (queued: QueuedObject) => boolean): boolean {
    const before = this.objects;
    while (this.head && unwanted(this.head)) {
      const { stats, size } = this.#shift();
      stats.drop(size);
      if (this.head) this.head.afterGap = true;
      else this.gap = true;
    }
    return this.objects < before;
  }

  /** Drops the Objects that a Range Filter no longer passes, which leaves no gap (section 11.3.2). */
  sift(passes: (queued: QueuedObject) => boolean): void {
    let gap = false;
    for (const queued of this.#objects.splice(0)) {
      gap = queued.afterGap ||= gap;
      if (passes(queued)) {
        this.#objects.push(queued);
        gap = false;
      } else {
        this.bytes -= queued.size;
        queued.stats.drop(queued.size);
      }
    }
    this.gap ||= gap;
  }

  /** Drops all that is older than the newest Object proper. Returns whether it dropped any. */
  dropBacklog(): boolean {
    const newest = this.#objects.findLast((queued) => queued.exists);
    return newest !== undefined && this.dropWhile((queued) => queued !== newest);
  }

  /** Lets everything that waits count as having come at `now`. */
  refresh(now: number): void {
    for (const queued of this.#objects) queued.since = now;
  }

  /** Gives everything that waits its class under a new profile. */
  reclassify(classOf: (id: Id) => ShapeClass): void {
    for (const queued of this.#objects) queued.shapeClass = classOf(queued.id);
  }

  #shift(): QueuedObject {
    const queued = this.#objects.shift()!;
    this.bytes -= queued.size;
    return queued;
  }
}
