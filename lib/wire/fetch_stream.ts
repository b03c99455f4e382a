/** Fetch streams (section 11.4). */

import type { Assembler } from "./assembler.ts";
import { violation, ViolationCode } from "./errors.ts";
import { add, type Id, subtract } from "./id.ts";
import { endOfGroup, type Location } from "./location.ts";
import { Body, type MoqObject, readLength, readProperties } from "./object.ts";
import { checkId, type Reader } from "./reader.ts";
import { EMPTY, type Writer } from "./writer.ts";

/** The type of a fetch stream, which its Request ID follows. */
export const FETCH_HEADER = 0x05;

/** An End of Range: why nothing is sent from the previous item up to and including this Location. */
export interface RangeEnd extends Location {
  readonly cause: "absent" | "unknown" | "timed-out";
}

/** Says that the Object at this Location, which came just before, is the last of its Group or track. */
export interface Ending extends Location {
  readonly ends: "group" | "track";
}

/** What a fetch stream carries. */
export type FetchItem = MoqObject | RangeEnd | Ending;

/** The earlier values to which an item's delta-encoded IDs are relative. */
export interface FetchPosition {
  /** The item before. */
  readonly previous?: Location;
  readonly descending: boolean;
}

/** The parts of a fetch stream that differ between drafts. */
export interface FetchFormat {
  /** The kinds of End of Range, by their Serialization Flags. The first of each cause is the one written. */
  readonly causes: ReadonlyMap<number, RangeEnd["cause"]>;
  /** The Serialization Flags of an {@linkcode Ending}, in a draft that has them. */
  readonly endings?: Readonly<Record<Ending["ends"], number>>;
  /** What is added to an Object ID Delta within a Group. */
  readonly objectStep: number;
  /** Whether an End of Range is written with a payload length of 0. Peers differ, so the reader also accepts none. */
  readonly rangeEndLength?: boolean;
  readRangeEnd(reader: Reader, position: FetchPosition): Location;
  writeRangeEnd(writer: Writer, end: Location, position: FetchPosition): void;
}

/** The format of draft 22. The draft leaves open whether an End of Range has deltas; clients read absolute IDs. */
export const FETCH_FORMAT: FetchFormat = {
  causes: new Map([[0x8c, "absent"], [0x10c, "unknown"], [0x20c, "timed-out"]]),
  objectStep: 0,
  readRangeEnd: (reader) => reader.location(),
  writeRangeEnd: (writer, end) => writer.location(end),
};

const SUBGROUP_MODE = 0x03;
const SUBGROUP_SAME = 0x01;
const SUBGROUP_NEXT = 0x02;
const SUBGROUP_PRESENT = 0x03;
const OBJECT_DELTA = 0x04;
const GROUP_DELTA = 0x08;
const PRIORITY = 0x10;
const PROPERTIES = 0x20;
const DATAGRAM = 0x40;

/** Turns one response's items, which must be given in its order, into bytes. */
export class FetchEncoder {
  readonly #descending: boolean;
  readonly #format: FetchFormat;
  #previous?: Location;
  #priority?: number;

  constructor(descending: boolean, format: FetchFormat = FETCH_FORMAT) {
    this.#descending = descending;
    this.#format = format;
  }

  /** Appends the next item, unless it says nothing new or the draft has no way to say it. */
  write(writer: Writer, item: FetchItem): void {
    writer.bytes(this.writeHead(writer, item));
  }

  /** As `write`, but an Object's Properties and payload are returned, uncopied, for the caller to send next. */
  writeHead(writer: Writer, item: FetchItem): Uint8Array {
    if ("body" in item) return this.#writeObject(writer, item);
    if ("ends" in item) this.#writeEnding(writer, item);
    else this.#writeRangeEnd(writer, item);
    return EMPTY;
  }

