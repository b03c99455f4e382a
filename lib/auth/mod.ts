/**
 * Tokens and what they grant.
 * @module
 */

export * from "./access.ts";
export * from "./grant.ts";
export * from "./keyring.ts";
export * from "./keys.ts";
