import { Alarm, type Clock } from "../../clock.ts";
import { STALL_MS } from "../watchdog.ts";

/** How many streams may wait. Each fills its flow control window meanwhile, with bytes that no limit counts. */
const MAX_WAITING = 256;

/** A data stream that is in the middle of an Object. */
export interface Unfinished {
  /** How many bytes have been read from the stream. */
  readonly received: number;
  /** Gives the stream up. */
  refuse(reason: string): void;
}

/**
 * Bounds the bytes of one session's Objects that have begun to come and are not whole. Over the limit, only one
 * stream is read, the leader, until its Object is whole. Flow control slows the peer down on the others.
 */
export class UnfinishedObjects {
  bytes = 0;
  readonly #clock: Clock;
  readonly #limit: number;
  readonly #alarm: Alarm;
  readonly #waiting = new Map<Unfinished, () => void>();
  #leader?: Unfinished;
  /** What the leader had received when the alarm was set. */
  #progress = 0;

  constructor(clock: Clock, limit: number) {
    this.#clock = clock;
    this.#limit = limit;
    this.#alarm = new Alarm(clock, () => this.#checkLeader());
  }

  /** Counts a change in a stream's bytes. `done` says that the stream has finished an Object, or has ended. */
  count(stream: Unfinished, change: number, done: boolean): void {
    this.bytes += change;
    if (!this.#leader) return;
    if (this.bytes <= this.#limit) {
      for (const waiter of this.#waiting.keys()) this.dismiss(waiter);
      this.#lead(undefined);
    } else if (done && stream === this.#leader) this.#lead(this.#waiting.keys().next().value);
  }

  /** Returns a promise if the stream must wait before it is read further. */
  turn(stream: Unfinished): Promise<void> | undefined {
    if (this.bytes <= this.#limit || stream === this.#leader) return undefined;
    if (!this.#leader) return void this.#lead(stream);
    if (this.#waiting.size < MAX_WAITING) return new Promise((resolve) => this.#waiting.set(stream, resolve));
    stream.refuse(`over ${MAX_WAITING} Objects wait while unfinished ones take ${this.#limit} bytes`);
    return undefined;
  }

  /** Ends a stream's wait, if it has one. */
  dismiss(stream: Unfinished): void {
    this.#waiting.get(stream)?.();
    this.#waiting.delete(stream);
  }

  #lead(leader: Unfinished | undefined): void {
    this.#leader = leader;
    this.#alarm.clear();
    if (!leader) return;
    this.dismiss(leader);
    this.#progress = leader.received;
    this.#alarm.set(this.#clock.now() + STALL_MS);
  }

  /** A leader that the peer does not go on with would hold up the other streams for good. */
  #checkLeader(): void {
    const leader = this.#leader!;
    if (leader.received > this.#progress) this.#lead(leader);
    else leader.refuse(`an Object stalled while unfinished ones took over ${this.#limit} bytes`);
  }
}
