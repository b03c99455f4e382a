import type { Client, TrackWriter } from "../client/mod.ts";
import type { Clock, Timer } from "../clock.ts";
import { Percentiles } from "./percentiles.ts";
import type { TrackLoad } from "./plan.ts";

/** One track that is being written. */
export interface Paced {
  readonly load: TrackLoad;
  /** Absent until the track has been published. */
  published?: { readonly client: Client; readonly writer: TrackWriter };
  /** How many subscriptions it was planned to have. */
  audience: number;
}

/** A generator that has fallen this far behind skips ahead, or it would never catch up. */
const MAX_LAG_MS = 1000;

/** How long one track may write without a break, so that a load beyond the machine can still be stopped. */
const MAX_TURN_MS = 10;

/** Writes tracks at their rates. Each Object begins with its time of writing, or with -1 if it is not measured. */
export class Pacer {
  /** How late the measured Objects were written. */
  readonly lateness: Percentiles = new Percentiles();
  /** How many deliveries the measured Objects should lead to. */
  due = 0;
  counting = false;
  readonly #clock: Clock;
  readonly #timers = new Map<Paced, Timer>();

  /** Tracks begin at spread times and places in their Groups, as those of separate publishers would. */
  constructor(clock: Clock, tracks: readonly Paced[]) {
    this.#clock = clock;
    tracks.forEach((track, index) => {
      const phase = index / tracks.length;
      this.#run(track, {
        at: clock.now() + phase * 1000 / track.load.rate,
        count: Math.floor(phase * track.load.group),
      });
    });
  }

  stop(): void {
    for (const timer of this.#timers.values()) timer.cancel();
  }

  #run(track: Paced, next: { at: number; count: number }): void {
    const { size, rate, group } = track.load;
    const payload = new Uint8Array(size);
    const view = new DataView(payload.buffer);
    const tick = () => {
      const now = this.#clock.now();
      const writer = track.published?.client.isOpen ? track.published.writer : undefined;
      while (next.at <= now && this.#clock.now() - now < MAX_TURN_MS) {
        view.setFloat64(0, this.counting ? now : -1);
        writer?.write(payload);
        if (++next.count % group === 0) writer?.nextGroup();
        if (this.counting) {
          this.due += track.audience;
          this.lateness.add(now - next.at);
        }
        next.at = Math.max(next.at + 1000 / rate, now - MAX_LAG_MS);
      }
      this.#timers.set(track, this.#clock.after(next.at - now, tick));
    };
    tick();
  }
}
