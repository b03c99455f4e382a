import { getLogger } from "@logtape/logtape";
import { goAwayUrl } from "../relay_url.ts";
import { Backoff } from "../backoff.ts";
import { Alarm, sleep } from "../clock.ts";
import { type Distance, type Hub, type RemoteRelay, UNREACHABLE } from "../hub/mod.ts";
import { describeClose, type Session, targetOptions } from "../session/mod.ts";
import type { Connection } from "../transport/connection.ts";
import { messageOf } from "../transport/log.ts";
import { RequestCode, RequestError, SessionCode } from "../wire/mod.ts";
import type { Guard } from "./ring_guard.ts";

const log = getLogger(["sluice", "link"]);

const BACKOFF = { shortest: 100, longest: 3000, jitter: true };

/** A session that lasts this long has not failed, however it ends. */
const STEADY_MS = 5000;

/** How long a session with no requests stays open. */
const IDLE_MS = 30_000;

/** How many links a relay may have. Clients choose the scopes, and each link takes a socket. */
const MAX_LINKS = 1000;

const UNWANTED = new RequestError(RequestCode.UNINTERESTED, "this session only subscribes");

/** How to reach another relay. */
export interface Destination {
  readonly url: URL;
  /** The SHA-256 of its certificate, if that is known. */
  readonly fingerprint?: string;
}

/** Makes a connection. Rejects with an Error of one line that leaves the URL's query out. */
export type Dialler = (destination: Destination, signal: AbortSignal) => Promise<Connection>;

/** What the links of one relay share. */
export interface LinkContext {
  readonly hub: Hub;
  readonly dial: Dialler;
  /** The links that have a session or are dialling, by their `key`. */
  readonly active: Map<string, Link>;
  /** Whether the links lead to the relay's other threads. Those take no socket, and an operator need not hear of them. */
  readonly betweenThreads?: boolean;
  /** Aborted when the relay closes. */
  readonly signal: AbortSignal;
}

/** Where one link leads. */
export interface LinkPlan {
  readonly key: string;
  /** The path of the scope that the link serves. */
  readonly path: string;
  readonly grace: number;
  /** By default `remote`. */
  readonly distance?: Distance;
  /** Absent on a link to a node, which passes no request on. */
  readonly guard?: Guard;
  /** Called for each attempt to connect. Gives nothing once the other relay has left the cluster. */
  destination(): Destination | undefined;
  /** Whether the other relay is known to be draining. */
  leaving?(): boolean;
}

/** The sessions with one other relay for one scope. It dials when it is needed, and hangs up when it is idle. */
export class Link implements RemoteRelay {
  readonly grace: number;
  readonly distance: Distance;
  readonly isThread: boolean;
  /** Called when its session ends or is sent GOAWAY. */
  onParting?: () => void;
  readonly #context: LinkContext;
  readonly #plan: LinkPlan;
  readonly #sessions = new Set<Session>();
  readonly #backoff = new Backoff(BACKOFF);
  #attempt?: Promise<Session | RequestError>;
  /** The URL from the last GOAWAY. Attempts alternate between it and the plan's, until the plan's answers. */
  #moved?: URL;
  #retryAt = -Infinity;
  #lastCause?: string;
  /** The open requests on all its sessions. */
  #requests = 0;

  constructor(context: LinkContext, plan: LinkPlan) {
    this.grace = plan.grace;
    this.distance = plan.distance ?? "remote";
    this.isThread = context.betweenThreads ?? false;
    this.#context = context;
    this.#plan = plan;
  }

  get session(): Session | undefined {
    const session = this.#current;
    return session && this.#plan.guard?.allows(session) !== false ? session : undefined;
  }

  /** Whether the link has a session, even if that has yet to be checked for a ring. */
  get isOpen(): boolean {
    return this.#current !== undefined;
  }

  get leaving(): boolean {
    return this.#plan.leaving?.() ?? false;
  }

  async open(patient: boolean): Promise<Session | RequestError> {
    const session = await this.#openUnchecked(patient);
    if (session instanceof RequestError) return session;
    await this.#plan.guard?.clear(session);
    return session.isOpen ? session : UNREACHABLE;
  }

  async leadsBack(passed: readonly string[], cancelled: Promise<void>): Promise<boolean> {
    // Waiting for this link's own check would stall a ring whose members all check at once.
    const open = async () => {
      const session = await this.#openUnchecked(false);
      return session instanceof RequestError ? undefined : session;
    };
    return await this.#plan.guard?.pass(passed, { open, cancelled }) ?? false;
  }

