/**
 * A whole relay: a hub, the UDP port that feeds it, and the HTTP routes.
 * @module
 */

export { DEFAULT_DRAIN_MS } from "./drain.ts";
export type {
  RelayEvent,
  RelayEvents,
  RelayListener,
  SessionCloseEvent,
  SessionOpenEvent,
  SessionUsageEvent,
  TrackEvent,
} from "./events.ts";
export type { HandlerOptions, RelayHandler } from "./handler.ts";
export type { GoAwayOptions, SessionHandle } from "./session_handle.ts";
export * from "./options.ts";
export * from "./values.ts";
export type * from "./relay.ts";
export * from "./running_relay.ts";
export { Networks } from "./networks.ts";
