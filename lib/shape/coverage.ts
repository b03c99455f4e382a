/** Whether the classes that come first leave a later one anything to match. */

import { type Id, type IdRange, MAX_ID, toId } from "../wire/mod.ts";
import { glob, KINDS, type Matcher, MAX_PRIORITY, type ObjectMeta } from "./matcher.ts";

const RANGES = ["priority", "group", "object", "subgroup", "alias"] as const;

/** How many parts of a Matcher are examined before it is taken to be of use. */
const MAX_PARTS = 256;

/** The kinds that have the fields which the Matcher asks for. */
export function kindsOf({ kinds = KINDS, alias, subgroup }: Matcher): ObjectMeta["kind"][] {
  return kinds.filter((kind) => !(alias && kind === "fetch") && !(subgroup && kind === "datagram"));
}

/** Whether `outer` is certain to take every Object that `inner` would. */
export function covers(outer: Matcher, inner: Matcher): boolean {
  // A star in the inner pattern stands for anything, so it is compared as text, which only an outer star matches.
  const patterns = (["namespace", "track"] as const).every((key) =>
    glob(outer[key] ?? "*", inner[key] ?? "*")
  );
  const optional = (["alias", "subgroup"] as const)
    .every((key) => !outer[key] || (inner[key] && encloses(outer[key], inner[key])));
  return patterns && optional && encloses(outer.group, inner.group) && encloses(outer.object, inner.object) &&
    encloses(outer.priority, {
      start: inner.priority?.start ?? 0,
      end: inner.priority?.end ?? MAX_PRIORITY,
    }) &&
    kindsOf(inner).every((kind) => (outer.kinds ?? KINDS).includes(kind)) &&
    (inner.every ?? 1) % (outer.every ?? 1) === 0;
}

function encloses(outer: IdRange = { start: 0 }, inner: IdRange = { start: 0 }): boolean {
  return outer.start <= inner.start && (outer.end ?? MAX_ID) >= (inner.end ?? MAX_ID);
}

/** Whether the `outers` are certain to take, between them, every Object that `inner` would. */
export function coverTogether(outers: readonly Matcher[], inner: Matcher): boolean {
  const parts: Matcher[] = kindsOf(inner).map((kind) => ({
    group: { start: 0 },
    object: { start: 0 },
    ...inner,
    kinds: [kind],
    priority: { start: inner.priority?.start ?? 0, end: inner.priority?.end ?? MAX_PRIORITY },
    ...kind !== "fetch" && { alias: inner.alias ?? { start: 0 } },
    ...kind !== "datagram" && { subgroup: inner.subgroup ?? { start: 0 } },
  }));
  for (const part of parts) {
    if (outers.some((outer) => covers(outer, part) || coversLoneObject(outer, part))) continue;
    const halves = split(part, outers);
    if (!halves || parts.push(...halves) > MAX_PARTS) return false;
  }
  return true;
}

function coversLoneObject({ every, ...outer }: Matcher, inner: Matcher): boolean {
  const { object } = inner;
  return every !== undefined && object !== undefined && object.start === object.end &&
    BigInt(object.start) % BigInt(every) === 0n && covers(outer, inner);
}

/** Cuts a Matcher in two where a range of one of the `outers` begins or ends within its own. */
function split(part: Matcher, outers: readonly Matcher[]): Matcher[] | undefined {
  const step = (id: Id, by: bigint) => toId(BigInt(id) + by);
  for (const outer of outers) {
    for (const key of RANGES) {
      const [range, own] = [outer[key], part[key]];
      if (!range || !own) continue;
      const { start, end = MAX_ID } = own;
      const last = range.start > start ? step(range.start, -1n) : range.end ?? MAX_ID;
      if (last < start || last >= end) continue;
      return [{ ...part, [key]: { start, end: last } }, { ...part, [key]: { start: step(last, 1n), end } }];
    }
  }
  return undefined;
}
