import { randomBytes } from "node:crypto";
import { getLogger } from "@logtape/logtape";
import type { Distance, Hub, Listing, Network, NetworkScope, RemoteRelay } from "../hub/mod.ts";
import type { Directory, NodeRecord, Observer } from "./directory.ts";
import { type Dialler, Link, type LinkContext } from "./link.ts";
import { readListing, writeListing } from "./listing.ts";
import { scopeOfNode } from "./pass.ts";
import type { RelayNetwork } from "./relay_network.ts";
import { RingGuard } from "./ring_guard.ts";
import { UpstreamRelay } from "./upstream.ts";

export type { Destination, Dialler } from "./link.ts";

const log = getLogger(["sluice", "cluster"]);

/** How long subscribers wait for a track that broke off on one node to turn up on another. */
const GRACE_MS = 2000;

/** How long subscribers stay attached while upstream is away. */
const UPSTREAM_GRACE_MS = 30_000;

/** How to build a {@linkcode Cluster}. */
export interface ClusterOptions {
  readonly directory: Directory;
  readonly dial: Dialler;
  /** The relay to ask for what no node has. */
  readonly upstream?: URL;
}

/** Another node. */
interface Node {
  record: NodeRecord;
  /** For each of the node's listings, the function that withdraws it from the hub. */
  readonly listings: Map<string, () => void>;
  readonly links: WeakMap<NetworkScope, Link>;
}

/** Joins a hub to the other nodes of its directory, and to its upstream relay. */
export class Cluster implements Network, Observer, RelayNetwork {
  readonly thread = { index: 0, count: 1 };
  /** Told of each listing of another node. The function that it returns is called when that is withdrawn. */
  onListed?: (path: string, listing: Listing, relay: RemoteRelay) => () => void;
  readonly #directory: Directory;
  readonly #upstream?: URL;
  readonly #context: LinkContext;
  readonly #closing = new AbortController();
  readonly #nodes = new Map<string, Node>();
  readonly #upstreams = new WeakMap<NetworkScope, UpstreamRelay | undefined>();
  #self: NodeRecord = {
    id: crypto.randomUUID(),
    pass: randomBytes(24).toString("base64url"),
    url: "",
    fingerprint: "",
    draining: false,
  };

  constructor(hub: Hub, { directory, dial, upstream }: ClusterOptions) {
    this.#directory = directory;
    this.#upstream = upstream;
    this.#context = { hub, dial, active: new Map(), signal: this.#closing.signal };
    hub.resources.network = this;
  }

  /** The secret that other nodes present. */
  get pass(): string {
    return this.#self.pass;
  }

  get nodes(): NodeRecord[] {
    return [...this.#nodes.values()].map(({ record }) => record);
  }

  /** An entry with this node's own URL is left over from an earlier run. */
  get successors(): string[] {
    return this.nodes.filter(({ draining, url }) => !draining && url !== this.#self.url).map(({ url }) =>
      url
    );
  }

  get links(): number {
    return [...this.#context.active.values()].filter(({ isOpen }) => isOpen).length;
  }

  get connected(): boolean {
    return this.#directory.connected;
  }

  join(self: Pick<NodeRecord, "url" | "fingerprint">): Promise<void> {
    return this.#directory.join(this.#self = { ...this.#self, ...self }, this);
  }

  describe(change: Partial<Pick<NodeRecord, "fingerprint" | "draining">>): void {
    this.#directory.describe(this.#self = { ...this.#self, ...change });
  }

  scopeOfNode(query: URLSearchParams): string | undefined {
    return scopeOfNode(query, this.pass);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const id of this.#nodes.keys()) this.gone(id);
    await this.#directory.leave();
  }

  upstreamRelay(scope: NetworkScope): RemoteRelay | undefined {
    return this.#upstreamOf(scope)?.link;
  }

  discover(scope: NetworkScope): () => void {
    return this.#upstreamOf(scope)?.discover() ?? (() => {});
  }

  catchUp(distance: Distance): Promise<void> | undefined {
    return distance === "remote" ? this.#directory.catchUp() : undefined;
  }

  /** Each publisher has a listing of its own, since it may have a track that the others here have refused. */
  list({ path }: Pick<NetworkScope, "path">, listing: Listing, distance: Distance): () => void {
    if (distance === "remote" || listing.kind) return () => {};
    const text = writeListing(path, listing);
    this.#directory.list(text);
    return () => this.#directory.unlist(text);
  }

  described(record: NodeRecord): void {
    const node = this.#nodes.get(record.id);
    if (node) return void (node.record = record);
    if (this.#closing.signal.aborted) return;
    this.#nodes.set(record.id, { record, listings: new Map(), links: new WeakMap() });
    log.info("The node at {node} has joined", { node: new URL(record.url).host });
  }

  listed(id: string, text: string): void {
    const [node, read] = [this.#nodes.get(id), readListing(text)];
    if (!node || !read) return;
    const { path, listing } = read;
    const { scope, release } = this.#context.hub.enter(path);
    const link = this.#linkTo(node, scope);
    const unlearn = scope.learn(listing, link);
    const unlisted = this.onListed?.(path, listing, link);
    node.listings.set(text, () => {
      unlisted?.();
      unlearn();
      release();
    });
  }

  unlisted(id: string, listing: string): void {
    const listings = this.#nodes.get(id)?.listings;
    listings?.get(listing)?.();
    listings?.delete(listing);
  }

  /** Forgets a node's listings. Links to the node stay open, since it may only have lost the directory. */
  gone(id: string): void {
    const node = this.#nodes.get(id);
    if (!node) return;
    for (const undo of node.listings.values()) undo();
    this.#nodes.delete(id);
    if (!this.#closing.signal.aborted) {
      log.info("The node at {node} has left", { node: new URL(node.record.url).host });
    }
  }

  #upstreamOf(scope: NetworkScope): UpstreamRelay | undefined {
    if (this.#upstream && !this.#upstreams.has(scope)) {
      const { path } = scope;
      const url = UpstreamRelay.urlOf(this.#upstream, path);
      const link = url && new Link(this.#context, {
        key: `upstream ${path}`,
        path,
        grace: UPSTREAM_GRACE_MS,
        destination: () => ({ url }),
        guard: new RingGuard(this.#context.hub.signature),
      });
      this.#upstreams.set(scope, link && new UpstreamRelay(this.#context, { scope, link }));
    }
    return this.#upstreams.get(scope);
  }

  #linkTo(node: Node, scope: NetworkScope): Link {
    const { record: { id }, links } = node;
    const { path } = scope;
    const key = `${id} ${path}`;
    const destination = () => {
      const record = this.#nodes.get(id)?.record;
      if (!record) return undefined;
      const url = new URL(
        `/?${new URLSearchParams({ "sluice-node": record.pass, scope: path })}`,
        record.url,
      );
      return { url, fingerprint: record.fingerprint };
    };
    // A node that has drained is out of the directory before the last of its tracks is known to have ended.
    const leaving = () => (this.#nodes.get(id) ?? node).record.draining;
    const link = links.get(scope) ?? this.#context.active.get(key) ??
      new Link(this.#context, { key, path, grace: GRACE_MS, destination, leaving });
    links.set(scope, link);
    return link;
  }
}
