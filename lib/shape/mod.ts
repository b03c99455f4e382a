/**
 * The traffic shaper: which class an Object is, whether it fits its queue, and when it may go.
 * @module
 */

export * from "./demand.ts";
export * from "./gate.ts";
export type * from "./matcher.ts";
export * from "./parse_profile.ts";
export * from "./profile.ts";
export * from "./scheduler.ts";
export * from "./shipped.ts";
export * from "./stats.ts";
