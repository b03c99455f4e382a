/**
 * A load generator for any MoQT relay. Its publishers and subscribers share one process, and so a clock.
 * @module
 */

export * from "./plan.ts";
export * from "./run.ts";
