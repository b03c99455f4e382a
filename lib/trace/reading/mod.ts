/**
 * Reads a trace back, for `sluice trace`.
 * @module
 */

export { Analysis } from "./analysis.ts";
export { timelinePage } from "./page.ts";
export { NotATrace } from "./records.ts";
export { reportText } from "./report.ts";
export { Timeline } from "./timeline.ts";