  #writeEnding(writer: Writer, { group, ends }: Ending): void {
    const flags = this.#format.endings?.[ends];
    if (flags === undefined) return;
    writer.varint(flags);
    this.#previous = endOfGroup(group);
  }

  #writeRangeEnd(writer: Writer, { group, object, cause }: RangeEnd): void {
    const [previous, { causes, endings }] = [this.#previous, this.#format];
    if (endings && previous?.group === group && previous.object >= object) return;
    const flagsOf = (wanted: string) => causes.keys().find((flags) => causes.get(flags) === wanted);
    writer.varint(flagsOf(cause) ?? flagsOf("unknown")!);
    this.#format.writeRangeEnd(writer, this.#previous = { group, object }, {
      previous,
      descending: this.#descending,
    });
    if (this.#format.rangeEndLength) writer.varint(0);
  }

  #writeObject(writer: Writer, item: MoqObject): Uint8Array {
    const previous = this.#previous;
    this.#previous = { group: item.group, object: item.object };
    const { group, object, subgroup, priority, body: { properties, payload } } = item;
    const sameGroup = previous?.group === group;
    const objectDelta = sameGroup ? subtract(object, previous.object) : object;
    const flags = (subgroup === undefined ? DATAGRAM : subgroup === 0 ? 0 : SUBGROUP_PRESENT) |
      (sameGroup ? 0 : GROUP_DELTA) | (sameGroup && objectDelta === 1 ? 0 : OBJECT_DELTA) |
      (priority === this.#priority ? 0 : PRIORITY) | (properties.length > 0 ? PROPERTIES : 0);
    this.#priority = priority;
    writer.u8(flags);
    if (!sameGroup) writer.varint(previous ? this.#groupDelta(previous.group, group) : group);
    if (flags & SUBGROUP_MODE) writer.varint(subgroup!);
    if (flags & OBJECT_DELTA) {
      writer.varint(sameGroup ? subtract(objectDelta, this.#format.objectStep) : object);
    }
    if (flags & PRIORITY) writer.u8(priority);
    const tail = item.body.tail(properties.length > 0);
    // The frame of an empty Object ends with a status of one byte, which a fetch stream lacks.
    return payload.length > 0 ? tail : tail.subarray(0, -1);
  }

  #groupDelta(from: Id, to: Id): Id {
    return subtract(this.#descending ? subtract(from, to) : subtract(to, from), 1);
  }
}

interface ObjectHead extends Omit<MoqObject, "body"> {
  readonly properties: Uint8Array;
  readonly length: number;
}

/** Turns the bytes after a FETCH_HEADER into items, however they are sliced. */
export class FetchParser {
  readonly #descending: boolean;
  readonly #limit: number;
  readonly #format: FetchFormat;
  #previous?: Location;
  #previousObject?: Pick<MoqObject, "subgroup" | "priority">;
  #head?: ObjectHead;
  #lengthDue = false;

  /** @param limit The most bytes that an Object's payload, or its Properties, may have. */
  constructor(descending: boolean, limit: number, format: FetchFormat = FETCH_FORMAT) {
    this.#format = format;
    this.#descending = descending;
    this.#limit = limit;
  }

  /** Whether an Object's header has come and its payload has not. */
  get midObject(): boolean {
    return this.#head !== undefined;
  }

  /** Takes one item from `input`, or returns `undefined` when more bytes are needed for that. */
  parse(input: Assembler): FetchItem | undefined {
    if (this.#lengthDue && input.take((reader) => reader.skip(0)) === undefined) return undefined;
    this.#lengthDue = false;
    if (!this.#head) {
      const head = input.take((reader) => this.#readHead(reader));
      if (!head) return undefined;
      this.#previous = "ends" in head ? endOfGroup(head.group) : { group: head.group, object: head.object };
      this.#lengthDue = "cause" in head && this.#format.rangeEndLength === true;
      if (!("length" in head)) return head;
      this.#previousObject = { subgroup: head.subgroup, priority: head.priority };
      this.#head = head;
    }
    const { group, object, subgroup, priority, properties, length } = this.#head;
    const payload = input.takeBytes(length);
    if (!payload) return undefined;
    this.#head = undefined;
    return { group, object, subgroup, priority, body: new Body({ payload, properties }) };
  }

  #readHead(reader: Reader): ObjectHead | RangeEnd | Ending {
    const flags = reader.number();
    if (flags >= 0x80) return this.#readIndicator(reader, flags);
    const group = flags & GROUP_DELTA ? this.#groupAfter(reader.varint()) : prior(this.#previous?.group);
    const subgroup = flags & DATAGRAM ? undefined : this.#readSubgroup(reader, flags & SUBGROUP_MODE);
    const absolute = flags & GROUP_DELTA && flags & OBJECT_DELTA;
    const delta = flags & OBJECT_DELTA ? add(reader.varint(), absolute ? 0 : this.#format.objectStep) : 1;
    const object = absolute ? delta : checkId(add(prior(this.#previous?.object), delta), "an Object ID");
    const priority = flags & PRIORITY ? reader.u8() : prior(this.#previousObject?.priority);
    const properties = flags & PROPERTIES ? readProperties(reader, this.#limit) : EMPTY;
    return { group, object, subgroup, priority, properties, length: readLength(reader, this.#limit) };
  }

  #readIndicator(reader: Reader, flags: number): RangeEnd | Ending {
    const [previous, { causes, endings }] = [this.#previous, this.#format];
    const cause = causes.get(flags);
    if (cause) {
      return { ...this.#format.readRangeEnd(reader, { previous, descending: this.#descending }), cause };
    }
    if (flags !== endings?.group && flags !== endings?.track) {
      throw violation(`unknown Serialization Flags 0x${flags.toString(16)}`, ViolationCode.MALFORMED_OBJECT);
    }
    return { ...prior(previous), ends: flags === endings?.group ? "group" : "track" };
  }

  #groupAfter(delta: Id): Id {
    if (!this.#previous) return delta;
    return checkId((this.#descending ? subtract : add)(this.#previous.group, add(delta, 1)), "a Group ID");
  }

  #readSubgroup(reader: Reader, mode: number): Id {
    if (mode === SUBGROUP_SAME) return prior(this.#previousObject?.subgroup);
    if (mode === SUBGROUP_NEXT) {
      return checkId(add(prior(this.#previousObject?.subgroup), 1), "a Subgroup ID");
    }
    return mode === SUBGROUP_PRESENT ? reader.varint() : 0;
  }
}

function prior<T>(field: T | undefined): T {
  if (field === undefined) {
    throw violation(
      "a fetched Object refers to a prior Object that there is not",
      ViolationCode.MALFORMED_OBJECT,
    );
  }
  return field;
}
