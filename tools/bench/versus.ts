/** Sluice beside moq-relay, bare fan-out or another checkout of Sluice, under the same load generator. */

import { fileURLToPath } from "node:url";
import { atMost, type Benchmark, type Figure } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, otherCheckout, sluice } from "./contenders.ts";
import { CPU, LATENCY, PEAK_RSS, ratio, runRounds, summarize } from "./rounds.ts";

/** The sizes of the loads. The load generator has one core, which must keep up with them. */
export const VIDEO_SUBSCRIBERS = 80;
export const AUDIO_SUBSCRIBERS = 250;
const ROOMS = 4;

/** The flags of `sluice bench` for one track. */
export const VIDEO = ["--size", "4kB", "--rate", "60"];
export const AUDIO = ["--size", "160B", "--rate", "50"];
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
  { cpu: 0.65, latency: 1, floor: 1.25, shaped: 1.1 },
);
export const audio = versus(
  `1 to ${AUDIO_SUBSCRIBERS}, 50 x 160 B a second`,
  [...AUDIO, "--subscribers", `${AUDIO_SUBSCRIBERS}`],
  { cpu: 0.65, latency: 1, floor: 1.25 },
);
export const meetings = versus(
  `${ROOMS} rooms of 6, each member sending audio and 500 kbit/s of video`,
  [...MEETING, "--publishers", `${6 * ROOMS}`],
  { cpu: 1 },
);
