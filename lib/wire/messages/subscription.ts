/** The messages that begin, describe and end a subscription (sections 9.6 to 9.10 and 9.13). */

import type { Id } from "../id.ts";
import { type Params, readParams, writeParams } from "../parameters.ts";
import type { TrackProperties } from "../properties.ts";
import type { Codec } from "./codec.ts";
import { readTrackProperties, type TrackRequest, trackRequest } from "./request.ts";

export type Subscribe = TrackRequest<"SUBSCRIBE">;
export type TrackStatus = TrackRequest<"TRACK_STATUS">;

/** What a publisher says of a subscription as it begins, in SUBSCRIBE_OK or in PUBLISH. */
export interface Offer {
  readonly alias: Id;
  readonly params: Params;
  readonly properties: TrackProperties;
}

export interface SubscribeOk extends Offer {
  readonly kind: "SUBSCRIBE_OK";
}

export interface Publish extends TrackRequest<"PUBLISH">, Offer {}

export interface PublishDone {
  readonly kind: "PUBLISH_DONE";
  readonly code: number;
  /** 2^64 - 1 when the publisher does not know. */
  readonly streams: Id;
  readonly reason: string;
}

export interface PublishStateNotify {
  readonly kind: "PUBLISH_STATE_NOTIFY";
  readonly params: Params;
}

const offer: Omit<Codec<Offer>, "type"> = {
  read: (r, table) => ({
    alias: r.varint(),
    params: readParams(r, table),
    properties: readTrackProperties(r),
  }),
  write(w, { alias, params, properties }, table) {
    writeParams(w.varint(alias), params, table);
    w.bytes(properties.bytes);
  },
};

export const subscribe: Codec<Subscribe> = trackRequest("SUBSCRIBE", 0x03);
export const trackStatus: Codec<TrackStatus> = trackRequest("TRACK_STATUS", 0x0d);

export const subscribeOk: Codec<SubscribeOk> = {
  type: 0x04,
  read: (r, table) => ({ kind: "SUBSCRIBE_OK", ...offer.read(r, table) }),
  write: offer.write,
};

export const publish: Codec<Publish> = {
  type: 0x1d,
  read: (r, table) => ({ kind: "PUBLISH", id: r.varint(), track: r.fullName(), ...offer.read(r, table) }),
  write: (w, message, table) => offer.write(w.varint(message.id).fullName(message.track), message, table),
};

export const publishDone: Codec<PublishDone> = {
  type: 0x0b,
  read: (r) => ({ kind: "PUBLISH_DONE", code: r.number(), streams: r.varint(), reason: r.reason() }),
  write: (w, { code, streams, reason }) => w.varint(code).varint(streams).reason(reason),
};

export const publishStateNotify: Codec<PublishStateNotify> = {
  type: 0x22,
  read: (r, table) => ({ kind: "PUBLISH_STATE_NOTIFY", params: readParams(r, table) }),
  write: (w, { params }, table) => writeParams(w, params, table),
};
