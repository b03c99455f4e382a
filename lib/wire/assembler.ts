import { Incomplete, Reader } from "./reader.ts";
import { EMPTY } from "./writer.ts";

/** V8 keeps arrays up to this size on its heap, where a copy is cheap and asking for the buffer is not. */
const ON_HEAP_BYTES = 64;

/**
 * Holds the unparsed bytes of a stream, so that parsers need not know how the stream was sliced.
 * It grows with the bytes that have come, never with a length that the peer declared.
 */
export class Assembler {
  #buffer = EMPTY;
  #start = 0;
  #end = 0;
  #needed = 1;

  /** How many bytes are waiting. */
  get length(): number {
    return this.#end - this.#start;
  }

  /** The waiting bytes if they fill a whole buffer, which a caller can then keep without retaining other bytes. */
  get whole(): Uint8Array | undefined {
    const buffer = this.#buffer;
    const fills = this.#start === 0 && this.#end === buffer.length && buffer.length > ON_HEAP_BYTES;
    return fills && buffer.buffer.byteLength === buffer.length ? buffer : undefined;
  }

  /** Takes over a chunk. Views that were handed out earlier stay valid. */
  push(chunk: Uint8Array): void {
    const { length } = this;
    if (length === 0) return this.#hold(chunk, chunk.length);
    if (this.#end + chunk.length > this.#buffer.length) {
      const total = length + chunk.length;
      // With enough at hand already, nobody is reading, and more chunks are likely to pile up.
      const ceiling = length >= this.#needed ? Infinity : this.#needed;
      const grown = new Uint8Array(Math.max(total, Math.min(total * 2, ceiling)));
      grown.set(this.#buffer.subarray(this.#start, this.#end));
      this.#hold(grown, length);
    }
    this.#buffer.set(chunk, this.#end);
    this.#end += chunk.length;
  }

  /**
   * Runs `read` over the waiting bytes and drops those that it used. If they run out it drops none and returns
   * `undefined`; the next call must then ask for the same thing.
   */
  take<T>(read: (reader: Reader) => T): T | undefined {
    if (this.length < this.#needed) return undefined;
    const reader = new Reader(this.#buffer.subarray(this.#start, this.#end));
    try {
      const value = read(reader);
      this.#start += reader.offset;
      this.#needed = 1;
      if (this.length === 0) this.#hold(EMPTY, 0);
      return value;
    } catch (error) {
      if (!(error instanceof Incomplete)) throw error;
      this.#needed = error.needed;
      return undefined;
    }
  }

  /** The next `length` bytes as a view, or `undefined` until they have all come. */
  takeBytes(length: number): Uint8Array | undefined {
    if (length === 0) return EMPTY;
    this.#needed = length;
    return this.take((reader) => reader.bytes(length));
  }

  #hold(buffer: Uint8Array, length: number): void {
    this.#buffer = buffer;
    this.#start = 0;
    this.#end = length;
  }
}
