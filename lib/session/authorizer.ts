/** Authorization as whoever serves a session sees it. */

import type { Namespace, Params, RequestError } from "../wire/mod.ts";
import type { Request } from "./requests/request.ts";

/** What one request has been allowed. */
export interface Permit {
  /** Whether discovery may tell of the namespace. */
  sees(namespace: Namespace): boolean;
  /** Takes in the tokens and the prefix of an update. Resolves with the error to refuse it with, if any. */
  renew(params: Params): Promise<RequestError | undefined>;
}

/** Checks one session's requests, and revokes those whose leave runs out. */
export interface Authorizer {
  /** Decides on a request of the peer's. */
  check(request: Request): Promise<Permit | RequestError>;
  /** Takes note of a request of this end's, if the peer needs leave for its part in it. */
  follow(request: Request): Permit | undefined;
}
