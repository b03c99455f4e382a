import type { Clock } from "../clock.ts";
import { RELAY_NAME, Session } from "../session/mod.ts";
import { ClosedError, type Connection } from "../transport/connection.ts";
import { VERSION } from "../version.ts";
import { SessionCode } from "../wire/mod.ts";
import { Cache, type CacheBounds } from "./cache.ts";
import { Peer, type PeerOptions } from "./peer.ts";
import { Scope } from "./scope.ts";
import { MAX_FILTER_RANGES } from "./sieve.ts";

/** The bounds of a cache that is given none. */
export const DEFAULT_CACHE: CacheBounds = { size: 256 * 2 ** 20, age: 30_000 };

/** How long an upstream FETCH may be silent, unless the hub is told otherwise. */
export const DEFAULT_SILENCE_MS = 2000;

/** How to build a {@linkcode Hub}. */
export interface HubOptions {
  readonly clock: Clock;
  readonly cache?: Partial<CacheBounds>;
  /** Milliseconds for which an upstream FETCH may be silent before what is missing is marked as timed out. */
  readonly silence?: number;
}

/** The sessions of one relay, the scopes that they meet in, and the cache that they share. */
export class Hub {
  readonly clock: Clock;
  readonly cache: Cache;
  readonly silence: number;
  readonly #peers = new Set<Peer>();
  readonly #scopes = new Map<string, { readonly scope: Scope; users: number }>();

  constructor({ clock, cache, silence = DEFAULT_SILENCE_MS }: HubOptions) {
    this.silence = silence;
    this.clock = clock;
    this.cache = new Cache(clock, { ...DEFAULT_CACHE, ...cache });
  }

  get peers(): ReadonlySet<Peer> {
    return this.#peers;
  }

  /** The scopes that have a session or a track, by their path. */
  get scopes(): Map<string, Scope> {
    return new Map(this.#scopes.entries().map(([path, { scope }]) => [path, scope]));
  }

  /** The scope of a path, which stays at least until `release` is called. */
  enter(path: string): { scope: Scope; release(): void } {
    const forgetIfIdle = () => {
      if (entry.users === 0 && entry.scope.tracks.size === 0) this.#scopes.delete(path);
    };
    const entry = this.#scopes.get(path) ?? { scope: new Scope(this, forgetIfIdle), users: 0 };
    this.#scopes.set(path, entry);
    entry.users++;
    return {
      scope: entry.scope,
      release() {
        entry.users--;
        forgetIfIdle();
      },
    };
  }

  /** Opens a relay's session on a client's connection, for `attach`. Gives nothing if SETUP fails. */
  async open(connection: Connection): Promise<Session | undefined> {
    const setup = { implementation: `${RELAY_NAME}/${VERSION}`, maxFilterRanges: MAX_FILTER_RANGES };
    try {
      return await Session.open(connection, { role: "server", clock: this.clock, setup });
    } catch (error) {
      if (error instanceof ClosedError) return undefined;
      throw error;
    }
  }

  /** Serves a session until it ends, in the scope that it dialled unless `path` names another. */
  attach(session: Session, options: PeerOptions & { readonly path?: string }): Peer {
    const { scope, release } = this.enter(options.path ?? session.target.scope);
    const peer = new Peer(session, scope, options);
    this.#peers.add(peer);
    session.context.onClose(() => {
      this.#peers.delete(peer);
      release();
    });
    return peer;
  }

  /** Closes every session and stops every timer. */
  async close(reason = ""): Promise<void> {
    const sessions = [...this.#peers].map(({ session }) => session);
    for (const session of sessions) session.close(SessionCode.NO_ERROR, reason);
    // Requests hear of the end one turn later, and may set timers as they go.
    await Promise.all(sessions.map((session) => session.closed));
    for (const { scope } of this.#scopes.values()) for (const track of scope.tracks.values()) track.close();
    this.cache.close();
  }
}
