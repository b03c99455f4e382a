import process from "node:process";
import { escapeControls } from "../../escape.ts";

const REFRESH_MS = 1000;
const ERASE = "\r\x1b[K";

/** One line on standard error that is rewritten every second, if that is a terminal. */
export class StatusLine {
  #timer?: ReturnType<typeof setInterval>;

  /** Begins to show what `text` gives. */
  show(text: () => string): void {
    if (!Deno.stderr.isTerminal()) return;
    this.#timer = setInterval(() => {
      // A line that wrapped could not be erased.
      const width = (process.stderr.columns || 80) - 1;
      process.stderr.write(ERASE + escapeControls(text()).slice(0, width));
    }, REFRESH_MS);
  }

  /** Makes room for a message. The line comes back below it. */
  clear(): void {
    if (this.#timer !== undefined) process.stderr.write(ERASE);
  }

  end(): void {
    this.clear();
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
