/** The interface through which the code that serves a session authorizes its requests. */

import type { Namespace, Params, RequestError } from "../wire/mod.ts";
import type { Request } from "./requests/request.ts";

/** What one request has been allowed. */
export interface Permit {
  /** Whether namespace discovery may reveal this namespace to the peer. */
  sees(namespace: Namespace): boolean;
  /** Takes in the tokens and the prefix of an update. Resolves with the error to refuse it with, if any. */
  renew(params: Params): Promise<RequestError | undefined>;
}

/** Checks one session's requests, and revokes those whose authorization expires. */
export interface Authorizer {
  /** Who the peer is, once that is known. */
  readonly subject?: string;
  /** Decides on a request of the peer's. */
  check(request: Request): Promise<Permit | RequestError>;
  /** Tracks a request that this end made, if the peer needs authorization for its part in that request. */
  follow(request: Request): Permit | undefined;
}
