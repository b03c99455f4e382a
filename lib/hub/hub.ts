import { Alarm, type Clock } from "../clock.ts";
import { DEFAULT_LIMITS, type Limits, limitsOf, MAX_FILTER_RANGES } from "../limits.ts";
import { Meter } from "../meter.ts";
import { Draft14Bridge } from "../session/compat/draft_14/bridge.ts";
import { RELAY_NAME, Session, type SessionOptions } from "../session/mod.ts";
import { ShapeStats } from "../shape/core.ts";
import type { Budget } from "../threads/budget.ts";
import { ClosedError, type Connection } from "../transport/connection.ts";
import { VERSION } from "../version.ts";
import { type Namespace, SessionCode, type SetupOptions } from "../wire/mod.ts";
import { Cache, type CacheBounds } from "./cache/cache.ts";
import { Peer, type PeerOptions } from "./peer.ts";
import type { ThreadReach } from "./reach.ts";
import { ALONE } from "./remote/network.ts";
import type { Resources } from "./resources.ts";
import { Scope } from "./scope.ts";
import type { TrackLog } from "./cache/track_log.ts";
import type { Incident } from "./track/incidents.ts";
import type { Track } from "./track/track.ts";

/** The bounds of a cache that is given none. */
export const DEFAULT_CACHE: CacheBounds = { size: 256 * 2 ** 20, age: 30_000 };

/** How long an upstream FETCH may be silent, unless the hub is told otherwise. */
export const DEFAULT_FETCH_TIMEOUT_MS = 2000;

/** How often the queues of all sessions are added up. */
const REVIEW_MS = 1000;

/** Once sessions have taken on this part of the limit since the last review, the next comes after this time. */
const EARLY_REVIEW = { part: 1 / 4, ms: 50 } as const;

/** How many clients' worth of unread and unfinished data a session between threads may hold. */
const THREAD_ALLOWANCE = 64;

/** How to build a {@linkcode Hub}. */
export interface HubOptions {
  readonly clock: Clock;
  readonly cache?: Partial<CacheBounds>;
  /** Milliseconds for which an upstream FETCH may be silent before what is missing is marked as timed out. */
  readonly fetchTimeout?: number;
  readonly limits?: Partial<Limits>;
  /** Milliseconds for which subscribers are kept after a track has lost its last publisher. */
  readonly publisherGrace?: number;
  /** The prefixes under which one session at a time serves a namespace. */
  readonly standby?: readonly Namespace[];
  /** Given if the bounds on the cache and on the queues are shared with the hubs of other threads. */
  readonly budgets?: { readonly cache: Budget; readonly queues: Budget };
}

/** One incarnation of a track, and the path of its scope. */
export interface TrackRun {
  readonly path: string;
  readonly track: Track;
  readonly log: TrackLog;
}

/** Hears what begins and ends in a hub. It is called in the middle of the hub's work, so it may only read. */
export interface HubListener {
  attached(peer: Peer): void;
  trackStarted(run: TrackRun): void;
  trackEnded(run: TrackRun): void;
  /** Called on the first of several threads, once for each incident on any of them. */
  incident?(incident: Incident): void;
}

/** The sessions of one relay, the scopes that they meet in, and the cache that they share. */
export class Hub {
  readonly clock: Clock;
  readonly cache: Cache;
  readonly resources: Resources;
  readonly limits: Limits;
  readonly meter: Meter = new Meter();
  /** The relay's name in the SETUP of links that it dials, by which it notices that it has dialled itself. All its threads use the first one's. */
  signature: string;
  listener?: HubListener;
  /** Told of each session that the relay has opened to another relay, before it carries a request. */
  onLink?: (session: Session) => void;
  /** The shaping figures of sessions that have ended. */
  readonly #departed = new ShapeStats();
  readonly #review: Alarm;
  readonly #queueBudget?: Budget;
  readonly #peers = new Set<Peer>();
  /** The sessions that other threads have opened, which are no part of what the relay shows. */
  readonly #threads = new Set<Peer>();
  readonly #scopes = new Map<string, { readonly scope: Scope; users: number }>();
  /** The bytes that sessions have taken on since the last review. */
  #growth = 0;

