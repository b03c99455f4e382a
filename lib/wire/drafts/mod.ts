/** Everything that differs between drafts, as one table for each. */

import type { Draft } from "./draft.ts";
import { DRAFT_18 } from "./draft_18.ts";
import { DRAFT_19 } from "./draft_19.ts";
import { DRAFT_20, DRAFT_21, DRAFT_22 } from "./draft_22.ts";
import { DRAFT_23 } from "./draft_23.ts";

export type * from "./draft.ts";

/** The drafts that Sluice speaks, newest first. */
export const DRAFTS: readonly Draft[] = [DRAFT_23, DRAFT_22, DRAFT_21, DRAFT_20, DRAFT_19, DRAFT_18];

/** A draft's ALPN, which is also its WebTransport protocol. */
export function protocolOf(draft: Draft): string {
  return `moqt-${draft.number}`;
}

/** The draft that an ALPN or WebTransport protocol names. */
export function draftOf(protocol: string): Draft | undefined {
  return DRAFTS.find((draft) => protocolOf(draft) === protocol);
}

/** The protocols of these drafts, or of all, newest first. Throws a RangeError for one that Sluice does not speak. */
export function protocolsOf(numbers: readonly number[] = DRAFTS.map(({ number }) => number)): string[] {
  const spoken = DRAFTS.map(({ number }) => number);
  if (numbers.length === 0 || !numbers.every((number) => spoken.includes(number))) {
    throw new RangeError(`choose from the drafts ${spoken.toReversed().join(", ")}`);
  }
  return DRAFTS.filter(({ number }) => numbers.includes(number)).map(protocolOf);
}
