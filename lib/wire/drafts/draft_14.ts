/**
 * As much of draft 14 as @moq/net 0.1 uses to publish. That draft has QUIC's integers, and one control stream for
 * all requests, so it is no table like the others: `session/compat/draft_14/` translates it to draft 19.
 */

import { RequestCode, RequestError, violation } from "../errors.ts";
import { type Id, toId } from "../id.ts";
import type { FullName, Namespace } from "../name.ts";
import { MAX_REASON_BYTES, Reader, readWhole } from "../reader.ts";
import { isSubgroupType, readSubgroupHeader, type SubgroupHeader } from "../subgroup.ts";
import { EMPTY, Writer } from "../writer.ts";
import type { Draft } from "./draft.ts";
import { DRAFT_19 } from "./draft_19.ts";

/** The draft as a session sees it after translation. It is not among those that are offered. */
export const DRAFT_14: Draft = { ...DRAFT_19, number: 14 };

/** How CLIENT_SETUP and SERVER_SETUP name draft 14. */
export const VERSION_14 = 0xff00000e;

const Type = {
  SUBSCRIBE: 0x03,
  SUBSCRIBE_OK: 0x04,
  SUBSCRIBE_ERROR: 0x05,
  PUBLISH_NAMESPACE: 0x06,
  PUBLISH_NAMESPACE_OK: 0x07,
  PUBLISH_NAMESPACE_ERROR: 0x08,
  PUBLISH_NAMESPACE_DONE: 0x09,
  UNSUBSCRIBE: 0x0a,
  PUBLISH_DONE: 0x0b,
  PUBLISH_NAMESPACE_CANCEL: 0x0c,
  GOAWAY: 0x10,
  SUBSCRIBE_NAMESPACE: 0x11,
  SUBSCRIBE_NAMESPACE_ERROR: 0x13,
  CLIENT_SETUP: 0x20,
  SERVER_SETUP: 0x21,
} as const;

const SetupParameter = { MAX_REQUEST_ID: 0x02, IMPLEMENTATION: 0x07 } as const;

/** Draft 14's code for a missing track, and the one that @moq/net sends in its place. */
const NOT_FOUND = [0x04, 404];

/** Request IDs are not limited, since open requests are. */
const MAX_REQUEST_ID = 2 ** 30 - 1;

/** What ends every SUBSCRIBE: the default priority, the publisher's order, forwarding, Largest Object, no parameters. */
const SUBSCRIBE_TAIL = Uint8Array.of(128, 0, 1, 2, 0);

/** A control message of the client's. */
export type ClientMessage =
  | { readonly kind: "CLIENT_SETUP"; readonly versions: readonly number[]; readonly implementation?: string }
  | { readonly kind: "PUBLISH_NAMESPACE"; readonly id: Id; readonly namespace: Namespace }
  | { readonly kind: "PUBLISH_NAMESPACE_DONE"; readonly namespace: Namespace }
  | { readonly kind: "SUBSCRIBE_OK"; readonly id: Id; readonly alias: Id }
  | { readonly kind: "SUBSCRIBE_ERROR"; readonly id: Id; readonly error: RequestError }
  | { readonly kind: "PUBLISH_DONE" | "SUBSCRIBE" | "SUBSCRIBE_NAMESPACE"; readonly id: Id };

/** A control message of the server's. */
export type ServerMessage =
  | { readonly kind: "SERVER_SETUP" }
  | { readonly kind: "GOAWAY"; readonly uri: string }
  | { readonly kind: "SUBSCRIBE"; readonly id: Id; readonly track: FullName }
  | { readonly kind: "UNSUBSCRIBE" | "PUBLISH_NAMESPACE_OK"; readonly id: Id }
  | { readonly kind: "PUBLISH_NAMESPACE_CANCEL"; readonly namespace: Namespace }
  | {
    readonly kind: "PUBLISH_NAMESPACE_ERROR" | "SUBSCRIBE_ERROR" | "SUBSCRIBE_NAMESPACE_ERROR";
    readonly id: Id;
    readonly error: RequestError;
  };

/** Reads the draft's structures from another reader, with QUIC's integers (RFC 9000, section 16). */
export class Reader14 extends Reader {
  readonly #source: Reader;

  constructor(source: Reader) {
    super(EMPTY);
    this.#source = source;
  }

  override u8(): number {
    return this.#source.u8();
  }

  override bytes(length: number): Uint8Array {
    return this.#source.bytes(length);
  }

  override varint(): Id {
    const first = this.u8();
    let value = BigInt(first & 0x3f);
    for (let left = (1 << (first >> 6)) - 1; left > 0; left--) value = value << 8n | BigInt(this.u8());
    return toId(value);
  }
}

