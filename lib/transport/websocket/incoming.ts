/** The streams of one kind that a WebSocket's peer opens. */

import type { ReadListener } from "../web_streams.ts";

/**
 * The library gives a stream's credit back once it is accepted and its FIN has come, though its bytes may be unread.
 * So no more is accepted while as many streams as the peer may open are still being read.
 */
export class Incoming<T> implements ReadListener {
  readonly consumed: () => void;
  readonly #reader: ReadableStreamDefaultReader<T>;
  #room: number;
  #wake?: () => void;

  constructor(streams: ReadableStream<T>, { max, consumed }: { max: number; consumed: () => void }) {
    this.#reader = streams.getReader();
    this.#room = max;
    this.consumed = consumed;
    this.#reader.closed.then(this.#lift, this.#lift);
  }

  /** The next stream, which must report to this listener, or `null` once the connection has ended. */
  async accept(): Promise<T | null> {
    if (this.#room === 0) await new Promise<void>((resolve) => this.#wake = resolve);
    this.#room--;
    return (await this.#reader.read().catch(() => null))?.value ?? null;
  }

  readonly ended = (): void => {
    this.#room++;
    this.#wake?.();
  };

  readonly #lift = (): void => {
    this.#room = Infinity;
    this.#wake?.();
  };
}
