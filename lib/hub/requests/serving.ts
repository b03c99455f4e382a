import type { Permit, Session } from "../../session/mod.ts";
import type { RangeFilters } from "../delivery/range_filters.ts";
import type { SendLoop } from "../delivery/send_loop.ts";
import type { Subscriptions } from "../delivery/subscriptions.ts";
import type { Reach } from "../reach.ts";
import type { Scope } from "../scope.ts";

/** What a request is served with. */
export interface Serving {
  readonly session: Session;
  readonly scope: Scope;
  readonly reach: Reach;
  /** Whether the session carries many clients' requests, and so has no share of its own. */
  readonly trusted?: boolean;
  readonly sendLoop: SendLoop;
  readonly subscriptions: Subscriptions;
  /** The request's Range Filters, which have been checked. */
  readonly rangeFilters: RangeFilters;
  /** What the request has been allowed. Absent on a relay that is open to all. */
  readonly permit?: Permit;
}
