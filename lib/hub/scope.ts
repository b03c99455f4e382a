import type { Clock } from "../clock.ts";
import type { Session } from "../session/mod.ts";
import { type FullName, type Namespace, safeName } from "../wire/mod.ts";
import { NamespaceTree } from "./namespace_tree.ts";
import { Namespaces, type NamespaceWatcher } from "./namespaces.ts";
import { type Reach, reaches } from "./reach.ts";
import type { Listing, NetworkScope, RemoteRelay } from "./remote/network.ts";
import { RemotePublishers } from "./remote/remote_publishers.ts";
import type { Resources } from "./resources.ts";
import type { Routing } from "./track/routing.ts";
import { Standby } from "./track/standby.ts";
import { Track, type TrackListener } from "./track/track.ts";

/** The namespaces and tracks that sessions with one URL path share (section 2.5). */
export class Scope implements NetworkScope, Routing {
  readonly clock: Clock;
  readonly path: string;
  readonly namespaces: Namespaces = new Namespaces();
  readonly remote: RemotePublishers;
  readonly standby: Standby;
  /** The namespaces that this relay's own sessions have announced. */
  readonly #localNamespaces = new Namespaces();
  readonly #tracks = new Map<string, Track>();
  readonly #trackTree = new NamespaceTree<Track>();
  readonly #trackWatchers = new NamespaceTree<(track: Track) => void>();
  readonly #trackListener: TrackListener;

  /** `idle` is called when the scope's last track has gone. */
  constructor(readonly resources: Resources, { path, idle }: { path: string; idle(): void }) {
    this.clock = resources.clock;
    this.path = path;
    this.remote = new RemotePublishers(resources, this);
    this.standby = new Standby(this.remote);
    this.#trackListener = {
      published: (track) =>
        this.#trackWatchers.above(track.name.namespace).forEach((watcher) => watcher(track)),
      idle: (track) => {
        const key = safeName(track.name);
        if (this.#tracks.get(key) !== track) return;
        this.#tracks.delete(key);
        this.#trackTree.delete(track.name.namespace, track);
        if (this.#tracks.size === 0) idle();
      },
    };
  }

  get tracks(): ReadonlyMap<string, Track> {
    return this.#tracks;
  }

  /** The track of this name. The caller must give a new one a publisher, a request or a hold, or it would stay. */
  track(name: FullName): Track {
    const key = safeName(name);
    let track = this.#tracks.get(key);
    if (!track) {
      this.#tracks.set(key, track = new Track(name, this, this.#trackListener));
      this.#trackTree.add(name.namespace, track);
    }
    return track;
  }

  /** The tracks whose namespace begins with the prefix. */
  tracksUnder(prefix: Namespace): Track[] {
    return this.#trackTree.below(prefix);
  }

  /** Tells `watcher` of each track that is published under the prefix, until the function that is returned is called. */
  watchTracks(prefix: Namespace, watcher: (track: Track) => void): () => void {
    this.#trackWatchers.add(prefix, watcher);
    for (const name of this.remote.tracksUnder(prefix)) this.#pullOnce(name);
    return () => this.#trackWatchers.delete(prefix, watcher);
  }

  /** Makes the namespace known and routes its requests to the session, until the function that is returned is called. */
  announce(namespace: Namespace, session?: Session): () => void {
    const withdraw = this.namespaces.add(namespace, session);
    if (!session) return withdraw;
    const withdrawLocal = this.#localNamespaces.add(namespace, session);
    for (const track of this.tracksUnder(namespace)) track.ask(session);
    return () => {
      withdrawLocal();
      withdraw();
    };
  }

  /** Tells `watcher` of the namespaces within its reach, until the function that is returned is called. */
  watchNamespaces(prefix: Namespace, watcher: NamespaceWatcher, reach: Reach = "remote"): () => void {
    if (!reaches(reach, "remote")) return this.#localNamespaces.watch(prefix, watcher);
    const unwatch = this.namespaces.watch(prefix, watcher);
    const stopDiscovering = this.resources.network.discover(this);
    return () => {
      unwatch();
      stopDiscovering();
    };
  }

  /** Takes in another node's listing, until the function that is returned is called. */
  learn(listing: Listing, relay: RemoteRelay): () => void {
    const { namespace, name } = listing;
    const erase = this.remote.add(listing, relay);
    const withdraw = name === undefined ? this.announce(namespace) : undefined;
    const tracks = name === undefined
      ? this.tracksUnder(namespace)
      : [this.#tracks.get(safeName({ namespace, name }))];
    for (const track of tracks) track?.publishers.listed(listing, relay);
    if (name !== undefined && this.#trackWatchers.above(namespace).length > 0) {
      this.#pullOnce({ namespace, name });
    }
    return () => {
      erase();
      withdraw?.();
    };
  }

  /** Brings another node's track to life here for a moment, so that SUBSCRIBE_TRACKS hears of it. */
  #pullOnce(name: FullName): void {
    this.track(name).request({ reach: "remote", patient: false, start: () => undefined, refuse() {} });
  }
}
