/** The type-length-value shape that frames and capsules share. */

import { yieldTurn } from "../../event_loop.ts";
import { concat, peekVarint, varints } from "../varints.ts";
import { ErrorCode, Http3Error } from "./codes.ts";

const NOTHING: Uint8Array = new Uint8Array(0);

/** How many integers a reader takes before other connections get a turn. A frame may have as few as two bytes. */
const VARINTS_PER_TURN = 256;

/** Encodes a frame or a capsule. */
export function frame(type: number, payload: Uint8Array): Uint8Array {
  return concat(varints(type, payload.length), payload);
}

/** Chunks of bytes, and then `null`. */
export interface Source {
  read(): Promise<Uint8Array | null>;
}

/** Reads frames or capsules, however their bytes were sliced. */
export class FrameReader {
  readonly #source: Source;
  #buffered = NOTHING;
  #varints = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  /** What has been read from the source and not yet consumed. */
  get buffered(): Uint8Array {
    return this.#buffered;
  }

  /** The next integer, or `null` if the source ends first. */
  async varint(): Promise<number | null> {
    if (++this.#varints % VARINTS_PER_TURN === 0) await yieldTurn();
    for (;;) {
      const next = peekVarint(this.#buffered);
      if (next) {
        this.#buffered = this.#buffered.subarray(next.size);
        return next.value;
      }
      const more = await this.#source.read();
      if (!more) return null;
      this.#buffered = this.#buffered.length > 0 ? concat(this.#buffered, more) : more;
    }
  }

  /** The length that follows a type. */
  async length(): Promise<number> {
    return await this.varint() ?? truncated();
  }

  /** Between one and `limit` bytes of a payload. */
  async some(limit: number): Promise<Uint8Array> {
    const bytes = this.#buffered.length > 0 ? this.#buffered : await this.#source.read() ?? truncated();
    this.#buffered = bytes.subarray(limit);
    return bytes.subarray(0, limit);
  }

  /** The payload that follows a type. One longer than `limit` is an error. */
  async payload(limit: number): Promise<Uint8Array> {
    const length = await this.length();
    if (length > limit) {
      throw new Http3Error(
        ErrorCode.excessiveLoad,
        `a frame of ${length} bytes is over the limit of ${limit}`,
      );
    }
    const parts: Uint8Array[] = [];
    for (let left = length; left > 0; left -= parts.at(-1)!.length) parts.push(await this.some(left));
    return concat(...parts);
  }

  /** Discards the payload that follows a type, holding none of it. */
  async skip(): Promise<void> {
    for (let left = await this.length(); left > 0;) left -= (await this.some(left)).length;
  }
}

function truncated(): never {
  throw new Http3Error(ErrorCode.frame, "a stream ended inside a frame");
}
