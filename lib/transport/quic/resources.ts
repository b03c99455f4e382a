/**
 * Reads and writes the resource behind one of Deno's QUIC streams. That spares each Object the promises and the
 * buffer transfers of Web Streams, and allows an empty write. This file, and no other, reaches into Deno's internals.
 * Where those differ, it goes through the public streams.
 */

import { ignore } from "../ignore.ts";

interface Core {
  read(rid: number, into: Uint8Array): Promise<number>;
  write(rid: number, bytes: Uint8Array): Promise<number>;
  writeAll(rid: number, bytes: Uint8Array): Promise<void>;
}

/** The part of a WritableStream's writer that is used. */
export interface ByteWriter {
  write(bytes: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

/** The part of a ReadableStream's BYOB reader that is used. At the end, `value` is absent or empty. */
export interface ByteReader {
  read(into: Uint8Array<ArrayBuffer>): Promise<{ value?: Uint8Array<ArrayBuffer> }>;
  cancel(): Promise<void>;
}

const NOTHING = new Uint8Array(0);

let core: Core;
/** The key of a stream's resource, or `null` on a Deno whose internals differ. */
let backing: symbol | null | undefined;

function findBacking(stream: object): symbol | null {
  core = Reflect.get(Deno, Reflect.get(Deno, "internal"))?.core;
  if (![core?.read, core?.write, core?.writeAll].every((call) => typeof call === "function")) return null;
  return Object.getOwnPropertySymbols(stream).find((key) => key.description === "[[resourceBacking]]") ??
    null;
}

function resourceOf(stream: object): number | undefined {
  if (backing === undefined) backing = findBacking(stream);
  const rid = backing && Reflect.get(stream, backing)?.rid;
  return typeof rid === "number" ? rid : undefined;
}

/**
 * Writes no bytes, past the queue of the stream's writer. Nothing is sent, but the promise rejects as a real write
 * would. Returns `undefined` on a Deno whose internals differ.
 */
export function emptyWrite(stream: Deno.QuicSendStream): Promise<unknown> | undefined {
  const rid = resourceOf(stream);
  return rid === undefined ? undefined : core.write(rid, NOTHING);
}

/** The cheapest writer that this Deno has. */
export function writerOf(stream: Deno.QuicSendStream): ByteWriter {
  const rid = resourceOf(stream);
  return rid === undefined ? stream.getWriter() : new ResourceWriter(stream, rid);
}

/** The cheapest reader that this Deno has. */
export function readerOf(stream: Deno.QuicReceiveStream): ByteReader {
  const rid = resourceOf(stream);
  return rid === undefined ? stream.getReader({ mode: "byob" }) : new ResourceReader(stream, rid);
}

/** The stream itself is used only to free the resource, which Deno also keeps in tables of its own. */
class ResourceWriter implements ByteWriter {
  readonly #stream: Deno.QuicSendStream;
  readonly #rid: number;
  /** How many writes have not succeeded. A failed write stays counted, so that all after it fail too. */
  #unfinished = 0;
  #last?: Promise<void>;

  constructor(stream: Deno.QuicSendStream, rid: number) {
    this.#stream = stream;
    this.#rid = rid;
  }

  write(bytes: Uint8Array): Promise<void> {
    const written = this.#unfinished++ === 0 ? core.writeAll(this.#rid, bytes) : this.#queue(bytes);
    return this.#last = written.then(this.#succeeded, this.#failed);
  }

  close(): Promise<void> {
    return this.#unfinished === 0 ? this.#stream.close() : this.#last!.then(() => this.#stream.close());
  }

  /** Deno would interleave the parts of two writes that flow control holds up. */
  #queue(bytes: Uint8Array): Promise<void> {
    return this.#last!.then(() => core.writeAll(this.#rid, bytes));
  }

  readonly #succeeded = (): void => void this.#unfinished--;

  readonly #failed = (error: unknown): never => {
    this.#stream.abort().catch(ignore);
    throw error;
  };
}

class ResourceReader implements ByteReader {
  readonly #stream: Deno.QuicReceiveStream;
  readonly #rid: number;
  /** Ends the pending read, which Deno cannot cancel. */
  #interrupt?: (result: { value?: undefined }) => void;

  constructor(stream: Deno.QuicReceiveStream, rid: number) {
    this.#stream = stream;
    this.#rid = rid;
  }

  read(into: Uint8Array<ArrayBuffer>): Promise<{ value?: Uint8Array<ArrayBuffer> }> {
    return new Promise((resolve, reject) => {
      this.#interrupt = resolve;
      core.read(this.#rid, into).then((length) => {
        // The function would keep its promise alive, and with that the buffer.
        this.#interrupt = undefined;
        resolve({ value: into.subarray(0, length) });
        if (length === 0) this.cancel().catch(ignore);
      }, (error) => {
        reject(error);
        this.cancel().catch(ignore);
      });
    });
  }

  cancel(): Promise<void> {
    this.#interrupt?.({});
    return this.#stream.cancel();
  }
}
