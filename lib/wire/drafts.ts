/** Everything that differs between drafts, as one table for each. */

import { sizedFilter } from "./location_filter.ts";
import { type ControlFormat, MESSAGES } from "./messages/mod.ts";
import { SCOPES, type ScopeTable } from "./parameter_scope.ts";
import { PARAMETERS } from "./parameters.ts";

/** One draft's dialect of MoQT. */
export interface Draft extends ControlFormat {
  readonly number: number;
  readonly scopes: ScopeTable;
}

const DRAFT_22: Draft = { number: 22, messages: MESSAGES, parameters: PARAMETERS, scopes: SCOPES };

const DRAFT_21: Draft = {
  ...DRAFT_22,
  number: 21,
  parameters: { ...PARAMETERS, filter: { ...PARAMETERS.filter, ...sizedFilter } },
};

const DRAFT_20: Draft = { ...DRAFT_21, number: 20 };

/** The drafts that Sluice speaks, newest first. */
export const DRAFTS: readonly Draft[] = [DRAFT_22, DRAFT_21, DRAFT_20];

/** A draft's ALPN, which is also its WebTransport protocol. */
export function protocolOf(draft: Draft): string {
  return `moqt-${draft.number}`;
}

/** The draft that an ALPN or WebTransport protocol names. */
export function draftOf(protocol: string): Draft | undefined {
  return DRAFTS.find((draft) => protocolOf(draft) === protocol);
}
