/** Runs several relays in turn under one load, and compares the runs of each round. */

import { type Figure, median } from "./benchmark.ts";
import { trial } from "./contenders.ts";

const ROUNDS = 5;
const TIMES = ["--warmup", "8s", "--duration", "12s"];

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

/** Runs each contender once a round, in reverse order every other round. */
export async function runRounds(contenders, flags: string[]): Promise<Runs> {
  const runs: Runs = new Map(contenders.map((contender) => [contender, []]));
  for (let round = 0; round < ROUNDS; round++) {
    const order = round % 2 === 0 ? [...runs] : [...runs].reverse();
    for (const [contender, own] of order) own.push(await trial(contender, [...flags, ...TIMES]));
    if ([...runs.values()].flat().every(({ objects }) => objects.share < HOPELESS_SHARE)) break;
  }
  return runs;
}

/** Each contender's own figures, and how many of its runs failed or were limited by the load generator. */
export function summarize(runs: Runs): Figure[] {
  return [...runs].flatMap(([{ name }, own]): Figure[] => {
    const failures = own.filter(failed).length;
    const limited = own.filter(({ generator }) => generator.limited).length;
    return [
      median(`${name}: delivered`, own.map(({ objects }) => 100 * objects.share), "%"),
      ...[CPU, PEAK_RSS, LATENCY].map((measure) =>
        median(`${name}: ${measure.name}`, own.flatMap((run) => reading(run, measure) ?? []), measure.unit)
      ),
      ...failures > 0
        ? [{ name: `${name}: FAILED runs`, value: failures, unit: "", target: { text: "none", met: false } }]
        : [],
      ...limited > 0 ? [{ name: `${name}: runs limited by the generator`, value: limited, unit: "" }] : [],
    ];
  });
}

/** Divides within each round in which both runs count, so that drift in the machine's speed cancels. */
export function ratio(runs: Runs, [first, second], measure: Measure): Figure {
  const ratios = runs.get(first)!.flatMap((run, round) => {
    const [above, below] = [reading(run, measure), reading(runs.get(second)![round], measure)];
    return above === undefined || below === undefined ? [] : above / below;
  });
  return median(`${first.name} / ${second.name}: ${measure.name}`, ratios, "times");
}