  get #current(): Session | undefined {
    return this.#sessions.values().find(({ takesRequests }) => takesRequests);
  }

  #openUnchecked(patient: boolean): Promise<Session | RequestError> {
    const session = this.#current;
    if (session) return Promise.resolve(session);
    if (!patient && this.#context.hub.clock.now() < this.#retryAt) return Promise.resolve(UNREACHABLE);
    return this.#attempt ??= this.#connect(patient).finally(() => {
      this.#attempt = undefined;
      this.#retireIfIdle();
    });
  }

  async #connect(patient: boolean): Promise<Session | RequestError> {
    const { hub, active, signal } = this.#context;
    const { key, path } = this.#plan;
    const { release } = hub.enter(path);
    try {
      await sleep(hub.clock, this.#retryAt - hub.clock.now(), signal);
      const home = this.#plan.destination();
      if (!home || signal.aborted) throw new Error("it has gone");
      if (!this.isThread && !active.has(key) && active.size >= MAX_LINKS && !this.#makeRoom(patient)) {
        throw new Error(`a relay may have ${MAX_LINKS} links`);
      }
      active.set(key, this);
      const destination = this.#moved && this.#backoff.attempts % 2 === 0 ? { url: this.#moved } : home;
      const connection = await this.#context.dial(destination, signal);
      const session = this.isThread
        ? await hub.connectThread(connection)
        : await hub.connect(connection, targetOptions(destination.url, connection));
      if (destination === home) this.#moved = undefined;
      this.#keep(session, destination.url);
      return session;
    } catch (error) {
      this.#fail(messageOf(error));
      return UNREACHABLE;
    } finally {
      release();
    }
  }

  /**
   * Closes a link that has no requests. For a new request it may also be one that has only ever waited, so that
   * waiting in many scopes keeps nobody else out. Returns whether a link was closed.
   */
  #makeRoom(patient: boolean): boolean {
    const links = () => this.#context.active.values().filter((link) => link.#sessions.size > 0);
    const carries = (link: Link) => link.#sessions.values().some(({ received }) => received.objects > 0);
    const victim = links().find((link) => link.#requests === 0) ??
      (patient ? undefined : links().find((link) => !carries(link)));
    if (!victim) return false;
    for (const session of victim.#sessions) {
      session.close(SessionCode.NO_ERROR, "the link is needed for another scope");
    }
    return true;
  }

  #keep(session: Session, url: URL): void {
    const relay = url.host;
    const { hub, signal } = this.#context;
    const { scope, release } = hub.enter(this.#plan.path);
    const since = hub.clock.now();
    const hangUp = () => session.close(SessionCode.NO_ERROR);
    const idle = new Alarm(hub.clock, hangUp);
    let requests = 0;
    const count = (change: number) => {
      idle.clear();
      this.#requests += change;
      if ((requests += change) === 0 && session.isOpen) {
        idle.set(hub.clock.now() + (session.goAway ? 0 : IDLE_MS));
      }
    };
    this.#sessions.add(session);
    log[this.isThread ? "debug" : "info"]("Session {session} is a link to {relay}", {
      session: session.id,
      relay,
    });
    session.serve((request) => request.reject(UNWANTED));
    session.onRequest = (request) => {
      count(1);
      request.over.then(() => count(-1));
    };
    session.onGoAway = ({ uri }) => {
      this.#moved = goAwayUrl(uri, url) ?? this.#moved;
      this.#backoff.reset();
      if (hub.clock.now() - since < STEADY_MS) this.#retryAt = hub.clock.now() + BACKOFF.shortest;
      count(0);
      for (const track of scope.tracks.values()) track.publishers.pull.retry();
      this.onParting?.();
    };
    count(0);
    if (session.goAway) session.onGoAway(session.goAway);
    signal.addEventListener("abort", hangUp);
    if (signal.aborted) hangUp();
    session.onClose((info) => {
      signal.removeEventListener("abort", hangUp);
      idle.clear();
      this.#sessions.delete(session);
      if (hub.clock.now() - since >= STEADY_MS && !session.goAway) {
        this.#backoff.reset();
        this.#lastCause = undefined;
      }
      if ((requests > 0 || !info.local) && !session.goAway) {
        this.#fail(`the link to ${relay} ended: ${describeClose(info)}`);
      }
      this.#retireIfIdle();
      if (!session.goAway) this.onParting?.();
      release();
    });
  }

  #fail(cause: string): void {
    this.#backoff.count();
    this.#retryAt = this.#context.hub.clock.now() + this.#backoff.pause();
    if (cause !== this.#lastCause && !this.#context.signal.aborted) {
      log[this.isThread ? "debug" : "warn"]("No link for now: {cause}", { cause });
    }
    this.#lastCause = cause;
  }

  #retireIfIdle(): void {
    const { active } = this.#context;
    if (this.#sessions.size === 0 && !this.#attempt && active.get(this.#plan.key) === this) {
      active.delete(this.#plan.key);
    }
  }
}
