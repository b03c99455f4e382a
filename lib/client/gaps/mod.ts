/**
 * Finds the Objects that a subscription did not bring, and reports or fetches them.
 * @module
 */

export * from "./gap.ts";
export { GapWatch } from "./gap_watch.ts";
export { History } from "./history.ts";
export { type Beginning, Ledger } from "./ledger.ts";
export { Repairer } from "./repairer.ts";
export { Reporter } from "./reporter.ts";
