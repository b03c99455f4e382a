/**
 * Notices STOP_SENDING on streams that are not being written. Deno's public API shows it only as a failed
 * write of at least one byte, so this file, and no other, reaches into Deno's internals.
 */

import { yieldTurn } from "../../event_loop.ts";
import { systemClock, type Timer } from "../../clock.ts";
import { log } from "../log.ts";

const INTERVAL_MS = 500;
/** How many streams are checked before the network gets a turn. */
const CHECKS_PER_TURN = 100;
const NOTHING = new Uint8Array(0);

interface Internals {
  core: { write(rid: number, bytes: Uint8Array): Promise<number> };
}

let missing = false;
let backing: symbol | undefined;

/**
 * Writes no bytes below the stream's own queue. Nothing is sent, but the promise rejects as a real write
 * would. Returns `undefined` on a Deno whose internals differ.
 */
export function emptyWrite(stream: Deno.QuicSendStream): Promise<unknown> | undefined {
  if (missing) return undefined;
  try {
    backing ??= Object.getOwnPropertySymbols(stream).find((key) => key.description === "[[resourceBacking]]");
    const { rid } = Reflect.get(stream, backing!);
    if (typeof rid !== "number") throw new TypeError("the stream has no resource ID");
    const { core }: Internals = Reflect.get(Deno, Reflect.get(Deno, "internal"));
    return Promise.resolve(core.write(rid, NOTHING));
  } catch {
    missing = true;
    log.warn("Deno {version} hides STOP_SENDING: a stopped stream is noticed only at its next write", {
      version: Deno.version.deno,
    });
    return undefined;
  }
}

/** A stream that can look for STOP_SENDING. */
export interface Checkable {
  check(): void;
}

const watched = new Set<Checkable>();
let timer: Timer | undefined;
let checking = false;

async function checkAll(): Promise<void> {
  timer = missing ? undefined : systemClock.after(INTERVAL_MS, checkAll);
  if (checking) return;
  checking = true;
  let count = 0;
  for (const stream of watched) {
    stream.check();
    if (++count % CHECKS_PER_TURN === 0) await yieldTurn();
  }
  checking = false;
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
