import { Buffer } from "node:buffer";
import type { Clock } from "../clock.ts";
import type { Disk } from "./disk.ts";
import { milliseconds, type Omission, record } from "./format.ts";
import type { Space } from "./space.ts";
import { MAX_PENDING, type WriteQueue } from "./write_queue.ts";

/** The room that a file keeps for its last records: the notice of a cut, and the totals. */
export const ENDING_BYTES = 4096;

/** How often the rest of an ended session's file is offered to a disk that refuses it. */
const LAST_ATTEMPTS = 120;

const WARNINGS: Partial<Record<Omission, string>> = {
  folder_size: "Traces are being cut: running sessions fill the trace folder's size",
  slow_disk: "Traces have gaps: the disk is too slow",
};

/** What the files of one folder share. */
export interface FileContext {
  readonly clock: Clock;
  readonly disk: Disk;
  readonly space: Space;
  readonly queue: WriteQueue;
  /** The most bytes of one file. */
  readonly fileSize: number;
}

/** One session's records on their way to the disk. Nothing here waits: an event that finds no room is counted. */
export class TraceFile {
  readonly name: string;
  readonly #context: FileContext;
  readonly #began: number;
  #records: string[] = [];
  /** The bytes of all records so far, and of those that the disk has taken. */
  #size = 0;
  #written = 0;
  /** The bytes that it holds of the folder's size. */
  #claimed: number;
  #events = 0;
  #omitted = 0;
  #gap?: { readonly cause: Omission; readonly since: number; events: number };
  #state: "recording" | "cut" | "ended" | "done" = "recording";
  #exists = false;
  /** How many writes in a row have failed. */
  #failures = 0;

  /** The caller has claimed room for `header` and for the ending. */
  constructor(context: FileContext, name: string, header: string) {
    this.name = name;
    this.#context = context;
    this.#began = context.clock.now();
    this.#claimed = Buffer.byteLength(header) + ENDING_BYTES;
    this.#push(header);
  }

  /** Records an event. `data` is called at once, or not at all. */
  add(name: string, data: () => object): void {
    if (this.#state !== "recording") return void this.#omitted++;
    const { queue, space, fileSize } = this.#context;
    if (this.#failures > 0) return this.#skip("write_failed");
    // A gap lasts until half of the memory is free, so that a slow disk gives few long gaps and not many short ones.
    if (queue.pending >= (this.#gap ? MAX_PENDING / 2 : MAX_PENDING)) return this.#skip("slow_disk");
    const text = this.#gapRecord() + this.#record(name, data());
    const bytes = Buffer.byteLength(text);
    if (this.#claimed + bytes > fileSize) return this.#cut("file_size");
    if (!space.claim(bytes)) return this.#cut("folder_size");
    this.#claimed += bytes;
    this.#events++;
    this.#gap = undefined;
    this.#push(text, bytes);
  }

  /** Writes the last record, whatever has been left out. It has `details` too if there is room for them. */
  end(name: string, data: object, details: object = {}): void {
    if (this.#state === "ended" || this.#state === "done") return;
    const counts = { events: this.#events, events_omitted: this.#omitted };
    const ending = (more: object) => this.#gapRecord() + this.#record(name, { ...data, ...counts, ...more });
    const whole = ending(details);
    this.#state = "ended";
    this.#push(this.#size + Buffer.byteLength(whole) <= this.#claimed ? whole : ending({}));
  }

  /** Appends the records that wait. Only the queue calls it, and never twice at once. */
  async write(): Promise<void> {
    if (this.#records.length === 0) return;
    const { disk, queue } = this.#context;
    const [text, size] = [this.#records.splice(0).join(""), this.#size];
    try {
      if (!this.#exists) await this.#create();
      // A write that failed may have left a part of its text.
      else if (this.#failures > 0) await disk.truncate(this.name, this.#written);
      await disk.append(this.name, text);
    } catch (error) {
      return this.#failed(text, error);
    }
    queue.settle(size - this.#written);
    this.#written = size;
    this.#failures = 0;
    if (this.#state === "ended" && this.#records.length === 0) this.#finish();
  }

  async #create(): Promise<void> {
    const { disk } = this.#context;
    // The folder itself may have been deleted.
    if (this.#failures > 0) await disk.make();
    await disk.create(this.name);
    this.#exists = true;
  }

  #failed(text: string, error: unknown): void {
    const { queue } = this.#context;
    // Whoever deletes a trace does not want the rest of it.
    if (this.#exists && error instanceof Deno.errors.NotFound) {
      this.#exists = false;
      return this.#finish();
    }
    queue.warn("Traces cannot be written", error);
    this.#failures = this.#state === "ended" ? this.#failures + 1 : 1;
    if (this.#failures > LAST_ATTEMPTS) return this.#finish();
    this.#records.unshift(text);
    queue.push(this, 0);
  }

  #finish(): void {
    const { queue, space } = this.#context;
    this.#state = "done";
    this.#records = [];
    queue.settle(this.#size - this.#written);
    space.release(this.#claimed);
    if (this.#exists) space.keep(this.name, this.#written);
  }

  #skip(cause: Omission): void {
    if (!this.#gap) this.#warn(cause);
    this.#gap ??= { cause, since: this.#now(), events: 0 };
    this.#gap.events++;
    this.#omitted++;
  }

  #cut(cause: Omission): void {
    this.#warn(cause);
    this.#push(this.#gapRecord() + this.#record("sluice:trace_cut", { cause }));
    this.#gap = undefined;
    this.#state = "cut";
    this.#omitted++;
  }

  #warn(cause: Omission): void {
    if (WARNINGS[cause]) this.#context.queue.warn(WARNINGS[cause]);
  }

  #gapRecord(): string {
    return this.#gap ? this.#record("sluice:trace_gap", this.#gap) : "";
  }

  #record(name: string, data: object): string {
    return record({ time: this.#now(), name, data });
  }

  #now(): number {
    return milliseconds(this.#context.clock.now() - this.#began);
  }

  #push(text: string, bytes = Buffer.byteLength(text)): void {
    this.#records.push(text);
    this.#size += bytes;
    this.#context.queue.push(this, bytes);
  }
}
