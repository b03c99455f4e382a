/** The receiving half of one of Deno's QUIC streams. */

import type { ClosedError } from "../connection.ts";
import { ignore } from "../ignore.ts";
import type { QuicReceiveStream } from "../quic_layer.ts";
import { type ByteReader, readerOf } from "./resources.ts";
import { type Half, type StreamParent, translate } from "./stream_parent.ts";

/** Read buffers of one size. Deno's default reader would allocate 64 KiB for every read. */
class Pool {
  static readonly #MAX_SPARE = 64;
  readonly #spare: ArrayBuffer[] = [];

  constructor(readonly size: number) {}

  take(): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#spare.pop() ?? new ArrayBuffer(this.size));
  }

  give(buffer: ArrayBuffer): void {
    if (this.#spare.length < Pool.#MAX_SPARE) this.#spare.push(buffer);
  }
}

// A pending read pins its buffer, so only a stream whose last two reads would fill a small buffer gets a large one.
// Going by one read would cut every Object of just over that size in two.
const small = new Pool(2048);
const large = new Pool(32768);

/** A stream that reads into shared buffers and copies out what arrived. */
export class QuicReceive implements QuicReceiveStream, Half {
  readonly #stream: Deno.QuicReceiveStream;
  readonly #reader: ByteReader;
  readonly #owner: StreamParent;
  #pool = small;
  #lastLength = 0;
  #unread?: Uint8Array;
  /** What every further read gives: `null` after FIN or `stop`, or an error. */
  #ended?: Error | null;

  constructor(stream: Deno.QuicReceiveStream, owner: StreamParent) {
    this.#stream = stream;
    this.#reader = readerOf(stream);
    this.#owner = owner;
    owner.halves.add(this);
  }

  get id(): number {
    return Number(this.#stream.id);
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#ended === undefined) {
      let bytes = this.#unread;
      this.#unread = undefined;
      if (bytes) return bytes;
      try {
        const { value } = await this.#reader.read(this.#pool.take());
        if (value) {
          bytes = value.slice();
          this.#pool.give(value.buffer);
          this.#pool = this.#lastLength + bytes.length < small.size ? small : large;
          this.#lastLength = bytes.length;
        }
        if (!bytes?.length) this.#end(null);
        else if (this.#ended === undefined) return bytes;
      } catch (error) {
        this.#end(translate(this.#owner, error));
      }
    }
    if (this.#ended) throw this.#ended;
    return null;
  }

  unread(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#unread = bytes;
  }

  stop(_code: number): void {
    if (this.#end(null)) this.#reader.cancel().catch(ignore);
    this.#ended = null;
  }

  abandon(error: ClosedError): void {
    this.#end(error);
  }

  async drain(): Promise<void> {
    // Only the first read is small, since most streams bring nothing more.
    for (let pool = small;; pool = large) {
      const bytes = (await this.#reader.read(pool.take()).catch(() => null))?.value;
      if (!bytes?.length) return;
      pool.give(bytes.buffer);
    }
  }

  #end(outcome: Error | null): boolean {
    if (this.#ended !== undefined) return false;
    this.#ended = outcome;
    this.#unread = undefined;
    this.#owner.halves.delete(this);
    return true;
  }
}
