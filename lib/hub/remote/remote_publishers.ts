import { type FullName, type Namespace, safeName } from "../../wire/mod.ts";
import { NamespaceTree } from "../namespace_tree.ts";
import type { Resources } from "../resources.ts";
import { LinkShares } from "./link_shares.ts";
import type { Listing, NetworkScope, RemoteRelay } from "./network.ts";

interface NodeListing extends Listing {
  readonly relay: RemoteRelay;
}

/** The other relays that may have publishers in one scope: the nodes that list some, and the upstream relay. */
export class RemotePublishers {
  readonly #namespaces = new NamespaceTree<NodeListing>();
  readonly #tracks = new NamespaceTree<NodeListing>();
  readonly #byName = new Map<string, Set<NodeListing>>();

  readonly shares: LinkShares;

  constructor(readonly resources: Resources, readonly scope: NetworkScope) {
    this.shares = new LinkShares(resources);
  }

  /** Whether a request for the track could be passed to another relay. */
  mayHave(track: FullName): boolean {
    return this.upstreamRelay !== undefined || this.nodesWith(track).length > 0;
  }

  get upstreamRelay(): RemoteRelay | undefined {
    return this.resources.network.upstreamRelay(this.scope);
  }

  /** Tells other nodes of a local publisher, until the function that is returned is called. */
  list(listing: Listing): () => void {
    return this.resources.network.list(this.scope, listing);
  }

  /** Records a node's listing, until the function that is returned is called. */
  add({ namespace, name, since }: Listing, relay: RemoteRelay): () => void {
    const listing = { namespace, name, since, relay };
    if (name === undefined) {
      this.#namespaces.add(namespace, listing);
      return () => this.#namespaces.delete(namespace, listing);
    }
    const key = safeName({ namespace, name });
    const listings = this.#byName.get(key) ?? new Set();
    this.#byName.set(key, listings.add(listing));
    this.#tracks.add(namespace, listing);
    return () => {
      this.#tracks.delete(namespace, listing);
      if (listings.delete(listing) && listings.size === 0) this.#byName.delete(key);
    };
  }

  /** The nodes that have the track, or have its namespace or a prefix of that. */
  nodesWith(track: FullName): RemoteRelay[] {
    const named = this.#byName.size > 0 && this.#byName.get(safeName(track));
    return [
      ...new Set([...named || [], ...this.#namespaces.above(track.namespace)].map(({ relay }) => relay)),
    ];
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
