import { getLogger } from "@logtape/logtape";
import type { Timer } from "../../clock.ts";
import {
  type Distance,
  type Hub,
  type Incident,
  type Listing,
  type Network,
  type NetworkScope,
  record,
  type RemoteRelay,
} from "../../hub/mod.ts";
import type { Cluster } from "../cluster.ts";
import type { NodeRecord } from "../directory.ts";
import { scopeOfNode } from "../pass.ts";
import type { RelayNetwork } from "../relay_network.ts";
import { UpstreamRelay } from "../upstream.ts";
import { IncidentMerger } from "./incident_merger.ts";
import { type News, type SiblingPorts, Siblings } from "./siblings.ts";
import { type Pipes, ThreadLinks } from "./thread_links.ts";

const log = getLogger(["sluice", "cluster"]);

/** The thread that has the links to other relays. */
const FIRST = 0;

/** How long after its listing another node may be asked for a short track, since another thread's request comes late. */
const LATE_MS = 1000;

/** How to build a {@linkcode ThreadNetwork}. */
export interface ThreadNetworkOptions extends SiblingPorts {
  readonly pipes: Pipes;
  /** The relay's links to others, which the first thread has and no other. */
  readonly cluster?: Cluster;
  /** Whether the relay is a node of a cluster. */
  readonly clustered: boolean;
  readonly upstream?: URL;
}

/**
 * Joins a hub to those of its relay's other threads. Each thread lists its publishers to all, and subscribes at those
 * that list a track, as nodes do. The first thread also stands for the whole relay to other relays, and for them to the
 * other threads.
 */
export class ThreadNetwork implements Network, RelayNetwork {
  readonly thread: { readonly index: number; readonly count: number };
  readonly #hub: Hub;
  readonly #options: ThreadNetworkOptions;
  readonly #cluster?: Cluster;
  readonly #siblings: Siblings;
  readonly #links: ThreadLinks;
  readonly #incidents: IncidentMerger;
  readonly #upstreams = new WeakMap<NetworkScope, UpstreamRelay | undefined>();
  /** For each listing of another thread, the function that withdraws it here. */
  readonly #learned = new Map<string, () => void>();
  /** The calls of `catchUp` that wait for the first thread's answer. */
  readonly #catching = new Map<number, () => void>();
  readonly #timers = new Set<Timer>();
  readonly #identified = Promise.withResolvers<void>();
  readonly #met = Promise.withResolvers<void>();
  #unmet: number;
  /** Until the first thread has told the relay's, it is one that nobody has. */
  #pass: string = crypto.randomUUID();
  #ids = 0;

  constructor(hub: Hub, options: ThreadNetworkOptions) {
    const { index, told, cluster, pipes } = options;
    this.thread = { index, count: told.length };
    this.#unmet = told.length;
    this.#hub = hub;
    this.#options = options;
    this.#cluster = cluster;
    this.#siblings = new Siblings(options, (news, from) => this.#hear(news, from));
    this.#links = new ThreadLinks(hub, pipes, (thread, dial) => this.#siblings.tell(thread, dial));
    this.#incidents = new IncidentMerger(hub.clock);
    hub.resources.network = this;
    if (!cluster) return;
    cluster.onListed = (path, listing, node) => this.#passOn(path, listing, node);
    this.#siblings.tellAll({ kind: "identity", signature: hub.signature, pass: this.#pass = cluster.pass });
  }

  get nodes(): NodeRecord[] {
    return this.#cluster?.nodes ?? [];
  }

  get successors(): string[] {
    return this.#cluster?.successors ?? [];
  }

  get links(): number {
    return this.#cluster?.links ?? 0;
  }

  get connected(): boolean {
    return this.#cluster?.connected ?? true;
  }

  join(self: Pick<NodeRecord, "url" | "fingerprint">): Promise<void> {
    return this.#cluster?.join(self) ?? this.#identified.promise;
  }

  describe(change: Partial<Pick<NodeRecord, "fingerprint" | "draining">>): void {
    this.#cluster?.describe(change);
  }

