/**
 * What a session may do, by its tokens, the application's hook or the operator's service.
 * @module
 */

export type * from "./access.ts";
export * from "./auth_service.ts";
export type { Admission, Authorize, AuthorizeResult, SessionRequest } from "./authorize.ts";
export * from "./hook_access.ts";
export * from "./grant.ts";
export * from "./keyring.ts";
export * from "./keys.ts";
export * from "./prefix.ts";
export * from "./session_request.ts";
export * from "./token_access.ts";
export * from "./tokens.ts";
export * from "./trusted_keys.ts";
export * from "./unavailable_error.ts";
export * from "./verdict.ts";
