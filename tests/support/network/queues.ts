/** The queues that the in-memory link is made of. */

import { Inbox } from "../../../lib/inbox.ts";

/** Bytes in order, taken out in pieces of any size. */
export class ByteQueue {
  #chunks: Uint8Array[] = [];
  #size = 0;

  /** How many bytes are queued. */
  get size(): number {
    return this.#size;
  }

  /** Appends `bytes` without copying them. */
  push(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#chunks.push(bytes);
    this.#size += bytes.length;
  }

  /** Moves up to `max` bytes into a new array. */
  take(max: number): Uint8Array {
    const taken = new Uint8Array(Math.min(max, this.#size));
    let emptied = 0;
    for (let filled = 0; filled < taken.length;) {
      const chunk = this.#chunks[emptied]!;
      const count = Math.min(chunk.length, taken.length - filled);
      taken.set(chunk.subarray(0, count), filled);
      filled += count;
      if (count === chunk.length) emptied++;
      else this.#chunks[emptied] = chunk.subarray(count);
    }
    this.#chunks.splice(0, emptied);
    this.#size -= taken.length;
    return taken;
  }

  /** Discards everything. */
  clear(): void {
    this.#chunks = [];
    this.#size = 0;
  }
}

/** The room that one end has for bytes that are written but not yet acknowledged. */
export class SendBuffer {
  readonly #waiters = new Set<() => void>();
  #room: number;

  constructor(size: number) {
    this.#room = size;
  }

  /** Takes up to `wanted` bytes of room and returns how many. If that is fewer, calls `retry` later. */
  claim(wanted: number, retry: () => void): number {
    const granted = Math.min(wanted, this.#room);
    this.#room -= granted;
    if (granted < wanted) this.#waiters.add(retry);
    return granted;
  }

  /** Gives room back. */
  release(count: number): void {
    this.#room += count;
    for (const retry of this.#waiters) {
      if (this.#room === 0) return;
      this.#waiters.delete(retry);
      retry();
    }
  }

  /** Forgets the waiting writes, so that room freed by failing streams lets none of them succeed. */
  close(): void {
    this.#waiters.clear();
  }
}

/** An inbox for the peer's streams of one kind, which surface in the order that they were opened. */
export class StreamInbox<T extends object> extends Inbox<T> {
  readonly #hidden: T[] = [];
  #surfaced = 0;

  /** Notes a stream that the peer has opened. The returned function surfaces it and all before it. */
  expect(stream: T): () => void {
    const count = this.#surfaced + this.#hidden.push(stream);
    return () => {
      for (; this.#surfaced < count; this.#surfaced++) this.push(this.#hidden.shift()!);
    };
  }
}
