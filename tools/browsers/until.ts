import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 45_000;

/** Reads a value until it meets a condition, and gives it. If it never does, the error shows the last reading. */
export async function until<T>(read: () => Promise<T>, holds: (value: T) => boolean): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS;; await sleep(100)) {
    const value = await read();
    if (holds(value)) return value;
    if (Date.now() > deadline) throw new Error(`${holds} never held, and last saw ${JSON.stringify(value)}`);
  }
}
