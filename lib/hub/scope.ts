import type { Clock } from "../clock.ts";
import type { Session } from "../session/mod.ts";
import { type FullName, type Namespace, safeName, safeNamespace } from "../wire/mod.ts";
import type { Cache } from "./cache/cache.ts";
import { NamespaceTree } from "./namespace_tree.ts";
import { RemotePublishers } from "./remote/remote_publishers.ts";
import type { Listing, Network, RemoteRelay } from "./remote/network.ts";
import { Track, type TrackHost } from "./track/track.ts";
import type { Store } from "./cache/track_log.ts";

/** Hears of the namespaces under a prefix as they come and go, by the same array both times. */
export type Watcher = (namespace: Namespace, announced: boolean) => void;

/** One namespace and everyone who has announced it. */
interface Announced {
  readonly namespace: Namespace;
  readonly by: Set<{ readonly session?: Session }>;
}

/** The hub as its scopes see it. */
export interface ScopeHost extends Store {
  readonly silence: number;
  readonly network: Network;
}

/** The namespaces and tracks that sessions with one URL path share (section 2.5). */
export class Scope implements TrackHost {
  readonly clock: Clock;
  readonly cache: Cache;
  readonly silence: number;
  readonly path: string;
  readonly #host: ScopeHost;
  readonly #remotePublishers = new RemotePublishers();
  readonly #idle: () => void;
  readonly #tracks = new Map<string, Track>();
  readonly #trackTree = new NamespaceTree<Track>();
  readonly #announced = new Map<string, Announced>();
  readonly #announcedTree = new NamespaceTree<Announced>();
  readonly #watchers = new NamespaceTree<Watcher>();
  readonly #trackWatchers = new NamespaceTree<(track: Track) => void>();

  /** `idle` is called when its last track has gone. */
  constructor(host: ScopeHost, { path, idle }: { path: string; idle(): void }) {
    this.clock = host.clock;
    this.cache = host.cache;
    this.silence = host.silence;
    this.path = path;
    this.#host = host;
    this.#idle = idle;
  }

  get tracks(): ReadonlyMap<string, Track> {
    return this.#tracks;
  }

  get upstreamRelay(): RemoteRelay | undefined {
    return this.#host.network.upstreamRelay(this);
  }

  nodesWith(name: FullName): RemoteRelay[] {
    return this.#remotePublishers.nodesWith(name);
  }

  catchUp(): Promise<void> | undefined {
    return this.#host.network.catchUp();
  }

  /** Tells other nodes of a publisher here, until the function that is returned is called. */
  list(listing: Listing): () => void {
    return this.#host.network.list(this, listing);
  }

  /** Takes in another node's listing, until the function that is returned is called. */
  learn(listing: Listing, relay: RemoteRelay): () => void {
    const { namespace, name } = listing;
    const erase = this.#remotePublishers.add(listing, relay);
    const withdraw = name === undefined ? this.announce(namespace) : undefined;
    const tracks = name === undefined
      ? this.tracksUnder(namespace)
      : [this.#tracks.get(safeName({ namespace, name }))];
    for (const track of tracks) track?.pull.offer(relay);
    if (name !== undefined && this.#trackWatchers.above(namespace).length > 0) {
      this.#summon({ namespace, name });
    }
    return () => {
      erase();
      withdraw?.();
    };
  }

  /** The track of this name. The caller must give a new one a publisher or an applicant, or it would stay. */
  track(name: FullName): Track {
    const key = safeName(name);
    let track = this.#tracks.get(key);
    if (!track) {
      this.#tracks.set(key, track = new Track(this, name));
      this.#trackTree.add(name.namespace, track);
    }
    return track;
  }

  forget(track: Track): void {
    const key = safeName(track.name);
    if (this.#tracks.get(key) !== track) return;
    this.#tracks.delete(key);
    this.#trackTree.delete(track.name.namespace, track);
    if (this.#tracks.size === 0) this.#idle();
  }

  /** The tracks whose namespace begins with the prefix. */
  tracksUnder(prefix: Namespace): Track[] {
    return this.#trackTree.below(prefix);
  }

  /** Tells `watcher` of each track that is published under the prefix, until the function that is returned is called. */
  watchTracks(prefix: Namespace, watcher: (track: Track) => void): () => void {
    this.#trackWatchers.add(prefix, watcher);
    for (const name of this.#remotePublishers.tracksUnder(prefix)) this.#summon(name);
    return () => this.#trackWatchers.delete(prefix, watcher);
  }

  published(track: Track): void {
    for (const watcher of this.#trackWatchers.above(track.name.namespace)) watcher(track);
  }

  announcers({ namespace }: FullName): Session[] {
    return this.#announcedTree.above(namespace).flatMap(({ by }) =>
      [...by].flatMap(({ session }) => session ?? [])
    );
  }

  /** Makes the namespace known and routes its requests to the session, until the function that is returned is called. */
  announce(namespace: Namespace, session?: Session): () => void {
    const key = safeNamespace(namespace);
    const announced = this.#announced.get(key) ?? { namespace, by: new Set() };
    const announcement = { session };
    if (announced.by.add(announcement).size === 1) {
      this.#announced.set(key, announced);
      this.#announcedTree.add(namespace, announced);
      for (const watcher of this.#watchers.above(namespace)) watcher(namespace, true);
    }
    if (session) { for (const track of this.tracksUnder(namespace)) track.ask(session); }
    return () => {
      if (!announced.by.delete(announcement) || announced.by.size > 0) return;
      this.#announced.delete(key);
      this.#announcedTree.delete(namespace, announced);
      for (const watcher of this.#watchers.above(namespace)) watcher(announced.namespace, false);
    };
  }

  /** The announced namespaces that begin with the prefix. */
  namespaces(prefix: Namespace): Namespace[] {
    return this.#announcedTree.below(prefix).map(({ namespace }) => namespace);
  }

  /** Tells `watcher` of present and future namespaces, until the function that is returned is called. */
  watch(prefix: Namespace, watcher: Watcher): () => void {
    this.#watchers.add(prefix, watcher);
    for (const namespace of this.namespaces(prefix)) watcher(namespace, true);
    const stopDiscovering = this.#host.network.discover(this);
    return () => {
      this.#watchers.delete(prefix, watcher);
      stopDiscovering();
    };
  }

  /** Brings another node's track to life here for a moment, which offers it to those who watch for tracks. */
  #summon(name: FullName): void {
    this.track(name).apply({ patient: false, start: () => undefined, refuse() {} });
  }
}
