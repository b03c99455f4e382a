import type { Clock, Timer } from "../clock.ts";

/** How long a peer may take nothing before whatever waits for it is given up. */
export const STALL_MS = 10_000;

const TICK_MS = 500;

/** Something that is waiting for the peer. */
export interface Watched {
  /** Any number that changes when it gets somewhere. */
  readonly progress: number;
  /** It has got nowhere for {@linkcode STALL_MS}, and is no longer watched. */
  stalled(): void;
}

/** The session as its watchdog sees it. */
interface Host {
  readonly clock: Clock;
  guard(callback: () => void): void;
}

/** Notices stalls with one timer for a whole session, since nearly every wait is over before the timer fires. */
export class Watchdog {
  readonly #host: Host;
  readonly #watched = new Map<Watched, { progress: number; since: number }>();
  #timer?: Timer;
  #stopped = false;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Starts watching, unless it already is. */
  watch(item: Watched): void {
    if (this.#stopped || this.#watched.has(item)) return;
    this.#watched.set(item, { progress: item.progress, since: this.#host.clock.now() });
    this.#arm();
  }

  unwatch(item: Watched): void {
    this.#watched.delete(item);
  }

  /** Stops for good. */
  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
    this.#watched.clear();
  }

  #arm(): void {
    this.#timer ??= this.#host.clock.after(TICK_MS, () => this.#tick());
  }

  #tick(): void {
    this.#timer = undefined;
    const now = this.#host.clock.now();
    for (const [item, seen] of this.#watched) {
      if (item.progress !== seen.progress) this.#watched.set(item, { progress: item.progress, since: now });
      else if (now - seen.since >= STALL_MS && this.#watched.delete(item)) {
        this.#host.guard(() => item.stalled());
      }
    }
    if (this.#watched.size > 0) this.#arm();
  }
}
