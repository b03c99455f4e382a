/** What one client can make a relay do or hold: a benchmark for each input. */

import { DEFAULT_CACHE } from "../../../lib/hub/mod.ts";
import { DEFAULT_LIMITS } from "../../../lib/limits.ts";
import { type Benchmark, type Figure, under, whole } from "../benchmark.ts";
import type { Input } from "./input.ts";
import { INPUTS } from "./inputs.ts";
import { type Trial, trial } from "./trial.ts";

const MAX_STALL_MS = 100;
const MAX_GROWTH = 12;

/** What a relay may have resident beyond its bounds. */
const OVERHEAD = 150e6;

/** A smaller CPU time cannot be told from the noise of the relay at rest, and counts as this much in a ratio. */
const RESOLUTION_MS = 50;

function boundOf({ bounds, queuesCached }: Input): number {
  const { cache = DEFAULT_CACHE.size, queue = DEFAULT_LIMITS.queuedBytes } = bounds ?? {};
  return cache + (queuesCached ? 0 : queue);
}

function figuresOf(input: Input, result: Trial): Figure[] {
  const { failure, longestStall, steady, peak, cpu, clientCpu } = result;
  return [
    ...failure ? [whole(`Given up (${failure})`, NaN)] : [],
    ...result.figures,
    under(MAX_STALL_MS, { name: "Longest stall", value: longestStall, unit: "ms" }),
    whole("Delivered to the steady viewer", steady),
    under(Math.round((boundOf(input) + OVERHEAD) / 1e6), { name: "Peak RSS", value: peak / 1e6, unit: "MB" }),
    { name: "Relay's CPU time", value: cpu, unit: "ms" },
    ...input.measuresClient ? [{ name: "Client's CPU time", value: clientCpu, unit: "ms" }] : [],
  ];
}

const labelled = (label: string, figures: Figure[]) =>
  figures.map((figure) => ({ ...figure, name: `${label}: ${figure.name}` }));

async function measure(name: string, checkout?: string): Promise<Figure[]> {
  const input = INPUTS[name]!;
  const size = input.ceiling ? input.size / 10 : input.size;
  const [small, large] = [await trial(name, size, checkout), await trial(name, 10 * size, checkout)];
  const growth = (name: string, key: "cpu" | "clientCpu") => {
    const value = small.failure || large.failure ? NaN : large[key] / Math.max(small[key], RESOLUTION_MS);
    return under(MAX_GROWTH, { name, value, unit: "times" });
  };
  return [
    ...labelled(String(size), figuresOf(input, small)),
    ...labelled(String(10 * size), figuresOf(input, large)),
    growth("Growth of the relay's CPU time", "cpu"),
    ...input.measuresClient ? [growth("Growth of the client's CPU time", "clientCpu")] : [],
  ];
}

/** The benchmarks by name. Each name begins with `abuse:`. */
export const abuse: Record<string, Benchmark> = Object.fromEntries(
  Object.entries(INPUTS).map(([name, { description, size, ceiling }]) => [`abuse:${name}`, {
    description: ceiling
      ? `${description}; N is ${size} and a tenth of that, because of ${ceiling}`
      : `${description}; N is ${size} and ten times that`,
    run: () => measure(name),
    async against(checkout: string) {
      const other = (await measure(name, checkout)).map(({ target: _, ...figure }) => figure);
      return [...labelled("other", other), ...labelled("this", await measure(name))];
    },
  }]),
);
