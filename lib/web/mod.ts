/**
 * The relay's HTTP side.
 * @module
 */

export * from "./router.ts";
export * from "./routes.ts";
export * from "./server.ts";
