import type { Timer } from "../../clock.ts";
import type { ReceiveStream } from "../../transport/connection.ts";
import { Assembler, type Reader, SessionCode, violation, ViolationCode } from "../../wire/mod.ts";
import type { Context } from "../context.ts";

/** The steps, as `Turns` counts them, that a control message takes, and the bytes that take one more. */
const MESSAGE = { steps: 10, bytesPerStep: 256 } as const;

/** A stream being read: parsers work on what is buffered, and wait only for more bytes. */
export class InStream {
  readonly buffer: Assembler = new Assembler();
  /** How many bytes have been read. */
  received = 0;
  /** Whether this end is holding its reads back, so that silence is not the peer's doing. */
  held = false;
  /** The bytes of the last control message. */
  messageSize = 0;
  /** Why a limit has stopped the stream, if one has. */
  refusal?: string;
  /** Called when this end stops reading. */
  onStop?: () => void;
  readonly #stream: ReceiveStream;
  #stopped = false;
  /** The buffered bytes that count against the session's allowance. */
  #charged = 0;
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

  /** Counts the buffered bytes as pending, until the next `message` has been read. */
  charge(context: Context, bytes: number = this.buffer.length): void {
    const change = bytes - this.#charged;
    this.#charged = bytes;
    context.allowance.hold(change);
  }

  /** As `next`, for a control message. Once it has begun the rest must come in time, and it is given in its turn. */
  async message<T>(context: Context, read: (reader: Reader) => T, what: string): Promise<T | undefined> {
    let timer: Timer | undefined;
    const expire = () => {
      if (!this.#stopped) {
        context.expel("messageTime", SessionCode.CONTROL_MESSAGE_TIMEOUT, `${what} was left half sent`);
      }
    };
    const partial = () => {
      timer ??= context.after(context.limits.messageTime, expire);
      this.charge(context);
    };
    try {
      const start = this.received - this.buffer.length;
      const message = await this.next(read, what, partial);
      timer?.cancel();
      if (message === undefined) return undefined;
      this.messageSize = this.received - this.buffer.length - start;
      const turn = context.turn(MESSAGE.steps + Math.floor(this.messageSize / MESSAGE.bytesPerStep));
      if (turn) await turn;
      return message;
    } finally {
      timer?.cancel();
      this.charge(context, 0);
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
    if (this.#ahead && !await this.fill()) return;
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
