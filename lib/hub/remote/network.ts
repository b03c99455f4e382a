/** Other relays and threads, as a hub sees them. */

import type { Clock } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { ByteString, Namespace, RequestError } from "../../wire/mod.ts";
import type { Distance } from "../reach.ts";
import type { Incident } from "../track/incidents.ts";

/** One other relay or thread, as one scope reaches it. */
export interface RemoteRelay {
  /** Where the publishers are that it brings. */
  readonly distance: Distance;
  /** Whether it is another thread of this relay. If its distance is `remote`, it passes on what other relays have. */
  readonly isThread?: boolean;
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
  /**
   * Absent for what a session offers. Otherwise it is for threads alone, and says that a track is being `served` at
   * the relay's own request, or that Objects of it are `cached`.
   */
  readonly kind?: "served" | "cached";
}

/** A scope as the network sees it. */
export interface NetworkScope {
  readonly path: string;
  readonly clock: Clock;
  /** Makes one of upstream's namespaces known, until the function that is returned is called. */
  announce(namespace: Namespace): () => void;
}

/** What a hub asks of the relays around it. */
export interface Network {
  /** Which of its relay's threads the hub is on. */
  readonly thread: { readonly index: number; readonly count: number };
  /** The relay to ask for what nobody else has. */
  upstreamRelay(scope: NetworkScope): RemoteRelay | undefined;
  /** Resolves once the scopes have learned all that has been listed at this distance so far. Absent if they have. */
  catchUp(distance: Distance): Promise<void> | undefined;
  /** Tells those who reach a publisher at this distance through this hub, until the function that is returned is called. */
  list(scope: NetworkScope, listing: Listing, distance: Distance): () => void;
  /** Keeps the scope told of upstream's namespaces, until the function that is returned is called. */
  discover(scope: NetworkScope): () => void;
  /** Has an incident recorded once, however many threads see it. Absent where there is one thread. */
  report?(incident: Incident): void;
}

/** The network of a hub that knows no other. */
export const ALONE: Network = {
  thread: { index: 0, count: 1 },
  upstreamRelay: () => undefined,
  catchUp: () => undefined,
  list: () => () => {},
  discover: () => () => {},
};
