/**
 * The traffic shaper: which class an Object is, whether it fits its queue, and when it may go.
 * @module
 */

export * from "./core.ts";
export * from "./parse_profile.ts";
export * from "./shipped.ts";
