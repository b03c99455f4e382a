/** Runs several relays in turn under one load, and compares the runs of each round. */

import { failedRuns, type Figure, median, pairedRatio } from "./benchmark.ts";
import { trial } from "./contenders.ts";
import { alternate } from "./lineup.ts";
import type { Settings } from "./settings.ts";

/** A run that delivers a smaller share of its Objects has failed: it skipped work, so its costs mean nothing. */
export const LEAST_SHARE = 0.999;

/** When every run delivers less than this share, the machine cannot carry the load, and the rounds end early. */
const HOPELESS_SHARE = 0.9;

/** What is read from a run. */
export interface Measure {
  readonly name: string;
  readonly unit: string;
  /** Gives undefined when the run does not count towards this measure. */
  read(run): number | undefined;
}

export const CPU: Measure = { name: "CPU", unit: "s/Gbit", read: (run) => run.secondsPerGbit };

export const PEAK_RSS: Measure = { name: "peak RSS", unit: "MB", read: (run) => run.peak / 1e6 };

/** When the load generator is the limit, latency measures the generator's own queue and not the relay. */
export const LATENCY: Measure = {
  name: "median latency",
  unit: "ms",
  read: (run) => run.generator.limited ? undefined : run.latency.p50,
};

const failed = (run): boolean => !(run.objects.share >= LEAST_SHARE);

const reading = (run, measure: Measure): number | undefined => failed(run) ? undefined : measure.read(run);

/** Each contender's runs, in the order of the rounds. */
export type Runs = Map<{ readonly name: string }, Awaited<ReturnType<typeof trial>>[]>;

/** The settings that `runRounds` heeds. */
export const ROUND_SETTINGS = ["rounds", "warmup", "time"] as const;

/** Runs the contenders in alternating rounds, under the load that `flags` describe. */
export function runRounds(contenders, flags: string[], settings: Settings): Promise<Runs> {
  const { rounds = 5, warmup = 8, time = 12 } = settings;
  return alternate(contenders, {
    rounds,
    run: (contender) => trial(contender, [...flags, "--warmup", `${warmup}s`, "--duration", `${time}s`]),
    giveUp: (all) => all.every(({ objects }) => objects.share < HOPELESS_SHARE),
  });
}

/** Each contender's own figures, and how many of its runs failed or were limited by the load generator. */
export function summarize(runs: Runs): Figure[] {
  return [...runs].flatMap(([{ name }, own]): Figure[] => {
    const limited = own.filter(({ generator }) => generator.limited).length;
    return [
      median(`${name}: delivered`, own.map(({ objects }) => 100 * objects.share), "%"),
      ...[CPU, PEAK_RSS, LATENCY].map((measure) =>
        median(`${name}: ${measure.name}`, own.flatMap((run) => reading(run, measure) ?? []), measure.unit)
      ),
      ...failedRuns(`${name}: FAILED runs`, own.filter(failed).length),
      ...limited > 0 ? [{ name: `${name}: runs limited by the generator`, value: limited, unit: "" }] : [],
    ];
  });
}

/** The ratio of two contenders, over the rounds in which both runs count. */
export function ratio(runs: Runs, [first, second], measure: Measure): Figure {
  const readings = (contender) => runs.get(contender)!.map((run) => reading(run, measure) ?? NaN);
  return pairedRatio(`${first.name} / ${second.name}: ${measure.name}`, readings(first), readings(second));
}
