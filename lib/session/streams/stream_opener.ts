import type { SendStream } from "../../transport/connection.ts";
import type { Context } from "../context.ts";
import { type CreditListener, CreditWatch, type StreamClaim } from "./credit_watch.ts";
import { Liveness } from "./liveness.ts";
import { type OutListener, OutStream } from "./out_stream.ts";

/** How many streams may wait ahead of a new stream: enough for one turn, while further Objects wait in their queues. */
const MAX_WAITING = 32;

/** Hears how a session's stream credit stands. */
export interface OpenerListener extends CreditListener {
  /** The opener's `bar` has changed. */
  barMoved(bar: number): void;
}

/**
 * Opens a session's data streams one at a time, the most urgent first. An open that waits for credit cannot be
 * cancelled, so there is only ever one such open, and its stream goes to a writer that still wants a stream.
 */
export class StreamOpener {
  listener?: OpenerListener;
  readonly #context: Context;
  /** The most urgent first, and among equals the oldest. */
  readonly #waiting: StreamClaim[] = [];
  readonly #watch: CreditWatch;
  #bar = -Infinity;
  #spare?: SendStream;
  #opening = false;

  /** @param ping Asks whether the peer answers, on a request stream. */
  constructor(context: Context, ping: () => Promise<boolean>) {
    this.#context = context;
    const liveness = new Liveness(context, ping);
    this.#watch = new CreditWatch(context, () => this.#resort(), () => this.listener, liveness);
  }

  /** Whether so many streams wait to open that callers should hold back those that are not above the bar. */
  get full(): boolean {
    return this.#waiting.length >= MAX_WAITING;
  }

  /** Returns a stream that can be written to at once, and that is sent with this send order. */
  open(order: number, listener: OutListener): OutStream {
    const stream = new OutStream(this.#context, {
      ...listener,
      settled: () => {
        if (stream.isOpen) this.#watch.ended(claim);
        else this.#remove(claim);
        listener.settled?.();
      },
    });
    const { owner } = listener;
    const since = this.#context.clock.now();
    const claim: StreamClaim = { stream, owner, order, urgency: owner?.urgency?.() ?? 0, since };
    this.#waiting.splice(this.#countFrom(claim.urgency), 0, claim);
    this.#moveBar();
    this.#watch.start();
    if (!this.#opening) this.#context.spawn(this.#serve());
    return stream;
  }

  async #serve(): Promise<void> {
    this.#opening = true;
    while (this.#waiting.length > 0) {
      const { order } = this.#waiting[0]!;
      const opened = await (this.#spare ?? this.#context.connection.openUni(order));
      const next = this.#waiting.shift();
      if (next && (this.#spare || next.order !== order)) opened.setOrder(next.order);
      this.#spare = next ? undefined : opened;
      if (!next) break;
      this.#watch.opened(next);
      this.#moveBar();
      next.stream.attach(opened);
    }
    this.#opening = false;
  }

  /** How many waiting streams are at least this urgent. */
  #countFrom(urgency: number): number {
    let [low, high] = [0, this.#waiting.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#waiting[middle]!.urgency >= urgency) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #remove(claim: StreamClaim): void {
    this.#waiting.splice(this.#waiting.indexOf(claim), 1);
    this.#moveBar();
  }

  /** Takes note of priorities that have changed, and returns the streams that wait. */
  #resort(): readonly StreamClaim[] {
    for (const claim of this.#waiting) {
      const urgency = claim.owner?.urgency?.() ?? claim.urgency;
      if (urgency !== claim.urgency) Object.assign(claim, { urgency, order: claim.owner!.order() });
    }
    this.#waiting.sort((a, b) => b.urgency - a.urgency);
    this.#moveBar();
    return this.#waiting;
  }

  /** The bar is the urgency that a new stream must exceed to be among the first {@linkcode MAX_WAITING}. */
  #moveBar(): void {
    const bar = this.#waiting[MAX_WAITING - 1]?.urgency ?? -Infinity;
    if (bar !== this.#bar) this.listener?.barMoved(this.#bar = bar);
  }
}
