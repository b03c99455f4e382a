/**
 * Yielding to the network. `setImmediate` alone does not: while Deno has an immediate to run, it polls its sockets only
 * in about every 60th turn. A timer has them polled at once, but idles for a millisecond or two, so both are used.
 */

import { setImmediate } from "node:timers";

/** How long one turn may follow another before the sockets are polled. */
const BUSY_MS = 10;

let waiting: (() => void)[] = [];

/** Since when turns have followed each other without a pause. Absent while nothing waits. */
let busySince: number | undefined;

/** Runs `callback` in a later turn of the event loop. However many do so again and again, the network is served. */
export function afterYield(callback: () => void): void {
  waiting.push(callback);
  if (busySince !== undefined) return;
  busySince = performance.now();
  setImmediate(turn);
}

/** As {@linkcode afterYield}, for a task. */
export function yieldTurn(): Promise<void> {
  return new Promise(afterYield);
}

function turn(): void {
  if (waiting.length === 0) busySince = undefined;
  else if (performance.now() - busySince! < BUSY_MS) runWaiting();
  else {
    setTimeout(() => {
      busySince = performance.now();
      runWaiting();
    });
  }
}

function runWaiting(): void {
  const due = waiting;
  waiting = [];
  setImmediate(turn);
  for (const callback of due) callback();
}
