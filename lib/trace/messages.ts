/**
 * Control messages as the MoQT qlog draft writes them. Only the fields that are named here reach a trace. Of whatever
 * could hold a secret, such as a token, a reason, a URI or a Property, only the length does.
 */

import { Buffer, isUtf8 } from "node:buffer";
import {
  type ByteString,
  type FullName,
  type Id,
  type Location,
  type LocationFilter,
  type Message,
  type ParamKey,
  type Params,
  type RangeFilter,
  type SetupOptions,
  subtract,
  type Token,
} from "../wire/mod.ts";
import { uint64 } from "./format.ts";

/** Characters of a peer's free text beyond this are cut off. */
const MAX_TEXT = 256;

/** How many of one message's tokens, or of one parameter's ranges, are listed. */
const MAX_LISTED = 16;

const ALIAS_TYPES = {
  delete: "delete",
  register: "register",
  alias: "use_alias",
  value: "use_value",
} as const;

/**
 * The qlog draft's names, and for newer parameters those of MoQT. Tokens are listed apart, and an
 * incarnation is left out because only another Sluice relay is sent it.
 */
const PARAMETERS: {
  readonly [Key in Exclude<ParamKey, "tokens" | "incarnation">]: [
    string,
    (value: NonNullable<Params[Key]>) => unknown,
  ];
} = {
  objectTimeout: ["delivery_timeout", Number],
  subgroupTimeout: ["subgroup_delivery_timeout", Number],
  rendezvousTimeout: ["rendezvous_timeout", Number],
  fillTimeout: ["fill_timeout", Number],
  expires: ["expires", Number],
  largest: ["largest_object", location],
  forward: ["forward", Number],
  priority: ["subscriber_priority", Number],
  filter: ["subscription_filter", locationFilter],
  descending: ["group_order", (descending) => descending ? 2 : 1],
  fill: ["fill_parameters", parameters],
  subgroupFilters: ["subgroup_filter", rangeFilters],
  objectFilters: ["object_id_filter", rangeFilters],
  priorityFilters: ["priority_filter", rangeFilters],
  objectPropertyFilters: ["object_property_filter", propertyFilters],
  trackPropertyFilters: ["track_property_filter", propertyFilters],
  newGroup: ["new_group_request", uint64],
  prefix: ["track_namespace_prefix", (prefix) => prefix.map(byteString)],
  includeProperties: ["include_properties", Number],
  offerId: ["subscribe_tracks_request_id", uint64],
};

/** Takes the tokens out of a peer's text. */
export type Redact = (text: string) => string;

/** A peer's text, at a bounded length. */
export function bounded(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_TEXT).toWellFormed();
}

