import type { TrackSender } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import type { Outlet } from "./outlet.ts";
import type { Terms } from "./terms.ts";
import type { TrackLog } from "../cache/track_log.ts";

/** What all that carries a subscription's Objects needs to know of it. */
export interface Delivery {
  readonly name: FullName;
  readonly track: TrackLog;
  readonly terms: Terms;
  readonly outlet: Outlet;
  readonly sender: TrackSender;
}
