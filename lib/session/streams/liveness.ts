import type { Context } from "../context.ts";

/** QUIC closes a connection after 7 s of silence, so a session that is still open had a live peer this long ago. */
const IDLE_MS = 7500;

/** The longest time that an answer is held back, so that the credit which was delayed with it can come first. */
const CATCH_UP_MS = 1000;

/** Finds out whether the peer is alive while it gives no stream credit. */
export class Liveness {
  readonly #context: Context;
  readonly #ping: () => Promise<boolean>;
  /** The one question that is out: when it was asked, and from when its answer counts. */
  #question?: { readonly at: number; countsAt: number };
  #aliveAt = -Infinity;

  /** @param ping Resolves with whether the peer answered. It must need no unidirectional stream. */
  constructor(context: Context, ping: () => Promise<boolean>) {
    this.#context = context;
    this.#ping = ping;
  }

  /** The latest time after which the peer is known to have been alive. */
  aliveAt(now: number): number {
    if (this.#question && now >= this.#question.countsAt) {
      this.#aliveAt = this.#question.at;
      this.#question = undefined;
    }
    return Math.max(this.#aliveAt, now - IDLE_MS);
  }

  /** Pings the peer, unless a question is out. */
  ask(now: number): void {
    if (this.#question) return;
    const question = this.#question = { at: now, countsAt: Infinity };
    this.#context.spawn(
      this.#ping().then((answered) => {
        const answeredAt = this.#context.clock.now();
        if (answered) question.countsAt = answeredAt + Math.min(answeredAt - now, CATCH_UP_MS);
        else this.#question = undefined;
      }),
    );
  }
}
