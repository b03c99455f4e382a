/** How a connection becomes one of the hub's sessions. */

import { getLogger } from "@logtape/logtape";
import type { Rights } from "../auth/mod.ts";
import type { RelayNetwork } from "../cluster/mod.ts";
import { type Hub, type Peer, type PeerOptions, viewSession } from "../hub/mod.ts";
import { describeClose, type Session } from "../session/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { ThreadPlace } from "../threads/place.ts";
import type { SessionTrace } from "../trace/mod.ts";
import type { Connection } from "../transport/mod.ts";
import { parseNamespace, SessionCode, SessionError } from "../wire/mod.ts";
import type { CheckedOptions } from "./checks.ts";
import { ConnectionLimiter } from "./connection_limiter.ts";
import { Networks } from "./networks.ts";
import { type ProfileOptions, Profiles } from "./profiles.ts";
import { accessOf, type AccessSources } from "./session_access.ts";
import { totalFields, TOTALS_TEXT } from "./session_totals.ts";
import { openTracer, type Tracer } from "./tracer.ts";

const log = getLogger(["sluice", "relay"]);

/** Characters of `?label=` beyond this are cut off. */
const MAX_LABEL = 64;

const CROWDED = {
  sessions: "the relay has too many sessions",
  sessionsPerAddress: "this address has too many sessions",
} as const;

/** The relay's options, with its keys and its cluster. */
type AcceptorOptions = CheckedOptions & ProfileOptions & AccessSources & {
  readonly nodes?: RelayNetwork;
  readonly thread?: ThreadPlace;
};

/** The terms of a client within this process. */
type LocalTerms = Pick<PeerOptions, "profile" | "subject">;

/** A session that has been let in. */
interface Served {
  readonly peer: Peer;
  readonly trace?: SessionTrace;
}

/** Decides on what terms each client is served, and logs its session's beginning and end. */
export class Acceptor {
  readonly profiles: Profiles;
  readonly nodes?: RelayNetwork;
  /** Told of each session that begins to be served. */
  onPeer?: (peer: Peer) => void;
  readonly #hub: Hub;
  readonly #limiter: ConnectionLimiter;
  readonly #options: AcceptorOptions;
  readonly #open: Rights;
  readonly #trusted: Networks;
  readonly #nodeLinks = new WeakSet<Connection>();
  readonly #local = new Map<Connection, LocalTerms>();
  /** For each session that has been let in, the recording of its end. */
  readonly #endings = new Set<Promise<void>>();
  #tracer?: Tracer;

  constructor(hub: Hub, options: AcceptorOptions) {
    const { publish = [], subscribe = [] } = options.public ?? {};
    this.profiles = new Profiles(options);
    this.#hub = hub;
    this.nodes = options.nodes;
    this.#trusted = new Networks(options.trustedRelays ?? []);
    this.#limiter = new ConnectionLimiter(hub.limits, options.thread);
    this.#options = options;
    this.#open = { publish: publish.map(parseNamespace), subscribe: subscribe.map(parseNamespace) };
  }

  /** The connections that have a session, or may yet get one. */
  get connections(): ReadonlySet<Connection> {
    return this.#limiter.connections;
  }

  /** The connections of clients within this process, which count against no limit. */
  get local(): ReadonlyMap<Connection, unknown> {
    return this.#local;
  }

  /** Whether the connection is open and counts as a client's. Another node's does too until its SETUP has come. */
  isClient(connection: Connection): boolean {
    return this.connections.has(connection) && !this.#nodeLinks.has(connection);
  }

  /** Prepares what sessions will need. It must come before the first. */
  async open(): Promise<void> {
    this.#tracer = await openTracer(this.#hub, this.#options);
  }

