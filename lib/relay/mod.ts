/**
 * A whole relay: a hub, the UDP port that feeds it, and the HTTP routes.
 * @module
 */

export { DEFAULT_DRAIN_MS } from "./drain.ts";
export type * from "./options.ts";
export * from "./relay.ts";
export { Networks } from "./networks.ts";
