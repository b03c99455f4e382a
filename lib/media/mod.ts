/**
 * Media files and streams to CMSF tracks, and broadcasts to MP4. Import it lazily: it loads container parsers that
 * a relay has no use for.
 * @module
 */

export * from "./advice.ts";
export * from "./broadcast.ts";
export * from "./catalog.ts";
export * from "./hang.ts";
export * from "./input.ts";
export * from "./model.ts";
export * from "./playout.ts";
export * from "./recording.ts";
