/** A profile in one line, for a person who wants to see that it was read as meant. */

import type { ShapeClass, ShapeProfile } from "./profile.ts";

/** The discipline, the seed, the buckets and the classes. */
export function describeProfile({ discipline, seed, buckets, classes }: ShapeProfile): string {
  return [
    discipline,
    ...seed === undefined ? [] : [`seed ${seed}`],
    `buckets: ${buckets.map(({ name }) => name).join(", ") || "none"}`,
    `classes: ${classes.map(describeClass).join(", ") || "none"}`,
  ].join("; ");
}

function describeClass({ name, loss, jitter }: ShapeClass): string {
  const effects = [loss && `${Number((loss * 100).toPrecision(12))}% loss`, jitter && `${jitter}ms jitter`];
  const shown = effects.filter(Boolean).join(" and ");
  return shown ? `${name} with ${shown}` : name;
}
