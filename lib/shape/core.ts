/** The shaper without its profile files, whose parser a client has no use for. */

export * from "./demand.ts";
export * from "./gate.ts";
export type * from "./matcher.ts";
export * from "./profile.ts";
export * from "./scheduler.ts";
export * from "./stats.ts";
