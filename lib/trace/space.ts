import type { Disk } from "./disk.ts";
import { FILE_SCHEMA, SEPARATOR, SLUICE_SCHEMA } from "./format.ts";

/** The names that `TraceFolder` gives. */
const OUR_NAME = /^sluice-\d{8}T\d{6}Z-[\da-f]{8}-\d+\.sqlog$/;

/** A trace's header names its schemas within this many bytes. */
const HEADER_BYTES = 512;

/** A file takes a block of the disk however small it is. Counting that also bounds the number of files. */
const BLOCK_BYTES = 4096;

/** How many files of earlier runs are looked at together. */
const SCAN_BATCH = 16;

/** Which of a relay's threads this is. Each takes an equal part of the folder's size and of the earlier traces. */
export interface Part {
  readonly index: number;
  readonly count: number;
}

/** A trace that this relay no longer writes to. */
interface Finished {
  readonly name: string;
  readonly size: number;
}

/** Keeps the traces of a folder within a size, by deleting the finished ones that are oldest. */
export class Space {
  readonly #disk: Disk;
  readonly #limit: number;
  /** Oldest first. */
  readonly #finished = new Set<Finished>();
  readonly #evicted: Finished[] = [];
  #finishedBytes = 0;
  #liveBytes = 0;

  constructor(disk: Disk, limit: number) {
    this.#disk = disk;
    this.#limit = limit;
  }

  /** Counts the traces of earlier runs. A file is one only if both its name and its header say so. */
  async scan({ index, count }: Part = { index: 0, count: 1 }): Promise<void> {
    const ours = (await Array.fromAsync(this.#disk.list())).filter((name) => OUR_NAME.test(name));
    const names = ours.sort().filter((_, position) => position % count === index);
    const found: (Finished & { modified: number })[] = [];
    const look = async (name: string) => {
      const entry = await this.#disk.stat(name);
      const head = entry && await this.#disk.peek(name, HEADER_BYTES);
      if (head?.startsWith(`${SEPARATOR}{"file_schema":"${FILE_SCHEMA}"`) && head.includes(SLUICE_SCHEMA)) {
        found.push({ name, ...entry! });
      }
    };
    while (names.length > 0) await Promise.allSettled(names.splice(-SCAN_BATCH).map(look));
    for (const { name, size } of found.sort((a, b) => a.modified - b.modified)) this.keep(name, size);
  }

  /** Takes room for a running session's bytes. Returns false, and evicts nothing, if running sessions have it all. */
  claim(bytes: number): boolean {
    if (this.#liveBytes + bytes > this.#limit) return false;
    this.#liveBytes += bytes;
    while (this.#liveBytes + this.#finishedBytes > this.#limit) {
      const oldest = this.#finished.values().next().value!;
      this.#finished.delete(oldest);
      this.#finishedBytes -= Math.max(oldest.size, BLOCK_BYTES);
      this.#evicted.push(oldest);
    }
    return true;
  }

  /** Gives claimed bytes back. */
  release(bytes: number): void {
    this.#liveBytes -= bytes;
  }

  /** Counts a finished trace, which may be evicted from now on. */
  keep(name: string, size: number): void {
    this.#finished.add({ name, size });
    this.#finishedBytes += Math.max(size, BLOCK_BYTES);
  }

  /** Whether files wait for `deleteEvicted`. */
  get hasEvicted(): boolean {
    return this.#evicted.length > 0;
  }

  /** Deletes what has been evicted. A file whose size has changed is being written by someone else, and stays. */
  async deleteEvicted(failed: (error: unknown) => void): Promise<void> {
    for (const { name, size } of this.#evicted.splice(0)) {
      try {
        if ((await this.#disk.stat(name))?.size === size) await this.#disk.remove(name);
      } catch (error) {
        if (!(error instanceof Deno.errors.NotFound)) failed(error);
      }
    }
  }
}
