import { type Location, MAX_ID, type Range } from "../../wire/mod.ts";

/**
 * Locations whose Objects a subscription did not bring, both ends included. An `end.object` of 2^64 - 1 stands for
 * the end of that Group, whose length is not known, and an `end.group` of 2^64 - 1 for the end of the track.
 */
export interface Gap extends Range {
  /** True if Objects are known to exist there. Otherwise the signs point to a loss that the relay cannot confirm. */
  readonly certain: boolean;
}

/** A gap in words, such as "Objects 7:3 to the end of Group 9". */
export function describeGap({ start, end }: Range): string {
  const [from, to] = [place(start), place(end)];
  return from === to ? `Object ${from}` : `Objects ${from} to ${to}`;
}

function place({ group, object }: Location): string {
  if (object !== MAX_ID) return `${group}:${object}`;
  return group === MAX_ID ? "the end of the track" : `the end of Group ${group}`;
}
