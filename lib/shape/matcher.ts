import type { ByteString, FullName, Id, IdRange } from "../wire/mod.ts";

/** What the Scheduler knows of one Object on its way to one subscriber. */
export interface ObjectMeta {
  /** How it travels. */
  readonly kind: "subgroup" | "fetch" | "datagram";
  /** Its track. */
  readonly track: FullName;
  /** Absent in a FETCH response. */
  readonly alias?: Id;
  /** Its Group ID. */
  readonly group: Id;
  /** Absent for an Object that was published as a datagram. */
  readonly subgroup?: Id;
  /** Its Object ID. */
  readonly object: Id;
  /** The publisher's priority. */
  readonly priority: number;
}

/** The ways in which an Object can travel. */
export const KINDS: readonly ObjectMeta["kind"][] = ["subgroup", "fetch", "datagram"];

/** The highest number that a priority can be. */
export const MAX_PRIORITY = 255;

/** Picks out Objects. Every condition that is given must hold. */
export interface Matcher {
  /** A pattern for the namespace's fields joined by `/`, in which `*` stands for any bytes. */
  readonly namespace?: ByteString;
  /** A pattern for the track's name. */
  readonly track?: ByteString;
  /** The Track Aliases that it takes. */
  readonly alias?: IdRange;
  /** The Group IDs that it takes. */
  readonly group?: IdRange;
  /** The Subgroup IDs that it takes. */
  readonly subgroup?: IdRange;
  /** The Object IDs that it takes. */
  readonly object?: IdRange;
  /** The publisher's priorities that it takes. */
  readonly priority?: IdRange;
  /** The ways of travelling that it takes. */
  readonly kinds?: readonly ObjectMeta["kind"][];
  /** Takes the Objects whose ID is a multiple of this. */
  readonly every?: number;
}

/** A field that not every Object has. */
export type OptionalField = "alias" | "subgroup";

/** Whether the Object matches. If only a field that the Object lacks prevents a match, returns that field. */
export function match(matcher: Matcher, meta: ObjectMeta): boolean | OptionalField {
  const { namespace, track, kinds, every } = matcher;
  const holds = (!kinds || kinds.includes(meta.kind)) &&
    within(matcher.priority, meta.priority) && within(matcher.group, meta.group) &&
    within(matcher.object, meta.object) && within(matcher.alias, meta.alias) &&
    within(matcher.subgroup, meta.subgroup) && (every === undefined || isMultiple(meta.object, every)) &&
    (track === undefined || glob(track, meta.track.name)) &&
    (namespace === undefined || glob(namespace, meta.track.namespace.join("/")));
  if (!holds) return false;
  if (matcher.alias && meta.alias === undefined) return "alias";
  return matcher.subgroup && meta.subgroup === undefined ? "subgroup" : true;
}

function within(range: IdRange | undefined, value: Id | undefined): boolean {
  return !range || value === undefined || (value >= range.start && value <= (range.end ?? value));
}

function isMultiple(id: Id, of: number): boolean {
  return typeof id === "number" ? id % of === 0 : id % BigInt(of) === 0n;
}

/** Whether `text` fits the pattern. A regular expression could be made to backtrack by a peer's long name. */
export function glob(pattern: string, text: string): boolean {
  let [at, from, star, retry] = [0, 0, -1, 0];
  while (from < text.length) {
    if (pattern[at] === "*") {
      star = at++;
      retry = from;
    } else if (pattern[at] === text[from]) {
      at++;
      from++;
    } else if (star >= 0) {
      at = star + 1;
      from = ++retry;
    } else return false;
  }
  while (pattern[at] === "*") at++;
  return at === pattern.length;
}