  scopeOfNode(query: URLSearchParams): string | undefined {
    return scopeOfNode(query, this.#pass);
  }

  meet(): Promise<void> {
    this.#siblings.tellAll({ kind: "met" });
    this.#hear({ kind: "met" }, this.thread.index);
    return this.#met.promise;
  }

  async close(): Promise<void> {
    this.#links.close();
    const left = this.#cluster?.close();
    for (const withdraw of this.#learned.values()) withdraw();
    this.#learned.clear();
    this.#siblings.close();
    for (const timer of this.#timers) timer.cancel();
    for (const resolve of [...this.#catching.values(), this.#identified.resolve, this.#met.resolve]) {
      resolve();
    }
    await left;
  }

  upstreamRelay(scope: NetworkScope): RemoteRelay | undefined {
    return this.#cluster ? this.#cluster.upstreamRelay(scope) : this.#upstreamOf(scope)?.link;
  }

  discover(scope: NetworkScope): () => void {
    return this.#cluster?.discover(scope) ?? this.#upstreamOf(scope)?.discover() ?? (() => {});
  }

  catchUp(distance: Distance): Promise<void> | undefined {
    if (distance === "sibling") return this.#siblings.catchUp();
    if (this.#cluster || !this.#options.clustered) return this.#cluster?.catchUp(distance);
    const id = this.#ids++;
    this.#siblings.tell(FIRST, { kind: "catch-up", id });
    return new Promise((resolve) => this.#catching.set(id, resolve));
  }

  list({ path }: Pick<NetworkScope, "path">, listing: Listing, distance: Distance): () => void {
    // What is remote has come through the first thread, which tells the others itself.
    if (distance === "remote" && !this.#cluster) return () => {};
    const id = this.#ids++;
    const unlist = this.#cluster?.list({ path }, listing, distance);
    this.#siblings.tellAll({ kind: "listed", id, path, listing, distance });
    return () => {
      unlist?.();
      this.#siblings.tellAll({ kind: "unlisted", id });
    };
  }

  report(incident: Incident): void {
    if (this.#cluster) this.#hear({ kind: "incident", incident }, FIRST);
    else this.#siblings.tell(FIRST, { kind: "incident", incident });
  }

  #hear(news: News, from: number): void {
    switch (news.kind) {
      case "listed": {
        const { id, path, listing, distance } = news;
        const unlist = this.#cluster?.list({ path }, listing, distance);
        // A listing of a third thread's publisher is for the other nodes alone.
        const unlearn = distance === "sibling" ? undefined : this.#learn(
          path,
          listing,
          (scope) => this.#links.to(from, scope, distance === "local" ? "thread" : "outside"),
        );
        return void this.#learned.set(`${from} ${id}`, () => {
          unlist?.();
          unlearn?.();
        });
      }
      case "unlisted":
        this.#learned.get(`${from} ${news.id}`)?.();
        return void this.#learned.delete(`${from} ${news.id}`);
      case "dial":
        return void this.#links.accept(news).catch((error) =>
          log.error("Could not serve another thread: {error}", { error })
        );
      case "identity":
        this.#hub.signature = news.signature;
        this.#pass = news.pass;
        return this.#identified.resolve();
      case "catch-up":
        return void Promise.resolve(this.catchUp("remote")).then(() =>
          this.#siblings.tell(from, { kind: "caught-up", id: news.id })
        );
      case "caught-up":
        this.#catching.get(news.id)?.();
        return void this.#catching.delete(news.id);
      case "incident":
        if (!this.#incidents.isNew(news.incident, from)) return;
        record(this.#hub.meter, news.incident);
        this.#hub.listener?.incident?.(news.incident);
        return;
      case "met":
        if (--this.#unmet === 0) this.#met.resolve();
    }
  }

  #learn(path: string, listing: Listing, relayOf: (scope: NetworkScope) => RemoteRelay): () => void {
    const { scope, release } = this.#hub.enter(path);
    const unlearn = scope.learn(listing, relayOf(scope));
    return () => {
      unlearn();
      release();
    };
  }

  /** Tells the other threads of another node's listing, until the function that is returned is called. */
  #passOn(path: string, listing: Listing, node: RemoteRelay): () => void {
    if (listing.name !== undefined) {
      const forget = this.#learn(path, { ...listing, kind: "cached" }, () => node);
      const timer = this.#hub.clock.after(LATE_MS, () => {
        this.#timers.delete(timer);
        forget();
      });
      this.#timers.add(timer);
    }
    return this.list({ path }, listing, "remote");
  }

  /** Upstream, as a thread other than the first reaches it. */
  #upstreamOf(scope: NetworkScope): UpstreamRelay | undefined {
    const { upstream } = this.#options;
    if (upstream && !this.#upstreams.has(scope)) {
      const link = UpstreamRelay.urlOf(upstream, scope.path) && this.#links.to(FIRST, scope, "outside");
      this.#upstreams.set(scope, link && new UpstreamRelay(this.#links.context, { scope, link }));
    }
    return this.#upstreams.get(scope);
  }
}
