/** What makes a track malformed (sections 10.7 to 10.9 and 12.1). */

import { sameBytes } from "../../bytes.ts";
import {
  decodePairs,
  decodeProperties,
  endOfGroup,
  integerOf,
  isMandatory,
  type MoqObject,
  type Pair,
  Property,
  type Range,
  SessionError,
  subtract,
} from "../../wire/mod.ts";
import type { Claim } from "./cached_object.ts";

/** A publisher has sent something that contradicts the draft or the rest of its track. */
export class Malformed extends Error {
  override readonly name = "Malformed";

  /** @param against The earlier claim that is contradicted, if the fault is not in the Object alone. */
  constructor(message: string, readonly against?: Claim) {
    super(message);
  }
}

const SINGLE = [Property.IMMUTABLE, Property.PRIOR_GROUP_GAP, Property.PRIOR_OBJECT_GAP];

/** The Locations that an Object's Properties say will never exist. Throws if the Properties are malformed. */
export function declaredGaps({ group, object, body }: MoqObject): { groups?: Range; objects?: Range } {
  const pairs = parse(body.properties);
  if (pairs.some(({ type }) => isMandatory(type))) {
    throw new Malformed("an Object has a mandatory Track Property");
  }
  if (SINGLE.some((single) => pairs.filter(({ type }) => type === single).length > 1)) {
    throw new Malformed("an Object repeats a Property that it may have once");
  }
  const [groups, objects] = [
    integerOf(pairs, Property.PRIOR_GROUP_GAP),
    integerOf(pairs, Property.PRIOR_OBJECT_GAP),
  ];
  if ((groups ?? 0) > group || (objects ?? 0) > object) throw new Malformed("a prior gap reaches below ID 0");
  return {
    groups: groups === undefined
      ? undefined
      : { start: { group: subtract(group, groups), object: 0 }, end: endOfGroup(subtract(group, 1)) },
    objects: objects === undefined
      ? undefined
      : { start: { group, object: subtract(object, objects) }, end: { group, object: subtract(object, 1) } },
  };
}

/** What two copies of an Object differ in, of the things that may not change (section 7.1). */
export function difference(held: MoqObject, copy: MoqObject): string | false {
  return held.subgroup !== copy.subgroup
    ? "Subgroup or Delivery Mode"
    : held.priority !== copy.priority
    ? "priority"
    : !sameBytes(held.body.payload, copy.body.payload)
    ? "payload"
    : !sameBytes(immutableOf(held), immutableOf(copy)) && "Immutable Properties";
}

function immutableOf({ body }: MoqObject): Uint8Array {
  const value = decodePairs(body.properties).find(({ type }) => type === Property.IMMUTABLE)?.value;
  return value instanceof Uint8Array ? value : new Uint8Array(0);
}

function parse(properties: Uint8Array): Pair[] {
  try {
    return decodeProperties(properties);
  } catch (error) {
    throw error instanceof SessionError
      ? new Malformed("an Object's Immutable Properties cannot be parsed")
      : error;
  }
}
