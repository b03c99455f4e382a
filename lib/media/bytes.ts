/** Bytes from a pipe, a file or memory. */

import { Buffer } from "node:buffer";
import { read } from "node:fs";
import { promisify } from "node:util";
import { MediaError } from "./model.ts";

const readAt = promisify(read);

/** The most that is read into memory at once. */
export const MAX_READ = 256 * 2 ** 20;

/** The least that is read from a file at once. */
const READ_AHEAD = 2 ** 16;

/** Bytes by position. */
export interface Bytes {
  /** Absent for a pipe, where a read may not begin before the one before it did. */
  readonly size?: number;
  /** Gives fewer than `length` only at the end. */
  read(position: number, length: number): Promise<Uint8Array>;
}

/** Bytes that are in memory. */
export function memoryBytes(data: Uint8Array): Bytes {
  return { size: data.length, read: (at, length) => Promise.resolve(data.subarray(at, at + length)) };
}

/** The bytes of a regular file that is open. */
export function fileBytes(descriptor: number, size: number): Bytes {
  let held = { start: 0, data: new Uint8Array() };
  return {
    size,
    async read(position, length) {
      const at = position - held.start;
      if (at >= 0 && at + length <= held.data.length) return held.data.subarray(at, at + length);
      const data = new Uint8Array(Math.max(0, Math.min(Math.max(length, READ_AHEAD), size - position)));
      let filled = 0;
      while (filled < data.length) {
        const { bytesRead } = await readAt(descriptor, data, filled, data.length - filled, position + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      held = { start: position, data: data.subarray(0, filled) };
      return held.data.subarray(0, length);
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
export async function readAll(
  bytes: Bytes,
  { start, size }: { start: number; size: number },
): Promise<Uint8Array> {
  if (size > MAX_READ) throw new MediaError(`it has a part of over ${MAX_READ / 2 ** 20} MiB`);
  const data = await bytes.read(start, size);
  if (data.length < size) throw cutShort();
  return data;
}

/** A Buffer over the same memory. */
export function view(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
