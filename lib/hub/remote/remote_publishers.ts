import { type FullName, type Namespace, safeName } from "../../wire/mod.ts";
import { NamespaceTree } from "../namespace_tree.ts";
import type { Distance } from "../reach.ts";
import type { Resources } from "../resources.ts";
import { LinkShares } from "./link_shares.ts";
import type { Listing, NetworkScope, RemoteRelay } from "./network.ts";

interface NodeListing extends Listing {
  readonly relay: RemoteRelay;
}

let lastSeniority = 0;

/** The time in microseconds, and never the same twice, so that listings of different nodes can be put in order. */
export function seniority(): number {
  return lastSeniority = Math.max(Date.now() * 1000, lastSeniority + 1);
}

/** The others that may have publishers in one scope: the nodes and threads that list some, and the upstream relay. */
export class RemotePublishers {
  readonly #namespaces = new NamespaceTree<NodeListing>();
  readonly #tracks = new NamespaceTree<NodeListing>();
  readonly #byName = new Map<string, Set<NodeListing>>();
  readonly #cached = new Map<string, Set<NodeListing>>();

  readonly shares: LinkShares;

  constructor(readonly resources: Resources, readonly scope: NetworkScope) {
    this.shares = new LinkShares(resources);
  }

  /** Whether a request for the track could be passed to another relay. */
  mayHave(track: FullName): boolean {
    return this.upstreamRelay !== undefined ||
      this.nodesWith(track).some(({ distance }) => distance === "remote");
  }

  get upstreamRelay(): RemoteRelay | undefined {
    return this.resources.network.upstreamRelay(this.scope);
  }

  /** The seniority of a new listing. Its remainder is the thread's index, so that no other thread gives the same. */
  seniority(): number {
    const { index, count } = this.resources.network.thread;
    return lastSeniority = Math.ceil(seniority() / count) * count + index;
  }

  /** Tells other nodes and threads of a publisher, until the function that is returned is called. */
  list(listing: Listing, distance: Distance = "local"): () => void {
    return this.resources.network.list(this.scope, listing, distance);
  }

  /** Records a node's listing, until the function that is returned is called. */
  add({ namespace, name, since, kind }: Listing, relay: RemoteRelay): () => void {
    const listing = { namespace, name, since, relay };
    if (name === undefined) {
      this.#namespaces.add(namespace, listing);
      return () => this.#namespaces.delete(namespace, listing);
    }
    const key = safeName({ namespace, name });
    const [byName, tree] = kind === "cached" ? [this.#cached] : [this.#byName, this.#tracks];
    const listings = byName.get(key) ?? new Set();
    byName.set(key, listings.add(listing));
    tree?.add(namespace, listing);
    return () => {
      tree?.delete(namespace, listing);
      if (listings.delete(listing) && listings.size === 0) byName.delete(key);
    };
  }

  /** The nodes that have the track, or have its namespace or a prefix of that. */
  nodesWith(track: FullName): RemoteRelay[] {
    const named = this.#byName.size > 0 && this.#byName.get(safeName(track));
    return [
      ...new Set([...named || [], ...this.#namespaces.above(track.namespace)].map(({ relay }) => relay)),
    ];
  }

  /** Those that have listed the track as cached after this time, the latest first. */
  holdersOf(track: FullName, after: number): RemoteRelay[] {
    const listings = [...this.#cached.size > 0 && this.#cached.get(safeName(track)) || []];
    return listings.filter(({ since }) => since > after).sort((a, b) => b.since - a.since).map(({ relay }) =>
      relay
    );
  }

  /** The node's listings that may cover tracks of this namespace. */
  listingsOf(relay: RemoteRelay, namespace: Namespace): Listing[] {
    return [...this.#namespaces.above(namespace), ...this.#tracks.above(namespace)].filter((each) =>
      each.relay === relay
    );
  }

  /** The tracks that other nodes have been sent under a prefix. */
  tracksUnder(prefix: Namespace): Iterable<FullName> {
    return this.#tracks.walk(prefix).map(({ namespace, name }) => ({ namespace, name: name! }));
  }
}
