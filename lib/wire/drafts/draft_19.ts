/** Draft 19, as it differs from draft 22. Section numbers in this file are its own. */

import { violation, ViolationCode } from "../errors.ts";
import { FETCH_FORMAT } from "../fetch_stream.ts";
import type { Field } from "../field.ts";
import { add, type Id, MAX_ID, subtract } from "../id.ts";
import { compare, endOfGroup, LAST, type Location } from "../location.ts";
import {
  filterFromIntegers,
  filterToIntegers,
  type LocationFilter,
  resolveFilter,
} from "../location_filter.ts";
import type { Codec } from "../messages/codec.ts";
import { type Message, MESSAGES } from "../messages/mod.ts";
import { PARAMETER_SCOPES } from "../parameter_scope.ts";
import { PARAMETERS, readParams, writeParams } from "../parameters.ts";
import { type Reader, readWhole } from "../reader.ts";
import { Writer } from "../writer.ts";
import { CODES_19 } from "./codes.ts";
import type { Draft } from "./draft.ts";
import { DRAFT_22 } from "./draft_22.ts";

const FilterType = { NEXT_GROUP: 1, NEXT_OBJECT: 2, FROM: 3, BETWEEN: 4 } as const;
const FetchType = { STANDALONE: 1, RELATIVE: 2, ABSOLUTE: 3 } as const;

/** The Stream Count of a publisher that has not counted (section 10.11). */
const UNCOUNTED: Id = 2n ** 62n - 1n;

function readFilter(reader: Reader): LocationFilter {
  const type = reader.number();
  if (type === FilterType.NEXT_GROUP) return { kind: "relative", groups: 0 };
  if (type === FilterType.NEXT_OBJECT) return { kind: "next" };
  if (type === FilterType.FROM) return { kind: "absolute", start: reader.location() };
  if (type !== FilterType.BETWEEN) {
    throw violation(`unknown Filter Type ${type}`, ViolationCode.INVALID_PARAMETER);
  }
  return filterFromIntegers([reader.varint(), reader.varint(), reader.varint()]);
}

function filterFields(filter: LocationFilter): Id[] {
  if (filter.kind === "none") return [FilterType.FROM, 0, 0];
  if (filter.kind === "next") return [FilterType.NEXT_OBJECT];
  if (filter.kind === "relative") {
    if (filter.groups === 0) return [FilterType.NEXT_GROUP];
    throw new RangeError("this draft has no filter that starts some Groups back");
  }
  if (filter.end && filter.end.object !== MAX_ID) {
    throw new RangeError("this draft has no filter that ends inside a Group");
  }
  return [filter.end ? FilterType.BETWEEN : FilterType.FROM, ...filterToIntegers(filter)];
}

/** Section 5.1.2: a type and its fields, inside a length. */
const filter: Field<LocationFilter> = {
  read: (reader) => readWhole(reader.prefixed(), "LOCATION_FILTER", readFilter),
  write(writer, filter) {
    const value = new Writer();
    for (const field of filterFields(filter)) value.varint(field);
    writer.prefixed(value.finish());
  },
};

/** The last Location of a range, from an End Location, whose Object ID is one higher, or 0 for the whole Group. */
function lastOf({ group, object }: Location): Location {
  return object === 0 ? endOfGroup(group) : { group, object: subtract(object, 1) };
}

function endAfter({ group, object }: Location): Location {
  return { group, object: object === MAX_ID ? 0 : add(object, 1) };
}

type FetchTarget = Pick<Message<"FETCH">, "track" | "joins"> & { readonly filter: LocationFilter };