class Writer14 extends Writer {
  override varint(value: Id): this {
    const prefix = value < 2 ** 6 ? 0 : value < 2 ** 14 ? 1 : value < 2 ** 30 ? 2 : 3;
    const bits = 8 << prefix;
    const marked = BigInt(value) | BigInt(prefix) << BigInt(bits - 2);
    for (let shift = bits - 8; shift >= 0; shift -= 8) this.u8(Number(marked >> BigInt(shift) & 0xffn));
    return this;
  }
}

/** Reads one control message. Fields after those that the translation needs are passed over. */
export function readClientMessage(source: Reader): ClientMessage {
  const type = new Reader14(source).number();
  return readWhole(source.bytes(source.u16()), "a message of draft 14", (body) => {
    const message = readFields(type, new Reader14(body));
    body.rest();
    return message;
  });
}

function readFields(type: number, r: Reader14): ClientMessage {
  switch (type) {
    case Type.CLIENT_SETUP:
      return readClientSetup(r);
    case Type.PUBLISH_NAMESPACE:
      return { kind: "PUBLISH_NAMESPACE", id: r.varint(), namespace: r.namespace() };
    case Type.PUBLISH_NAMESPACE_DONE:
      return { kind: "PUBLISH_NAMESPACE_DONE", namespace: r.namespace() };
    case Type.SUBSCRIBE_OK:
      return { kind: "SUBSCRIBE_OK", id: r.varint(), alias: r.varint() };
    case Type.SUBSCRIBE_ERROR: {
      const id = r.varint();
      const code = NOT_FOUND.includes(r.number()) ? RequestCode.DOES_NOT_EXIST : RequestCode.INTERNAL_ERROR;
      return { kind: "SUBSCRIBE_ERROR", id, error: new RequestError(code, r.reason()) };
    }
    case Type.PUBLISH_DONE:
      return { kind: "PUBLISH_DONE", id: r.varint() };
    case Type.SUBSCRIBE:
      return { kind: "SUBSCRIBE", id: r.varint() };
    case Type.SUBSCRIBE_NAMESPACE:
      return { kind: "SUBSCRIBE_NAMESPACE", id: r.varint() };
    default:
      throw violation(`message type 0x${type.toString(16)} is not served at draft 14`);
  }
}

function readClientSetup(r: Reader14): ClientMessage {
  const versions: number[] = [];
  for (let left = r.number(); left > 0; left--) versions.push(r.number());
  let implementation: string | undefined;
  for (let left = r.number(); left > 0; left--) {
    const type = r.number();
    if (type === SetupParameter.IMPLEMENTATION) {
      implementation = r.text(MAX_REASON_BYTES, "the implementation");
    } else if (type % 2 === 0) r.varint();
    else r.prefixed();
  }
  return { kind: "CLIENT_SETUP", versions, implementation };
}

/** Encodes one control message. */
export function encodeServerMessage(message: ServerMessage): Uint8Array {
  const body = writeFields(new Writer14(), message).finish();
  return new Writer14().varint(Type[message.kind]).u16(body.length).bytes(body).finish();
}

function writeFields(w: Writer14, message: ServerMessage): Writer14 {
  switch (message.kind) {
    case "SERVER_SETUP":
      return w.varint(VERSION_14).varint(1).varint(SetupParameter.MAX_REQUEST_ID).varint(MAX_REQUEST_ID);
    case "GOAWAY":
      return w.text(message.uri);
    case "SUBSCRIBE":
      return w.varint(message.id).fullName(message.track).bytes(SUBSCRIBE_TAIL);
    case "UNSUBSCRIBE":
    case "PUBLISH_NAMESPACE_OK":
      return w.varint(message.id);
    case "PUBLISH_NAMESPACE_CANCEL":
      return w.namespace(message.namespace).varint(RequestCode.INTERNAL_ERROR).reason("cancelled");
    default: {
      // Only the codes up to NOT_SUPPORTED mean the same in every draft.
      const { code, message: reason } = message.error;
      return w.varint(message.id).varint(
        code <= RequestCode.NOT_SUPPORTED ? code : RequestCode.INTERNAL_ERROR,
      )
        .reason(reason);
    }
  }
}

/** Reads the type and header of a data stream. Draft 14 has no FIRST_OBJECT, and @moq/net sends only whole Groups. */
export function readSubgroupHeader14(source: Reader): SubgroupHeader {
  const reader = new Reader14(source);
  const type = reader.number();
  const header = type < 0x20 && isSubgroupType(type) ? readSubgroupHeader(reader, type) : undefined;
  if (header && !header.hasProperties) return { ...header, first: true };
  throw violation(`stream type 0x${type.toString(16)} is not served at draft 14`);
}
