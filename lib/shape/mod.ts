/**
 * The traffic shaper: which class an Object is, whether it fits its queue, and when it may go.
 * @module
 */

export type { TraceFormat, TraceRequest } from "./bandwidth/trace.ts";
export * from "./core.ts";
export * from "./parse_profile.ts";
export type { TraceLoader } from "./profile_buckets.ts";
export * from "./profile_warnings.ts";
export * from "./shipped.ts";
