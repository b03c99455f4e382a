import type { Store } from "./cache/track_log.ts";
import type { Network } from "./remote/network.ts";

/** What all the scopes and tracks of one hub share. */
export interface Resources extends Store {
  /** Milliseconds for which an upstream FETCH may be silent. */
  readonly fetchTimeout: number;
  /** The relays around this one. */
  network: Network;
}
