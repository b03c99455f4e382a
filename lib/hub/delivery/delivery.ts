import type { TrackSender } from "../../session/mod.ts";
import type { Demand } from "../../shape/core.ts";
import type { FullName } from "../../wire/mod.ts";
import type { SubgroupKey } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { LateResets } from "./late_resets.ts";
import type { SendLoop } from "./send_loop.ts";
import type { SubscriptionParams } from "./subscription_params.ts";

/** The parts of a subscription that its forwarders and datagrams read. */
export interface Delivery {
  readonly name: FullName;
  readonly trackLog: TrackLog;
  readonly params: SubscriptionParams;
  readonly sendLoop: SendLoop;
  readonly sender: TrackSender;
  /** Whether the track has ended, so that no log will grow. */
  readonly ending: boolean;
  /** Whether it has ended because its publisher has started it over. */
  readonly startsOver: boolean;
  /** The code to reset its streams with, once it has been ended early. */
  readonly stoppedWith?: number;
  /** Its fills that are under way. */
  readonly fills: ReadonlySet<Demand & { readonly sending: boolean }>;
  /** Its streams that have lost an Object, and wait to be reset. */
  readonly lateResets: LateResets;
  /** Called when its backlog may have shrunk. */
  readonly onEase?: () => void;
  /** Records that something which the subscription was given cannot have arrived. */
  fail(reason: string): void;
  /** Ends the subscription with an error, because a `reliable` class has lost Objects. */
  lose(reason: string): void;
}

/** Names a Subgroup by its IDs, which outlast its log. */
export function keyOf({ group, subgroup }: SubgroupKey): string {
  return `${group}/${subgroup}`;
}
