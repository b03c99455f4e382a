/** Other relays, as a hub sees them. */

import type { Clock } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { ByteString, Namespace, RequestError } from "../../wire/mod.ts";

/** One other relay, as one scope reaches it. */
export interface RemoteRelay {
  /** For how many milliseconds subscribers wait for a track that broke off on it. */
  readonly grace: number;
  /** Whether that relay is draining, so that its tracks may go on elsewhere. */
  readonly leaving?: boolean;
  /** Its session, while it has one that takes requests. */
  readonly session?: Session;
  /** Gives that session, or tries once for a new one. Only the `patient` wait out the pause after a failure. */
  open(patient: boolean): Promise<Session | RequestError>;
  /** Passes on a check for a ring of upstreams, and resolves with whether it came back to the first of `passed`. */
  leadsBack?(passed: readonly string[], cancelled: Promise<void>): Promise<boolean>;
}

/** A namespace that has been announced, or a track in it that has been sent with PUBLISH. */
export interface Listing {
  readonly namespace: Namespace;
  readonly name?: ByteString;
  /** Its seniority, by which the nodes agree on a standby order: lower is earlier. No two of a node's are equal. */
  readonly since: number;
}

/** A scope as the network sees it. */
export interface NetworkScope {
  readonly path: string;
  readonly clock: Clock;
  /** Makes a namespace known, until the function that is returned is called. */
  announce(namespace: Namespace): () => void;
}

/** What a hub asks of the relays around it. */
export interface Network {
  /** The relay to ask for what nobody else has. */
  upstreamRelay(scope: NetworkScope): RemoteRelay | undefined;
  /** Resolves once the scopes have learned all that other nodes have listed so far. Absent if they have. */
  catchUp(): Promise<void> | undefined;
  /** Tells other nodes of a publisher, until the function that is returned is called. */
  list(scope: NetworkScope, listing: Listing): () => void;
  /** Keeps the scope told of upstream's namespaces, until the function that is returned is called. */
  discover(scope: NetworkScope): () => void;
}

/** The network of a hub that knows no other. */
export const ALONE: Network = {
  upstreamRelay: () => undefined,
  catchUp: () => undefined,
  list: () => () => {},
  discover: () => () => {},
};
