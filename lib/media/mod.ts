/**
 * MP4 to and from CMSF tracks. Import it lazily: it loads a box parser that a relay has no use for.
 * @module
 */

export * from "./broadcast.ts";
export * from "./catalog.ts";
export * from "./input.ts";
export * from "./model.ts";
export * from "./playout.ts";
export * from "./recording.ts";
