import { SessionCode, SessionError, violation, ViolationCode } from "./errors.ts";
import { add, compareIds, type Id, subtract } from "./id.ts";
import { checkId, readWhole } from "./reader.ts";
import { Writer } from "./writer.ts";

/** A Key-Value-Pair (section 8.3): an even type has an integer, an odd type has bytes. */
export interface Pair {
  /** The key. */
  readonly type: Id;
  /** An integer or bytes, as the type requires. */
  readonly value: Id | Uint8Array;
}

/** The Properties that the draft defines (section 10). */
export const Property = {
  OBJECT_DELIVERY_TIMEOUT: 0x02,
  MAX_CACHE_DURATION: 0x04,
  SUBGROUP_DELIVERY_TIMEOUT: 0x06,
  IMMUTABLE: 0x0b,
  DEFAULT_PRIORITY: 0x0e,
  DEFAULT_GROUP_ORDER: 0x22,
  DYNAMIC_GROUPS: 0x30,
  PRIOR_GROUP_GAP: 0x3c,
  PRIOR_OBJECT_GAP: 0x3e,
} as const;

/** The priority that applies when none is stated. */
export const DEFAULT_PRIORITY = 128;

const MAX_VALUE_BYTES = 0xffff;

/** Whether a Pair of this type holds an integer. */
export function holdsInteger(type: Id): boolean {
  return typeof type === "number" ? type % 2 === 0 : type % 2n === 0n;
}

/** Whether a Property of this type is mandatory: only endpoints that know it may handle the track (section 3.7). */
export function isMandatory(type: Id): boolean {
  const isGrease = () => (Number(type) - 0x9d) % 0x7f === 0;
  return type >= 0x4000 && type <= 0x7fff && !isGrease();
}

/** Decodes a whole list of Pairs. Byte values are views of the input. */
export function decodePairs(bytes: Uint8Array): Pair[] {
  return readWhole(bytes, "a list of key-value pairs", (reader) => {
    const pairs: Pair[] = [];
    for (let type: Id = 0; reader.remaining > 0;) {
      type = checkId(add(type, reader.varint()), "a key-value pair's type");
      const value = holdsInteger(type) ? reader.varint() : reader.prefixed(MAX_VALUE_BYTES, "a pair's value");
      pairs.push({ type, value });
    }
    return pairs;
  });
}

/** Encodes Pairs that are given in any order. */
export function encodePairs(pairs: readonly Pair[]): Uint8Array {
  const writer = new Writer();
  let previous: Id = 0;
  for (const { type, value } of pairs.toSorted((a, b) => compareIds(a.type, b.type))) {
    writer.varint(subtract(type, previous));
    if (value instanceof Uint8Array) writer.prefixed(value);
    else writer.varint(value);
    previous = type;
  }
  return writer.finish();
}

/** Decodes Properties, with the contents of Immutable Properties after the rest (section 10.7). */
export function decodeProperties(bytes: Uint8Array): Pair[] {
  const pairs = decodePairs(bytes);
  const immutable = pairs.filter((pair) => pair.type === Property.IMMUTABLE);
  return pairs.concat(immutable.flatMap((pair) => decodeImmutable(pair.value as Uint8Array)));
}

/** A known type whose value is not what the type defines has a close code of its own (section 8.3). */
function decodeImmutable(bytes: Uint8Array): Pair[] {
  try {
    return decodePairs(bytes);
  } catch (error) {
    if (!(error instanceof SessionError)) throw error;
    throw new SessionError(
      SessionCode.KEY_VALUE_FORMATTING_ERROR,
      `in Immutable Properties, ${error.message}`,
    );
  }
}

/** The value of the first Pair of an even type. */
export function integerOf(pairs: readonly Pair[], type: Id): Id | undefined {
  return pairs.find((pair) => pair.type === type)?.value as Id | undefined;
}

/** Track Properties: the bytes, which a relay passes on untouched, and what they say about delivery. */
export class TrackProperties {
  /** A track that has none. */
  static readonly NONE: TrackProperties = new TrackProperties(new Uint8Array(0));

  /** Whether any Property is mandatory to understand. The draft defines no such Property. */
  readonly mandatory: boolean;
  readonly priority: number;
  readonly descending: boolean;
  readonly dynamicGroups: boolean;
  /** Milliseconds, or 0 for none. */
  readonly objectTimeout: number;
  /** Milliseconds, or 0 for none. */
  readonly subgroupTimeout: number;
  /** Milliseconds, or Infinity for no limit. */
  readonly maxCacheDuration: number;

  /** Throws a SessionError when the bytes or a known Property's value are illegal. */
  constructor(readonly bytes: Uint8Array) {
    const { pairs } = this;
    this.mandatory = pairs.some((pair) => isMandatory(pair.type));
    this.priority = this.#ranged(pairs, "DEFAULT_PRIORITY", 0, 255) ?? DEFAULT_PRIORITY;
    this.descending = this.#ranged(pairs, "DEFAULT_GROUP_ORDER", 1, 2) === 2;
    this.dynamicGroups = this.#ranged(pairs, "DYNAMIC_GROUPS", 0, 1) === 1;
    this.objectTimeout = this.#ranged(pairs, "OBJECT_DELIVERY_TIMEOUT") ?? 0;
    this.subgroupTimeout = this.#ranged(pairs, "SUBGROUP_DELIVERY_TIMEOUT") ?? 0;
    this.maxCacheDuration = this.#ranged(pairs, "MAX_CACHE_DURATION") ?? Infinity;
  }

  /** Decoded anew each time, since a relay keeps many tracks and the pairs can take twenty times their bytes. */
  get pairs(): readonly Pair[] {
    return decodeProperties(this.bytes);
  }

  #ranged(
    pairs: readonly Pair[],
    name: keyof typeof Property,
    least = 0,
    most = Infinity,
  ): number | undefined {
    const values = pairs.filter((pair) => pair.type === Property[name]).map((pair) => Number(pair.value));
    const illegal = values.find((value) => value < least || value > most);
    if (illegal !== undefined) {
      throw violation(`the Track Property ${name} is ${illegal}`, ViolationCode.MALFORMED_KEY_VALUE);
    }
    return values[0];
  }
}
