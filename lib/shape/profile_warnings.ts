/** Finds the parts of a valid profile that can have no effect. */

import { coverTogether } from "./coverage.ts";
import type { ShapeProfile } from "./profile.ts";

/** One line for each such part, which names its key and the cure. */
export function warningsOf(profile: ShapeProfile): string[] {
  return [...bucketWarnings(profile), ...classWarnings(profile)];
}

function* bucketWarnings({ buckets, classes }: ShapeProfile): Generator<string> {
  for (const { name, rate, steps, trace } of buckets) {
    if (!classes.some(({ bucket }) => bucket === name)) {
      yield `bucket["${name}"]: no class uses it, so it limits nothing: add bucket = "${name}" to a [[class]]`;
    } else if (rate === Infinity && !steps?.length && !trace) {
      yield `bucket["${name}"]: it has no rate, steps or trace, so it limits nothing`;
    }
  }
}

function* classWarnings({ discipline, classes }: ShapeProfile): Generator<string> {
  const matchers = classes.map(({ match }) => match ?? {});
  for (const [index, { name, rank, weight }] of classes.entries()) {
    if (index > 0 && coverTogether(matchers.slice(0, index), matchers[index]!)) {
      yield `class["${name}"].match: can never match: the classes that come first take it all`;
    }
    if (rank !== 0 && discipline !== "strict") {
      yield `class["${name}"].rank: it counts only under discipline = "strict"`;
    }
    if (weight !== 1 && discipline !== "weighted") {
      yield `class["${name}"].weight: it counts only under discipline = "weighted"`;
    }
  }
}
