/** Sluice on each engine beside moq-relay, bare fan-out or another checkout of Sluice, under the same load generator. */

import { fileURLToPath } from "node:url";
import { atMost, type Benchmark, type Figure } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, otherCheckout, QUINN, SLUICE, sluice } from "./contenders.ts";
import { lineUp, ON_DENO } from "./lineup.ts";
import { TO_MOQ_RELAY } from "./quinn_targets.ts";
import {
  CPU,
  LATENCY,
  type Measure,
  PEAK_RSS,
  ratio,
  ROUND_SETTINGS,
  runRounds,
  type Runs,
  summarize,
} from "./rounds.ts";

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

const SHAPED = {
  ...sluice(...ON_DENO.flags, "--profile", fileURLToPath(new URL("roomy.toml", import.meta.url))),
  id: "shaped",
  name: "shaped Sluice",
};

/** The greatest ratios that meet the targets. Bare fan-out and shaped Sluice run only if they have a target. */
interface Targets {
  /** Sluice's CPU time to moq-relay's. */
  readonly cpu: number;
  /** The same on quinn. */
  readonly quinnCpu: number;
  /** Sluice's median latency to moq-relay's. */
  readonly latency?: number;
  /** Sluice's CPU time to that of bare fan-out. */
  readonly floor?: number;
  /** Shaped Sluice's CPU time to unshaped Sluice's. */
  readonly shaped?: number;
}

/** The ratios of those contenders that ran, each with its verdict. */
export function compare(runs: Runs, most: Targets): Figure[] {
  const judge = (pair, measure: Measure, limit?: number): Figure[] =>
    pair.every((contender) => runs.has(contender)) ? [atMost(limit, ratio(runs, pair, measure))] : [];
  return [
    judge([SLUICE, MOQ_RELAY], CPU, most.cpu),
    judge([SLUICE, MOQ_RELAY], LATENCY, most.latency),
    judge([SLUICE, MOQ_RELAY], PEAK_RSS),
    judge([SLUICE, FLOOR], CPU, most.floor),
    judge([SHAPED, SLUICE], CPU, most.shaped),
    judge([QUINN, MOQ_RELAY], CPU, most.quinnCpu),
    judge([QUINN, MOQ_RELAY], LATENCY, TO_MOQ_RELAY.latency),
    judge([QUINN, MOQ_RELAY], PEAK_RSS),
    judge([QUINN, SLUICE], CPU),
    judge([QUINN, SLUICE], LATENCY),
  ].flat();
}

function versus(description: string, flags: string[], most: Targets): Benchmark {
  return {
    description,
    takes: ["contenders", ...ROUND_SETTINGS],
    async run(settings) {
      const candidates = [most.shaped && SHAPED, SLUICE, MOQ_RELAY, QUINN, most.floor && FLOOR].filter(
        Boolean,
      );
      const { present, absent } = lineUp(candidates, settings);
      const runs = await runRounds(present, flags, settings);
      return [...summarize(runs), ...compare(runs, most), ...absent];
    },
    async against(checkout, settings) {
      const pair = [{ ...SLUICE, name: "this" }, otherCheckout(checkout)] as const;
      const runs = await runRounds(pair, flags, settings);
      return [...summarize(runs), ...[CPU, LATENCY, PEAK_RSS].map((measure) => ratio(runs, pair, measure))];
    },
  };
}

export const video = versus(
  `1 to ${VIDEO_SUBSCRIBERS}, 60 x 4 kB a second`,
  VIDEO_FANOUT,
  { cpu: 0.65, quinnCpu: TO_MOQ_RELAY.cpu.video, latency: 1, floor: 1.25, shaped: 1.1 },
);
export const audio = versus(
  `1 to ${AUDIO_SUBSCRIBERS}, 50 x 160 B a second`,
  [...AUDIO, "--subscribers", `${AUDIO_SUBSCRIBERS}`],
  { cpu: 0.65, quinnCpu: TO_MOQ_RELAY.cpu.audio, latency: 1, floor: 1.25 },
);
export const meetings = versus(
  `${ROOMS} rooms of 6, each member sending audio and 500 kbit/s of video`,
  [...MEETING, "--publishers", `${6 * ROOMS}`],
  { cpu: 1, quinnCpu: TO_MOQ_RELAY.cpu.meetings },
);
