import { getLogger } from "@logtape/logtape";
import { DEFAULT_ADDRESS, formatAddress, isWildcard } from "../address.ts";
import type { Client } from "../client/mod.ts";
import { systemClock, type Timer } from "../clock.ts";
import type { Cluster, Directory } from "../cluster/mod.ts";
import { yieldTurn } from "../event_loop.ts";
import { Hub, type TrackView, viewTracks } from "../hub/mod.ts";
import {
  type Certificate,
  ClosedError,
  type Connection,
  listen,
  type Listener,
  renewCertificate,
  selfSignedCertificate,
} from "../transport/mod.ts";
import { apiRoutes, type EventSupply, Metrics, pageRoutes, publicRoutes } from "../web/mod.ts";
import { parseNamespace, protocolsOf } from "../wire/mod.ts";
import { drain } from "./drain.ts";
import { AccessControl } from "./access_control.ts";
import { Acceptor } from "./acceptor.ts";
import { checkChanges, checkDrain, type CheckedOptions, checkOptions } from "./checks.ts";
import { controlOf } from "./control.ts";
import { EventOutlets } from "./event_outlets.ts";
import { Events, type RelayEvents, type RelayListener } from "./events.ts";
import { type HandlerOptions, mount, type Mountable, type RelayHandler } from "./handler.ts";
import { connectLocally } from "./local_client.ts";
import { clusterOf, directoryOf } from "./links.ts";
import type { DrainOptions, LocalOptions, RelayChanges, RelayOptions } from "./options.ts";
import type { Relay } from "./relay.ts";
import type { SessionHandle } from "./session_handle.ts";
import { Networks } from "./networks.ts";
import { Site } from "./site.ts";

const log = getLogger(["sluice", "relay"]);

/**
 * Starts a relay. Rejects with an {@linkcode OptionError} if an option is unknown or wrong, and with an Error of one
 * line if a port cannot be bound.
 *
 * ```ts no-eval
 * import { startRelay } from "@sluice/moqt";
 *
 * const relay = await startRelay({ authorize: ({ token }) => token === "secret" && { subscribe: ["news"] } });
 * relay.on("session.close", ({ peer, sent }) => console.log(peer, sent.bytes));
 * ```
 */
export async function startRelay(options: RelayOptions = {}): Promise<Relay> {
  const checked = checkOptions(options);
  const { listen: udp = DEFAULT_ADDRESS } = checked;
  const hosts = !udp || isWildcard(udp) ? [] : [udp.hostname];
  const relay = new RunningRelay(checked, {
    hosts,
    access: await AccessControl.of(checked),
    certificate: checked.certificate ?? await selfSignedCertificate({ hosts }),
    outletsOf: await EventOutlets.prepare(checked),
    directory: await directoryOf(checked),
  });
  await relay.ready.catch(async (error) => {
    await relay.close();
    throw error;
  });
  return relay;
}

/** What a relay's options have to be turned into before it can start. */
interface Provisions {
  readonly directory: Directory;
  readonly certificate: Certificate;
  /** The names for a self-signed certificate. */
  readonly hosts: string[];
  readonly access: AccessControl;
  outletsOf(supply: EventSupply): EventOutlets;
}

class RunningRelay implements Relay {
  readonly ready: Promise<void>;
  /** Whether a session may need a token. */
  readonly tokens: boolean;
  readonly #hub: Hub;
  readonly #acceptor: Acceptor;
  readonly #cluster: Cluster;
  readonly #clustered: boolean;
  readonly #listener?: Listener;
  readonly #events: Events;
  readonly #outlets: EventOutlets;
  readonly #mountable: Mountable;
  readonly #metrics: Metrics;
  readonly #site: Site;
  readonly #renewal: Timer;
  readonly #access: AccessControl;
  #certificate: Certificate;
  #drained?: Promise<void>;
  #closed?: Promise<void>;

