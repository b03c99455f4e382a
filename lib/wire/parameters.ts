import { SessionError, violation, ViolationCode } from "./errors.ts";
import type { Field } from "./field.ts";
import type { Id } from "./id.ts";
import type { Location } from "./location.ts";
import { type LocationFilter, typedFilter } from "./location_filter.ts";
import type { Namespace } from "./name.ts";
import { type RangeFilter, rangeFilter } from "./range_filter.ts";
import { type Reader, readWhole } from "./reader.ts";
import { decodeToken, encodeToken, type Token } from "./token.ts";
import { Writer } from "./writer.ts";

/** Message Parameters (section 9.20). Durations are milliseconds. An empty list of filters removes them. */
export interface Params {
  readonly objectTimeout?: number;
  readonly tokens?: readonly Token[];
  readonly rendezvousTimeout?: number;
  readonly subgroupTimeout?: number;
  readonly expires?: number;
  readonly largest?: Location;
  readonly fillTimeout?: number;
  readonly forward?: boolean;
  readonly priority?: number;
  readonly filter?: LocationFilter;
  readonly descending?: boolean;
  readonly fill?: Params;
  readonly subgroupFilters?: readonly RangeFilter[];
  readonly objectFilters?: readonly RangeFilter[];
  readonly priorityFilters?: readonly RangeFilter[];
  readonly objectPropertyFilters?: readonly RangeFilter[];
  readonly trackPropertyFilters?: readonly RangeFilter[];
  readonly newGroup?: Id;
  readonly prefix?: Namespace;
  readonly includeProperties?: boolean;
  /** In a PUBLISH, the Request ID of the SUBSCRIBE_TRACKS that it answers. From draft 23. */
  readonly offerId?: Id;
  /** Which incarnation of the track is meant. Only between Sluice relays: see `incarnation.ts`. */
  readonly incarnation?: Incarnation;
}

/** Names one incarnation of a track at one relay. */
export interface Incarnation {
  /** Chosen at random each time the relay starts. */
  readonly relay: number;
  readonly serial: number;
}

/** A parameter's key in {@linkcode Params}. */
export type ParamKey = keyof Params;

/** How one parameter is written. */
export interface Parameter {
  readonly type: number;
  /** The draft's name for it. */
  readonly name: string;
  /** Whether it may come more than once, which makes its value a list. */
  readonly repeats?: boolean;
  read(reader: Reader, table: ParameterTable): unknown;
  write(writer: Writer, value: unknown, table: ParameterTable): void;
}

/** The parameters of one draft. */
export type ParameterTable = Readonly<Partial<Record<ParamKey, Parameter>>>;

const duration: Field<number> = { read: (r) => r.number(), write: (w, value) => w.varint(value) };
const integer: Field<Id> = { read: (r) => r.varint(), write: (w, value) => w.varint(value) };
const byte: Field<number> = { read: (r) => r.u8(), write: (w, value) => w.u8(value) };
const location: Field<Location> = { read: (r) => r.location(), write: (w, value) => w.location(value) };
const namespace: Field<Namespace> = { read: (r) => r.namespace(), write: (w, value) => w.namespace(value) };
const token: Field<Token> = {
  read: (reader) => decodeToken(reader.prefixed()),
  write: (writer, value) => writer.prefixed(encodeToken(value)),
};

/** A byte that has one legal value for false and one for true. */
export function choice(type: number, name: string, [no, yes]: readonly [number, number]): Parameter {
  return {
    type,
    name,
    read(reader) {
      const value = reader.u8();
      if (value !== no && value !== yes) {
        throw violation(`${name} is ${value}`, ViolationCode.INVALID_PARAMETER);
      }
      return value === yes;
    },
    write: (writer, value) => writer.u8(value ? yes : no),
  };
}

const fill: Parameter = {
  type: 0x23,
  name: "FILL_PARAMETERS",
  // The draft leaves open whether a count comes first, and clients differ. Without one the first type is at
  // least 0x0a, and a misreading would have to find that many parameters that end exactly with the value.
  read(reader, outer) {
    const table = { ...outer, fill: undefined };
    const bytes = reader.prefixed();
    const faults: string[] = [];
    for (const read of [readParams, readUncounted]) {
      try {
        return readWhole(bytes, "the value", (value) => read(value, table));
      } catch (error) {
        if (!(error instanceof SessionError)) throw error;
        faults.push(error.message);
      }
    }
    throw violation(`FILL_PARAMETERS is illegal with a count (${faults[0]}) and without (${faults[1]})`);
  },
  write(writer, params: Params, table) {
    const value = new Writer();
    writeParams(value, params, table);
    writer.prefixed(value.finish());
  },
};