function readTarget(reader: Reader): FetchTarget {
  const type = reader.number();
  if (type === FetchType.STANDALONE) {
    const [track, start, end] = [reader.fullName(), reader.location(), lastOf(reader.location())];
    return { track, filter: { kind: "absolute", start, ...(compare(end, LAST) < 0 && { end }) } };
  }
  if (type !== FetchType.RELATIVE && type !== FetchType.ABSOLUTE) {
    throw violation(`unknown Fetch Type ${type}`, ViolationCode.INVALID_FIELD);
  }
  const [joins, start] = [reader.varint(), reader.varint()];
  const filter: LocationFilter = type === FetchType.RELATIVE
    ? { kind: "relative", groups: add(start, 1) }
    : { kind: "absolute", start: { group: start, object: 0 } };
  return { track: { namespace: [], name: "" }, joins, filter };
}

function writeTarget(writer: Writer, { track, joins, filter }: FetchTarget): void {
  const { start, end } = resolveFilter(filter, undefined);
  const absolute = filter.kind === "absolute" || filter.kind === "none";
  if (joins === undefined && absolute) {
    writer.varint(FetchType.STANDALONE).fullName(track).location(start).location(endAfter(end));
  } else if (joins !== undefined && filter.kind === "relative" && filter.groups > 0) {
    writer.varint(FetchType.RELATIVE).varint(joins).varint(subtract(filter.groups, 1));
  } else if (joins !== undefined && absolute && start.object === 0 && compare(end, LAST) === 0) {
    writer.varint(FetchType.ABSOLUTE).varint(joins).varint(start.group);
  } else throw new RangeError("this draft's FETCH cannot ask for that range");
}

/** Section 10.12. The range stands in fields of its own, and the filter parameter is not allowed. */
const fetch: Codec<Message<"FETCH">> = {
  type: MESSAGES.FETCH.type,
  read(r, table) {
    const [id, { filter, ...target }] = [r.varint(), readTarget(r)];
    const params = { ...readParams(r, { ...table, filter: undefined }), filter };
    return { kind: "FETCH", id, ...target, params };
  },
  write(w, { id, track, joins, params: { filter = { kind: "none" }, ...params } }, table) {
    writeTarget(w.varint(id), { track, joins, filter });
    writeParams(w, params, table);
  },
};

/** A message that is written as in draft 22, once some of its fields have been converted. */
export function converted<M>(
  codec: Codec<M>,
  fields: Record<"read" | "write", (m: M) => Partial<M>>,
): Codec<M> {
  return {
    type: codec.type,
    read(reader, table) {
      const message = codec.read(reader, table);
      return { ...message, ...fields.read(message) };
    },
    write: (writer, message, table) => codec.write(writer, { ...message, ...fields.write(message) }, table),
  };
}

export const DRAFT_19: Draft = {
  ...DRAFT_22,
  number: 19,
  messages: {
    ...MESSAGES,
    FETCH: fetch,
    FETCH_OK: converted(MESSAGES.FETCH_OK, {
      read: ({ end }) => ({ end: lastOf(end) }),
      write: ({ end }) => ({ end: endAfter(end) }),
    }),
    PUBLISH_DONE: converted(MESSAGES.PUBLISH_DONE, {
      read: ({ streams }) => ({ streams: streams === UNCOUNTED ? MAX_ID : streams }),
      write: ({ streams }) => ({ streams: streams === MAX_ID ? UNCOUNTED : streams }),
    }),
    PUBLISH_STATE_NOTIFY: undefined,
  },
  parameters: {
    ...PARAMETERS,
    filter: { ...PARAMETERS.filter, ...filter },
    fill: undefined,
    includeProperties: undefined,
  },
  // The subscriber sets the parameters of a PUBLISH in its OK.
  parameterScopes: {
    ...PARAMETER_SCOPES,
    PUBLISH: ["tokens", "forward", "expires", "largest", "descending"],
    PUBLISH_OK: [...PARAMETER_SCOPES.PUBLISH_UPDATE.filter((key) => key !== "tokens"), "expires"],
  },
  fetch: { ...FETCH_FORMAT, causes: new Map([[0x8c, "absent"], [0x10c, "unknown"]]), rangeEndLength: true },
  codes: CODES_19,
  behavior: { absoluteFetch: true, joiningFetch: true, paramsInPublishOk: true, endsWithFilter: true },
};