  constructor(options: CheckedOptions, { certificate, hosts, access, directory, outletsOf }: Provisions) {
    const { cache, limits, congestion, origins, fetchTimeout, publisherGrace } = options;
    const { listen: udp = DEFAULT_ADDRESS } = options;
    const standby = options.standby?.map(parseNamespace);
    const clock = systemClock;
    const hub = this.#hub = new Hub({ clock, cache, limits, fetchTimeout, publisherGrace, standby });
    this.#access = access;
    this.tokens = access.tokens;
    this.#certificate = certificate;
    this.#cluster = clusterOf(hub, { ...options, directory });
    this.#clustered = options.cluster !== undefined;
    this.#acceptor = new Acceptor(hub, { ...options, ...access.sources, nodes: this.#cluster });
    this.#events = hub.listener = new Events(hub, { ...options, profiles: this.#acceptor.profiles });
    this.#outlets = outletsOf((listener) => this.#events.onAny(listener));
    const terms = {
      limits: hub.limits,
      origins,
      meter: hub.meter,
      protocols: protocolsOf(options.drafts),
      onConnection: (connection: Connection) =>
        this.#closed ? connection.close(0, "the server is shutting down") : this.#acceptor.admit(connection),
    };
    if (udp) this.#listener = listen({ ...udp, ...terms, certificate, congestion });
    this.#renewal = renewCertificate(certificate, (next) => this.#show(next), { clock, hosts });
    this.#metrics = new Metrics(hub, {
      cluster: this.#cluster,
      events: this.#outlets.counts,
      udpDrops: () => this.#listener?.sockets.drops,
      certificateExpiry: () => this.#certificate.expires,
    });
    const [open, page] = [publicRoutes(this), pageRoutes()];
    const admin = [...apiRoutes(controlOf(this, hub)), this.#outlets.stream.route, this.#metrics.route];
    this.#site = new Site({ open: [...open, ...page], admin, webSockets: terms }, options);
    this.#mountable = {
      ...{ open, page, admin, webSockets: terms },
      proxies: new Networks(options.trustedProxies ?? []),
      adminToken: () => this.#site.adminToken,
      accepts: () => !this.#closed && (this.#clustered || !this.draining),
    };
    const url = String(
      options.advertise ??
        `moqt://${formatAddress({ ...udp || DEFAULT_ADDRESS, port: this.port })}`,
    );
    this.ready = Promise.allSettled([
      this.#acceptor.open(),
      this.#site.open(this.port, certificate),
      this.#cluster.join({ url, fingerprint: certificate.sha256 }),
    ])
      .then((results) => results.find((result) => result.status === "rejected"))
      .then((failure) => failure && Promise.reject(failure.reason));
  }

  get port(): number {
    return this.#listener?.port ?? 0;
  }

  get httpPort(): number | undefined {
    return this.#site.http?.port;
  }

  get httpsPort(): number | undefined {
    return this.#site.https?.port;
  }

  get fingerprint(): string {
    return this.#certificate.sha256;
  }

  get selfSigned(): boolean {
    return this.#certificate.selfSigned;
  }

  get receiveBuffer(): number | undefined {
    return this.#listener?.sockets.receiveBuffer;
  }

  get websocket(): boolean {
    return this.#site.websocket;
  }

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  sessions(): SessionHandle[] {
    return [...this.#hub.peers].map((peer) => this.#events.handleOf(peer));
  }

  tracks(): TrackView[] {
    return viewTracks(this.#hub);
  }

  on<Type extends keyof RelayEvents>(type: Type, listener: RelayListener<Type>): () => void {
    return this.#events.on(type, listener);
  }

  connect(options: LocalOptions = {}): Promise<Client> {
    if (this.#closed) return Promise.reject(new ClosedError("the relay has been closed"));
    return connectLocally(this.#acceptor, this.#hub, options);
  }

  handler(options: HandlerOptions = {}): RelayHandler {
    return mount(this.#mountable, options);
  }

  async update(given: RelayChanges): Promise<void> {
    const changes = checkChanges(given, { hasKey: this.#access.hasKey });
    const { certificate, authKey, adminToken, eventsSecret } = changes;
    const replaceSecret = eventsSecret === undefined ? undefined : this.#outlets.prepareSecret(eventsSecret);
    const replaceKeys = authKey === undefined ? undefined : await this.#access.prepare(authKey);
    if (certificate && certificate.cert !== this.#certificate.cert) {
      this.#show(certificate);
      this.#renewal.cancel();
    }
    replaceKeys?.();
    replaceSecret?.();
    if (adminToken !== undefined && adminToken !== this.#site.adminToken) {
      this.#site.adminToken = adminToken;
      // Whoever reads the events must show the new token too.
      this.#outlets.stream.dismiss();
    }
    this.#acceptor.profiles.update(changes, this.#hub.peers);
  }

  async drain(given: DrainOptions = {}): Promise<void> {
    const options = checkDrain(given);
    // A draining node keeps accepting, since other nodes may need new links. New clients get GOAWAY.
    if (!this.#clustered) {
      this.#listener?.drain();
      this.#site.drain();
    }
    this.#cluster.describe({ draining: true });
    this.#outlets.hurry();
    const successors = () => this.#cluster.successors;
    this.#drained ??= drain(this.#hub, this.#acceptor, { ...options, successors }).then(() => this.close());
    await this.#drained;
  }

  close(): Promise<void> {
    return this.#closed ??= this.#close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    this.#renewal.cancel();
    this.#access.close();
    this.#metrics.close();
    const connections = [...this.#acceptor.connections, ...this.#acceptor.local.keys()];
    const links = this.#cluster.close();
    const sessions = this.#hub.close("the relay is shutting down");
    const port = this.#listener?.close();
    for (const connection of connections) connection.close(0, "the server is shutting down");
    await Promise.all([
      // The last events reach their listeners a moment after the sessions and tracks have ended.
      Promise.all([sessions, links]).then(yieldTurn).then(() => this.#outlets.close()),
      port,
      this.#site.close(),
      ...connections.map(({ closed }) => closed),
    ]);
    await this.#acceptor.close();
  }

  #show(certificate: Certificate): void {
    this.#listener?.setCertificate(certificate);
    this.#certificate = certificate;
    this.#cluster.describe({ fingerprint: certificate.sha256 });
    this.#site.setCertificate(certificate);
    log.info("New certificate: its fingerprint is {fingerprint}", { fingerprint: certificate.sha256 });
  }
}
