import { Alarm, type Clock } from "../clock.ts";
import type { Id } from "../wire/mod.ts";

/** How long a silent stream holds later Groups back. */
const PATIENCE_MS = 1000;

/** How many bytes a stream may have waiting for an earlier one before it is no longer read. */
const MAX_HELD = 2 ** 20;

/** One stream's handle on a {@linkcode Sequencer}. */
export interface OrderedStream {
  /** Runs `emit` when it is this stream's turn. */
  push(emit: () => void, bytes: number): void;
  /** While too much of this stream is held back, a promise for when that has been emitted. */
  busy(): Promise<void> | undefined;
  end(): void;
}

interface StreamState {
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
  /** Ascending by Group. Only the streams of the first Group may emit. */
  readonly #streams: StreamState[] = [];

  /** @param isBusy Whether the application is behind, so that a stream's silence is not the peer's doing. */
  constructor(clock: Clock, isBusy: () => boolean) {
    this.#clock = clock;
    this.#isBusy = isBusy;
    this.#alarm = new Alarm(clock, () => this.#advance());
  }

  /** A stream of this Group has begun, or is about to. */
  stream(group: Id): OrderedStream {
    const heardAt = this.#clock.now();
    const stream: StreamState = { group, held: [], bytes: 0, ended: false, heardAt };
    this.#streams.splice(this.#streams.findLastIndex((other) => other.group <= group) + 1, 0, stream);
    // A stream that was passed over for its silence has no turn to wait for.
    const waits = () => group > (this.#streams[0]?.group ?? group) && this.#streams.includes(stream);
    return {
      push: (emit, bytes) => {
        stream.heardAt = this.#clock.now();
        stream.held.push(emit);
        stream.bytes += bytes;
        if (waits()) this.#alarm.set(stream.heardAt + PATIENCE_MS);
        else release(stream);
      },
      busy: () => stream.bytes > MAX_HELD ? (stream.turn ??= Promise.withResolvers()).promise : undefined,
      end: () => {
        stream.ended = true;
        this.#advance();
      },
    };
  }

  /** Emits everything that is held back. */
  close(): void {
    this.#alarm.clear();
    for (const stream of this.#streams.splice(0)) release(stream);
  }

  #advance(): void {
    const now = this.#clock.now();
    for (let first; (first = this.#streams[0]); this.#streams.shift()) {
      for (const stream of this.#streams) {
        if (stream.group !== first.group) break;
        if (stream.held.length > 0 || this.#isBusy()) stream.heardAt = now;
        release(stream);
      }
      if (first.ended) continue;
      if (!this.#streams.some((stream) => stream.held.length > 0)) return;
      if (now < first.heardAt + PATIENCE_MS) return this.#alarm.set(first.heardAt + PATIENCE_MS);
    }
  }
}

function release(stream: StreamState): void {
  stream.bytes = 0;
  stream.turn?.resolve();
  stream.turn = undefined;
  for (const emit of stream.held.splice(0)) emit();
}
