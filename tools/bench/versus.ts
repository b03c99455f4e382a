/** Sluice beside moq-relay, bare fan-out or another checkout of Sluice, under the same load generator. */

import { fileURLToPath } from "node:url";
import { atMost, type Benchmark, type Figure } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, otherCheckout, sluice, trial } from "./contenders.ts";
import { CPU, LATENCY, LEAST_SHARE, PEAK_RSS, ratio, runRounds, summarize } from "./rounds.ts";

/** The sizes of the loads. The load generator has one core, which must keep up with them. */
const VIDEO_SUBSCRIBERS = 80;
const AUDIO_SUBSCRIBERS = 250;
const ROOMS = 4;

const VIDEO = ["--size", "4kB", "--rate", "60"];
const AUDIO = ["--size", "160B", "--rate", "50"];
const MEETING = ["--room", "6", "--audio", "--size", "2083B", "--rate", "30"];

/** The flags of `sluice bench` for the load of `video`. */
export const VIDEO_FANOUT = [...VIDEO, "--subscribers", `${VIDEO_SUBSCRIBERS}`];

const SLUICE = sluice();
const SHAPED = {
  ...sluice("--profile", fileURLToPath(new URL("roomy.toml", import.meta.url))),
  name: "shaped Sluice",
};

const MISSING: Figure = {
  name: "moq-relay",
  value: NaN,
  unit: "",
  target: { text: 'run "cargo install moq-relay", or set SLUICE_TEST_MOQ_RELAY', met: false },
};

/** The greatest ratios that meet the targets. Bare fan-out and shaped Sluice run only if they have a target. */
interface Targets {
  /** Sluice's CPU time to moq-relay's. */
  readonly cpu: number;
  /** Sluice's median latency to moq-relay's. */
  readonly latency?: number;
  /** Sluice's CPU time to that of bare fan-out. */
  readonly floor?: number;
  /** Shaped Sluice's CPU time to unshaped Sluice's. */
  readonly shaped?: number;
}

function versus(description: string, flags: string[], most: Targets): Benchmark {
  return {
    description,
    async run() {
      const contenders = [most.shaped && SHAPED, SLUICE, MOQ_RELAY, most.floor && FLOOR].filter(Boolean);
      const runs = await runRounds(contenders, flags);
      return [
        ...summarize(runs),
        ...MOQ_RELAY
          ? [
            atMost(most.cpu, ratio(runs, [SLUICE, MOQ_RELAY], CPU)),
            atMost(most.latency, ratio(runs, [SLUICE, MOQ_RELAY], LATENCY)),
            ratio(runs, [SLUICE, MOQ_RELAY], PEAK_RSS),
          ]
          : [MISSING],
        ...most.floor ? [atMost(most.floor, ratio(runs, [SLUICE, FLOOR], CPU))] : [],
        ...most.shaped ? [atMost(most.shaped, ratio(runs, [SHAPED, SLUICE], CPU))] : [],
      ];
    },
    async against(checkout) {
      const pair = [{ ...SLUICE, name: "this" }, otherCheckout(checkout)] as const;
      const runs = await runRounds(pair, flags);
      return [...summarize(runs), ...[CPU, LATENCY, PEAK_RSS].map((measure) => ratio(runs, pair, measure))];
    },
  };
}

export const video = versus(
  `1 to ${VIDEO_SUBSCRIBERS}, 60 x 4 kB a second`,
  VIDEO_FANOUT,
  { cpu: 0.9, latency: 1, floor: 1.25, shaped: 1.1 },
);
export const audio = versus(
  `1 to ${AUDIO_SUBSCRIBERS}, 50 x 160 B a second`,
  [...AUDIO, "--subscribers", `${AUDIO_SUBSCRIBERS}`],
  { cpu: 1, latency: 1, floor: 1.25 },
);
export const meetings = versus(
  `${ROOMS} rooms of 6, each member sending audio and 500 kbit/s of video`,
  [...MEETING, "--publishers", `${6 * ROOMS}`],
  { cpu: 1 },
);

/** What each subscriber beyond the first ten adds to the relay's RSS. */
export const memoryPerSubscriber: Benchmark = {
  description:
    `RSS after 60 s with 10 subscribers, and with ${VIDEO_SUBSCRIBERS} of video or ${AUDIO_SUBSCRIBERS} of audio`,
  async run() {
    const figures: Figure[] = MOQ_RELAY ? [] : [MISSING];
    const workloads = [["Video", VIDEO, VIDEO_SUBSCRIBERS], ["Audio", AUDIO, AUDIO_SUBSCRIBERS]] as const;
    for (const [workload, flags, many] of workloads) {
      const added = [];
      for (const contender of [SLUICE, MOQ_RELAY].filter(Boolean)) {
        const [few, full] = await Promise.all(
          [10, many].map((count) =>
            trial(contender, [
              ...flags,
              "--subscribers",
              String(count),
              "--warmup",
              "2s",
              "--duration",
              "58s",
            ])
          ),
        );
        const whole = Math.min(few.objects.share, full.objects.share) >= LEAST_SHARE;
        added.push(whole ? (full.rss - few.rss) / (many - 10) / 1e3 : NaN);
        figures.push(
          { name: `${workload}, ${contender.name}: RSS with 10`, value: few.rss / 1e6, unit: "MB" },
          { name: `${workload}, ${contender.name}: each further one`, value: added.at(-1), unit: "kB" },
        );
      }
      if (MOQ_RELAY) {
        figures.push(
          atMost(1, { name: `${workload}: Sluice / moq-relay`, value: added[0] / added[1], unit: "times" }),
        );
      }
    }
    return figures;
  },
};
