/** Datagrams (section 11.2). */

import { violation, ViolationCode } from "./errors.ts";
import type { Id } from "./id.ts";
import type { Location } from "./location.ts";
import { Body, checkProperties, readStatus, Status } from "./object.ts";
import { asObject, type Reader, readWhole } from "./reader.ts";
import { EMPTY, Writer } from "./writer.ts";

/** An OBJECT_DATAGRAM. */
export interface Datagram extends Location {
  readonly alias: Id;
  /** Absent when the track's default priority applies. */
  readonly priority?: number;
  /** Whether this is the last Object of its Group. */
  readonly endsGroup: boolean;
  readonly body: Body;
}

const PROPERTIES = 0x01;
const END_OF_GROUP = 0x02;
const ZERO_OBJECT_ID = 0x04;
const DEFAULT_PRIORITY = 0x08;
const STATUS = 0x20;
const ALL_FLAGS = PROPERTIES | END_OF_GROUP | ZERO_OBJECT_ID | DEFAULT_PRIORITY | STATUS;
const PADDING = 0x132b3e29;

/** Decodes a datagram. Padding gives `undefined`. */
export function decodeDatagram(bytes: Uint8Array): Datagram | undefined {
  return asObject(() => readWhole(bytes, "a datagram", readDatagram));
}

function readDatagram(reader: Reader): Datagram | undefined {
  const type = reader.number();
  if (type === PADDING) return void reader.rest();
  if (type > ALL_FLAGS || type & ~ALL_FLAGS || (type & STATUS && type & END_OF_GROUP)) {
    throw violation(`unknown datagram type 0x${type.toString(16)}`, ViolationCode.INVALID_STREAM_HEADER);
  }
  const [alias, group] = [reader.varint(), reader.varint()];
  const object = type & ZERO_OBJECT_ID ? 0 : reader.varint();
  const priority = type & DEFAULT_PRIORITY ? undefined : reader.u8();
  const properties = type & PROPERTIES ? checkProperties(reader.prefixed()) : EMPTY;
  if (type & PROPERTIES && properties.length === 0) {
    throw violation("a datagram has empty Properties", ViolationCode.MALFORMED_OBJECT);
  }
  const content = type & STATUS ? { status: readStatus(reader, properties) } : { payload: reader.rest() };
  const body = new Body({ properties, ...content });
  return { alias, group, object, priority, endsGroup: (type & END_OF_GROUP) !== 0, body };
}

/** Encodes a datagram. */
export function encodeDatagram({ alias, group, object, priority, endsGroup, body }: Datagram): Uint8Array {
  const { payload, properties, status } = body;
  const hasStatus = status !== Status.NORMAL || (payload.length === 0 && !endsGroup);
  const writer = new Writer(body.frame.length + 32).u8(
    (properties.length > 0 ? PROPERTIES : 0) | (hasStatus ? STATUS : endsGroup ? END_OF_GROUP : 0) |
      (object === 0 ? ZERO_OBJECT_ID : 0) | (priority === undefined ? DEFAULT_PRIORITY : 0),
  ).varint(alias).varint(group);
  if (object !== 0) writer.varint(object);
  if (priority !== undefined) writer.u8(priority);
  if (properties.length > 0) writer.prefixed(properties);
  return (hasStatus ? writer.varint(status) : writer.bytes(payload)).finish();
}
