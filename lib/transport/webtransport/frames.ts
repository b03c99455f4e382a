/** QUIC's variable-length integers, and the type-length-value shape that frames and capsules share. */

import { yieldTurn } from "../../event_loop.ts";
import { ErrorCode, Http3Error } from "./codes.ts";

const NOTHING: Uint8Array = new Uint8Array(0);

/** How many integers a reader takes before other connections get a turn. A frame may have as few as two bytes. */
const VARINTS_PER_TURN = 256;

/** Joins `parts`. */
export function concat(...parts: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

/** Encodes each value in its shortest form (RFC 9000, section 16). */
export function varints(...values: number[]): Uint8Array {
  return concat(...values.map((value) => {
    const prefix = value < 2 ** 6 ? 0 : value < 2 ** 14 ? 1 : value < 2 ** 30 ? 2 : 3;
    const bytes = new Uint8Array(1 << prefix);
    for (let i = bytes.length - 1; i >= 0; i--, value = Math.floor(value / 256)) bytes[i] = value % 256;
    bytes[0]! |= prefix << 6;
    return bytes;
  }));
}

/** The integer that `bytes` start with, if it is all there. Above 2^53 it is rounded: only grease gets there. */
export function peekVarint(bytes: Uint8Array): { value: number; size: number } | undefined {
  const first = bytes[0];
  if (first === undefined) return undefined;
  const size = 1 << (first >> 6);
  if (bytes.length < size) return undefined;
  let value = first & 0x3f;
  for (let i = 1; i < size; i++) value = value * 256 + bytes[i]!;
  return { value, size };
}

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
