/** Subgroup streams (section 11.3). */

import type { Assembler } from "./assembler.ts";
import { violation, ViolationCode } from "./errors.ts";
import { add, type Id, subtract } from "./id.ts";
import { Body, readLength, readProperties, readStatus, SMALL_BYTES, Status } from "./object.ts";
import { checkId, type Reader } from "./reader.ts";
import { EMPTY, Writer } from "./writer.ts";

/** A SUBGROUP_HEADER. */
export interface SubgroupHeader {
  readonly alias: Id;
  readonly group: Id;
  /** Absent when the Subgroup ID equals the ID of the stream's first Object. */
  readonly subgroup?: Id;
  /** Absent when the track's default priority applies. */
  readonly priority?: number;
  /** Whether every Object has a Properties field. */
  readonly hasProperties: boolean;
  /** Whether FIN also ends the Group. */
  readonly endsGroup: boolean;
  /** Whether the stream begins with the Subgroup's first Object. */
  readonly first: boolean;
}

const PROPERTIES = 0x01;
const ID_MODE = 0x06;
const ID_FROM_OBJECT = 0x02;
const ID_PRESENT = 0x04;
const END_OF_GROUP = 0x08;
const SUBGROUP = 0x10;
const DEFAULT_PRIORITY = 0x20;
const FIRST_OBJECT = 0x40;

/** Whether a stream of this type is a subgroup stream. */
export function isSubgroupType(type: number): boolean {
  return type < 0x80 && (type & SUBGROUP) !== 0;
}

/** Reads the rest of a header whose type has been read. */
export function readSubgroupHeader(reader: Reader, type: number): SubgroupHeader {
  const mode = type & ID_MODE;
  if (mode === ID_MODE) {
    throw violation(
      "a subgroup header has the reserved SUBGROUP_ID_MODE",
      ViolationCode.INVALID_STREAM_HEADER,
    );
  }
  return {
    alias: reader.varint(),
    group: reader.varint(),
    subgroup: mode === ID_PRESENT ? reader.varint() : mode === ID_FROM_OBJECT ? undefined : 0,
    priority: type & DEFAULT_PRIORITY ? undefined : reader.u8(),
    hasProperties: (type & PROPERTIES) !== 0,
    endsGroup: (type & END_OF_GROUP) !== 0,
    first: (type & FIRST_OBJECT) !== 0,
  };
}

/** Writes a header, type included. */
export function writeSubgroupHeader(writer: Writer, header: SubgroupHeader): Writer {
  const { subgroup, priority } = header;
  const mode = subgroup === undefined ? ID_FROM_OBJECT : subgroup === 0 ? 0 : ID_PRESENT;
  writer.u8(
    SUBGROUP | mode | (header.hasProperties ? PROPERTIES : 0) | (header.endsGroup ? END_OF_GROUP : 0) |
      (priority === undefined ? DEFAULT_PRIORITY : 0) | (header.first ? FIRST_OBJECT : 0),
  ).varint(header.alias).varint(header.group);
  if (mode === ID_PRESENT) writer.varint(subgroup!);
  return priority === undefined ? writer : writer.u8(priority);
}

/** Turns one stream's Objects into bytes. */
export class SubgroupEncoder {
  readonly #header: SubgroupHeader;
  #previous?: Id;

  constructor(header: SubgroupHeader) {
    this.#header = header;
  }

  /** Writes the next Object, and returns the bytes that it took. Only a small Body is ever copied. */
  write(stream: { write(bytes: Uint8Array): void }, id: Id, body: Body): number {
    if (body.frame.length < SMALL_BYTES || this.#fitsFrame(id, body)) {
      const bytes = this.encode(id, body);
      stream.write(bytes);
      return bytes.length;
    }
    const head = new Writer();
    const tail = this.#writeHead(head, id, body);
    stream.write(head.finish());
    stream.write(tail);
    return head.length + tail.length;
  }

  /** The next Object in one buffer, after the header if the Object is the first. Usually the Body's own frame. */
  encode(id: Id, body: Body): Uint8Array {
    if (this.#fitsFrame(id, body)) {
      this.#previous = id;
      return body.frame;
    }
    const writer = new Writer(body.frame.length + 40);
    return writer.bytes(this.#writeHead(writer, id, body)).finish();
  }

  #fitsFrame(id: Id, body: Body): boolean {
    return this.#previous !== undefined && subtract(id, this.#previous) === 1 &&
      body.framesProperties === this.#header.hasProperties;
  }

  /** Writes what differs from the Body's frame, and returns the rest of the frame. */
  #writeHead(writer: Writer, id: Id, body: Body): Uint8Array {
    const { hasProperties } = this.#header;
    if (!hasProperties && body.properties.length > 0) {
      throw new RangeError("this stream cannot carry Properties");
    }
    const previous = this.#previous;
    this.#previous = id;
    if (previous === undefined) writeSubgroupHeader(writer, this.#header).varint(id);
    else writer.varint(subtract(subtract(id, previous), 1));
    if (hasProperties && !body.framesProperties) writer.u8(0);
    return body.tail(hasProperties);
  }
}

/** Hears of the Objects on a subgroup stream. */
export interface SubgroupListener {
  /** An Object's header has arrived. */
  begin(id: Id): void;
  /** The Object that last began has arrived in full. */
  object(id: Id, body: Body): void;
}

interface ObjectHead {
  readonly id: Id;
  readonly properties: Uint8Array;
  readonly length: number;
  readonly status: number;
}

/** Turns the bytes after a header into whole Objects, however they are sliced. */
export class SubgroupParser {
  readonly #hasProperties: boolean;
  readonly #limit: number;
  #previous?: Id;
  #head?: ObjectHead;

  /** @param limit The most bytes that an Object's payload, or its Properties, may have. */
  constructor(header: SubgroupHeader, limit: number) {
    this.#hasProperties = header.hasProperties;
    this.#limit = limit;
  }

  /** Whether an Object's header has come and its payload has not. */
  get midObject(): boolean {
    return this.#head !== undefined;
  }

  /** Takes one Object from `input`. Returns false when more bytes are needed for that. */
  parse(input: Assembler, listener: SubgroupListener): boolean {
    // Most often a read brings just one Object, and then its bytes need no copy.
    const arrived = this.#head ? undefined : input.whole;
    if (!this.#head) {
      this.#head = input.take((reader) => this.#readHead(reader));
      if (!this.#head) return false;
      listener.begin(this.#previous = this.#head.id);
    }
    const { id, properties, length, status } = this.#head;
    const payload = input.takeBytes(length);
    if (!payload) return false;
    this.#head = undefined;
    listener.object(
      id,
      new Body(
        { payload, properties, status },
        this.#hasProperties,
        input.length === 0 ? arrived : undefined,
      ),
    );
    return true;
  }

  #readHead(reader: Reader): ObjectHead {
    const delta = reader.varint();
    const id = this.#previous === undefined
      ? delta
      : checkId(add(add(this.#previous, delta), 1), "an Object ID");
    const properties = this.#hasProperties ? readProperties(reader, this.#limit) : EMPTY;
    const length = readLength(reader, this.#limit);
    return { id, properties, length, status: length === 0 ? readStatus(reader, properties) : Status.NORMAL };
  }
}