/** The parameters of draft 22. */
export const PARAMETERS = {
  objectTimeout: { type: 0x02, name: "OBJECT_DELIVERY_TIMEOUT", ...duration },
  tokens: { type: 0x03, name: "AUTHORIZATION_TOKEN", repeats: true, ...token },
  rendezvousTimeout: { type: 0x04, name: "RENDEZVOUS_TIMEOUT", ...duration },
  subgroupTimeout: { type: 0x06, name: "SUBGROUP_DELIVERY_TIMEOUT", ...duration },
  expires: { type: 0x08, name: "EXPIRES", ...duration },
  largest: { type: 0x09, name: "LARGEST_OBJECT", ...location },
  fillTimeout: { type: 0x0a, name: "FILL_TIMEOUT", ...duration },
  forward: choice(0x10, "FORWARD", [0, 1]),
  priority: { type: 0x20, name: "SUBSCRIBER_PRIORITY", ...byte },
  filter: { type: 0x21, name: "LOCATION_FILTER", ...typedFilter },
  descending: choice(0x22, "GROUP_ORDER", [1, 2]),
  fill,
  subgroupFilters: { type: 0x25, name: "SUBGROUP_FILTER", repeats: true, ...rangeFilter(false) },
  objectFilters: { type: 0x26, name: "OBJECTID_FILTER", repeats: true, ...rangeFilter(false) },
  priorityFilters: { type: 0x27, name: "PRIORITY_FILTER", repeats: true, ...rangeFilter(false) },
  objectPropertyFilters: { type: 0x28, name: "OBJECT_PROPERTY_FILTER", repeats: true, ...rangeFilter(true) },
  trackPropertyFilters: { type: 0x29, name: "TRACK_PROPERTY_FILTER", repeats: true, ...rangeFilter(true) },
  newGroup: { type: 0x32, name: "NEW_GROUP_REQUEST", ...integer },
  prefix: { type: 0x34, name: "TRACK_NAMESPACE_PREFIX", ...namespace },
  includeProperties: choice(0x35, "INCLUDE_PROPERTIES", [0, 1]),
} as const satisfies ParameterTable;

function readWhile(reader: Reader, table: ParameterTable, more: () => boolean): Params {
  const params: Partial<Record<ParamKey, unknown>> = {};
  const keys = Object.keys(table) as ParamKey[];
  for (let type = 0; more();) {
    type += reader.number();
    const key = keys.find((key) => table[key]?.type === type);
    if (!key) throw violation(`unknown parameter 0x${type.toString(16)}`, ViolationCode.INVALID_PARAMETER);
    const parameter = table[key]!;
    if (key in params && !parameter.repeats) {
      throw violation(`${parameter.name} is repeated`, ViolationCode.INVALID_PARAMETER);
    }
    const value = parameter.read(reader, table);
    if (!parameter.repeats) params[key] = value;
    else ((params[key] ??= []) as unknown[]).push(...(value === undefined ? [] : [value]));
  }
  return params as Params;
}

function readUncounted(reader: Reader, table: ParameterTable): Params {
  return readWhile(reader, table, () => reader.remaining > 0);
}

/** Reads a count and that many parameters. */
export function readParams(reader: Reader, table: ParameterTable): Params {
  let count = reader.number();
  return readWhile(reader, table, () => count-- > 0);
}

/** Writes a count and the parameters, leaving out those that the table lacks. */
export function writeParams(writer: Writer, params: Params, table: ParameterTable): void {
  const present: [Parameter, unknown][] = [];
  for (const [key, value] of Object.entries(params)) {
    const parameter = table[key as ParamKey];
    if (!parameter || value === undefined) continue;
    const values = !parameter.repeats ? [value] : value.length > 0 || key === "tokens" ? value : [undefined];
    for (const each of values) present.push([parameter, each]);
  }
  writer.varint(present.length);
  let previous = 0;
  for (const [parameter, value] of present.sort(([a], [b]) => a.type - b.type)) {
    writer.varint(parameter.type - previous);
    parameter.write(writer, value, table);
    previous = parameter.type;
  }
}
