/** Keeps clients coming and going. */

import { setTimeout as sleep } from "node:timers/promises";
import { systemClock, within } from "../../lib/clock.ts";
import { Dice } from "../../tests/fuzz/dice.ts";
import * as visits from "./visits.ts";

/** A visit that takes longer than this has hung. */
const VISIT_MS = 60_000;

/** Each of these slots runs one visit after another. */
const SEATS = ["watch", "watch", "watch", "fetch", "publish", "stall", "stall", "misbehave", "die"] as const;

export interface CrowdOptions {
  /** The relay's URLs, on every transport. */
  readonly usual: readonly string[];
  /** Its URLs by way of links that are too narrow for the steady track. */
  readonly narrow: readonly string[];
  readonly fingerprint: string;
  readonly seed: number;
  readonly time: number;
}

/** Runs visits for `time`, and gives the number of each kind, of each URL scheme, and of those that failed, which it prints. */
export async function crowd(options: CrowdOptions): Promise<{ made: Map<string, number>; failed: number }> {
  const { usual, narrow, fingerprint, seed, time } = options;
  const deadline = performance.now() + time;
  const result = { made: new Map<string, number>(), failed: 0 };
  await Promise.all(SEATS.map(async (kind, seat) => {
    const dice = new Dice(seed, seat);
    while (performance.now() < deadline) {
      await sleep(dice.below(2000));
      const url = dice.pick(kind === "stall" && dice.chance() ? narrow : usual);
      try {
        await using stack = new AsyncDisposableStack();
        const visit = visits[kind]({ url, fingerprint, dice, stack }).then(() => true);
        if (!await within(systemClock, VISIT_MS, visit)) throw new Error("it hung");
      } catch (error) {
        result.failed++;
        console.error(`A visit failed: ${kind} at ${url}:`, error);
      }
      for (const name of [kind, `over ${new URL(url).protocol}//`]) {
        result.made.set(name, (result.made.get(name) ?? 0) + 1);
      }
    }
  }));
  return result;
}
