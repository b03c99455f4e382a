/** Control messages as the rest of Sluice sees them, whatever the draft, and their framing (section 9). */

import { violation, ViolationCode } from "../errors.ts";
import type { Field } from "../field.ts";
import type { ParameterTable } from "../parameters.ts";
import { type Reader, readWhole } from "../reader.ts";
import { Writer } from "../writer.ts";
import type { Codec } from "./codec.ts";
import * as fetch from "./fetch.ts";
import * as namespace from "./namespace.ts";
import * as request from "./request.ts";
import * as session from "./session.ts";
import * as subscription from "./subscription.ts";

export type * from "./fetch.ts";
export type * from "./namespace.ts";
export type * from "./request.ts";
export type * from "./session.ts";
export { ForeignOption, MAX_URI_BYTES } from "./session.ts";
export type * from "./subscription.ts";

/** The messages of draft 22. */
export const MESSAGES = {
  SETUP: session.setup,
  GOAWAY: session.goAway,
  REQUEST_OK: request.requestOk,
  REQUEST_ERROR: request.requestError,
  REQUEST_UPDATE: request.requestUpdate,
  SUBSCRIBE: subscription.subscribe,
  SUBSCRIBE_OK: subscription.subscribeOk,
  PUBLISH: subscription.publish,
  PUBLISH_DONE: subscription.publishDone,
  PUBLISH_STATE_NOTIFY: subscription.publishStateNotify,
  TRACK_STATUS: subscription.trackStatus,
  FETCH: fetch.fetch,
  FETCH_OK: fetch.fetchOk,
  PUBLISH_NAMESPACE: namespace.publishNamespace,
  SUBSCRIBE_NAMESPACE: namespace.subscribeNamespace,
  SUBSCRIBE_TRACKS: namespace.subscribeTracks,
  NAMESPACE: namespace.namespace,
  NAMESPACE_DONE: namespace.namespaceDone,
  PUBLISH_SKIPPED: namespace.publishSkipped,
} as const;

/** The name of a message. */
export type Kind = keyof typeof MESSAGES;

/** A message of one of the given kinds. */
export type Message<K extends Kind = Kind> = ReturnType<typeof MESSAGES[K]["read"]>;

/** The messages that begin a request stream. */
export const REQUEST_KINDS = [
  "SUBSCRIBE",
  "PUBLISH",
  "FETCH",
  "TRACK_STATUS",
  "PUBLISH_NAMESPACE",
  "SUBSCRIBE_NAMESPACE",
  "SUBSCRIBE_TRACKS",
] as const;

/** The name of a request. */
export type RequestKind = typeof REQUEST_KINDS[number];

/** Whether the message begins a request stream. */
export function isRequest(message: Message): message is Message<RequestKind> {
  return (REQUEST_KINDS as readonly Kind[]).includes(message.kind);
}

/** How one draft writes its control messages. */
export interface ControlFormat {
  /** A message's Length field. */
  readonly length: Field<number>;
  readonly messages: { readonly [K in Kind]?: Codec<Message<K>> };
  readonly parameters: ParameterTable;
}

/** The Length field up to draft 22. */
export const SHORT_LENGTH: Field<number> = { read: (r) => r.u16(), write: (w, length) => w.u16(length) };

const MAX_BODY_BYTES = 0xffff;

/** Reads the length and body of a message whose type has been read. */
export function readMessageBody(reader: Reader, type: number, format: ControlFormat): Message {
  const kind = (Object.keys(format.messages) as Kind[]).find((kind) => format.messages[kind]?.type === type);
  if (!kind) throw violation(`unknown message type 0x${type.toString(16)}`, ViolationCode.UNEXPECTED_MESSAGE);
  const length = format.length.read(reader);
  if (length > MAX_BODY_BYTES) {
    throw violation(`${kind} is over ${MAX_BODY_BYTES} bytes`, ViolationCode.FIELD_LENGTH_EXCEEDED);
  }
  const body = reader.bytes(length);
  return readWhole<Message>(body, kind, (fields) => format.messages[kind]!.read(fields, format.parameters));
}

/** Reads one control message. */
export function readMessage(reader: Reader, format: ControlFormat): Message {
  return readMessageBody(reader, reader.number(), format);
}

/** Encodes one control message. Throws a RangeError when it is too long for the draft or unknown to it. */
export function encodeMessage(message: Message, format: ControlFormat): Uint8Array {
  const codec = format.messages[message.kind] as Codec<Message> | undefined;
  if (!codec) throw new RangeError(`this draft has no ${message.kind}`);
  const body = new Writer();
  codec.write(body, message, format.parameters);
  if (body.length > MAX_BODY_BYTES) throw new RangeError(`${message.kind} is over ${MAX_BODY_BYTES} bytes`);
  const writer = new Writer().varint(codec.type);
  format.length.write(writer, body.length);
  return writer.bytes(body.finish()).finish();
}
