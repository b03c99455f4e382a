/** Draft 22, whose shapes the rest of Sluice works in, and the two before it, which differ in one parameter. */

import { FETCH_FORMAT } from "../fetch_stream.ts";
import { sizedFilter } from "../location_filter.ts";
import { MESSAGES, SHORT_LENGTH } from "../messages/mod.ts";
import { PARAMETER_SCOPES } from "../parameter_scope.ts";
import { PARAMETERS } from "../parameters.ts";
import { CODES_22 } from "./codes.ts";
import type { Draft } from "./draft.ts";

export const DRAFT_22: Draft = {
  number: 22,
  length: SHORT_LENGTH,
  messages: MESSAGES,
  parameters: PARAMETERS,
  parameterScopes: PARAMETER_SCOPES,
  fetch: FETCH_FORMAT,
  codes: CODES_22,
  behavior: {},
};

export const DRAFT_21: Draft = {
  ...DRAFT_22,
  number: 21,
  parameters: { ...PARAMETERS, filter: { ...PARAMETERS.filter, ...sizedFilter } },
};

export const DRAFT_20: Draft = { ...DRAFT_21, number: 20 };