  /** Finishes the records of the sessions, which must have been closed. */
  async close(): Promise<void> {
    await Promise.all(this.#endings);
    await this.#tracer?.close();
  }

  /** Serves a connection. */
  admit(connection: Connection): void {
    const peer = connection.remoteHost;
    const limit = this.#limiter.admit(connection);
    if (limit) {
      this.#hub.meter.refuse(limit);
      log.warn("Refused {peer}: {reason}", { peer, reason: CROWDED[limit] });
      // The draft has no session code for load.
      return connection.close(SessionCode.INTERNAL_ERROR, CROWDED[limit]);
    }
    this.#start(connection);
  }

  /** Serves a client within this process, which may do anything. */
  admitLocal(connection: Connection, terms: LocalTerms): void {
    this.#local.set(connection, terms);
    connection.closed.then(() => this.#local.delete(connection));
    this.#start(connection);
  }

  #start(connection: Connection): void {
    this.#serve(connection).catch((error) => {
      log.error("Could not serve {peer}: {error}", { peer: connection.remoteHost, error });
      connection.close(SessionCode.INTERNAL_ERROR, "internal error");
    });
  }

  /** Nothing here logs the query, which may hold a token. */
  async #serve(connection: Connection): Promise<void> {
    const origin = { peer: connection.remoteHost, transport: connection.kind };
    const session = await this.#hub.open(connection);
    const served = session?.isOpen && await this.#admit(session).catch((error) => session.fail(error));
    if (!session || !served) {
      const ending = describeClose(await connection.closed);
      return log.info("No session with {peer} over {transport}: {ending}", { ...origin, ending });
    }
    const details = { ...origin, session: session.id, draft: session.draft };
    log.info("Session {session} opened: {transport}, draft {draft}, from {peer}", details);
    const ended = recordEnd(served, details);
    this.#endings.add(ended);
    await ended.finally(() => this.#endings.delete(ended));
  }

  /** Gives nothing if the session has ended meanwhile. */
  async #admit(session: Session): Promise<Served | undefined> {
    if (session.peer.implementation === this.#hub.signature) {
      throw new SessionError(SessionCode.UNAUTHORIZED, "a relay cannot be its own upstream");
    }
    const { query } = session.target;
    const label = query.get("label")?.slice(0, MAX_LABEL).toWellFormed();
    const local = this.#local.get(session.connection);
    if (local) return this.#attach(session, { ...local, label, trusted: true });
    const path = this.nodes?.scopeOfNode(query);
    if (path !== undefined) {
      this.#nodeLinks.add(session.connection);
      return this.#attach(session, {
        path,
        label: "node",
        profile: this.profiles.link,
        isNode: true,
        trusted: true,
      });
    }
    const trusted = this.#trusted.has(session.connection.remoteHost);
    let plan: ShapeProfile | undefined = undefined;
    let peer: Peer | undefined = undefined;
    const unshaped = trusted && !query.has("profile");
    const profileNow = () =>
      this.profiles.fit(plan ?? (unshaped ? this.profiles.link : this.profiles.picked(query)), session);
    const adopt = (name: string | undefined) => {
      plan = name === undefined ? undefined : this.profiles.named(name);
      if (name !== undefined && !plan) return false;
      peer?.reshape(profileNow());
      return true;
    };
    const authorizer = accessOf(session, this.#options, { open: this.#open, adopt });
    await authorizer?.enter();
    if (!session.isOpen) return;
    const served = this.#attach(session, { profile: profileNow(), label, authorizer, trusted });
    peer = served.peer;
    this.onPeer?.(peer);
    return served;
  }

  #attach(session: Session, terms: Parameters<Hub["attach"]>[1]): Served {
    const trace = this.#tracer?.begin(session, terms);
    return { peer: this.#hub.attach(session, { ...terms, observer: trace }), trace };
  }
}

/** Waits for a session to end, and gives its totals to its trace and to the log. */
async function recordEnd({ peer, trace }: Served, details: object): Promise<void> {
  const info = await peer.session.closed;
  const { received, classes } = viewSession(peer);
  trace?.end(info, classes);
  log.info(`Session {session} ended: {ending}; ${TOTALS_TEXT}${trace ? "; trace {trace}" : ""}`, {
    ...details,
    ending: describeClose(info),
    ...totalFields(received, classes),
    ...trace && { trace: trace.name },
  });
}
