import { violation, ViolationCode } from "./errors.ts";
import type { Id } from "./id.ts";
import type { Location } from "./location.ts";
import { decodePairs } from "./properties.ts";
import { asObject, type Reader } from "./reader.ts";
import { EMPTY, varintSize, Writer } from "./writer.ts";

/** Object Status (section 11.1.1). */
export const Status = { NORMAL: 0x0, END_OF_GROUP: 0x3, END_OF_TRACK: 0x4 } as const;

/** The most bytes of Properties that Sluice takes on one Object. */
export const MAX_OBJECT_PROPERTIES = 64 * 1024;

/** A write costs more than copying this many bytes, so fewer are joined to their neighbours, and more never are. */
export const SMALL_BYTES = 4096;

/** What an Object holds. */
export interface Content {
  readonly payload?: Uint8Array;
  /** Encoded Key-Value-Pairs. */
  readonly properties?: Uint8Array;
  readonly status?: number;
}

/**
 * An Object's content in one buffer of its own, laid out as a subgroup stream carries it when it follows the
 * Object before. That is the usual case, so one buffer is written to every subscriber as it is.
 */
export class Body {
  /** An Object ID Delta of 0, then the Object's other fields. */
  readonly frame: Uint8Array;
  /** Whether `frame` has a Properties field, even an empty one. */
  readonly framesProperties: boolean;
  readonly status: number;
  readonly #payloadLength: number;
  readonly #propertiesEnd: number;
  readonly #propertiesLength: number;

  /** Copies the content, unless `arrived` is a buffer of its own that is laid out as the frame would be. */
  constructor(
    { payload = EMPTY, properties = EMPTY, status = Status.NORMAL }: Content,
    framesProperties = false,
    arrived?: Uint8Array,
  ) {
    this.framesProperties = framesProperties || properties.length > 0;
    this.status = status;
    this.#propertiesEnd = 1 + (this.framesProperties ? varintSize(properties.length) + properties.length : 0);
    this.#propertiesLength = properties.length;
    this.#payloadLength = payload.length;
    const size = this.#propertiesEnd + varintSize(payload.length) + (payload.length || varintSize(status));
    if (arrived?.length === size && arrived[0] === 0) {
      this.frame = arrived;
      return;
    }
    const frame = new Writer(size).u8(0);
    if (this.framesProperties) frame.prefixed(properties);
    this.frame = (payload.length > 0 ? frame.prefixed(payload) : frame.u8(0).varint(status)).finish();
  }

  get payload(): Uint8Array {
    return this.frame.subarray(this.frame.length - this.#payloadLength);
  }

  /** The end of `frame`: from its Properties field on if asked, and otherwise from the payload's length on. */
  tail(withProperties: boolean): Uint8Array {
    return this.frame.subarray(withProperties ? 1 : this.#propertiesEnd);
  }

  /** Encoded Key-Value-Pairs. */
  get properties(): Uint8Array {
    if (this.#propertiesLength === 0) return EMPTY;
    return this.frame.subarray(this.#propertiesEnd - this.#propertiesLength, this.#propertiesEnd);
  }
}

/** A whole Object. */
export interface MoqObject extends Location {
  /** Absent for an Object that travels as a datagram. */
  readonly subgroup?: Id;
  readonly priority: number;
  readonly body: Body;
}

/** An Object is larger than this endpoint accepts. That ends its stream, and not the session. */
export class TooLarge extends Error {
  override readonly name = "TooLarge";

  constructor(limit: number) {
    super(`an Object is larger than ${limit} bytes`);
  }
}

/** Reads a length that counts towards an Object's size. */
export function readLength(reader: Reader, limit: number): number {
  const length = reader.number();
  if (length > limit) throw new TooLarge(limit);
  return length;
}

/** Checks Object Properties, so that a relay passes on nothing that a peer cannot parse. */
export function checkProperties(properties: Uint8Array): Uint8Array {
  if (properties.length > 0) asObject(() => decodePairs(properties));
  return properties;
}

/** Reads Object Properties from a stream. */
export function readProperties(reader: Reader, limit: number): Uint8Array {
  return checkProperties(reader.bytes(readLength(reader, Math.min(limit, MAX_OBJECT_PROPERTIES))));
}

/** Reads the Object Status of an Object with these Properties. */
export function readStatus(reader: Reader, properties: Uint8Array): number {
  const status = reader.number();
  if (!Object.values<number>(Status).includes(status)) {
    throw violation(`unknown Object Status ${status}`, ViolationCode.INVALID_OBJECT_STATUS);
  }
  if (status !== Status.NORMAL && properties.length > 0) {
    throw violation("a status Object has Properties", ViolationCode.INVALID_OBJECT_STATUS);
  }
  return status;
}
