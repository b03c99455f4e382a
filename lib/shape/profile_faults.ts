/** Finds the mistakes in a profile whose values are each valid on their own. */

import { MAX_ID } from "../wire/mod.ts";
import { covers, kindsOf } from "./coverage.ts";
import { KINDS, type Matcher } from "./matcher.ts";
import type { BucketSpec, ShapeProfile } from "./profile.ts";
import { DEFAULT_CLASS } from "./scheduler.ts";

/** One mistake, and the key in the file at which it stands. */
export interface ProfileFault {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

/** The mistakes that involve more than one of a profile's keys. */
export function* faultsOf({ buckets, classes }: ShapeProfile): Generator<ProfileFault> {
  yield* duplicates("bucket", buckets);
  yield* duplicates("class", classes);
  for (const [index, bucket] of buckets.entries()) yield* under(["bucket", index], stepFaults(bucket));
  for (const [index, { name, bucket, match = {} }] of classes.entries()) {
    const at = (key: string, message: string): ProfileFault => ({ path: ["class", index, key], message });
    if (name === DEFAULT_CLASS) yield at("name", "is reserved for what matches no class");
    if (bucket !== undefined && !buckets.some((each) => each.name === bucket)) {
      const known = buckets.map((each) => `"${each.name}"`).join(", ");
      yield at("bucket", `no bucket is named "${bucket}": ${known ? `use ${known}` : "add a [[bucket]]"}`);
    }
    const own = [...contradictions(match)];
    yield* under(["class", index, "match"], own);
    const earlier = own.length === 0 &&
      classes.slice(0, index).find((each) => covers(each.match ?? {}, match));
    if (earlier) yield at("match", `can never match: class "${earlier.name}" comes first and takes it all`);
  }
}

function* under(parent: readonly PropertyKey[], faults: Iterable<ProfileFault>): Generator<ProfileFault> {
  for (const { path, message } of faults) yield { path: [...parent, ...path], message };
}

function* duplicates(key: string, named: readonly { name: string }[]): Generator<ProfileFault> {
  for (const [index, { name }] of named.entries()) {
    if (named.findIndex((each) => each.name === name) === index) continue;
    yield { path: [key, index, "name"], message: `an earlier ${key} has the same name` };
  }
}

function* stepFaults({ steps = [], repeat }: BucketSpec): Generator<ProfileFault> {
  for (const [index, { at }] of steps.entries()) {
    if (index === 0 || at > steps[index - 1]!.at) continue;
    yield { path: ["steps", index, "at"], message: "must be later than the step before" };
  }
  if (repeat === undefined) return;
  if (steps.length === 0) yield { path: ["repeat"], message: "there are no steps to repeat" };
  else if (repeat <= steps.at(-1)!.at) {
    yield { path: ["repeat"], message: "must be later than the last step" };
  }
}

function* contradictions(matcher: Matcher): Generator<ProfileFault> {
  const { kinds = KINDS, alias, subgroup, object, every } = matcher;
  const never = (key: string, why: string): ProfileFault => ({
    path: [key],
    message: `can never match: ${why}`,
  });
  if (kindsOf(matcher).length === 0) {
    if (subgroup && kinds.includes("datagram")) yield never("subgroup", "a datagram has no Subgroup ID");
    if (alias && kinds.includes("fetch")) yield never("alias", "a FETCH response has no Track Alias");
  }
  if (object && every !== undefined) {
    const end = BigInt(object.end ?? MAX_ID);
    if (end - end % BigInt(every) < object.start) {
      yield never("every", `no Object ID in ${object.start}-${end} is a multiple of ${every}`);
    }
  }
}
