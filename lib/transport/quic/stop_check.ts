/**
 * Notices STOP_SENDING on streams that are not being written. Deno's public API shows it only as a failed
 * write of at least one byte, so each such stream is given an empty write now and then.
 */

import { yieldTurn } from "../../event_loop.ts";
import { systemClock, type Timer } from "../../clock.ts";
import { log } from "../log.ts";

const INTERVAL_MS = 500;
/** How many streams are checked before the network gets a turn. */
const CHECKS_PER_TURN = 100;

/** A stream that can look for STOP_SENDING. */
export interface Checkable {
  /** Returns false if this Deno offers no way. */
  check(): boolean;
}

const watched = new Set<Checkable>();
let timer: Timer | undefined;
let checking = false;
let missing = false;

async function checkAll(): Promise<void> {
  timer = systemClock.after(INTERVAL_MS, checkAll);
  if (checking) return;
  checking = true;
  let count = 0;
  for (const stream of watched) {
    if (!stream.check()) return giveUp();
    if (++count % CHECKS_PER_TURN === 0) await yieldTurn();
  }
  checking = false;
}

function giveUp(): void {
  missing = true;
  for (const stream of watched) unwatch(stream);
  log.warn("Deno {version} hides STOP_SENDING: a stopped stream is noticed only at its next write", {
    version: Deno.version.deno,
  });
}

/** Checks `stream` twice a second, on one timer that runs only while some stream is watched. */
export function watch(stream: Checkable): void {
  if (missing) return;
  watched.add(stream);
  timer ??= systemClock.after(INTERVAL_MS, checkAll);
}

/** Undoes {@linkcode watch}. */
export function unwatch(stream: Checkable): void {
  if (!watched.delete(stream) || watched.size > 0) return;
  timer?.cancel();
  timer = undefined;
}
