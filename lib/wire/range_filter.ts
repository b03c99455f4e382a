import type { Field } from "./field.ts";
import { add, type Id, MAX_ID, subtract } from "./id.ts";
import { readWhole } from "./reader.ts";
import { Writer } from "./writer.ts";

/** Integers from `start` to `end`, both included. Only the last of a filter may lack its end. */
export interface IdRange {
  /** The lowest. */
  readonly start: Id;
  /** The highest. Without it there is no upper bound. */
  readonly end?: Id;
}

/** One Range Filter parameter (section 3.3.2). */
export interface RangeFilter {
  readonly set: number;
  /** The Property Type, in the two Property filters. */
  readonly property?: Id;
  /** Ascending. A bound beyond 2^64 - 1 is kept, since it refuses the request and not the session. */
  readonly ranges: readonly IdRange[];
}

/** Whether any bound is greater than `limit`. */
export function exceeds(filter: RangeFilter, limit: Id = MAX_ID): boolean {
  return filter.ranges.some(({ start, end }) => (end ?? start) > limit);
}

/** The encoding of a Range Filter (section 8.6). `undefined` is the empty value, which removes a filter. */
export function rangeFilter(hasProperty: boolean): Field<RangeFilter | undefined> {
  return {
    read: (reader) =>
      readWhole(reader.prefixed(), "a Range Filter", (value) => {
        if (value.remaining === 0) return undefined;
        const head = hasProperty ? { set: value.u8(), property: value.varint() } : { set: value.u8() };
        const ranges: IdRange[] = [];
        while (value.remaining > 0) {
          const start = add(ranges.at(-1)?.end ?? 0, value.varint());
          ranges.push(value.remaining > 0 ? { start, end: add(start, value.varint()) } : { start });
        }
        return { ...head, ranges };
      }),
    write(writer, filter) {
      const value = new Writer();
      if (filter) value.u8(filter.set);
      if (filter && hasProperty) value.varint(filter.property ?? 0);
      let previous: Id = 0;
      for (const { start, end } of filter?.ranges ?? []) {
        value.varint(subtract(start, previous));
        if (end !== undefined) value.varint(subtract(previous = end, start));
      }
      writer.prefixed(value.finish());
    },
  };
}
