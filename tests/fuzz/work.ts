/**
 * Counts the work that lib/ does, by V8's block coverage: how often each function, branch and loop body has run. Any
 * loop shows, whatever it calls, but for one inside a built-in such as `indexOf`. V8 counts blocks only in functions
 * that have not run before this module is evaluated.
 */

import { Session } from "node:inspector/promises";

const LIB = new URL("../../lib/", import.meta.url).href;

const session = new Session();
session.connect();
await session.post("Profiler.enable");
await session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

/** Runs `act`, and gives how many blocks ran in each function of lib/. A key is a file, a name and an offset. */
export async function workOf(act: () => Promise<void>): Promise<Map<string, number>> {
  // Taking the counts clears them.
  await session.post("Profiler.takePreciseCoverage");
  await act();
  const { result } = await session.post("Profiler.takePreciseCoverage");
  const work = new Map<string, number>();
  for (const { url, functions } of result.filter(({ url }) => url.startsWith(LIB))) {
    for (const { functionName, ranges } of functions) {
      const key = `lib/${url.slice(LIB.length)}: ${functionName || "a callback"} at ${
        ranges[0]!.startOffset
      }`;
      work.set(key, ranges.reduce((sum, { count }) => sum + count, 0));
    }
  }
  return work;
}
