/** How a peer's quirks change the tables of its draft. */

import {
  type Draft,
  type Location,
  type LocationFilter,
  type Parameter,
  PARAMETERS,
  readWhole,
  violation,
  ViolationCode,
  Writer,
} from "../wire/mod.ts";
import type { Quirks } from "./quirks.ts";

const MAX_PRIORITY = 255;

const CURRENT_GROUP: LocationFilter = { kind: "relative", groups: 1 };

const SIZED_LARGEST: Parameter = {
  ...PARAMETERS.largest,
  read: (reader) => readWhole(reader.prefixed(), "LARGEST_OBJECT", (value) => value.location()),
  write: (writer, largest: Location) => writer.prefixed(new Writer().location(largest).finish()),
};

const VARINT_PRIORITY: Parameter = {
  ...PARAMETERS.priority,
  read(reader) {
    const priority = reader.number();
    if (priority <= MAX_PRIORITY) return priority;
    throw violation(`SUBSCRIBER_PRIORITY is ${priority}`, ViolationCode.INVALID_PARAMETER);
  },
  write: (writer, priority: number) => writer.varint(priority),
};

/** The filter parameter, with Next Object read as the start of the current Group. */
function joiningAtGroupStart(parameter: Parameter): Parameter {
  return {
    ...parameter,
    read(reader, table) {
      const filter = parameter.read(reader, table) as LocationFilter;
      return filter.kind === "next" ? CURRENT_GROUP : filter;
    },
  };
}

/** The draft as a peer with these quirks writes it. */
export function dialect(draft: Draft, quirks: Quirks): Draft {
  let { parameters, parameterScopes, fetch } = draft;
  if (quirks.sizedLargest) parameters = { ...parameters, largest: SIZED_LARGEST };
  if (quirks.varintPriority) parameters = { ...parameters, priority: VARINT_PRIORITY };
  if (quirks.joinsAtGroupStart) {
    parameters = { ...parameters, filter: joiningAtGroupStart(parameters.filter!) };
  }
  if (quirks.orderInSubscribeOk) {
    parameterScopes = { ...parameterScopes, SUBSCRIBE_OK: [...parameterScopes.SUBSCRIBE_OK, "descending"] };
  }
  if (quirks.bareRangeEnd) fetch = { ...fetch, rangeEndLength: false };
  return { ...draft, parameters, parameterScopes, fetch };
}
