/** How long a viewer goes without video when the main encoder is killed and a standby takes over. */

import { setTimeout as sleep } from "node:timers/promises";
import { broadcast } from "../../tests/web/broadcast.ts";
import { type Benchmark, median, under } from "./benchmark.ts";
import { stage } from "./stage.ts";

const RUNS = 5;
const GROUP_MS = 1000;

/** Kills the main encoder after `delay`, and gives the longest time between two video Objects from then on. */
async function pauseAfter(delay: number): Promise<number> {
  await using stack = new AsyncDisposableStack();
  const { relay, join } = await stage(stack, ["--standby", "live"]);
  const encoder = () =>
    stack.use(broadcast(relay.moqt, relay.fingerprint, { groupSeconds: GROUP_MS / 1000 }));
  const main = encoder();
  const reader = await (await join()).subscribe("live/cam", "video", { wait: 10_000 });
  encoder();
  let [last, longest, killedAt] = [0, 0, Infinity];
  const killed = sleep(delay).then(() => {
    killedAt = performance.now();
    return main[Symbol.asyncDispose]();
  });
  for await (const _ of reader) {
    const now = performance.now();
    if (now > killedAt) longest = Math.max(longest, now - last);
    if ((last = now) > killedAt + 10_000) break;
  }
  await killed;
  // A subscription that ended has paused for good.
  return last > killedAt + 10_000 ? longest : Infinity;
}

export const standby: Benchmark = {
  description: `the first of two encoders gets SIGKILL, ${RUNS} times, in Groups of ${GROUP_MS} ms`,
  async run() {
    const pauses = [];
    for (let run = 0; run < RUNS; run++) pauses.push(await pauseAfter(5000 + run * GROUP_MS / RUNS));
    return [
      median("The viewer's pause, median", pauses, "ms"),
      under(1500 + GROUP_MS, { name: "The viewer's pause, longest", value: Math.max(...pauses), unit: "ms" }),
    ];
  },
};
