/** Draft 18, as it differs from draft 19. Section numbers in this file are its own. */

import type { Codec } from "../messages/codec.ts";
import { type Message, MESSAGES } from "../messages/mod.ts";
import { CODES_18 } from "./codes.ts";
import type { Draft } from "./draft.ts";
import { converted, DRAFT_19 } from "./draft_19.ts";

/** Section 10.4. On the control stream it ends with a Request ID. */
const goAway: Codec<Message<"GOAWAY">> = {
  type: MESSAGES.GOAWAY.type,
  read(r, table) {
    const message = MESSAGES.GOAWAY.read(r, table);
    return r.remaining > 0 ? { ...message, unprocessed: r.varint() } : message;
  },
  write(w, message, table) {
    MESSAGES.GOAWAY.write(w, message, table);
    if (message.unprocessed !== undefined) w.varint(message.unprocessed);
  },
};

const withoutLimits = () => ({ maxFilterRanges: undefined, maxRequestUpdates: undefined });

export const DRAFT_18: Draft = {
  ...DRAFT_19,
  number: 18,
  messages: {
    ...DRAFT_19.messages,
    SETUP: converted(MESSAGES.SETUP, { read: withoutLimits, write: withoutLimits }),
    GOAWAY: goAway,
  },
  parameters: {
    ...DRAFT_19.parameters,
    subgroupFilters: undefined,
    objectFilters: undefined,
    priorityFilters: undefined,
    objectPropertyFilters: undefined,
    trackPropertyFilters: undefined,
  },
  parameterScopes: {
    ...DRAFT_19.parameterScopes,
    PUBLISH: ["tokens", "forward", "expires", "largest"],
    PUBLISH_OK: [...DRAFT_19.parameterScopes.PUBLISH_OK, "descending"],
    SUBSCRIBE_TRACKS: ["tokens", "forward"],
  },
  codes: CODES_18,
  behavior: { ...DRAFT_19.behavior, oneSubscription: true, finCancelsDiscovery: true },
};
