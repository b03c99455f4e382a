import type { TrackSender } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import type { SendLoop } from "./send_loop.ts";
import type { SubscriptionParams } from "./subscription_params.ts";
import type { TrackLog } from "../cache/track_log.ts";

/** What all that carries a subscription's Objects needs to know of it. */
export interface Delivery {
  readonly name: FullName;
  readonly trackLog: TrackLog;
  readonly params: SubscriptionParams;
  readonly sendLoop: SendLoop;
  readonly sender: TrackSender;
}
