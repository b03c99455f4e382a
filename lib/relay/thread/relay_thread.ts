import { type Address, DEFAULT_ADDRESS, PORT_ATTEMPTS } from "../../address.ts";
import { systemClock } from "../../clock.ts";
import type { Directory, NodeRecord } from "../../cluster/mod.ts";
import { Hub } from "../../hub/mod.ts";
import { Budget } from "../../threads/budget.ts";
import type { Connection } from "../../transport/connection.ts";
import { loadEngine } from "../../transport/engine.ts";
import { bindListener, type Listener } from "../../transport/listener.ts";
import type { AcceptOptions } from "../../transport/websocket/server.ts";
import type { Family } from "../../web/metrics/family.ts";
import { ThreadMetrics } from "../../web/metrics/thread_metrics.ts";
import { parseNamespace, protocolsOf } from "../../wire/mod.ts";
import { Acceptor } from "../acceptor.ts";
import type { CheckedChanges } from "../checks.ts";
import { drain } from "../drain.ts";
import { networkOf } from "../links.ts";
import type { DrainOptions } from "../options.ts";
import type { AccessSources } from "../session_access.ts";
import { type Services, Site, type SiteAddresses } from "../site.ts";
import { ThreadControl } from "./control.ts";
import type { ThreadListener, ThreadOptions } from "./host.ts";
import { Reporter } from "./reporter.ts";

/** What a thread is given by the rest of its relay. */
export interface ThreadHost {
  readonly access: AccessSources;
  readonly listener: ThreadListener;
  readonly answer: Services["answer"];
  /** The cluster's directory, which only the first thread has. */
  readonly directory?: Directory;
}

/** The ports that the first thread has bound, for the others to join. */
export interface SharedPorts extends SiteAddresses {
  readonly udp?: readonly Address[];
}

/** All that serves sessions on one thread: a hub, its sockets and its links. It starts by `bind`, `join` and `open`. */
export class RelayThread {
  readonly hub: Hub;
  readonly acceptor: Acceptor;
  readonly network: ReturnType<typeof networkOf>;
  readonly control: ThreadControl;
  readonly site: Site;
  /** The terms on which connections are taken. */
  readonly terms: AcceptOptions;
  listener?: Listener;
  readonly #options: ThreadOptions;
  readonly #metrics: ThreadMetrics;
  readonly #opened = Promise.withResolvers<void>();
  #successors: readonly string[] = [];
  #isOpen = false;
  #isClosed = false;

  constructor(options: ThreadOptions, { access, listener, answer, directory }: ThreadHost) {
    const { cache, limits, origins, fetchTimeout, publisherGrace, thread } = options;
    const standby = options.standby?.map(parseNamespace);
    const budgets = thread && {
      cache: new Budget(thread.memory.cache, thread.index),
      queues: new Budget(thread.memory.queues, thread.index),
    };
    const hub = this.hub = new Hub({
      clock: systemClock,
      cache,
      limits,
      fetchTimeout,
      publisherGrace,
      standby,
      budgets,
    });
    const reporter = hub.listener = new Reporter(hub, listener, options);
    this.#options = options;
    this.network = networkOf(hub, { ...options, directory });
    this.acceptor = new Acceptor(hub, { ...options, ...access, nodes: this.network });
    this.control = new ThreadControl(hub, { reporter, profiles: this.acceptor.profiles });
    this.#metrics = new ThreadMetrics(hub, this.network);
    this.terms = {
      // The kernel spreads new clients evenly, so each thread has an equal part of the handshakes.
      limits: { ...hub.limits, handshakes: Math.ceil(hub.limits.handshakes / (thread?.count ?? 1)) },
      origins,
      meter: hub.meter,
      protocols: protocolsOf(options.drafts),
      onConnection: (connection) => this.#take(connection),
    };
    // A relay must not call itself healthy before all its threads answer.
    const answerOnceOpen: Services["answer"] = (...args) => this.#opened.promise.then(() => answer(...args));
    this.site = new Site({ answer: answerOnceOpen, webSockets: this.terms }, options);
  }

  /** Binds the ports, or joins those that the first thread has shared. */
  async bind(shared?: SharedPorts): Promise<void> {
    const { listen: udp = DEFAULT_ADDRESS, certificate, congestion, engineLibrary } = this.#options;
    if (engineLibrary) (await import("../../transport/quinn/library_file.ts")).chooseLibrary(engineLibrary);
    const engine = await loadEngine(this.#options.engine);
    for (let attempt = 1; udp; attempt++) {
      this.listener = bindListener({ ...udp, ...this.terms, certificate, congestion, engine }, shared?.udp);
      if (shared || attempt === PORT_ATTEMPTS || await this.site.fitsBeside(this.listener.port)) break;
      await this.listener.close();
    }
    if (shared) await this.site.join(shared, certificate);
    else await this.site.open(this.listener?.port ?? 0, certificate);
    await this.acceptor.open();
  }

  /** Lets other threads join the ports. */
  share(): SharedPorts {
    return { udp: this.listener?.share(), ...this.site.share() };
  }

  /** Makes itself known to the other threads and nodes. */
  join(self: Pick<NodeRecord, "url" | "fingerprint">): Promise<void> {
    return this.network.join(self);
  }

  /** Begins to serve. */
  open(): void {
    this.listener?.open();
    this.#isOpen = true;
    this.#opened.resolve();
  }

  metrics(): Family[] {
    return this.#metrics.read();
  }

  update(changes: Pick<CheckedChanges, "certificate" | "profile" | "plans">): void {
    const { certificate } = changes;
    if (certificate) {
      this.listener?.setCertificate(certificate);
      this.network.describe({ fingerprint: certificate.sha256 });
      this.site.setCertificate(certificate);
    }
    this.acceptor.profiles.update(changes, this.hub.peers);
  }

  /** Sets the URLs to which a drain sends clients, in turn. */
  sendTo(successors: readonly string[]): void {
    this.#successors = successors;
  }

  /** Sends its clients away, and resolves when they have left or time is up. */
  drain(options: DrainOptions): Promise<void> {
    // A draining node keeps accepting, since other nodes may need new links. New clients get GOAWAY.
    if (this.#options.cluster === undefined) {
      this.listener?.drain();
      this.site.drain();
    }
    this.network.describe({ draining: true });
    return drain(this.hub, this.acceptor, { ...options, successors: () => [...this.#successors] });
  }

  /** Closes its sessions and links, and resolves once their last events have been reported. */
  async endSessions(): Promise<void> {
    this.#isClosed = true;
    this.#opened.resolve();
    this.#metrics.close();
    await Promise.all([this.network.close(), this.hub.close("the relay is shutting down")]);
  }

  /** Closes its connections and TCP ports, and finishes its traces. The UDP socket stays. */
  async stop(): Promise<void> {
    const connections = [...this.acceptor.connections, ...this.acceptor.local.keys()];
    const udp = this.listener?.stop();
    for (const connection of connections) connection.close(0, "the server is shutting down");
    await Promise.all([udp, this.site.close(), ...connections.map(({ closed }) => closed)]);
    await this.acceptor.close();
  }

  #take(connection: Connection): void {
    if (this.#isClosed) connection.close(0, "the server is shutting down");
    else if (this.#isOpen) this.acceptor.admit(connection);
    else this.#opened.promise.then(() => this.#take(connection));
  }
}
