/**
 * The relay's HTTP side.
 * @module
 */

export * from "./api.ts";
export * from "./assets.ts";
export type * from "./control.ts";
export * from "./events/feed.ts";
export * from "./events/stream.ts";
export * from "./guard.ts";
export * from "./metrics/route.ts";
export * from "./router.ts";
export * from "./routes.ts";
export * from "./server.ts";
