import type { ClassStats, ShapeClass, Tally } from "../../shape/mod.ts";
import type { Id } from "../../wire/mod.ts";

/** An Object in one subscriber's queue. It names the Object and does not hold it, so eviction frees the bytes. */
export interface Unit {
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
export class UnitQueue implements Tally {
  bytes = 0;
  /** Whether Objects were left out after the last that was queued. */
  gap = false;
  readonly #units: Unit[] = [];

  get objects(): number {
    return this.#units.length;
  }

  get head(): Unit | undefined {
    return this.#units[0];
  }

  push(unit: Unit): void {
    unit.afterGap = this.gap;
    unit.stats.offer(unit.size);
    this.gap = false;
    this.bytes += unit.size;
    this.#units.push(unit);
  }

  /** Counts an Object as dropped on arrival. */
  refuse({ stats, size }: Unit): void {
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
  dropWhile(unwanted: (unit: Unit) => boolean): boolean {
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
  sift(passes: (unit: Unit) => boolean): void {
    let gap = false;
    for (const unit of this.#units.splice(0)) {
      gap = unit.afterGap ||= gap;
      if (passes(unit)) {
        this.#units.push(unit);
        gap = false;
      } else {
        this.bytes -= unit.size;
        unit.stats.drop(unit.size);
      }
    }
    this.gap ||= gap;
  }

  /** Drops all that is older than the newest Object proper. Returns whether it dropped any. */
  dropBacklog(): boolean {
    const newest = this.#units.findLast((unit) => unit.exists);
    return newest !== undefined && this.dropWhile((unit) => unit !== newest);
  }

  /** Lets everything that waits count as having come at `now`. */
  refresh(now: number): void {
    for (const unit of this.#units) unit.since = now;
  }

  /** Gives everything that waits its class under a new profile. */
  reclassify(classOf: (id: Id) => ShapeClass): void {
    for (const unit of this.#units) unit.shapeClass = classOf(unit.id);
  }

  #shift(): Unit {
    const unit = this.#units.shift()!;
    this.bytes -= unit.size;
    return unit;
  }
}
