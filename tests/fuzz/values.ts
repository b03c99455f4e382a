/** Legal MoQT values, drawn from so few that they often meet, and from the edges of their ranges. */

import * as wire from "../../lib/wire/mod.ts";
import type { Dice } from "./dice.ts";

/** An integer beside a power of two at which an encoding or a number type changes. */
export function edge(dice: Dice): wire.Id {
  const value = 2n ** dice.pick([6n, 7n, 8n, 14n, 16n, 24n, 31n, 32n, 53n, 62n, 64n, 64n]) +
    dice.pick([-2n, -1n, -1n, 0n, 1n]);
  return value > wire.MAX_ID ? wire.MAX_ID : wire.toId(value);
}

export const id = (dice: Dice): wire.Id => dice.chance(0.1) ? edge(dice) : dice.below(5);

/** One or more different IDs, ascending. */
export function ids(dice: Dice): wire.Id[] {
  return [...new Set([id(dice), ...dice.some(4, () => id(dice))])].sort(wire.compareIds);
}

export const location = (dice: Dice): wire.Location => ({ group: id(dice), object: id(dice) });

export const duration = (dice: Dice): number => dice.pick([0, 1, 30, 500, 5000, Number(edge(dice))]);

export function namespace(dice: Dice): wire.Namespace {
  const odd = [[], ["wild", "\0\xff\n"], ["safe"], [".session"], ["n".repeat(4000)], Array(32).fill("wild")];
  return dice.chance(0.8) ? ["wild"] : dice.pick(odd);
}

export function track(dice: Dice): wire.FullName {
  if (dice.chance(0.15)) return { namespace: ["safe"], name: "video" };
  return { namespace: namespace(dice), name: dice.pick(["video", "video", "video", "audio"]) };
}

export function token(dice: Dice): wire.Token {
  const [alias, type, value] = [id(dice), id(dice), dice.bytes(20)];
  if (dice.chance(0.1)) return { use: dice.pick(["alias", "delete"]), alias };
  return dice.chance(0.3) ? { use: "register", alias, type, value } : { use: "value", type, value };
}

function pairs(dice: Dice): Uint8Array {
  return wire.encodePairs(dice.some(2, () => {
    const type = dice.pick([...Object.values(wire.Property), 0x80, 0x81, edge(dice)]);
    if (type === wire.Property.IMMUTABLE) return { type, value: pairs(dice) };
    if (!wire.holdsInteger(type)) return { type, value: dice.bytes(8) };
    if (type === wire.Property.DEFAULT_PRIORITY) return { type, value: dice.below(256) };
    if (type === wire.Property.DEFAULT_GROUP_ORDER) return { type, value: 1 + dice.below(2) };
    return { type, value: type === wire.Property.DYNAMIC_GROUPS ? dice.below(2) : id(dice) };
  }));
}

export function properties(dice: Dice): wire.TrackProperties {
  return dice.maybe(() => new wire.TrackProperties(pairs(dice)), 0.3) ?? wire.TrackProperties.NONE;
}

/** An Object's content, with a status or Properties only where they are allowed. */
export function body(dice: Dice, allowed: { status: boolean; properties: boolean }): wire.Body {
  if (allowed.status && dice.chance(0.1)) {
    return new wire.Body({ status: dice.pick([wire.Status.END_OF_GROUP, wire.Status.END_OF_TRACK]) });
  }
  // Two publishers' copies of an Object must sometimes agree.
  const payload = dice.chance(0.2) ? dice.bytes(20) : new Uint8Array(dice.pick([1, 1, 1, 900]));
  return new wire.Body({ payload, properties: dice.maybe(() => pairs(dice), allowed.properties ? 0.3 : 0) });
}

function filter(dice: Dice): wire.LocationFilter {
  if (dice.chance(0.2)) return { kind: dice.pick(["none", "next"]) };
  if (dice.chance(0.3)) return { kind: "relative", groups: id(dice) };
  const groups = ids(dice);
  const end = { group: groups.at(-1)!, object: dice.pick([id(dice), wire.MAX_ID]) };
  return { kind: "absolute", start: { group: groups[0]!, object: id(dice) }, end: dice.maybe(() => end) };
}

function rangeFilters(dice: Dice): wire.RangeFilter[] {
  return dice.some(2, () => {
    const bounds = ids(dice);
    const ranges = [{ start: bounds[0]!, end: dice.maybe(() => bounds.at(-1)) }];
    return { set: dice.below(2), property: dice.pick([0x02, 0x3c, 0x80]), ranges };
  });
}

const flag = (dice: Dice) => dice.chance();

const PARAMS: { [K in wire.ParamKey]-?: (dice: Dice, draft: wire.Draft) => wire.Params[K] } = {
  objectTimeout: duration,
  tokens: (dice) => [token(dice)],
  rendezvousTimeout: duration,
  subgroupTimeout: duration,
  expires: duration,
  largest: location,
  fillTimeout: duration,
  forward: flag,
  priority: (dice) => dice.below(256),
  filter,
  descending: flag,
  fill: (dice, draft) => params(dice, draft, "FILL_PARAMETERS"),
  subgroupFilters: rangeFilters,
  objectFilters: rangeFilters,
  priorityFilters: rangeFilters,
  objectPropertyFilters: rangeFilters,
  trackPropertyFilters: rangeFilters,
  newGroup: id,
  prefix: namespace,
  includeProperties: flag,
  offerId: id,
};

/** Some of the parameters that the draft allows in a scope. */
export function params(dice: Dice, draft: wire.Draft, scope: wire.ParameterScope): wire.Params {
  const keys = draft.parameterScopes[scope].filter((key) =>
    dice.chance(["filter", "fill", "largest"].includes(key) ? 0.5 : 0.12)
  );
  return Object.fromEntries(keys.map((key) => [key, PARAMS[key](dice, draft)]));
}
