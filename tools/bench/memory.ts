/** The memory of an idle relay, and what each worker and each subscriber adds. */

import { setTimeout as sleep } from "node:timers/promises";
import { atMost, type Benchmark, type Figure, median, under } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, sluice, trial } from "./contenders.ts";
import { LEAST_SHARE } from "./rounds.ts";
import { stage } from "./stage.ts";
import { memory } from "./usage.ts";
import { AUDIO, AUDIO_SUBSCRIBERS, VIDEO, VIDEO_SUBSCRIBERS } from "./versus.ts";

const IDLE = { seconds: 10, runs: 3, workers: 4 } as const;

/** The audience that a larger one is compared with. */
const FEW = 10;

export const idle: Benchmark = {
  description: `RSS ${IDLE.seconds} s after the start with no client, with 1 worker and with ${IDLE.workers}`,
  async run() {
    await using stack = new AsyncDisposableStack();
    // Idle relays do not disturb each other, so each starts while those before it wait.
    const start = async (workers: number) => {
      const { relay } = await stage(stack, ["--workers", `${workers}`]);
      return { megabytes: sleep(IDLE.seconds * 1000).then(async () => await memory(relay.pid) / 1e6) };
    };
    const [alone, further] = [[], []];
    const pairs = [];
    while (pairs.length < IDLE.runs) pairs.push([await start(1), await start(IDLE.workers)]);
    for (const [one, many] of pairs) {
      alone.push(await one.megabytes);
      further.push((await many.megabytes - alone.at(-1)) / (IDLE.workers - 1));
    }
    return [
      under(75, median("Idle RSS", alone, "MB")),
      under(35, median("Each further worker", further, "MB")),
    ];
  },
};

/** The mean RSS in the second half of a minute's run. One reading would depend on when garbage was last collected. */
async function settledRss(contender, flags: string[], subscribers: number): Promise<number> {
  const times = ["--warmup", "30s", "--duration", "30s"];
  const { rss, objects } = await trial(contender, [...flags, "--subscribers", `${subscribers}`, ...times]);
  return objects.share >= LEAST_SHARE ? rss.reduce((sum, bytes) => sum + bytes) / rss.length : NaN;
}

/** What each subscriber adds to the RSS. `most` is the greatest ratio to bare fan-out that meets the target. */
function perSubscriber(
  what: string,
  flags: string[],
  { many, most }: { many: number; most?: number },
): Benchmark {
  return {
    description: `RSS with ${FEW} subscribers of ${what} and with ${many}, over the last 30 s of 60`,
    async run() {
      const figures: Figure[] = [];
      const ours = sluice();
      const added = new Map();
      for (const contender of [ours, FLOOR, MOQ_RELAY].filter(Boolean)) {
        const [few, full] = await Promise.all(
          [FEW, many].map((count) => settledRss(contender, flags, count)),
        );
        added.set(contender, (full - few) / (many - FEW));
        figures.push(
          { name: `${contender.name}: RSS with ${FEW}`, value: few / 1e6, unit: "MB" },
          { name: `${contender.name}: each further one`, value: added.get(contender) / 1e3, unit: "kB" },
        );
      }
      const ratioTo = (other): Figure => (
        {
          name: `Sluice / ${other.name}: each further one`,
          value: added.get(ours) / added.get(other),
          unit: "times",
        }
      );
      return [...figures, atMost(most, ratioTo(FLOOR)), ...MOQ_RELAY ? [ratioTo(MOQ_RELAY)] : []];
    },
  };
}

export const videoMemory = perSubscriber("video", VIDEO, { many: VIDEO_SUBSCRIBERS, most: 1.1 });
export const audioMemory = perSubscriber("audio", AUDIO, { many: AUDIO_SUBSCRIBERS });
