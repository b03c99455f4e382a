import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { getLogger } from "@logtape/logtape";
import * as z from "@zod/mini";
import type { Hub, Listing, Network, NetworkScope, RemoteRelay } from "../hub/mod.ts";
import { SessionCode, SessionError } from "../wire/mod.ts";
import type { Directory, NodeRecord, Observer } from "./directory.ts";
import { readJson } from "./json.ts";
import { type Dialler, Link, type LinkContext } from "./link.ts";
import { UpstreamRelay } from "./upstream.ts";

export type { Destination, Dialler } from "./link.ts";

const log = getLogger(["sluice", "cluster"]);

/** How long subscribers wait for a track that broke off on one node to turn up on another. */
const GRACE_MS = 2000;

/** A listing in the directory: the scope's path, the namespace, the track's name or null, and its seniority. */
const LISTING = z.tuple([z.string(), z.array(z.string()), z.nullable(z.string()), z.number()]);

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
export class Cluster implements Network, Observer {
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

  /** The other nodes. */
  get nodes(): NodeRecord[] {
    return [...this.#nodes.values()].map(({ record }) => record);
  }

  /** The URLs that clients can move to. An entry with this node's own URL is left over from an earlier run. */
  get successors(): string[] {
    return this.nodes.filter(({ draining, url }) => !draining && url !== this.#self.url).map(({ url }) =>
      url
    );
  }

  /** How many links to other relays are open. */
  get links(): number {
    return [...this.#context.active.values()].filter(({ isOpen }) => isOpen).length;
  }

  /** Whether this node can reach the directory. */
  get connected(): boolean {
    return this.#directory.connected;
  }

  /** Enters the directory, which must come before the hub's first session. */
  join(self: Pick<NodeRecord, "url" | "fingerprint">): Promise<void> {
    return this.#directory.join(this.#self = { ...this.#self, ...self }, this);
  }

  /** Tells the other nodes of a change in this one. */
  describe(change: Partial<Pick<NodeRecord, "fingerprint" | "draining">>): void {
    this.#directory.describe(this.#self = { ...this.#self, ...change });
  }

  /** The scope that another node's link is for, or nothing for a client. Throws a SessionError for an impostor. */
  scopeOfNode(query: URLSearchParams): string | undefined {
    const pass = query.get("sluice-node");
    if (pass === null) return undefined;
    const [offered, own] = [pass, this.#self.pass].map((text) => createHash("sha256").update(text).digest());
    if (timingSafeEqual(offered!, own!)) return query.get("scope") ?? "/";
    throw new SessionError(SessionCode.UNAUTHORIZED, "that is not this node's pass");
  }

  /** Leaves the directory and closes every link. */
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

  catchUp(): Promise<void> | undefined {
    return this.#directory.catchUp();
  }

  /** Each publisher has a listing of its own, since it may have a track that the others here have refused. */
  list({ path }: NetworkScope, { namespace, name, since }: Listing): () => void {
    const listing = JSON.stringify([path, namespace, name ?? null, since]);
    this.#directory.list(listing);
    return () => this.#directory.unlist(listing);
  }

  described(record: NodeRecord): void {
    const node = this.#nodes.get(record.id);
    if (node) return void (node.record = record);
    if (this.#closing.signal.aborted) return;
    this.#nodes.set(record.id, { record, listings: new Map(), links: new WeakMap() });
    log.info("The node at {node} has joined", { node: new URL(record.url).host });
  }

  listed(id: string, listing: string): void {
    const node = this.#nodes.get(id);
    const [path, namespace, name, since] = readJson(LISTING, listing) ?? [];
    if (!node || path === undefined) return;
    const { scope, release } = this.#context.hub.enter(path);
    const unlearn = scope.learn(
      { namespace: namespace!, name: name ?? undefined, since: since! },
      this.#linkTo(node, scope),
    );
    node.listings.set(listing, () => {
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
      const url = UpstreamRelay.urlOf(this.#upstream, scope.path);
      this.#upstreams.set(scope, url && new UpstreamRelay(this.#context, { scope, url }));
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
