/** Drives one port's engine: sends what a turn has written, hands out events, and waits for the network when idle. */

import { afterYield } from "../../event_loop.ts";
import { Kind, type Library, scratch } from "./library.ts";

/** How many events are taken at once, and how many numbers each has. */
const BATCH = { events: 256, fields: 4 } as const;

/** A thread cannot end while it waits for the network, so no wait is longer. Once it is about to end they are short. */
const WAIT_MS = { serving: 1000, ending: 10 } as const;

const decoder = new TextDecoder();

/** Hears the events of one connection. Only the first three kinds have a text. */
export interface LinkListener {
  hear(kind: number, stream: number, value: number, text: string): void;
}

/** The JavaScript side of src/reactor.rs. */
export class Reactor {
  readonly library: Library;
  /** Null once the reactor has been destroyed, when calls on its links do nothing. */
  handle: Deno.PointerValue;
  readonly links: Map<number, LinkListener> = new Map();
  #onIncoming?: (link: number, host: string, proven: boolean) => void;
  readonly #batch = new Float64Array(BATCH.events * BATCH.fields);
  #waitMs: number = WAIT_MS.serving;
  #waiting?: Promise<void>;
  #turnIsDue = false;
  #touched = false;

  constructor(library: Library) {
    this.library = library;
    this.handle = library.sluice_create();
    if (!this.handle) throw new Error("the process has too many open files");
  }

  /** Begins to serve. That keeps the process alive until `destroy`. */
  start(onIncoming: (link: number, host: string, proven: boolean) => void): void {
    this.#onIncoming = onIncoming;
    this.#schedule();
  }

  /** The handle, for a call whose effect must be sent. All of a turn's calls leave together. */
  touch(): Deno.PointerValue {
    this.#touched = true;
    this.#schedule();
    return this.handle;
  }

  /** Sends now what the end of the turn would. */
  flush(): void {
    if (this.handle) this.library.sluice_flush(this.touch());
  }

  /** The text of the next event that has one, or why the last call failed. */
  nextText(): string {
    return decoder.decode(scratch.subarray(0, this.library.sluice_next_text(this.handle, scratch)));
  }

  /** The thread may soon be ended. */
  hurry(): void {
    this.#waitMs = WAIT_MS.ending;
    if (this.#waiting) this.library.sluice_halt(this.handle);
  }

  /** Closes the sockets, at once unless it has been started. */
  async destroy(): Promise<void> {
    const { handle } = this;
    this.hurry();
    this.handle = null;
    if (this.#waiting) await this.#waiting;
    this.library.sluice_destroy(handle);
  }

  #schedule(): void {
    if (this.#turnIsDue) return;
    this.#turnIsDue = true;
    afterYield(this.#turn);
  }

  /** Waits only after a turn with no call. Until then a second thread would compete with this one for the engine. */
  readonly #turn = (): void => {
    this.#turnIsDue = false;
    if (!this.handle) return;
    if (this.#touched) {
      this.#touched = false;
      this.library.sluice_flush(this.handle);
      this.#dispatch();
    } else this.#waiting ??= this.library.sluice_wait(this.handle, this.#waitMs).then(this.#woken);
  };

  readonly #woken = (): void => {
    this.#waiting = undefined;
    if (this.handle) this.#dispatch();
  };

  #dispatch(): void {
    this.#schedule();
    const batch = this.#batch;
    for (let count: number = BATCH.events; count === BATCH.events;) {
      count = this.library.sluice_take_events(this.handle, batch);
      for (let at = 0; at < count * BATCH.fields; at += BATCH.fields) {
        const kind = batch[at]!, link = batch[at + 1]!, value = batch[at + 3]!;
        const text = kind <= Kind.closed ? this.nextText() : "";
        if (kind === Kind.incoming) this.#onIncoming!(link, text, value === 1);
        else this.links.get(link)?.hear(kind, batch[at + 2]!, value, text);
      }
    }
  }
}
