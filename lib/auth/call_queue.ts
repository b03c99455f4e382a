import type { Clock } from "../clock.ts";
import { AuthUnavailableError } from "./unavailable_error.ts";

/** The bounds of a {@linkcode CallQueue}. */
export interface CallLimits {
  readonly inFlight: number;
  readonly waiting: number;
  /** Milliseconds for which a call may wait for its turn. */
  readonly wait: number;
}

/** For whom a call is made. */
export interface Caller {
  /** Addresses take turns, so that one which floods the relay delays only itself. */
  readonly address: string;
  /** Withdraws a call that waits. One that has begun keeps its place, since the server goes on working on it. */
  readonly signal: AbortSignal;
}

/** Bounds the calls to a server that are in flight, and those that wait. */
export class CallQueue {
  readonly #clock: Clock;
  readonly #limits: CallLimits;
  /** What starts each waiting call, by address. The address whose turn is next comes first. */
  readonly #lines = new Map<string, Set<() => void>>();
  #inFlight = 0;
  #waiting = 0;

  constructor(clock: Clock, limits: CallLimits) {
    this.#clock = clock;
    this.#limits = limits;
  }

  /** Makes the call in its turn. Rejects with an AuthUnavailableError if it gets none. */
  async run<T>(call: () => Promise<T>, caller: Caller): Promise<T> {
    if (this.#inFlight < this.#limits.inFlight) this.#inFlight++;
    else await this.#turn(caller);
    try {
      return await call();
    } finally {
      this.#passOn();
    }
  }

  #turn({ address, signal }: Caller): Promise<void> {
    const { waiting, wait } = this.#limits;
    return new Promise((resolve, reject) => {
      if (this.#waiting >= waiting) throw new AuthUnavailableError(`${waiting} calls are waiting already`);
      const line = this.#lines.get(address) ?? new Set();
      const leave = () => {
        timer.cancel();
        signal.removeEventListener("abort", giveUp);
        this.#waiting--;
        line.delete(start);
        if (line.size === 0) this.#lines.delete(address);
      };
      const start = () => {
        leave();
        resolve();
      };
      const giveUp = () => {
        leave();
        reject(new AuthUnavailableError(`earlier calls kept it busy for ${wait} ms`));
      };
      const timer = this.#clock.after(wait, giveUp);
      signal.addEventListener("abort", giveUp);
      this.#lines.set(address, line.add(start));
      this.#waiting++;
    });
  }

  /** Hands a finished call's place to the next address, which then goes to the back. */
  #passOn(): void {
    const [next] = this.#lines;
    if (!next) return void this.#inFlight--;
    const [address, line] = next;
    this.#lines.delete(address);
    this.#lines.set(address, line);
    const [start] = line;
    start!();
  }
}
