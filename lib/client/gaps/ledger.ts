import type { Clock } from "../../clock.ts";
import type { StreamEnd } from "../../session/mod.ts";
import {
  add,
  compare,
  decodeProperties,
  endOfGroup,
  type Id,
  integerOf,
  LAST,
  type Location,
  MAX_ID,
  type MoqObject,
  predecessor,
  Property,
  type Range,
  SessionError,
  Status,
  subtract,
  successor,
} from "../../wire/mod.ts";
import { Coverage, type Hole } from "./coverage.ts";

/** How long an open stream may be silent and still be expected to fill a hole. */
const SILENCE_MS = 3000;

/** How many Groups can have been lost in a silence. A longer jump in Group IDs is taken for the publisher's own. */
const CREDIBLE_GROUPS = { atOnce: 16, perSecond: 50 } as const;

/** Where a subscription begins. */
export interface Beginning {
  readonly start: Location;
  /** Whether `start` is only a lower bound, which may lie before the track's first Group. */
  readonly loose: boolean;
}

/** A stream that is open, or a fill that is due. */
export interface OpenStream {
  /** The Locations that the stream may yet bring. */
  start: Location;
  readonly end: Location;
  /** Infinity while an Object is arriving. */
  heardAt: number;
}

/** What a subscription has brought, what it may still bring, and which of its holes look like losses. */
export class Ledger {
  readonly coverage: Coverage;
  readonly #clock: Clock;
  readonly #streams = new Set<OpenStream>();
  readonly #resetGroups = new Set<Id>();
  #beginning: Beginning;
  /** Whether the publisher has been marking the ends of its Groups. */
  #marksEnds = false;
  #pausedAt?: Location;

  constructor(clock: Clock, beginning: Beginning) {
    this.#clock = clock;
    this.#beginning = beginning;
    this.coverage = new Coverage(beginning.start, clock.now());
  }

  get paused(): boolean {
    return this.#pausedAt !== undefined;
  }

  /** Accounts for Locations that have no Objects, or whose Objects are no longer looked for. */
  cover(range: Range): void {
    this.coverage.add(range, this.#clock.now());
    for (const group of this.#resetGroups) {
      if (group < this.coverage.next.group) this.#resetGroups.delete(group);
    }
  }

  /** Accounts for an Object, and for the Locations that its status or its Properties declare empty. */
  record(arrival: MoqObject): void {
    const { group, object, body } = arrival;
    const start = { group, object };
    if (body.status === Status.END_OF_GROUP) return this.endGroup(start);
    this.cover({ start, end: body.status === Status.END_OF_TRACK ? LAST : start });
    if (body.properties.length === 0) return;
    try {
      const pairs = decodeProperties(body.properties);
      const groups = integerOf(pairs, Property.PRIOR_GROUP_GAP) ?? 0;
      const objects = integerOf(pairs, Property.PRIOR_OBJECT_GAP) ?? 0;
      if (groups > group || objects > object) return;
      this.cover({
        start: { group: subtract(group, groups), object: 0 },
        end: predecessor({ group, object: 0 }),
      });
      this.cover({ start: { group, object: subtract(object, objects) }, end: start });
    } catch (error) {
      // Properties that make no sense declare nothing.
      if (!(error instanceof SessionError)) throw error;
    }
  }

  /** The Group has no Objects from this Location on. */
  endGroup(start: Location): void {
    this.#marksEnds = true;
    this.cover({ start, end: endOfGroup(start.group) });
  }

  open(range: Range): OpenStream {
    const stream = { ...range, heardAt: this.#clock.now() };
    this.#streams.add(stream);
    return stream;
  }

  close(stream: OpenStream, how: StreamEnd): void {
    this.#streams.delete(stream);
    if (how === "reset" && !this.paused) this.#resetGroups.add(stream.start.group);
  }

  pause(): void {
    this.#pausedAt ??= this.coverage.frontier;
  }

  /** What was published during the pause, up to `largest`, was not wanted. */
  resume(largest: Location | undefined): void {
    if (!this.#pausedAt) return;
    if (largest) this.cover({ start: this.#pausedAt, end: largest });
    this.#beginning = { start: largest ? successor(largest) : this.#pausedAt, loose: !largest };
    this.#pausedAt = undefined;
  }

  /** Until when an open stream is expected to bring Objects of the range, or -Infinity if none can. */
  expectedUntil({ start, end }: Range): number {
    let heardAt = -Infinity;
    for (const stream of this.#streams) {
      const overlaps = compare(stream.start, end) <= 0 && compare(start, stream.end) <= 0;
      if (overlaps) heardAt = Math.max(heardAt, stream.heardAt);
    }
    return heardAt + SILENCE_MS;
  }

  /** Whether the hole lies before the first Object of a subscription whose start was only a lower bound. */
  leads({ start }: Range): boolean {
    return this.#beginning.loose && compare(start, this.#beginning.start) <= 0;
  }

  /** The part of a hole that looks like a loss, for when the relay cannot say what lies there. */
  suspect(hole: Hole): Range | undefined {
    const { start, end } = hole;
    const head = end.object !== MAX_ID;
    if (head && start.group === end.group) return { start, end };
    const tail = start.object !== 0 && this.#looksCut(hole);
    const first = start.object === 0 ? start.group : add(start.group, 1);
    const count = add(subtract(end.group, first), head ? 0 : 1);
    const credible = CREDIBLE_GROUPS.atOnce +
      CREDIBLE_GROUPS.perSecond * Math.max(0, hole.since - hole.after) / 1000;
    const groups = count > 0 && count <= credible && !this.leads(hole);
    if (!tail && !groups && !head) return undefined;
    return {
      start: tail ? start : { group: groups ? first : end.group, object: 0 },
      end: groups || head ? end : endOfGroup(start.group),
    };
  }

  /** Stops looking for the Objects of a hole. */
  settle(hole: Range): void {
    // A publisher that takes over may not mark ends, and must not be suspected at every Group.
    if (hole.start.object !== 0 && compare(hole.end, endOfGroup(hole.start.group)) >= 0) {
      this.#marksEnds = false;
    }
    this.cover(hole);
  }

  /** Whether the Group in which the hole begins seems to have lost its tail. */
  #looksCut({ start, end }: Range): boolean {
    if (this.#resetGroups.has(start.group)) return true;
    // The mark of a Group's end may have passed before the subscription began, and a last Group needs none.
    const markWasDue = compare(start, this.#beginning.start) !== 0 && compare(end, LAST) < 0;
    const stillOpen = this.expectedUntil({ start, end: endOfGroup(start.group) }) > -Infinity;
    return this.#marksEnds && markWasDue && !stillOpen;
  }
}
