import { getLogger } from "@logtape/logtape";
import { DEFAULT_ADDRESS, formatAddress, isWildcard } from "../address.ts";
import { Keyring, parseKeys } from "../auth/mod.ts";
import { systemClock, type Timer } from "../clock.ts";
import type { Cluster, Directory } from "../cluster/mod.ts";
import { Hub } from "../hub/mod.ts";
import {
  type Certificate,
  type Connection,
  listen,
  type Listener,
  renewCertificate,
  selfSignedCertificate,
} from "../transport/mod.ts";
import { apiRoutes, Metrics, pageRoutes, publicRoutes } from "../web/mod.ts";
import { parseNamespace, protocolsOf } from "../wire/mod.ts";
import { drain } from "./drain.ts";
import { Acceptor } from "./acceptor.ts";
import { clusterOf, directoryOf } from "./links.ts";
import type { DrainOptions, RelayChanges, RelayOptions } from "./options.ts";
import { Site } from "./site.ts";

const log = getLogger(["sluice", "relay"]);

/** A running relay. */
export interface Relay {
  /** The UDP port. */
  readonly port: number;
  /** The TCP port of HTTP, unless that is off. */
  readonly httpPort: number | undefined;
  /** The TCP port of HTTPS, if that is on. */
  readonly httpsPort: number | undefined;
  /** The SHA-256 of the present certificate, in hex. It changes when that is renewed. */
  readonly fingerprint: string;
  /** Whether the relay made that certificate itself. */
  readonly selfSigned: boolean;
  /** The size of the UDP receive buffer in bytes, on Linux and with the FFI permission. */
  readonly receiveBuffer: number | undefined;
  /** Applies changes, closing only the sessions whose key was removed. If it rejects, nothing has changed. */
  update(changes: RelayChanges): Promise<void>;
  /** Takes no more clients, sends GOAWAY to those that it has, waits for them to leave, and closes. */
  drain(options?: DrainOptions): Promise<void>;
  /** Closes every session and every port. */
  close(): Promise<void>;
}

/** Starts a relay. Rejects with an Error of one line if a port cannot be bound. */
export async function startRelay(options: RelayOptions = {}): Promise<Relay> {
  const { listen: udp = DEFAULT_ADDRESS, authKey } = options;
  const hosts = isWildcard(udp) ? [] : [udp.hostname];
  if (options.cluster && !options.advertise && isWildcard(udp)) {
    throw new RangeError("a node that listens on every address needs `advertise`");
  }
  const relay = new RunningRelay(options, {
    directory: await directoryOf(options),
    hosts,
    keyring: authKey === undefined ? undefined : new Keyring(await parseKeys(authKey)),
    certificate: options.certificate ?? await selfSignedCertificate({ hosts }),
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
  readonly keyring?: Keyring;
}

class RunningRelay implements Relay {
  readonly ready: Promise<void>;
  readonly #hub: Hub;
  readonly #acceptor: Acceptor;
  readonly #cluster: Cluster;
  readonly #clustered: boolean;
  readonly #listener: Listener;
  readonly #metrics: Metrics;
  readonly #site: Site;
  readonly #renewal: Timer;
  readonly #keyring?: Keyring;
  #certificate: Certificate;
  #drained?: Promise<void>;
  #closed?: Promise<void>;

  constructor(options: RelayOptions, { certificate, hosts, keyring, directory }: Provisions) {
    const { cache, limits, congestion, origins, fetchTimeout, publisherGrace } = options;
    const standby = options.standby?.map(parseNamespace);
    const clock = systemClock;
    const hub = this.#hub = new Hub({ clock, cache, limits, fetchTimeout, publisherGrace, standby });
    this.#keyring = keyring;
    this.#certificate = certificate;
    this.#cluster = clusterOf(hub, { ...options, directory });
    this.#clustered = options.cluster !== undefined;
    this.#acceptor = new Acceptor(hub, { ...options, keyring, nodes: this.#cluster });
    const terms = {
      limits: hub.limits,
      origins,
      meter: hub.meter,
      protocols: protocolsOf(options.drafts),
      onConnection: (connection: Connection) => this.#acceptor.admit(connection),
    };
    this.#listener = listen({ ...options.listen ?? DEFAULT_ADDRESS, ...terms, certificate, congestion });
    this.#renewal = renewCertificate(certificate, (next) => this.#show(next), { clock, hosts });
    this.#metrics = new Metrics(hub, {
      cluster: this.#cluster,
      udpDrops: () => this.#listener.sockets.drops,
      certificateExpiry: () => this.#certificate.expires,
    });
    this.#site = new Site({
      open: [...publicRoutes(this), ...pageRoutes()],
      admin: [...apiRoutes(hub), this.#metrics.route],
      webSockets: terms,
    }, options);
    const url = String(
      options.advertise ??
        `moqt://${formatAddress({ ...options.listen ?? DEFAULT_ADDRESS, port: this.port })}`,
    );
    this.ready = Promise.allSettled([
      this.#site.open(this.port, certificate),
      this.#cluster.join({ url, fingerprint: certificate.sha256 }),
    ])
      .then((results) => results.find((result) => result.status === "rejected"))
      .then((failure) => failure && Promise.reject(failure.reason));
  }

  get port(): number {
    return this.#listener.port;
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
    return this.#listener.sockets.receiveBuffer;
  }

  get websocket(): boolean {
    return this.#site.websocket;
  }

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  async update(changes: RelayChanges): Promise<void> {
    const { certificate, authKey, adminToken } = changes;
    if (authKey !== undefined && !this.#keyring) throw new RangeError("an open relay cannot be given a key");
    const keys = authKey === undefined ? undefined : await parseKeys(authKey);
    if (certificate && certificate.cert !== this.#certificate.cert) {
      this.#show(certificate);
      this.#renewal.cancel();
    }
    if (keys) this.#keyring!.replace(keys);
    if (adminToken !== undefined) this.#site.adminToken = adminToken;
    this.#acceptor.profiles.update(changes, this.#hub.peers);
  }

  drain(options: DrainOptions = {}): Promise<void> {
    // A draining node keeps accepting, since other nodes may need new links. New clients get GOAWAY.
    if (!this.#clustered) {
      this.#listener.drain();
      this.#site.drain();
    }
    this.#cluster.describe({ draining: true });
    const successors = () => this.#cluster.successors;
    return this.#drained ??= drain(this.#hub, this.#acceptor, { ...options, successors }).then(() =>
      this.close()
    );
  }

  close(): Promise<void> {
    return this.#closed ??= this.#close();
  }

  async #close(): Promise<void> {
    this.#renewal.cancel();
    this.#metrics.close();
    const connections = [...this.#acceptor.connections];
    const links = this.#cluster.close();
    const sessions = this.#hub.close("the relay is shutting down");
    this.#listener.close();
    for (const connection of connections) connection.close(0, "the server is shutting down");
    await Promise.all([links, sessions, this.#site.close(), ...connections.map(({ closed }) => closed)]);
  }

  #show(certificate: Certificate): void {
    this.#listener.setCertificate(certificate);
    this.#certificate = certificate;
    this.#cluster.describe({ fingerprint: certificate.sha256 });
    this.#site.setCertificate(certificate);
    log.info("New certificate: its fingerprint is {fingerprint}", { fingerprint: certificate.sha256 });
  }
}
