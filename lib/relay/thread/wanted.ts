import type { RelayEvent } from "../events.ts";

const BITS: Readonly<Record<RelayEvent["type"], number>> = {
  "session.open": 1,
  "session.usage": 2,
  "session.close": 4,
  "track.start": 8,
  "track.end": 16,
};

/** The types of events that have a listener. In shared memory, a change holds on every thread without a wait for any. */
export class WantedEvents {
  readonly #bits: Int32Array;

  constructor(memory: ArrayBufferLike = new ArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) {
    this.#bits = new Int32Array(memory);
  }

  set(types: readonly RelayEvent["type"][]): void {
    Atomics.store(this.#bits, 0, types.reduce((bits, type) => bits | BITS[type], 0));
  }

  has(type: RelayEvent["type"]): boolean {
    return (Atomics.load(this.#bits, 0) & BITS[type]) !== 0;
  }
}
