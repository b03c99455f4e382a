/** What one of a relay's threads knows of the others. */

import { Budget } from "./budget.ts";
import { SharedCounter } from "./counter.ts";

/** The memory that all the threads of a relay can read and write. */
export type SharedMemory = Readonly<
  Record<"directory" | "cache" | "queues" | "sessions" | "wanted", SharedArrayBuffer>
>;

/** One thread's place among those of its relay. It can be sent to a Worker, with the ports transferred. */
export interface ThreadPlace {
  /** From 0, which is the thread that started the relay. */
  readonly index: number;
  readonly count: number;
  readonly memory: SharedMemory;
  /** A port to each other thread, by its index. */
  readonly siblings: Map<number, MessagePort>;
}

/** Makes the places of so many threads, with a channel between each two. */
export function placesFor(count: number): ThreadPlace[] {
  const memory = {
    directory: new SharedArrayBuffer(count * Int32Array.BYTES_PER_ELEMENT),
    cache: Budget.allocate(count),
    queues: Budget.allocate(count),
    sessions: SharedCounter.allocate(),
    wanted: new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT),
  };
  const places = Array.from({ length: count }, (_, index) => ({ index, count, memory, siblings: new Map() }));
  for (const one of places) {
    for (const other of places.slice(one.index + 1)) {
      const { port1, port2 } = new MessageChannel();
      one.siblings.set(other.index, port1);
      other.siblings.set(one.index, port2);
    }
  }
  return places;
}
