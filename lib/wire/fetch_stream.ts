/** Fetch streams (section 11.4). */

import type { Assembler } from "./assembler.ts";
import { violation } from "./errors.ts";
import { add, type Id, subtract } from "./id.ts";
import type { Location } from "./location.ts";
import { Body, type MoqObject, readLength, readProperties } from "./object.ts";
import { checkId, type Reader } from "./reader.ts";
import { EMPTY, Writer } from "./writer.ts";

/** The type of a fetch stream, which its Request ID follows. */
export const FETCH_HEADER = 0x05;

/** An End of Range: why nothing is sent from the previous item up to and including this Location. */
export interface RangeEnd extends Location {
  readonly cause: "absent" | "unknown" | "timed-out";
}

/** What a fetch stream carries. */
export type FetchItem = MoqObject | RangeEnd;

const RANGE_ENDS = { "absent": 0x8c, "unknown": 0x10c, "timed-out": 0x20c } as const;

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
  #previous?: Location;
  #priority?: number;

  constructor(descending: boolean) {
    this.#descending = descending;
  }

  /** Appends the next item. */
  write(writer: Writer, item: FetchItem): void {
    const previous = this.#previous;
    this.#previous = { group: item.group, object: item.object };
    // The draft leaves open whether these IDs are deltas. Clients read them as absolute.
    if ("cause" in item) return void writer.varint(RANGE_ENDS[item.cause]).location(item);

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
    if (flags & OBJECT_DELTA) writer.varint(objectDelta);
    if (flags & PRIORITY) writer.u8(priority);
    if (flags & PROPERTIES) writer.prefixed(properties);
    writer.prefixed(payload);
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
  #previous?: Location;
  #previousObject?: Pick<MoqObject, "subgroup" | "priority">;
  #head?: ObjectHead;

  /** @param limit The most bytes that an Object's payload, or its Properties, may have. */
  constructor(descending: boolean, limit: number) {
    this.#descending = descending;
    this.#limit = limit;
  }

  /** Whether an Object's header has come and its payload has not. */
  get midObject(): boolean {
    return this.#head !== undefined;
  }

  /** Takes one item from `input`, or returns `undefined` when more bytes are needed for that. */
  parse(input: Assembler): FetchItem | undefined {
    if (!this.#head) {
      const head = input.take((reader) => this.#readHead(reader));
      if (!head) return undefined;
      this.#previous = { group: head.group, object: head.object };
      if ("cause" in head) return head;
      this.#previousObject = { subgroup: head.subgroup, priority: head.priority };
      this.#head = head;
    }
    const { group, object, subgroup, priority, properties, length } = this.#head;
    const payload = input.takeBytes(length);
    if (!payload) return undefined;
    this.#head = undefined;
    return { group, object, subgroup, priority, body: new Body({ payload, properties }) };
  }

  #readHead(reader: Reader): ObjectHead | RangeEnd {
    const flags = reader.number();
    if (flags >= 0x80) {
      const cause = (Object.keys(RANGE_ENDS) as RangeEnd["cause"][]).find((key) => RANGE_ENDS[key] === flags);
      if (!cause) throw violation(`unknown Serialization Flags 0x${flags.toString(16)}`);
      return { ...reader.location(), cause };
    }
    const group = flags & GROUP_DELTA ? this.#groupAfter(reader.varint()) : prior(this.#previous?.group);
    const subgroup = flags & DATAGRAM ? undefined : this.#readSubgroup(reader, flags & SUBGROUP_MODE);
    const delta = flags & OBJECT_DELTA ? reader.varint() : 1;
    const absolute = flags & GROUP_DELTA && flags & OBJECT_DELTA;
    const object = absolute ? delta : checkId(add(prior(this.#previous?.object), delta), "an Object ID");
    const priority = flags & PRIORITY ? reader.u8() : prior(this.#previousObject?.priority);
    const properties = flags & PROPERTIES ? readProperties(reader, this.#limit) : EMPTY;
    return { group, object, subgroup, priority, properties, length: readLength(reader, this.#limit) };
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
  if (field === undefined) throw violation("a fetched Object refers to a prior Object that there is not");
  return field;
}
