/** The messages that all kinds of request share (sections 9.3 to 9.5). */

import { type Redirect, RequestCode, RequestError } from "../errors.ts";
import type { Id } from "../id.ts";
import type { FullName } from "../name.ts";
import { type Params, readParams, writeParams } from "../parameters.ts";
import { TrackProperties } from "../properties.ts";
import type { Reader } from "../reader.ts";
import type { Writer } from "../writer.ts";
import type { Codec } from "./codec.ts";

/** A request that names one track and has no other fields. */
export interface TrackRequest<Kind extends string> {
  readonly kind: Kind;
  readonly id: Id;
  readonly track: FullName;
  readonly params: Params;
}

export interface RequestOk {
  readonly kind: "REQUEST_OK";
  readonly params: Params;
  readonly properties: TrackProperties;
}

export interface RequestRefusal {
  readonly kind: "REQUEST_ERROR";
  readonly error: RequestError;
}

export interface RequestUpdate {
  readonly kind: "REQUEST_UPDATE";
  readonly id: Id;
  readonly params: Params;
}

/** Reads the Track Properties that end a message. They outlive the message, so their bytes are copied. */
export function readTrackProperties(reader: Reader): TrackProperties {
  return reader.remaining > 0 ? new TrackProperties(reader.copyRest()) : TrackProperties.NONE;
}

/** The codec of a {@linkcode TrackRequest}. */
export function trackRequest<Kind extends string>(kind: Kind, type: number): Codec<TrackRequest<Kind>> {
  return {
    type,
    read: (r, table) => ({ kind, id: r.varint(), track: r.fullName(), params: readParams(r, table) }),
    write: (w, { id, track, params }, table) => writeParams(w.varint(id).fullName(track), params, table),
  };
}

export const requestOk: Codec<RequestOk> = {
  type: 0x07,
  read: (r, table) => ({
    kind: "REQUEST_OK",
    params: readParams(r, table),
    properties: readTrackProperties(r),
  }),
  write(w, { params, properties }, table) {
    writeParams(w, params, table);
    w.bytes(properties.bytes);
  },
};

/** Reads a Redirect structure. */
export function readRedirect(reader: Reader): Redirect {
  return { uri: reader.text(Infinity, "a Redirect's URI"), track: reader.fullName() };
}

/** Writes an error's Redirect structure. */
export function writeRedirect(writer: Writer, { redirect }: RequestError): Writer {
  if (!redirect) throw new RangeError("the code REDIRECT needs a Redirect");
  return writer.text(redirect.uri).fullName(redirect.track);
}

export const requestError: Codec<RequestRefusal> = {
  type: 0x05,
  read(r) {
    const [code, retry, reason] = [r.number(), r.number(), r.reason()];
    const redirect = code === RequestCode.REDIRECT ? readRedirect(r) : undefined;
    return { kind: "REQUEST_ERROR", error: new RequestError(code, reason, { retry, redirect }) };
  },
  write(w, { error }) {
    w.varint(error.code).varint(error.retry).reason(error.message);
    if (error.code === RequestCode.REDIRECT) writeRedirect(w, error);
  },
};

export const requestUpdate: Codec<RequestUpdate> = {
  type: 0x02,
  read: (r, table) => ({ kind: "REQUEST_UPDATE", id: r.varint(), params: readParams(r, table) }),
  write: (w, { id, params }, table) => writeParams(w.varint(id), params, table),
};
