import type { Settings } from "./settings.ts";

/** One measurement. */
export interface Figure {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  /** The least and the greatest of the runs, when `value` is their median. */
  readonly spread?: readonly [number, number];
  /** Absent for a figure that is only reported. */
  readonly target?: { readonly text: string; readonly met: boolean };
  /** What is printed in place of a verdict. */
  readonly note?: string;
}

/** A load, and what is measured under it. */
export interface Benchmark {
  readonly description: string;
  /** The settings that `run` heeds. */
  readonly takes?: readonly (keyof Settings)[];
  run(settings: Settings): Promise<Figure[]>;
  /** Compares this checkout of Sluice with the one in the folder `checkout`. Not every benchmark can. */
  against?(checkout: string, settings: Settings): Promise<Figure[]>;
}

/** A figure that should stay below `limit`, if that is given. */
export function under(limit: number | undefined, figure: Figure): Figure {
  if (limit === undefined) return figure;
  return { ...figure, target: { text: `under ${limit} ${figure.unit}`.trim(), met: figure.value < limit } };
}

/** A figure that should not pass `most`, if that is given. */
export function atMost(most: number | undefined, figure: Figure): Figure {
  return most === undefined
    ? figure
    : { ...figure, target: { text: `at most ${most}`, met: figure.value <= most } };
}

/** A figure that should stay above `limit`, if that is given. */
export function over(limit: number | undefined, figure: Figure): Figure {
  if (limit === undefined) return figure;
  return { ...figure, target: { text: `over ${limit} ${figure.unit}`, met: figure.value > limit } };
}

/** The share of some Objects that arrived, which should be all of them. */
export function whole(name: string, share: number): Figure {
  return { name, value: 100 * share, unit: "%", target: { text: "all", met: share === 1 } };
}

/** The figures with `label` before their names. */
export function labelled(label: string, figures: readonly Figure[]): Figure[] {
  return figures.map((figure) => ({ ...figure, name: `${label}: ${figure.name}` }));
}

/** The value below which `share` of the samples lie. */
export function quantile(samples: readonly number[], share: number): number {
  return Float64Array.from(samples).sort()[Math.floor((samples.length - 1) * share)] ?? NaN;
}

/** The median of some runs, with their range. */
export function median(name: string, values: readonly number[], unit: string): Figure {
  const spread = values.length > 1 ? [Math.min(...values), Math.max(...values)] as const : undefined;
  return { name, value: quantile(values, 0.5), unit, spread };
}

/** The median of two contenders' ratios within each round, so that drift in the machine's speed cancels. A NaN leaves its round out. */
export function pairedRatio(name: string, above: readonly number[], below: readonly number[]): Figure {
  const ratios = above.flatMap((value, round) =>
    value >= 0 && below[round]! > 0 ? value / below[round]! : []
  );
  return median(name, ratios, "times");
}

/** A missed target if any runs failed, and otherwise nothing. */
export function failedRuns(name: string, count: number): Figure[] {
  return count > 0 ? [{ name, value: count, unit: "", target: { text: "none", met: false } }] : [];
}
