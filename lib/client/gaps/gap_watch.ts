import { Alarm, type Clock } from "../../clock.ts";
import type { FetchSink, SubgroupSink } from "../../session/mod.ts";
import {
  compare,
  endOfGroup,
  type Id,
  LAST,
  type Location,
  type MoqObject,
  predecessor,
  type Range,
  type SubgroupHeader,
  successor,
} from "../../wire/mod.ts";
import type { Hole } from "./coverage.ts";
import { stretchOf } from "./history.ts";
import type { Ledger } from "./ledger.ts";
import type { Remedy } from "./remedy.ts";

/** What a {@linkcode GapWatch} is made from. */
export interface WatchParts {
  readonly clock: Clock;
  readonly ledger: Ledger;
  readonly remedy: Remedy;
  /** While the application is behind, so that streams are not being read, a promise for when it has caught up. */
  busy(): Promise<void> | undefined;
  fail(error: Error): void;
}

/** Follows a subscription's streams in its ledger, and hands each hole to the remedy once no stream will fill it. */
export class GapWatch {
  readonly #parts: WatchParts;
  readonly #alarm: Alarm;
  #resolving?: Promise<void>;
  /** When the application last caught up. Streams were not read until then, so their silence meant nothing. */
  #readingSince = -Infinity;
  #stopped = false;

  constructor(parts: WatchParts) {
    this.#parts = parts;
    this.#alarm = new Alarm(parts.clock, () => this.#review());
  }

  /** Takes an Object from any stream or datagram. `emit` would hand it to the application. */
  take(object: MoqObject, emit: () => void): void {
    this.#parts.remedy.take(object, emit);
    this.#review();
  }

  /** The Object at this Location is the last of its Group. */
  endGroupAt(last: Location): void {
    const start = successor(last);
    if (start.group === last.group) this.#parts.ledger.endGroup(start);
    this.#review();
  }

  /** Wraps the sink of a subgroup stream. */
  subgroup({ group, endsGroup }: SubgroupHeader, sink: SubgroupSink): SubgroupSink {
    const { ledger, clock } = this.#parts;
    const stream = ledger.open({ start: { group, object: 0 }, end: endOfGroup(group) });
    let last: Id | undefined;
    return {
      busy: sink.busy,
      begin(object) {
        stream.start = { group, object };
        stream.heardAt = Infinity;
        sink.begin(object);
      },
      object(object, body) {
        last = object;
        stream.heardAt = clock.now();
        sink.object(object, body);
      },
      end: (how) => {
        ledger.close(stream, how);
        if (how === "complete" && endsGroup && last !== undefined) this.endGroupAt({ group, object: last });
        sink.end(how);
        this.#review();
      },
    };
  }

  /** Expects a fill of this range, and wraps its sink. */
  fill(range: Range, sink: FetchSink): FetchSink {
    const { ledger, clock } = this.#parts;
    const stream = ledger.open(range);
    return {
      busy: sink.busy,
      item: (item) => {
        const { start, end, found, unknown } = stretchOf(item, stream.start);
        stream.start = successor(end);
        stream.heardAt = clock.now();
        if (!unknown) ledger.cover({ start, end: found ? predecessor(end) : end });
        sink.item(item);
        this.#review();
      },
      end: (how) => {
        if (how !== "reset") ledger.cover(stream);
        // What a fill that broke off leaves is a hole like any other, and says nothing of a live Group's tail.
        ledger.close(stream, "cut");
        sink.end(how);
        this.#review();
      },
    };
  }

  /** The track's past is owed up to this Largest Object, though no fill brings it and nothing newer may ever come. */
  expectPast(largest: Location): void {
    this.#parts.ledger.coverage.expect(largest, this.#parts.clock.now());
    this.#review();
  }

  pause(): void {
    this.#parts.ledger.pause();
  }

  /** The relay has resumed the subscription after this Largest Object. */
  resume(largest: Location | undefined): void {
    this.#parts.ledger.resume(largest);
    this.#review();
  }

  /**
   * Resolves every hole that is left when the subscription has ended.
   * @param trackEnded Whether the track has ended too, so that any Objects beyond the last to come are a hole.
   */
  async finish(trackEnded: boolean): Promise<void> {
    const { ledger, remedy, clock } = this.#parts;
    this.stop();
    await this.#resolving;
    const toEnd = trackEnded && !ledger.paused;
    if (ledger.paused) ledger.resume(predecessor(ledger.coverage.frontier));
    for (const { coverage } = ledger; compare(coverage.next, LAST) <= 0 && (toEnd || coverage.hole);) {
      const now = clock.now();
      await remedy.resolve(coverage.hole ?? { start: coverage.next, end: LAST, after: now, since: now });
      remedy.advanced?.();
    }
    remedy.advanced?.();
  }

  /** Stops, and gives the holes before this Location that look like losses, without asking the relay. */
  *abandon(before: Location): Generator<Range> {
    const { ledger } = this.#parts;
    this.stop();
    for (let hole; !ledger.paused && (hole = ledger.coverage.hole) && compare(hole.end, before) < 0;) {
      const range = ledger.suspect(hole);
      ledger.settle(hole);
      if (range) yield range;
    }
  }

  /** Hands over no more holes. */
  stop(): void {
    this.#stopped = true;
    this.#alarm.clear();
  }

  #review(): void {
    const { ledger, remedy, clock } = this.#parts;
    remedy.advanced?.();
    if (this.#resolving || this.#stopped || ledger.paused) return;
    const { hole } = ledger.coverage;
    if (!hole) return this.#alarm.clear();
    const waited = Math.max(hole.since, this.#readingSince) + remedy.patience;
    const due = clock.now() < waited ? waited : ledger.expectedUntil(hole);
    if (clock.now() < due) return this.#alarm.set(due);
    this.#resolving = this.#resolve(hole).catch(this.#parts.fail).then(() => {
      this.#resolving = undefined;
      this.#review();
    });
  }

  async #resolve(hole: Hole): Promise<void> {
    const { busy, remedy, clock } = this.#parts;
    const behind = busy();
    if (!behind) return await remedy.resolve(hole);
    await behind;
    this.#readingSince = clock.now();
  }
}
