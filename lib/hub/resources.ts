import type { Limits } from "../limits.ts";
import type { Meter } from "../meter.ts";
import type { Namespace } from "../wire/mod.ts";
import type { Store } from "./cache/track_log.ts";
import type { Network } from "./remote/network.ts";

/** What all the scopes and tracks of one hub share. */
export interface Resources extends Store {
  /** Milliseconds for which an upstream FETCH may be silent. */
  readonly fetchTimeout: number;
  /** Milliseconds for which subscribers are kept after a track has lost its last publisher. */
  readonly publisherGrace: number;
  /** The prefixes under which one session at a time serves a namespace. */
  readonly standby: readonly Namespace[];
  /** Tells this run of the relay from every other. */
  readonly instance: number;
  readonly meter: Meter;
  readonly limits: Limits;
  /** The relays around this one. */
  network: Network;
}
