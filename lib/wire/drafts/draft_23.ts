/** Draft 23, as it differs from draft 22. Section numbers in this file are its own. */

import { RequestCode, RequestError, violation, ViolationCode } from "../errors.ts";
import type { FetchFormat } from "../fetch_stream.ts";
import { add, subtract } from "../id.ts";
import { compare, earlier, LAST } from "../location.ts";
import { resolveFilter } from "../location_filter.ts";
import type { Codec } from "../messages/codec.ts";
import { type Message, MESSAGES } from "../messages/mod.ts";
import { readRedirect, writeRedirect } from "../messages/request.ts";
import type { FullName } from "../name.ts";
import { checkParameterScope, PARAMETER_SCOPES, type ParameterScopes } from "../parameter_scope.ts";
import { choice, type Parameter, PARAMETERS, type Params, readParams, writeParams } from "../parameters.ts";
import { decodePairs, encodePairs } from "../properties.ts";
import { checkId, readWhole } from "../reader.ts";
import { Writer } from "../writer.ts";
import { CODES_23 } from "./codes.ts";
import type { Draft, Translation } from "./draft.ts";
import { DRAFT_22 } from "./draft_22.ts";

const REDIRECT_DETAIL = 0x01;

/** A Track Name may not be empty (section 2.4.1). */
function named<M extends { readonly track: FullName }>(codec: Codec<M>): Codec<M> {
  return {
    type: codec.type,
    read(reader, table) {
      const message = codec.read(reader, table);
      if (message.track.name === "") throw violation("a Track Name is empty");
      return message;
    },
    write(writer, message, table) {
      if (message.track.name === "") throw new RangeError("draft 23 has no empty Track Names");
      codec.write(writer, message, table);
    },
  };
}

/** Section 9.4.1. Of the Error Details only REDIRECT is needed to act on an error. */
const requestError: Codec<Message<"REQUEST_ERROR">> = {
  type: MESSAGES.REQUEST_ERROR.type,
  read(r) {
    const [code, retry, reason] = [r.number(), r.number(), r.reason()];
    const detail = decodePairs(r.rest()).find(({ type }) => type === REDIRECT_DETAIL)?.value as
      | Uint8Array
      | undefined;
    if (code === RequestCode.REDIRECT && !detail) {
      throw violation("REDIRECT lacks its detail", ViolationCode.MALFORMED_MESSAGE);
    }
    const redirect = code === RequestCode.REDIRECT
      ? readWhole(detail!, "a Redirect", readRedirect)
      : undefined;
    return { kind: "REQUEST_ERROR", error: new RequestError(code, reason, { retry, redirect }) };
  },
  write(w, { error }) {
    w.varint(error.code).varint(error.retry).reason(error.message);
    if (error.code !== RequestCode.REDIRECT) return;
    w.bytes(encodePairs([{ type: REDIRECT_DETAIL, value: writeRedirect(new Writer(), error).finish() }]));
  },
};

/** Section 9.15. It has parameters, though none is defined for it. */
const namespace: Codec<Message<"NAMESPACE">> = {
  type: MESSAGES.NAMESPACE.type,
  read(r, table) {
    const message = MESSAGES.NAMESPACE.read(r, table);
    readParams(r, {});
    return message;
  },
  write: (w, { suffix }) => w.namespace(suffix).varint(0),
};

/** Section 9.19.15: a count, and no length. */
const fill: Parameter = {
  ...PARAMETERS.fill,
  read: (reader, table) => readParams(reader, { ...table, fill: undefined }),
  write: (writer, params: Params, table) => writeParams(writer, params, table),
};

const parameterScopes: ParameterScopes = {
  ...PARAMETER_SCOPES,
  PUBLISH: [...PARAMETER_SCOPES.PUBLISH, "fill", "offerId"],
  FETCH_OK: ["expires", "largest"],
  SUBSCRIBE_TRACKS: PARAMETER_SCOPES.SUBSCRIBE_TRACKS.filter((key) =>
    key !== "rendezvousTimeout" && key !== "newGroup"
  ),
};

/** Section 3.2: REQUEST_OK answers a FETCH, and gives Largest Object if the response ends there. */
const translation: Translation = {
  toWire(message) {
    if (message.kind !== "FETCH_OK") return message;
    const params = { ...message.params, largest: message.atLargest ? message.end : undefined };
    return { kind: "REQUEST_OK", params, properties: message.properties };
  },
  fromWire(message, request, first) {
    if (!first || request.kind !== "FETCH" || message.kind !== "REQUEST_OK") return message;
    const { params, properties } = message;
    const { incarnation: _, ...standard } = params;
    checkParameterScope(standard, "FETCH_OK", parameterScopes);
    const asked = resolveFilter(request.params.filter, undefined).end;
    const end = earlier(params.largest ?? LAST, asked);
    if (!params.largest && compare(asked, LAST) === 0) {
      throw violation("an open FETCH's OK lacks LARGEST_OBJECT");
    }
    const atLargest = params.largest !== undefined && compare(params.largest, end) === 0;
    return { kind: "FETCH_OK", end, atLargest, endOfTrack: false, params, properties };
  },
};

/** Section 11.4. A Gone range is read as unknown, since the other drafts cannot express Gone. */
const fetch: FetchFormat = {
  causes: new Map([...DRAFT_22.fetch.causes, [0x40c, "unknown"]]),
  endings: { group: 0x80, track: 0x81 },
  objectStep: 2,
  readRangeEnd(reader, { previous, descending }) {
    const deltas = reader.location();
    if (!previous) return deltas;
    const group = checkId((descending ? subtract : add)(previous.group, deltas.group), "a Group ID");
    const object = deltas.group === 0 ? add(previous.object, add(deltas.object, 1)) : deltas.object;
    return { group, object: checkId(object, "an Object ID") };
  },
  writeRangeEnd(writer, { group, object }, { previous, descending }) {
    if (!previous) return void writer.location({ group, object });
    const groups = descending ? subtract(previous.group, group) : subtract(group, previous.group);
    writer.varint(groups).varint(groups === 0 ? subtract(subtract(object, previous.object), 1) : object);
  },
};

export const DRAFT_23: Draft = {
  number: 23,
  length: { read: (reader) => reader.number(), write: (writer, length) => writer.varint(length) },
  messages: {
    ...MESSAGES,
    SUBSCRIBE: named(MESSAGES.SUBSCRIBE),
    PUBLISH: named(MESSAGES.PUBLISH),
    FETCH: named(MESSAGES.FETCH),
    TRACK_STATUS: named(MESSAGES.TRACK_STATUS),
    PUBLISH_SKIPPED: named(MESSAGES.PUBLISH_SKIPPED),
    FETCH_OK: undefined,
    REQUEST_ERROR: requestError,
    NAMESPACE: namespace,
  },
  parameters: {
    ...PARAMETERS,
    forward: choice(0x11, "PAUSED", [1, 0]),
    fill,
    offerId: { ...PARAMETERS.newGroup, type: 0x36, name: "SUBSCRIBE_TRACKS_ID" },
  },
  parameterScopes,
  fetch,
  codes: CODES_23,
  behavior: { preciseCodes: true, overlappingPrefixes: true, absoluteFetch: true, goAwayFromResponder: true },
  translation,
};
