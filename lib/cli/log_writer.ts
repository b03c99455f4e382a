import { Buffer } from "node:buffer";
import { type Clock, within } from "../clock.ts";

/** How many bytes of lines may wait for the reader. */
const MAX_WAITING_BYTES = 2 ** 20;

/** Where lines go. A write may take only the first bytes, and may never finish. */
export interface Output {
  write(bytes: Uint8Array): Promise<number>;
}

const encoder = new TextEncoder();

/** Writes lines without ever waiting for their reader. Lines that find too much waiting are dropped. */
export class LogWriter {
  readonly #output: Output;
  readonly #dropped: (lines: number) => void;
  #lines: Uint8Array[] = [];
  /** The bytes of `#lines` and of the write that is under way. */
  #bytes = 0;
  #writing?: Promise<void>;

  constructor(output: Output, dropped: (lines: number) => void) {
    this.#output = output;
    this.#dropped = dropped;
  }

  write(line: string): void {
    const bytes = encoder.encode(`${line}\n`);
    if (this.#bytes + bytes.length > MAX_WAITING_BYTES) return this.#dropped(1);
    this.#lines.push(bytes);
    this.#bytes += bytes.length;
    this.#writing ??= this.#drain();
  }

  /** Resolves once all lines have been written, or after `ms`. */
  async flush(clock: Clock, ms: number): Promise<void> {
    if (this.#writing) await within(clock, ms, this.#writing);
  }

  async #drain(): Promise<void> {
    while (this.#lines.length > 0) {
      const lines = this.#lines;
      this.#lines = [];
      const batch = Buffer.concat(lines);
      await this.#writeAll(batch).catch(() => this.#dropped(lines.length));
      this.#bytes -= batch.length;
    }
    this.#writing = undefined;
  }

  async #writeAll(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) done += await this.#output.write(bytes.subarray(done));
  }
}
