import type { ReceiveStream } from "../transport/connection.ts";
import { Assembler, Fault, type Reader, violation } from "../wire/mod.ts";

/** A stream being read: parsers work on what is buffered, and wait only for more bytes. */
export class InStream {
  readonly buffer: Assembler = new Assembler();
  /** How many bytes have been read. */
  received = 0;
  /** Whether this end is holding its reads back, so that silence is not the peer's doing. */
  held = false;
  readonly #stream: ReceiveStream;
  #stopped = false;

  constructor(stream: ReceiveStream) {
    this.#stream = stream;
  }

  /** Whether this end has stopped reading. */
  get stopped(): boolean {
    return this.#stopped;
  }

  /** Waits for more bytes. Resolves with false at FIN and after `stop`. */
  async fill(): Promise<boolean> {
    const chunk = await this.#stream.read();
    if (!chunk || this.#stopped) return false;
    this.received += chunk.length;
    this.buffer.push(chunk);
    return true;
  }

  /** The next value, or `undefined` if the stream ends cleanly before it. */
  async next<T>(read: (reader: Reader) => T, what: string): Promise<T | undefined> {
    while (!this.#stopped) {
      const value = this.buffer.take(read);
      if (value !== undefined) return value;
      if (await this.fill()) continue;
      if (this.buffer.length > 0 && !this.#stopped) {
        throw violation(`a stream ends inside ${what}`, Fault.MALFORMED_MESSAGE);
      }
      break;
    }
    return undefined;
  }

  /** Reads to the end and keeps nothing, which gives the peer its flow control credit back. */
  async discard(): Promise<void> {
    while (await this.#stream.read());
  }

  /** Stops reading, and asks the peer to stop sending. */
  stop(code: number): void {
    this.#stopped = true;
    this.#stream.stop(code);
  }
}
