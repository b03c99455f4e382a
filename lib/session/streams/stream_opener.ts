import type { SendStream } from "../../transport/connection.ts";
import type { Context } from "../context.ts";
import { type OutListener, OutStream } from "./out_stream.ts";

/** How many streams may wait to open: enough for one turn, while further Objects wait where priorities apply. */
const MAX_WAITING = 32;

/**
 * Opens a session's data streams one at a time. An open that waits for credit cannot be cancelled, so there is
 * only ever one such open, and its stream goes to a writer that still wants a stream.
 */
export class StreamOpener {
  /** Called when `full` turns false. */
  onRoom?: () => void;
  readonly #context: Context;
  readonly #waiting = new Map<OutStream, number>();
  #spare?: SendStream;
  #opening = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Whether so many streams wait to open that callers should hold further streams back if they can. */
  get full(): boolean {
    return this.#waiting.size >= MAX_WAITING;
  }

  /** Returns a stream that can be written to at once, and that is sent with this send order. */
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
