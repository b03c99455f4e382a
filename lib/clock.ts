import { afterYield } from "./event_loop.ts";

/** A callback that is waiting for its time. */
export interface Timer {
  /** Stops the callback from running. Does nothing once it has run. */
  cancel(): void;
}

/** Time as the protocol code sees it, so that tests can run it in virtual time. */
export interface Clock {
  /** Milliseconds from an arbitrary origin. Never goes back. */
  now(): number;
  /** Runs `callback` once, no sooner than `ms` from now and never in the present turn. */
  after(ms: number, callback: () => void): Timer;
  /** Runs `callback` once the network has had a turn. Absent where work takes no time. */
  yield?(callback: () => void): void;
}

/** `setTimeout` fires at once when its delay does not fit 32 bits. */
const LONGEST_DELAY = 2 ** 31 - 1;

/** The machine's monotonic clock. */
export const systemClock: Clock = {
  now: () => performance.now(),
  yield: afterYield,
  after(ms, callback) {
    const id = setTimeout(callback, Math.min(Math.max(0, Math.ceil(ms)), LONGEST_DELAY));
    return { cancel: () => clearTimeout(id) };
  },
};

/** Waits for `promise`, but no longer than `ms`: then the result is `undefined`. */
export async function within<T>(clock: Clock, ms: number, promise: Promise<T>): Promise<T | undefined> {
  const expiry = Promise.withResolvers<undefined>();
  const timer = clock.after(ms, () => expiry.resolve(undefined));
  try {
    return await Promise.race([promise, expiry.promise]);
  } finally {
    timer.cancel();
  }
}

/** Waits for `ms`, or until `signal` is aborted. Sets no timer if there is nothing to wait for. */
export async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  if (ms <= 0 || signal.aborted) return;
  const { promise, resolve } = Promise.withResolvers();
  signal.addEventListener("abort", resolve);
  await within(clock, ms, promise);
  signal.removeEventListener("abort", resolve);
}

/** Waits for `value`, or rejects with the signal's reason as soon as that is aborted. */
export function untilAborted<T>(value: T | Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal!.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    Promise.resolve(value).then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** One timer for several deadlines: it rings at the earliest that it was given. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #timer?: Timer;
  #at = Infinity;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  /** Makes it ring at `time`, unless it is set to ring sooner. */
  set(time: number): void {
    if (time >= this.#at) return;
    this.#timer?.cancel();
    this.#at = time;
    this.#timer = this.#clock.after(time - this.#clock.now(), () => {
      this.#at = Infinity;
      this.#ring();
    });
  }

  clear(): void {
    this.#timer?.cancel();
    this.#at = Infinity;
  }
}
