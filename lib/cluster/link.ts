import { getLogger } from "@logtape/logtape";
import { Alarm, within } from "../clock.ts";
import { type Hub, type RemoteRelay, UNREACHABLE } from "../hub/mod.ts";
import { describeClose, type Session, targetOptions } from "../session/mod.ts";
import type { Connection } from "../transport/connection.ts";
import { messageOf } from "../transport/log.ts";
import { RequestCode, RequestError, SessionCode } from "../wire/mod.ts";

const log = getLogger(["sluice", "link"]);

/** The pause after a failure doubles from the first of these to the second. */
const BACKOFF_MS = [100, 3000] as const;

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
export interface LinkHost {
  readonly hub: Hub;
  readonly dial: Dialler;
  /** The links that have a session or are dialling, by their `key`. */
  readonly active: Map<string, Link>;
  /** Aborted when the relay closes. */
  readonly signal: AbortSignal;
}

/** Where one link leads. */
export interface LinkPlan {
  readonly key: string;
  /** The path of its scope. */
  readonly path: string;
  readonly grace: number;
  /** Read afresh for each attempt. Absent when there is none any more. */
  destination(): Destination | undefined;
  /** Whether the other relay is known to be draining. */
  leaving?(): boolean;
}

/** The sessions with one other relay for one scope. It dials when it is needed, and hangs up when it is idle. */
export class Link implements RemoteRelay {
  readonly grace: number;
  /** Called when its session ends or is sent GOAWAY. */
  onParting?: () => void;
  readonly #host: LinkHost;
  readonly #plan: LinkPlan;
  readonly #sessions = new Set<Session>();
  #attempt?: Promise<Session | RequestError>;
  /** The URI of the last GOAWAY, which takes turns with the plan's destination until that answers. */
  #moved?: URL;
  #failures = 0;
  #retryAt = -Infinity;
  #lastCause?: string;

  constructor(host: LinkHost, plan: LinkPlan) {
    this.grace = plan.grace;
    this.#host = host;
    this.#plan = plan;
  }

  get session(): Session | undefined {
    return this.#sessions.values().find(({ takesRequests }) => takesRequests);
  }

  get leaving(): boolean {
    return this.#plan.leaving?.() ?? false;
  }

  open(patient: boolean): Promise<Session | RequestError> {
    const { session } = this;
    if (session) return Promise.resolve(session);
    if (!patient && this.#host.hub.clock.now() < this.#retryAt) return Promise.resolve(UNREACHABLE);
    return this.#attempt ??= this.#connect().finally(() => {
      this.#attempt = undefined;
      this.#retireIfIdle();
    });
  }

  async #connect(): Promise<Session | RequestError> {
    const { hub, active, signal } = this.#host;
    const { key, path } = this.#plan;
    const { release } = hub.enter(path);
    try {
      await this.#pause();
      const home = this.#plan.destination();
      if (!home || signal.aborted) throw new Error("it has gone");
      if (!active.has(key) && active.size >= MAX_LINKS) {
        throw new Error(`a relay may have ${MAX_LINKS} links`);
      }
      active.set(key, this);
      const destination = this.#moved && this.#failures % 2 === 0 ? { url: this.#moved } : home;
      const connection = await this.#host.dial(destination, signal);
      const session = await hub.connect(connection, targetOptions(destination.url, connection));
      if (destination === home) this.#moved = undefined;
      this.#keep(session, destination.url.host);
      return session;
    } catch (error) {
      this.#fail(messageOf(error));
      return UNREACHABLE;
    } finally {
      release();
    }
  }

  async #pause(): Promise<void> {
    const { hub: { clock }, signal } = this.#host;
    if (signal.aborted || clock.now() >= this.#retryAt) return;
    const { promise, resolve } = Promise.withResolvers();
    signal.addEventListener("abort", resolve);
    await within(clock, this.#retryAt - clock.now(), promise);
    signal.removeEventListener("abort", resolve);
  }

  #keep(session: Session, relay: string): void {
    const { hub, signal } = this.#host;
    const { scope, release } = hub.enter(this.#plan.path);
    const since = hub.clock.now();
    const hangUp = () => session.close(SessionCode.NO_ERROR);
    const idle = new Alarm(hub.clock, hangUp);
    let requests = 0;
    const count = (change: number) => {
      idle.clear();
      if ((requests += change) === 0 && session.isOpen) {
        idle.set(hub.clock.now() + (session.goAway ? 0 : IDLE_MS));
      }
    };
    this.#sessions.add(session);
    log.info("Session {session} is a link to {relay}", { session: session.id, relay });
    session.serve((request) => request.reject(UNWANTED));
    session.onRequest = (request) => {
      count(1);
      request.over.then(() => count(-1));
    };
    session.onGoAway = ({ uri }) => {
      const url = URL.parse(uri);
      if (url?.hostname && ["moqt:", "https:"].includes(url.protocol)) this.#moved = url;
      this.#failures = 0;
      if (hub.clock.now() - since < STEADY_MS) this.#retryAt = hub.clock.now() + BACKOFF_MS[0];
      count(0);
      for (const track of scope.tracks.values()) track.pull.retry();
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
        [this.#failures, this.#lastCause] = [0, undefined];
      }
      if ((requests > 0 || !info.local) && !session.goAway) {
        this.#fail(`the link to ${relay} ended: ${describeClose(info)}`);
      }
      this.#retireIfIdle();
      if (!session.goAway) this.onParting?.();
      release();
    });
  }

  /** The jitter keeps the edges of one origin from all coming back at once. */
  #fail(cause: string): void {
    const pause = Math.min(BACKOFF_MS[0] * 2 ** this.#failures++, BACKOFF_MS[1]);
    this.#retryAt = this.#host.hub.clock.now() + pause * (1 - Math.random() / 2);
    if (cause !== this.#lastCause && !this.#host.signal.aborted) {
      log.warn("No link for now: {cause}", { cause });
    }
    this.#lastCause = cause;
  }

  #retireIfIdle(): void {
    const { active } = this.#host;
    if (this.#sessions.size === 0 && !this.#attempt && active.get(this.#plan.key) === this) {
      active.delete(this.#plan.key);
    }
  }
}
