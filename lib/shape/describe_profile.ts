/** A profile in one line, for a person who wants to see that it was read as meant. */

import { meanRateOf } from "./bandwidth/trace.ts";
import type { BucketSpec, ShapeClass, ShapeProfile } from "./profile.ts";

/** The discipline, the seed, the buckets and the classes. */
export function describeProfile({ discipline, seed, buckets, classes }: ShapeProfile): string {
  return [
    discipline,
    ...seed === undefined ? [] : [`seed ${seed}`],
    `buckets: ${buckets.map(describeBucket).join(", ") || "none"}`,
    `classes: ${classes.map(describeClass).join(", ") || "none"}`,
  ].join("; ");
}

function describeBucket({ name, trace }: BucketSpec): string {
  if (!trace) return name;
  const seconds = Number((trace.times.at(-1)! / 1000).toFixed(3));
  const megabits = Number((meanRateOf(trace) * 8 / 1e6).toPrecision(4));
  return `${name} with a trace of ${seconds}s that averages ${megabits}Mbit/s`;
}

function describeClass({ name, loss, jitter }: ShapeClass): string {
  const effects = [loss && `${Number((loss * 100).toPrecision(12))}% loss`, jitter && `${jitter}ms jitter`];
  const shown = effects.filter(Boolean).join(" and ");
  return shown ? `${name} with ${shown}` : name;
}
