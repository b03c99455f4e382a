import { getLogger } from "@logtape/logtape";
import { Alarm, type Clock } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import type { Space } from "./space.ts";

const log = getLogger(["sluice", "trace"]);

/** The bytes of all sessions that may wait for the disk. */
export const MAX_PENDING = 16 * 2 ** 20;

/** Events are written after this time, or as soon as this many bytes wait. */
export const FLUSH = { ms: 500, bytes: 2 ** 20 } as const;

/** How many files are written at once. No others are open, however many sessions there are. */
const WRITERS = 4;

/** A fault of one kind is logged at most once in this time. */
const WARNING_MS = 60_000;

/** A file with bytes to write. */
interface Unwritten {
  /** Writes what waits. If that fails, the file asks for another turn itself. */
  write(): Promise<void>;
}

/** Gives the files of all sessions their turns on the disk, and counts the memory that waits for it. */
export class WriteQueue {
  readonly #clock: Clock;
  readonly #space: Space;
  readonly #alarm: Alarm;
  readonly #warned = new Map<string, number>();
  readonly #due = new Set<Unwritten>();
  #pending = 0;
  /** The bytes that have come since the last pass began. */
  #fresh = 0;
  #pass?: Promise<void>;
  #closed = false;

  constructor(clock: Clock, space: Space) {
    this.#clock = clock;
    this.#space = space;
    this.#alarm = new Alarm(clock, () => this.#run());
  }

  /** The bytes that wait for the disk. */
  get pending(): number {
    return this.#pending;
  }

  /** Gives a file a turn soon. It has `bytes` more to write than before. */
  push(file: Unwritten, bytes: number): void {
    const wasIdle = this.#due.size === 0;
    this.#due.add(file);
    this.#pending += bytes;
    this.#fresh += bytes;
    if (wasIdle || this.#fresh >= FLUSH.bytes) this.#schedule();
  }

  /** These bytes have been written, or given up. */
  settle(bytes: number): void {
    this.#pending -= bytes;
  }

  /** Logs that traces are incomplete, and the error behind that if there is one. */
  warn(fault: string, error?: unknown): void {
    const now = this.#clock.now();
    if (now - (this.#warned.get(fault) ?? -Infinity) < WARNING_MS) return;
    this.#warned.set(fault, now);
    log.warn("{fault}", { fault: error === undefined ? fault : `${fault}: ${messageOf(error)}` });
  }

  /** Tries once more to write all that waits, and sets no timer again. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#alarm.clear();
    await this.#pass;
    await this.#run();
  }

  #schedule(): void {
    if (this.#closed || this.#pass || this.#due.size === 0) return;
    this.#alarm.set(this.#clock.now() + (this.#fresh >= FLUSH.bytes ? 0 : FLUSH.ms));
  }

  #run(): Promise<void> {
    return this.#pass ??= this.#writeAll().finally(() => {
      this.#pass = undefined;
      this.#schedule();
    });
  }

  async #writeAll(): Promise<void> {
    const files = [...this.#due].values();
    this.#due.clear();
    this.#fresh = 0;
    const writeEach = async () => {
      for (const file of files) {
        // Room is made before it is used.
        while (this.#space.hasEvicted) {
          await this.#space.deleteEvicted((error) => this.warn("An old trace cannot be deleted", error));
        }
        await file.write();
      }
    };
    await Promise.all(Array.from({ length: WRITERS }, writeEach));
  }
}