/** A URL's path without the query or fragment, where a token may stand. */
export function barePath(path: string | undefined): string | undefined {
  return bounded(path?.split(/[?#]/, 1)[0]);
}

/** A Full Track Name as the fields of an event. */
export function trackFields({ namespace, name }: FullName): object {
  return { track_namespace: namespace.map(byteString), track_name: byteString(name) };
}

/** `request` is the Request ID of the message that began the stream. */
export function controlMessage(message: Message, request: Id | undefined): object {
  const params = "params" in message ? parameters(message.params) : undefined;
  return {
    type: message.kind.toLowerCase(),
    request_id: uint64("id" in message ? message.id : request),
    ...fieldsOf(message, request),
    track_alias: "alias" in message ? uint64(message.alias) : undefined,
    number_of_parameters: params?.length,
    parameters: params?.length ? params : undefined,
    track_properties_length: "properties" in message ? message.properties.bytes.length : undefined,
  };
}

function fieldsOf(message: Message, request: Id | undefined): object | undefined {
  switch (message.kind) {
    case "SETUP":
      return { setup_options: setupOptions(message) };
    case "GOAWAY":
      return { new_session_uri: { length: Buffer.byteLength(message.uri) }, timeout: message.timeout };
    case "REQUEST_ERROR":
      return { error_code: message.error.code, retry_interval: message.error.retry };
    case "REQUEST_UPDATE":
      return { existing_request_id: uint64(request) };
    case "SUBSCRIBE":
    case "PUBLISH":
    case "TRACK_STATUS":
      return trackFields(message.track);
    case "PUBLISH_DONE":
      return { status_code: message.code, stream_count: uint64(message.streams) };
    case "FETCH":
      return fetchFields(message);
    case "FETCH_OK":
      return { end_of_track: Number(message.endOfTrack), end_location: location(message.end) };
    case "PUBLISH_NAMESPACE":
      return { track_namespace: message.prefix.map(byteString) };
    case "SUBSCRIBE_NAMESPACE":
    case "SUBSCRIBE_TRACKS":
      return { track_namespace_prefix: message.prefix.map(byteString) };
    case "NAMESPACE":
    case "NAMESPACE_DONE":
      return { track_namespace_suffix: message.suffix.map(byteString) };
    case "PUBLISH_SKIPPED":
      return {
        type: "publish_blocked",
        track_namespace_suffix: message.track.namespace.map(byteString),
        track_name: byteString(message.track.name),
      };
  }
}

function fetchFields({ track, joins, params: { filter } }: Message<"FETCH">): object {
  const absolute = filter?.kind === "absolute" ? filter : undefined;
  if (joins === undefined) {
    const range = { start_location: location(absolute?.start), end_location: location(absolute?.end) };
    return { fetch_type: "standalone", standalone_fetch: { ...trackFields(track), ...range } };
  }
  // A relative filter counts from the Next Group, and a Joining Start from the one before.
  const start = filter?.kind === "relative" ? subtract(filter.groups, 1) : absolute?.start.group;
  return {
    fetch_type: absolute ? "absolute_joining" : "relative_joining",
    joining_fetch: { joining_request_id: uint64(joins), joining_start: uint64(start) },
  };
}

function setupOptions(setup: SetupOptions): object[] {
  const values = {
    path: barePath(setup.path),
    authority: barePath(setup.authority?.slice(setup.authority.lastIndexOf("@") + 1)),
    implementation: bounded(setup.implementation),
    max_auth_token_cache_size: setup.maxTokenCache,
    max_filter_ranges: setup.maxFilterRanges,
    max_request_updates: setup.maxRequestUpdates,
  };
  return [
    ...Object.entries(values).flatMap(([name, value]) => value === undefined ? [] : { name, value }),
    ...tokens(setup.tokens, (use) => ALIAS_TYPES[use]),
  ];
}

function parameters(params: Params): object[] {
  const listed = tokens(params.tokens, (use) => Object.keys(ALIAS_TYPES).indexOf(use));
  for (const [key, value] of Object.entries(params)) {
    const [name, write] = PARAMETERS[key as keyof typeof PARAMETERS] ?? [];
    if (write && value !== undefined) listed.push({ name, value: write(value as never) });
  }
  return listed;
}

/** The draft gives an Alias Type by its name in SETUP, and by its number elsewhere. */
function tokens(all: readonly Token[] = [], aliasType: (use: Token["use"]) => string | number): object[] {
  return all.slice(0, MAX_LISTED).map((token) => ({
    name: "authorization_token",
    alias_type: aliasType(token.use),
    token_alias: "alias" in token ? uint64(token.alias) : undefined,
    token_type: "type" in token ? uint64(token.type) : undefined,
    token_value: "value" in token ? { length: token.value.length } : undefined,
  }));
}

function byteString(bytes: ByteString): object {
  const buffer = Buffer.from(bytes, "latin1");
  return isUtf8(buffer) ? { value: buffer.toString() } : { value_bytes: buffer.toString("hex") };
}

function location(at: Location | undefined): object | undefined {
  return at && { group: uint64(at.group), object: uint64(at.object) };
}

/** The types are those of the qlog draft, whose MoQT has no way to start a number of Groups back. */
function locationFilter(filter: LocationFilter): object {
  switch (filter.kind) {
    case "none":
      return { filter_type: 0 };
    case "relative":
      return { filter_type: 1, groups_before: uint64(filter.groups) };
    case "next":
      return { filter_type: 2 };
    case "absolute":
      return {
        filter_type: filter.end ? 4 : 3,
        start_location: location(filter.start),
        end_group_delta: filter.end && uint64(subtract(filter.end.group, filter.start.group)),
        end_location: location(filter.end),
      };
  }
}

function rangeFilters(filters: readonly RangeFilter[]): object[] {
  return filters.slice(0, MAX_LISTED).map(({ set, ranges }) => ({
    set,
    ranges: ranges.slice(0, MAX_LISTED).map(({ start, end }) => ({ start: uint64(start), end: uint64(end) })),
  }));
}

function propertyFilters(filters: readonly RangeFilter[]): object[] {
  return filters.slice(0, MAX_LISTED).map(({ set, property }) => ({ set, property_type: uint64(property) }));
}
