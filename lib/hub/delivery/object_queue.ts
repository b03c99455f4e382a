import { type Share, SHARED_BYTES } from "../../session/mod.ts";
import type { ClassStats, ShapeClass, Tally } from "../../shape/core.ts";
import type { Id } from "../../wire/mod.ts";
import type { DropCause } from "./observer.ts";
import type { Workload } from "./workload.ts";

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
  /** Whether the Object just before it was lost, upstream or to its class's `loss`. */
  afterLoss: boolean;
  /** The claim on its buffer, if that is large. */
  share?: Share;
}

/** Hears of each Object that a queue drops. */
export type DropListener = (queued: QueuedObject, cause: DropCause) => void;

/** One stream's waiting Objects. Each enters and leaves through here, which keeps the class's figures true. */
export class ObjectQueue implements Tally {
  bytes = 0;
  /** Whether Objects were left out after the last that was queued. */
  gap = false;
  /** Whether the class's `loss` took an Object after the last that was queued. */
  loss = false;
  /** Whether Objects after the last that was queued never reached the relay. */
  hole = false;
  onDrop?: DropListener;
  readonly #workload: Workload;
  readonly #objects: QueuedObject[] = [];
  /** How many at the front have left. They are cut off once they are half of the array. */
  #left = 0;

  constructor(workload: Workload) {
    this.#workload = workload;
  }

  get objects(): number {
    return this.#objects.length - this.#left;
  }

  get head(): QueuedObject | undefined {
    return this.#objects[this.#left];
  }

  /** The Objects that wait, oldest first. */
  get waiting(): QueuedObject[] {
    return this.#objects.slice(this.#left);
  }

  /** @param frame The Object's buffer, which is not kept. */
  push(queued: QueuedObject, frame: Uint8Array): void {
    if (frame.length >= SHARED_BYTES) queued.share = this.#workload.claim(frame);
    queued.afterGap = this.gap;
    queued.afterLoss = this.loss || this.hole;
    queued.stats.offer(queued.size);
    this.gap = this.loss = this.hole = false;
    this.bytes += queued.size;
    this.#objects.push(queued);
  }

  /** Counts an Object as dropped on arrival. */
  refuse(queued: QueuedObject, cause: DropCause): void {
    queued.stats.offer(queued.size);
    this.#drop(queued, cause);
    this.gap = true;
  }

  /** Counts an Object as taken by its class's `loss`. Unlike a gap, that must not cost the Objects before it. */
  lose(queued: QueuedObject): void {
    queued.stats.offer(queued.size);
    this.#drop(queued, "loss");
    this.loss = true;
  }

  /** Takes the head off as sent. */
  deliver(): void {
    const { stats, size } = this.#shift();
    stats.deliver(size);
  }

  /** Drops Objects from the head for as long as `unwanted` holds. Returns whether it dropped any. */
  dropWhile(cause: DropCause, unwanted: (queued: QueuedObject) => boolean): boolean {
    const before = this.objects;
    while (this.head && unwanted(this.head)) {
      this.#drop(this.#shift(), cause);
      if (this.head) this.head.afterGap = true;
      else this.gap = true;
    }
    return this.objects < before;
  }

  /** Drops the Objects that a Range Filter no longer passes, which leaves no gap (section 11.3.2). */
  sift(passes: (queued: QueuedObject) => boolean): void {
    let gap = false;
    this.#compact();
    for (const queued of this.#objects.splice(0)) {
      gap = queued.afterGap ||= gap;
      if (passes(queued)) {
        this.#objects.push(queued);
        gap = false;
      } else {
        gap ||= queued.afterLoss;
        this.#uncount(queued);
        this.#drop(queued, "filtered");
      }
    }
    this.gap ||= gap;
  }

  /** Drops all that is older than the newest Object proper. Returns whether it dropped any. */
  dropBacklog(): boolean {
    const index = this.#objects.findLastIndex((queued) => queued.exists);
    const newest = this.#objects[index];
    return index > this.#left && this.dropWhile("shed", (queued) => queued !== newest);
  }

  /** Lets everything that waits count as having come at `now`. */
  refresh(now: number): void {
    for (const queued of this.#objects) queued.since = now;
  }

  /** Gives everything that waits its class under a new profile. */
  reclassify(classOf: (id: Id) => ShapeClass): void {
    for (const queued of this.#objects) queued.shapeClass = classOf(queued.id);
  }

  #drop(queued: QueuedObject, cause: DropCause): void {
    queued.stats.drop(queued.size);
    this.onDrop?.(queued, cause);
  }

  #shift(): QueuedObject {
    const queued = this.#objects[this.#left++]!;
    if (this.#left * 2 >= this.#objects.length) this.#compact();
    this.#uncount(queued);
    return queued;
  }

  #compact(): void {
    const objects = this.#objects;
    for (let index = this.#left; index < objects.length; index++) {
      objects[index - this.#left] = objects[index]!;
    }
    // Setting the length would free the array's store, and the next Object would need a new one.
    for (; this.#left > 0; this.#left--) objects.pop();
  }

  #uncount({ size, share }: QueuedObject): void {
    this.bytes -= size;
    if (share) this.#workload.release(share, size);
  }
}
