/**
 * Yielding to the network. One `setImmediate` does not: while Deno has anything to run, it polls its sockets only in
 * every 61st turn, which is Tokio's `event_interval`. A timer does not either, since it can fire without a poll.
 */

/** How long one turn of work may follow another before the sockets are polled. */
const BUSY_MS = 5;

/** So many empty turns include a poll. They take a few microseconds each. */
const EMPTY_TURNS = 64;

/** Has {@linkcode turn} called in the next turn of the event loop. */
const nextTurn = "setImmediate" in globalThis ? () => setImmediate(turn) : byMessage();

let waiting: (() => void)[] = [];

/** Since when turns of work have followed each other. Absent while nothing waits. */
let busySince: number | undefined;

let emptyTurns = 0;

/** Runs `callback` in a later turn of the event loop. However many do so again and again, the network is served. */
export function afterYield(callback: () => void): void {
  waiting.push(callback);
  if (busySince !== undefined) return;
  busySince = performance.now();
  nextTurn();
}

/** As {@linkcode afterYield}, for a task. */
export function yieldTurn(): Promise<void> {
  return new Promise(afterYield);
}

/** A browser has no `setImmediate`, and slows its timers down. */
function byMessage(): () => void {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = turn;
  return () => port2.postMessage(null);
}

function turn(): void {
  if (waiting.length === 0) return void (busySince = undefined);
  nextTurn();
  if (performance.now() - busySince! >= BUSY_MS) {
    if (emptyTurns++ < EMPTY_TURNS) return;
    emptyTurns = 0;
    busySince = performance.now();
  }
  const due = waiting;
  waiting = [];
  for (const callback of due) callback();
}
