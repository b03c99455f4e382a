import { Alarm, type Clock } from "../clock.ts";
import type { Id } from "../wire/mod.ts";

/** How long a silent stream holds later Groups back. */
const PATIENCE_MS = 1000;

/** How many bytes a stream may have waiting for an earlier one before it is no longer read. */
const MAX_HELD = 2 ** 20;

/** One stream's way into a {@linkcode Sequencer}. */
export interface Lane {
  /** Runs `emit` when it is this stream's turn. */
  push(emit: () => void, bytes: number): void;
  /** While it holds too much, a promise for when it has had its turn. */
  busy(): Promise<void> | undefined;
  end(): void;
}

interface LaneState {
  readonly group: Id;
  readonly held: (() => void)[];
  turn?: PromiseWithResolvers<void>;
  bytes: number;
  ended: boolean;
  heardAt: number;
}

/** Puts the Objects of streams that overlap in time back into the order of their Groups. */
export class Sequencer {
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  readonly #isBusy: () => boolean;
  /** Ascending by Group. Those of the first Group have their turn. */
  readonly #lanes: LaneState[] = [];

  /** @param isBusy Whether the application is behind, so that a stream's silence is not the peer's doing. */
  constructor(clock: Clock, isBusy: () => boolean) {
    this.#clock = clock;
    this.#isBusy = isBusy;
    this.#alarm = new Alarm(clock, () => this.#advance());
  }

  /** A stream of this Group has begun, or is about to. */
  lane(group: Id): Lane {
    const heardAt = this.#clock.now();
    const lane: LaneState = { group, held: [], bytes: 0, ended: false, heardAt };
    this.#lanes.splice(this.#lanes.findLastIndex((other) => other.group <= group) + 1, 0, lane);
    // A lane that was passed over for its silence has no turn to wait for.
    const waits = () => group > (this.#lanes[0]?.group ?? group) && this.#lanes.includes(lane);
    return {
      push: (emit, bytes) => {
        lane.heardAt = this.#clock.now();
        lane.held.push(emit);
        lane.bytes += bytes;
        if (waits()) this.#alarm.set(lane.heardAt + PATIENCE_MS);
        else release(lane);
      },
      busy: () => lane.bytes > MAX_HELD ? (lane.turn ??= Promise.withResolvers()).promise : undefined,
      end: () => {
        lane.ended = true;
        this.#advance();
      },
    };
  }

  /** Lets everything out. */
  close(): void {
    this.#alarm.clear();
    for (const lane of this.#lanes.splice(0)) release(lane);
  }

  #advance(): void {
    const now = this.#clock.now();
    for (let first; (first = this.#lanes[0]); this.#lanes.shift()) {
      for (const lane of this.#lanes) {
        if (lane.group !== first.group) break;
        if (lane.held.length > 0 || this.#isBusy()) lane.heardAt = now;
        release(lane);
      }
      if (first.ended) continue;
      if (!this.#lanes.some((lane) => lane.held.length > 0)) return;
      if (now < first.heardAt + PATIENCE_MS) return this.#alarm.set(first.heardAt + PATIENCE_MS);
    }
  }
}

function release(lane: LaneState): void {
  lane.bytes = 0;
  lane.turn?.resolve();
  lane.turn = undefined;
  for (const emit of lane.held.splice(0)) emit();
}
