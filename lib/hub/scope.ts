import type { Clock } from "../clock.ts";
import type { Session } from "../session/mod.ts";
import { type Owner, REQUEST_STEPS, sharedOwner, Turns } from "../turns.ts";
import { type FullName, type Namespace, safeName } from "../wire/mod.ts";
import { NamespaceTree } from "./namespace_tree.ts";
import { type Announcer, Namespaces } from "./namespaces.ts";
import { type Reach, reaches } from "./reach.ts";
import type { Listing, NetworkScope, RemoteRelay } from "./remote/network.ts";
import { RemotePublishers } from "./remote/remote_publishers.ts";
import type { Resources } from "./resources.ts";
import type { Routing } from "./track/routing.ts";
import { Standby } from "./track/standby.ts";
import { Track, type TrackListener } from "./track/track.ts";

/** How to build a {@linkcode Scope}. */
export interface ScopeOptions extends Pick<TrackListener, "turned"> {
  readonly path: string;
  /** Called when the scope's last track has gone. */
  idle(): void;
}

/** The namespaces and tracks that sessions with one URL path share (section 2.5). */
export class Scope implements NetworkScope, Routing {
  readonly clock: Clock;
  readonly path: string;
  readonly namespaces: Namespaces;
  readonly remote: RemotePublishers;
  readonly standby: Standby;
  /** The namespaces that this relay's own sessions have announced, at any of its threads. */
  readonly #localNamespaces: Namespaces;
  readonly #upstreamNamespaces: Namespaces;
  readonly #owner = sharedOwner();
  readonly #tracks = new Map<string, Track>();
  readonly #trackTree = new NamespaceTree<Track>();
  readonly #trackWatchers = new NamespaceTree<(track: Track) => void>();
  readonly #trackListener: TrackListener;

  constructor(readonly resources: Resources, { path, idle, turned }: ScopeOptions) {
    this.clock = resources.clock;
    this.path = path;
    this.namespaces = new Namespaces(this.clock);
    this.#localNamespaces = new Namespaces(this.clock);
    this.#upstreamNamespaces = new Namespaces(this.clock);
    this.remote = new RemotePublishers(resources, this);
    this.standby = new Standby(this.remote);
    this.#trackListener = {
      turned,
      published: (track) =>
        this.#forEach(this.#trackWatchers.above(track.name.namespace), (watcher) => watcher(track)),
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

  /** The tracks whose namespace begins with the prefix, one at a time. */
  tracksUnder(prefix: Namespace): IteratorObject<Track> {
    return this.#trackTree.walk(prefix);
  }

  /** Tells `watcher` of each track that is published under the prefix, until the function that is returned is called. */
  watchTracks(
    prefix: Namespace,
    { session, watcher }: { session: Session; watcher: (track: Track) => void },
  ): () => void {
    let watching = true;
    const guarded = (track: Track) => watching && session.guard(() => watcher(track));
    this.#trackWatchers.add(prefix, guarded);
    this.#forEach(this.remote.tracksUnder(prefix), (name) => this.#pullOnce(name), {
      owner: session,
      while: () => watching,
    });
    return () => {
      watching = false;
      this.#trackWatchers.delete(prefix, guarded);
    };
  }

  /**
   * Makes the namespace known and routes its requests to the session, until the function that is returned is called.
   * With no session it is upstream's.
   */
  announce(namespace: Namespace, session?: Session): () => void {
    if (!session) {
      return this.#add(
        namespace,
        this.remote.upstreamRelay?.isThread ? "thread" : "relay",
        this.#upstreamNamespaces,
      );
    }
    const withdraw = this.#add(namespace, session, this.#localNamespaces);
    let announced = true;
    this.#forEach(this.tracksUnder(namespace), (track) => track.ask(session), {
      owner: session,
      while: () => announced,
    });
    return () => {
      announced = false;
      withdraw();
    };
  }

  /** The namespaces within a reach. Upstream's are among them at least until `release` is called. */
  discover(reach: Reach): { namespaces: Namespaces; release(): void } {
    if (!reaches(reach, "remote")) return { namespaces: this.#localNamespaces, release() {} };
    // Another thread knows all but upstream's from their listings.
    const namespaces = reach === "outside" ? this.#upstreamNamespaces : this.namespaces;
    return { namespaces, release: this.resources.network.discover(this) };
  }

  /** Takes in another node's or thread's listing, until the function that is returned is called. */
  learn(listing: Listing, relay: RemoteRelay): () => void {
    const { namespace, name, kind } = listing;
    const erase = this.remote.add(listing, relay);
    const withdraw = name !== undefined ? undefined : this.#add(
      namespace,
      relay.isThread ? "thread" : "relay",
      relay.distance === "sibling" ? this.#localNamespaces : undefined,
    );
    if (name === undefined) {
      this.#forEach(this.tracksUnder(namespace), (track) => track.publishers.listed(listing, relay));
    } else if (kind !== "cached") {
      if (!kind) this.#tracks.get(safeName({ namespace, name }))?.publishers.listed(listing, relay);
      if (this.#trackWatchers.above(namespace).length > 0) this.#pullOnce({ namespace, name }, relay);
    }
    return () => {
      erase();
      withdraw?.();
    };
  }

  /** Adds an announcement to all the namespaces and to a part of them, until the function that is returned is called. */
  #add(namespace: Namespace, by: Announcer, part?: Namespaces): () => void {
    const withdrawals = [part?.add(namespace, by), this.namespaces.add(namespace, by)];
    return () => withdrawals.forEach((withdraw) => withdraw?.());
  }

  /** Does something that may send a request for each of however many items, in slices. */
  #forEach<T>(
    items: Iterable<T>,
    act: (item: T) => void,
    options: { owner?: Owner; while?(): boolean } = {},
  ): void {
    Turns.of(this.clock).run(
      options.owner ?? this.#owner,
      function* () {
        for (const item of items) {
          if (options.while?.() === false) return;
          act(item);
          yield REQUEST_STEPS;
        }
      }(),
    );
  }

  /** Brings another node's track to life here for a moment, so that SUBSCRIBE_TRACKS hears of it. `lister` has just listed it. */
  #pullOnce(name: FullName, lister?: RemoteRelay): void {
    const track = this.track(name);
    track.publishers.pull.expect(lister);
    track.request({ reach: "anywhere", patient: false, start: () => undefined, refuse() {} });
  }
}
