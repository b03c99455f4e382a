import { violation, ViolationCode } from "./errors.ts";
import type { Field } from "./field.ts";
import { add, type Id, MAX_ID, subtract } from "./id.ts";
import { compare, earlier, FIRST, isEmpty, LAST, type Location, type Range, successor } from "./location.ts";
import { checkId, readWhole } from "./reader.ts";
import { Writer } from "./writer.ts";

/** Which Locations a request wants (section 9.20.9). */
export type LocationFilter =
  | { readonly kind: "none" }
  | { readonly kind: "next" }
  /** From the start of the Group that lies `groups` before the Next Group. */
  | { readonly kind: "relative"; readonly groups: Id }
  /** `end` is included, and takes in its whole Group when its Object ID is 2^64 - 1. */
  | { readonly kind: "absolute"; readonly start: Location; readonly end?: Location };

/** The Locations that a filter passes, given the track's Largest Object when it was set. */
export function resolveFilter(filter: LocationFilter | undefined, largest: Location | undefined): Range {
  if (filter?.kind === "absolute") return { start: filter.start, end: filter.end ?? LAST };
  if (!largest || !filter || filter.kind === "none") return { start: FIRST, end: LAST };
  if (filter.kind === "next") return { start: successor(largest), end: LAST };
  const group = subtract(add(largest.group, 1), filter.groups);
  return { start: { group: group < 0 ? 0 : group > MAX_ID ? MAX_ID : group, object: 0 }, end: LAST };
}

/** The filter that a list of 0 to 4 integers encodes. */
export function filterFromIntegers([group, object, groups, endObject]: readonly Id[]): LocationFilter {
  if (group === undefined) return { kind: "none" };
  if (object === undefined) return { kind: "relative", groups: group };
  const start = { group, object };
  if (groups === undefined) return { kind: "absolute", start };
  const end = { group: checkId(add(group, groups), "a filter's End Group"), object: endObject ?? MAX_ID };
  return { kind: "absolute", start, end };
}

/** The integers that encode a filter. Next Object has no such encoding of its own. */
export function filterToIntegers(filter: LocationFilter): Id[] {
  if (filter.kind === "relative") return [filter.groups];
  if (filter.kind !== "absolute") return [];
  const { start, end } = filter;
  const integers = [start.group, start.object];
  if (end) integers.push(subtract(end.group, start.group));
  if (end && end.object !== MAX_ID) integers.push(end.object);
  return integers;
}

const NEXT_OBJECT = 5;

/** From draft 22: a type, which up to 4 is also the number of integers that follow. */
export const typedFilter: Field<LocationFilter> = {
  read(reader) {
    const type = reader.number();
    if (type > NEXT_OBJECT) {
      throw violation(`unknown Location Filter Type ${type}`, ViolationCode.INVALID_PARAMETER);
    }
    if (type === NEXT_OBJECT) return { kind: "next" };
    return filterFromIntegers(Array.from({ length: type }, () => reader.varint()));
  },
  write(writer, filter) {
    const integers = filterToIntegers(filter);
    writer.varint(filter.kind === "next" ? NEXT_OBJECT : integers.length);
    for (const integer of integers) writer.varint(integer);
  },
};

function isOpenFromFirst(filter: LocationFilter): boolean {
  return filter.kind === "absolute" && !filter.end && compare(filter.start, FIRST) === 0;
}

/** Drafts 20 and 21: the integers inside a length, where an open start of {0,0} means Next Object. */
export const sizedFilter: Field<LocationFilter> = {
  read: (reader) =>
    readWhole(reader.prefixed(), "LOCATION_FILTER", (value) => {
      const integers: Id[] = [];
      while (value.remaining > 0 && integers.length < 4) integers.push(value.varint());
      const filter = filterFromIntegers(integers);
      return isOpenFromFirst(filter) ? { kind: "next" } : filter;
    }),
  write(writer, filter) {
    const value = new Writer();
    const integers = filter.kind === "next"
      ? [0, 0]
      : isOpenFromFirst(filter)
      ? []
      : filterToIntegers(filter);
    for (const integer of integers) value.varint(integer);
    writer.prefixed(value.finish());
  },
};

/** The Locations that a FETCH or a fill with this filter covers: none beyond Largest Object (section 3.2). */
export function pastRange(
  filter: LocationFilter | undefined,
  largest: Location | undefined,
): Range | undefined {
  if (!largest) return undefined;
  const { start, end } = resolveFilter(filter, largest);
  const range = { start, end: earlier(end, largest) };
  return isEmpty(range) ? undefined : range;
}
