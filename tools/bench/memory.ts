/** The memory of an idle relay, and what each worker and each subscriber adds. */

import { setTimeout as sleep } from "node:timers/promises";
import { atMost, type Benchmark, failedRuns, type Figure, median, pairedRatio, under } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, QUINN, SLUICE, trial } from "./contenders.ts";
import { alternate, lineUp } from "./lineup.ts";
import { TO_MOQ_RELAY } from "./quinn_targets.ts";
import { LEAST_SHARE, ROUND_SETTINGS } from "./rounds.ts";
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

/** The mean RSS after the warm-up, or NaN if the run failed. One reading would depend on when garbage was last collected. */
async function settledRss(contender, flags: string[]): Promise<number> {
  const { rss, objects } = await trial(contender, flags);
  return objects.share >= LEAST_SHARE ? rss.reduce((sum, bytes) => sum + bytes) / rss.length : NaN;
}

/** The two audiences, and the greatest ratios that meet the targets. */
interface Audience {
  readonly few?: number;
  readonly many: number;
  /** Sluice's to bare fan-out's. */
  readonly floor?: number;
  /** That of Sluice on quinn to moq-relay's. */
  readonly quinn?: number;
}

/** What each subscriber adds to the RSS. */
function perSubscriber(
  what: string,
  flags: string[],
  { few = FEW, many, floor, quinn }: Audience,
): Benchmark {
  return {
    description: `RSS with ${few} subscribers of ${what} and with ${many}`,
    takes: ["contenders", ...ROUND_SETTINGS],
    async run(settings) {
      const { rounds = 1, warmup = 30, time = 30 } = settings;
      const load = [...flags, "--warmup", `${warmup}s`, "--duration", `${time}s`];
      const { present, absent } = lineUp([FLOOR, SLUICE, MOQ_RELAY, QUINN], settings);
      const runs = await alternate(present, {
        rounds,
        async run(contender) {
          const [base, full] = await Promise.all(
            [few, many].map((count) => settledRss(contender, [...load, "--subscribers", `${count}`])),
          );
          return { base, added: (full - base) / (many - few) };
        },
      });
      const added = (contender) => runs.get(contender).map(({ added }) => added);
      const judge = (ours, other, most?: number): Figure[] => {
        if (!runs.has(ours) || !runs.has(other)) return [];
        const name = `${ours.name} / ${other.name}: each further one`;
        return [atMost(most, pairedRatio(name, added(ours), added(other)))];
      };
      return [
        ...[...runs].flatMap(([{ name }, own]) => {
          const sound = own.filter(({ added }) => !Number.isNaN(added));
          return [
            median(`${name}: RSS with ${few}`, sound.map(({ base }) => base / 1e6), "MB"),
            median(`${name}: each further one`, sound.map(({ added }) => added / 1e3), "kB"),
            ...failedRuns(`${name}: FAILED runs`, own.length - sound.length),
          ];
        }),
        ...judge(SLUICE, FLOOR, floor),
        ...judge(SLUICE, MOQ_RELAY),
        ...judge(QUINN, MOQ_RELAY, quinn),
        ...absent,
      ];
    },
  };
}

export const videoMemory = perSubscriber("video", VIDEO, {
  many: VIDEO_SUBSCRIBERS,
  floor: 1.1,
  quinn: TO_MOQ_RELAY.memory,
});
/** Between these audiences V8's young generation no longer grows. */
export const largeMemory = perSubscriber("video", VIDEO, {
  few: VIDEO_SUBSCRIBERS,
  many: 3 * VIDEO_SUBSCRIBERS,
});
export const audioMemory = perSubscriber("audio", AUDIO, { many: AUDIO_SUBSCRIBERS });
