import type { Timer } from "../../clock.ts";
import type { ReceiveStream } from "../../transport/connection.ts";
import { Assembler, type Reader, SessionCode, violation, ViolationCode } from "../../wire/mod.ts";
import type { Context } from "../context.ts";

/** A stream being read: parsers work on what is buffered, and wait only for more bytes. */
export class InStream {
  readonly buffer: Assembler = new Assembler();
  /** How many bytes have been read. */
  received = 0;
  /** Whether this end is holding its reads back, so that silence is not the peer's doing. */
  held = false;
  /** Why a limit has stopped the stream, if one has. */
  refusal?: string;
  /** Called when this end stops reading. */
  onStop?: () => void;
  readonly #stream: ReceiveStream;
  #stopped = false;
  /** The read that `readAhead` has under way, or the read that ended the stream. */
  #ahead?: Promise<boolean>;

  constructor(stream: ReceiveStream) {
    this.#stream = stream;
  }

  /** Whether this end has stopped reading. */
  get stopped(): boolean {
    return this.#stopped;
  }

  /** Waits for more bytes. Resolves with false at FIN and after `stop`. */
  fill(): Promise<boolean> {
    const ahead = this.#ahead;
    this.#ahead = undefined;
    return ahead ?? this.#read();
  }

  /** Buffers what comes for as long as `more` says so, or until `fill` is called. */
  async readAhead(more: () => boolean): Promise<void> {
    while (more()) {
      const read = this.#ahead = this.#read();
      if (!await read.catch(() => false) || this.#ahead !== read) return;
      this.#ahead = undefined;
    }
  }

  /** As `next`, for a control message: once it has begun, the rest must come in time. */
  async message<T>(context: Context, read: (reader: Reader) => T, what: string): Promise<T | undefined> {
    let timer: Timer | undefined;
    const expire = () => {
      if (!this.#stopped) {
        context.expel("messageTime", SessionCode.CONTROL_MESSAGE_TIMEOUT, `${what} was left half sent`);
      }
    };
    try {
      return await this.next(read, what, () => timer ??= context.after(context.limits.messageTime, expire));
    } finally {
      timer?.cancel();
    }
  }

  /** The next value, or `undefined` if the stream ends cleanly before it. */
  async next<T>(read: (reader: Reader) => T, what: string, partial?: () => void): Promise<T | undefined> {
    while (!this.#stopped) {
      const value = this.buffer.take(read);
      if (value !== undefined) return value;
      if (this.buffer.length > 0) partial?.();
      if (await this.fill()) continue;
      if (this.buffer.length > 0 && !this.#stopped) {
        throw violation(`a stream ends inside ${what}`, ViolationCode.MALFORMED_MESSAGE);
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
    this.onStop?.();
  }

  async #read(): Promise<boolean> {
    const chunk = await this.#stream.read();
    if (!chunk || this.#stopped) return false;
    this.received += chunk.length;
    this.buffer.push(chunk);
    return true;
  }
}
