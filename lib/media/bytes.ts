/** Bytes from a pipe, a file or memory, and the boxes at their top level. */

import { Buffer } from "node:buffer";
import { read } from "node:fs";
import { promisify } from "node:util";
import { MediaError } from "./model.ts";

const readAt = promisify(read);

/** The most that is read into memory at once. */
const MAX_READ = 256 * 2 ** 20;

/** Bytes by position. */
export interface Bytes {
  /** Absent for a pipe, where a read may not begin before the one before it did. */
  readonly size?: number;
  /** Gives fewer than `length` only at the end. */
  read(position: number, length: number): Promise<Uint8Array>;
}

/** Where a box lies. */
export interface BoxPlace {
  readonly type: string;
  readonly start: number;
  readonly size: number;
}

/** Bytes that are in memory. */
export function memoryBytes(data: Uint8Array): Bytes {
  return { size: data.length, read: (at, length) => Promise.resolve(data.subarray(at, at + length)) };
}

/** The bytes of a regular file that is open. */
export function fileBytes(descriptor: number, size: number): Bytes {
  return {
    size,
    async read(position, length) {
      const data = new Uint8Array(Math.max(0, Math.min(length, size - position)));
      let filled = 0;
      while (filled < data.length) {
        const { bytesRead } = await readAt(descriptor, data, filled, data.length - filled, position + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return data.subarray(0, filled);
    },
  };
}

/** The bytes of a pipe. */
export function pipeBytes(pipe: AsyncIterable<Uint8Array>): Bytes {
  const chunks = pipe[Symbol.asyncIterator]();
  let held: Uint8Array = new Uint8Array();
  let end = 0;
  return {
    async read(position, length) {
      const parts = [held.subarray(position - (end - held.length))];
      for (
        let next;
        end < position + length && !(next = await chunks.next()).done;
        end += next.value.length
      ) {
        if (end + next.value.length > position) parts.push(next.value.subarray(Math.max(0, position - end)));
      }
      held = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
      return held.subarray(0, length);
    },
  };
}

/** The error for an input that ends early. */
export function cutShort(): MediaError {
  return new MediaError("it is cut short");
}

/** Reads all of a stretch, or throws. */
export async function readAll(bytes: Bytes, { start, size }: Omit<BoxPlace, "type">): Promise<Uint8Array> {
  if (size > MAX_READ) throw new MediaError(`it has a box or frame of over ${MAX_READ / 2 ** 20} MiB`);
  const data = await bytes.read(start, size);
  if (data.length < size) throw cutShort();
  return data;
}

/** The boxes from a position on. */
export async function* boxesOf(bytes: Bytes, start = 0): AsyncGenerator<BoxPlace, void> {
  for (let head; (head = Buffer.from(await bytes.read(start, 8))).length > 0;) {
    if (head.length < 8) throw cutShort();
    let size = head.readUInt32BE();
    if (size === 1) size = Number(Buffer.from(await readAll(bytes, { start, size: 16 })).readBigUInt64BE(8));
    else if (size === 0) size = (bytes.size ?? Infinity) - start;
    if (size < 8) throw new MediaError(`it is damaged at byte ${start}`);
    yield { type: head.toString("latin1", 4), start, size };
    start += size;
  }
}