  constructor(options: HubOptions) {
    const {
      clock,
      cache,
      limits,
      fetchTimeout = DEFAULT_FETCH_TIMEOUT_MS,
      publisherGrace = 0,
      standby = [],
      budgets,
    } = options;
    this.clock = clock;
    this.limits = limitsOf(limits);
    this.#review = new Alarm(clock, () => this.#limitQueues());
    this.cache = new Cache(clock, {
      size: cache?.size ?? DEFAULT_CACHE.size,
      age: cache?.age ?? DEFAULT_CACHE.age,
    }, budgets?.cache);
    this.#queueBudget = budgets?.queues;
    const instance = crypto.getRandomValues(new Uint32Array(1))[0]!;
    this.signature = `${RELAY_NAME}/${VERSION} (${instance.toString(16).padStart(8, "0")})`;
    this.resources = {
      clock,
      cache: this.cache,
      meter: this.meter,
      limits: this.limits,
      fetchTimeout,
      publisherGrace,
      standby,
      instance,
      network: ALONE,
    };
  }

  get peers(): ReadonlySet<Peer> {
    return this.#peers;
  }

  /** The scopes that have a session or a track, by their path. */
  get scopes(): Map<string, Scope> {
    return new Map(this.#scopes.entries().map(([path, { scope }]) => [path, scope]));
  }

  /** The shaping figures of all the sessions that it has had. */
  get stats(): ShapeStats {
    const total = new ShapeStats().add(this.#departed);
    for (const { sendLoop } of this.#peers) total.add(sendLoop.scheduler.stats);
    return total;
  }

  /** The scope of a path, which stays at least until `release` is called. */
  enter(path: string): { scope: Scope; release(): void } {
    const forgetIfIdle = () => {
      if (entry.users === 0 && entry.scope.tracks.size === 0) this.#scopes.delete(path);
    };
    const turned = (track: Track, log: TrackLog, isRunning: boolean) =>
      this.listener?.[isRunning ? "trackStarted" : "trackEnded"]({ path, track, log });
    const entry = this.#scopes.get(path) ??
      { scope: new Scope(this.resources, { path, idle: forgetIfIdle, turned }), users: 0 };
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
    try {
      return await this.#open(connection, "server");
    } catch (error) {
      if (error instanceof ClosedError) return undefined;
      throw error;
    }
  }

  /** Opens a relay's session on a connection that it has made to another. Rejects with a ClosedError. */
  async connect(connection: Connection, target: SetupOptions): Promise<Session> {
    const setup = { ...target, implementation: this.signature, incarnations: 1, resets: 0 };
    const session = await this.#open(connection, "client", { setup });
    this.onLink?.(session);
    return session;
  }

  /** Serves a session until it ends, in the scope that it dialled unless `path` names another. */
  attach(session: Session, options: PeerOptions & { readonly path?: string }): Peer {
    const peer = this.#serve(session, this.#peers, options);
    session.onClose(() => this.#departed.add(peer.sendLoop.scheduler.stats, { ended: true }));
    this.listener?.attached(peer);
    return peer;
  }

  /** Opens a session on a connection that this thread has made to another. Rejects with a ClosedError. */
  connectThread(connection: Connection): Promise<Session> {
    return this.#openBetweenThreads(connection, "client");
  }

  /** Serves a connection that another thread has made, unless that ends before its SETUP. */
  async serveThread(
    connection: Connection,
    options: Pick<PeerOptions, "profile"> & { readonly path: string; readonly reach: ThreadReach },
  ): Promise<void> {
    try {
      const session = await this.#openBetweenThreads(connection, "server");
      this.#serve(session, this.#threads, { ...options, trusted: true });
    } catch (error) {
      if (!(error instanceof ClosedError)) throw error;
    }
  }

  /** Closes every session and stops every timer. */
  async close(reason = ""): Promise<void> {
    const sessions = [...this.#peers, ...this.#threads].map(({ session }) => session);
    for (const session of sessions) session.close(SessionCode.NO_ERROR, reason);
    // Requests hear of the end later, and may set timers as they go.
    await Promise.all(sessions.map((session) => session.released));
    for (const { scope } of this.#scopes.values()) for (const track of scope.tracks.values()) track.close();
    this.cache.close();
  }

  get #isServing(): boolean {
    return this.#peers.size + this.#threads.size > 0;
  }

  #serve(session: Session, among: Set<Peer>, options: PeerOptions & { readonly path?: string }): Peer {
    const { scope, release } = this.enter(options.path ?? session.target.path);
    const peer = new Peer(session, scope, options);
    among.add(peer);
    peer.sendLoop.workload.onGrowth = this.#grew;
    this.#review.set(this.clock.now() + REVIEW_MS);
    session.onClose(() => {
      among.delete(peer);
      if (!this.#isServing) {
        this.#review.clear();
        this.#queueBudget?.report(0);
      }
      release();
    });
    return peer;
  }

  /** The session counts into a meter that nobody reads, since what it carries is counted where it enters the relay. */
  async #openBetweenThreads(connection: Connection, role: "client" | "server"): Promise<Session> {
    const limits = {
      ...this.limits,
      setupTime: DEFAULT_LIMITS.setupTime,
      messageTime: DEFAULT_LIMITS.messageTime,
    };
    for (const name of ["unfinishedBytes", "unknownAliasBytes", "unreadBytes"] as const) {
      limits[name] *= THREAD_ALLOWANCE;
    }
    const setup = role === "client" ? { incarnations: 1 } : {};
    const session = await this.#open(connection, role, { setup, limits, meter: new Meter() });
    session.trust();
    return session;
  }

  #open(
    connection: Connection,
    role: "client" | "server",
    { setup: target, limits = this.limits, meter = this.meter }: Pick<
      SessionOptions,
      "setup" | "limits" | "meter"
    > = {},
  ): Promise<Session> {
    const { clock } = this;
    const setup = {
      implementation: `${RELAY_NAME}/${VERSION}`,
      maxFilterRanges: MAX_FILTER_RANGES,
      ...target,
    };
    return Session.open(connection, {
      role,
      clock,
      limits,
      meter,
      setup,
      bridgeFor: role === "server" ? Draft14Bridge.for : undefined,
    });
  }

  readonly #grew = (bytes: number): void => {
    this.#growth += bytes;
    const { queuedBytes } = this.limits;
    if (
      this.#growth > (this.#queueBudget?.shareOf(queuedBytes) ?? queuedBytes) * EARLY_REVIEW.part &&
      this.#isServing
    ) {
      this.#review.set(this.clock.now() + EARLY_REVIEW.ms);
    }
  };

  /** While too much waits for all subscribers together, whoever has the most is unloaded. */
  #limitQueues(): void {
    this.#review.set(this.clock.now() + REVIEW_MS);
    this.#growth = 0;
    const loads = [...this.#peers, ...this.#threads].map((peer) => ({ peer, queued: peer.queued }));
    const total = loads.reduce((sum, { queued }) => sum + queued, 0);
    const { queuedBytes } = this.limits;
    this.#queueBudget?.report(total);
    let excess = total - (this.#queueBudget?.allowance(queuedBytes) ?? queuedBytes);
    if (excess <= 0) return;
    for (const { peer, queued } of loads.sort((a, b) => b.queued - a.queued)) {
      if (excess <= 0) break;
      excess -= queued;
      this.meter.refuse("queuedBytes");
      peer.session.guard(() => peer.unload());
    }
  }
}
