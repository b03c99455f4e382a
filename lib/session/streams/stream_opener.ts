import type { SendStream } from "../../transport/connection.ts";
import type { Context } from "../context.ts";
import { type OutListener, OutStream } from "./out_stream.ts";

/** Enough for one turn's new streams, and few enough that the rest wait where priorities still apply. */
const MAX_WAITING = 32;

/**
 * Opens a session's data streams one at a time. An open that waits for credit cannot be cancelled, so there is
 * only ever one, and its stream goes to whoever still wants it.
 */
export class StreamOpener {
  /** Called when it has been full and no longer is. */
  onRoom?: () => void;
  readonly #context: Context;
  readonly #waiting = new Map<OutStream, number>();
  #spare?: SendStream;
  #opening = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Whether callers that can wait should not open another. */
  get full(): boolean {
    return this.#waiting.size >= MAX_WAITING;
  }

  /** A stream that can be written to at once, and that leaves at this send order. */
  open(order: number, listener: OutListener): OutStream {
    const stream: OutStream = new OutStream(this.#context, {
      ...listener,
      settled: () => {
        this.#remove(stream);
        listener.settled?.();
      },
    });
    this.#waiting.set(stream, order);
    if (!this.#opening) this.#context.spawn(this.#serve(order));
    return stream;
  }

  async #serve(firstOrder: number): Promise<void> {
    this.#opening = true;
    let order = firstOrder;
    while (true) {
      const opened = await (this.#spare ?? this.#context.connection.openUni(order));
      const [next] = this.#waiting;
      if (!next || this.#spare || next[1] !== order) opened.setOrder(next?.[1] ?? order);
      this.#spare = next ? undefined : opened;
      if (next) {
        this.#remove(next[0]);
        next[0].attach(opened);
      }
      if (this.#waiting.size === 0) break;
      order = this.#waiting.values().next().value!;
    }
    this.#opening = false;
  }

  #remove(stream: OutStream): void {
    if (this.#waiting.delete(stream) && this.#waiting.size === MAX_WAITING - 1) this.onRoom?.();
  }
}
