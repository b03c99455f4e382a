import { getLogger } from "@logtape/logtape";
import { type Address, DEFAULT_ADDRESS, formatAddress, isWildcard } from "../address.ts";
import type { Client } from "../client/mod.ts";
import { systemClock, type Timer } from "../clock.ts";
import type { Directory } from "../cluster/mod.ts";
import { yieldTurn } from "../event_loop.ts";
import { mergeTracks, type TrackView } from "../hub/mod.ts";
import { shippedProfiles } from "../shape/mod.ts";
import type { Engine } from "../transport/engine.ts";
import { type Certificate, ClosedError, renewCertificate, selfSignedCertificate } from "../transport/mod.ts";
import {
  apiRoutes,
  type EventSupply,
  guarded,
  type Handler,
  metricsRoute,
  pageRoutes,
  publicRoutes,
  router,
} from "../web/mod.ts";
import { AccessControl } from "./access_control.ts";
import { checkChanges, checkDrain, type CheckedOptions, checkOptions, engineLibraryFor } from "./checks.ts";
import { controlOf } from "./control.ts";
import { EventOutlets } from "./event_outlets.ts";
import { Events, type RelayEvents, type RelayListener } from "./events.ts";
import { type HandlerOptions, mount, type Mountable, type RelayHandler } from "./handler.ts";
import { directoryOf } from "./links.ts";
import { Networks } from "./networks.ts";
import type { DrainOptions, LocalOptions, RelayChanges, RelayOptions } from "./options.ts";
import type { Relay } from "./relay.ts";
import type { SessionHandle } from "./session_handle.ts";
import { SessionHandles } from "./session_handles.ts";
import { Threads } from "./threads.ts";
import { TrackEvents } from "./track_events.ts";

const log = getLogger(["sluice", "relay"]);

/** How often the threads of a draining node are told which other nodes take clients. */
const SUCCESSORS_MS = 100;

/**
 * Starts a relay. Rejects with an {@linkcode OptionError} if an option is unknown or wrong, or the engine has not been
 * built, and with an Error of one line if a port cannot be bound.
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
  using library = await engineLibraryFor(checked);
  const { listen: udp = DEFAULT_ADDRESS } = checked;
  const hosts = !udp || isWildcard(udp) ? [] : [udp.hostname];
  const relay = new RunningRelay({ ...checked, engineLibrary: library?.path }, {
    hosts,
    access: await AccessControl.of(checked),
    certificate: checked.certificate ?? selfSignedCertificate({ hosts }),
    outletsOf: await EventOutlets.prepare(checked),
    directory: await directoryOf(checked),
  });
  await relay.start().catch(async (error) => {
    await relay.close();
    // If a thread has died, that is the cause.
    await relay.closed;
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

/** What a relay has only one of, however many threads serve its sessions: the certificate, the keys, the routes and the events. */
class RunningRelay implements Relay {
  readonly closed: Promise<void>;
  /** Whether a session may need a token. */
  readonly tokens: boolean;
  readonly #options: CheckedOptions;
  readonly #threads: Threads;
  readonly #handles: SessionHandles;
  readonly #events: Events;
  readonly #outlets: EventOutlets;
  readonly #mountable: Mountable;
  readonly #routers = new Map<string, Handler>();
  readonly #renewal: Timer;
  readonly #access: AccessControl;
  readonly #ending = Promise.withResolvers<void>();
  #certificate: Certificate;
  #adminToken?: string;
  #failure?: Error;
  #started?: Promise<void>;
  #drained?: Promise<void>;
  #closing?: Promise<void>;

  constructor(options: CheckedOptions, { certificate, hosts, access, directory, outletsOf }: Provisions) {
    this.closed = this.#ending.promise;
    this.tokens = access.tokens;
    this.#options = options;
    this.#access = access;
    this.#certificate = certificate;
    this.#adminToken = options.adminToken;
    const tracks = new TrackEvents((event) => this.#events.emit(event));
    this.#threads = new Threads({ ...options, certificate, shipped: shippedProfiles() }, {
      ...{ access, directory },
      answer: (request, address) => this.#answer(request, address),
      died: (error) => this.#fail(error),
      listener: {
        sessionEvent: (event) => this.#events.emit(event, this.#handles.of(event)),
        sessionEnded: (view, info) => this.#handles.ended(view, info),
        trackTurned: (turn) => tracks.turned(turn),
        trackRestarted: (key) => tracks.restarted(key),
      },
    });
    this.#handles = new SessionHandles(this.#threads);
    this.#events = new Events((types) => this.#threads.want(types));
    this.#outlets = outletsOf((listener) => this.#events.onAny(listener));
    this.#renewal = renewCertificate(certificate, (next) => this.#renew(next), { clock: systemClock, hosts });
    this.#mountable = this.#routes();
  }

  /** Binds the ports and begins to serve. */
  start(): Promise<void> {
    return this.#started = this.#start();
  }

  async #start(): Promise<void> {
    const { listen = DEFAULT_ADDRESS, advertise } = this.#options;
    await this.#threads.bind();
    const url = String(
      advertise ?? `moqt://${formatAddress({ ...listen || DEFAULT_ADDRESS, port: this.port })}`,
    );
    await this.#threads.open({ url, fingerprint: this.fingerprint });
  }

  get port(): number {
    return this.#threads.first.listener?.port ?? 0;
  }

  get httpPort(): number | undefined {
    return this.#threads.first.site.addresses.http?.port;
  }

  get httpsPort(): number | undefined {
    return this.#threads.first.site.addresses.https?.port;
  }

  get fingerprint(): string {
    return this.#certificate.sha256;
  }

  get selfSigned(): boolean {
    return this.#certificate.selfSigned;
  }

  get receiveBuffer(): number | undefined {
    return this.#threads.first.listener?.sockets.receiveBuffer;
  }

  get engine(): Engine {
    return this.#options.engine ?? "deno";
  }

  get workers(): number {
    return this.#options.workers ?? 1;
  }

  get websocket(): boolean {
    return this.#options.websocket ?? true;
  }

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  sessions(): SessionHandle[] {
    return this.#handles.list();
  }

  tracks(): TrackView[] {
    return mergeTracks(this.#threads.controls.map((control) => control.tracks()));
  }

  on<Type extends keyof RelayEvents>(type: Type, listener: RelayListener<Type>): () => void {
    return this.#events.on(type, listener);
  }

  async connect(options: LocalOptions = {}): Promise<Client> {
    // Most relays never need the client library.
    const { connectLocally } = await import("./local_client.ts");
    if (this.#closing) throw new ClosedError("the relay has been closed");
    const { acceptor, hub } = this.#threads.first;
    return await connectLocally(acceptor, hub, options);
  }

  handler(options: HandlerOptions = {}): RelayHandler {
    return mount(this.#mountable, options);
  }

  async update(given: RelayChanges): Promise<void> {
    const changes = checkChanges(given, { hasKey: this.#access.hasKey });
    const { certificate, authKey, adminToken, eventsSecret, profile, plans } = changes;
    const replaceSecret = eventsSecret === undefined ? undefined : this.#outlets.prepareSecret(eventsSecret);
    const replaceKeys = authKey === undefined ? undefined : await this.#access.prepare(authKey);
    if (certificate && certificate.cert !== this.#certificate.cert) {
      await this.#show(certificate);
      this.#renewal.cancel();
    }
    replaceKeys?.();
    replaceSecret?.();
    if (adminToken !== undefined && adminToken !== this.#adminToken) {
      this.#adminToken = adminToken;
      // Whoever reads the events must show the new token too.
      this.#outlets.stream.dismiss();
    }
    await this.#threads.all("update", { profile, plans });
  }

  async drain(given: DrainOptions = {}): Promise<void> {
    const options = checkDrain(given);
    this.#outlets.hurry();
    await (this.#drained ??= this.#drain(options));
  }

  close(): Promise<void> {
    return this.#closing ??= this.#close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #drain(options: DrainOptions): Promise<void> {
    // A call fails only if a thread has ended, and then the relay is closing already.
    const tell = () => this.#threads.all("sendTo", this.#threads.first.network.successors).catch(() => {});
    const timer = setInterval(tell, SUCCESSORS_MS);
    await Promise.all([tell(), this.#threads.all("drain", options).catch(() => {})]);
    clearInterval(timer);
    await this.close();
  }

  async #close(): Promise<void> {
    this.#renewal.cancel();
    this.#access.close();
    const threads = this.#threads;
    await Promise.all([
      // The last events reach their listeners a moment after the sessions and tracks have ended.
      threads.settle("endSessions").then(yieldTurn).then(() => this.#outlets.close()),
      threads.settle("stop"),
    ]);
    await threads.release();
    this.#handles.abandon("its thread has died");
    if (this.#failure) this.#ending.reject(this.#failure);
    else this.#ending.resolve();
  }

  /** A new socket would not get the dead one's clients back, but move those of the other threads, so the relay closes. */
  #fail(error: Error): void {
    this.#failure ??= error;
    log.error("The relay closes, since {cause}", { cause: error.message });
    // A relay that fails to start is closed by `startRelay`.
    this.#started!.then(() => this.close(), () => {});
  }

  #routes(): Mountable {
    const threads = this.#threads;
    const control = controlOf(threads, this.engine);
    const metrics = metricsRoute({
      cluster: threads.first.network,
      events: this.#outlets.counts,
      threads: async () => (await threads.all("metrics")).flat(),
      liveTracks: async () => (await control.tracks()).filter(({ publishers }) => publishers > 0).length,
      udpDrops: () => threads.first.listener?.sockets.drops,
      certificateExpiry: () => this.#certificate.expires,
    });
    return {
      open: publicRoutes(this),
      page: pageRoutes(),
      admin: [...apiRoutes(control), this.#outlets.stream.route, metrics],
      webSockets: threads.first.terms,
      proxies: new Networks(this.#options.trustedProxies ?? []),
      adminToken: () => this.#adminToken,
      accepts: () => !this.#closing && (this.#options.cluster !== undefined || !this.draining),
    };
  }

  /** The operator's routes are guarded according to the address that a request has come to. */
  async #answer(request: Request, address: Address): Promise<Response> {
    const key = address.hostname;
    if (!this.#routers.has(key)) {
      const { open, page, admin, adminToken } = this.#mountable;
      const proxied = Boolean(this.#options.trustedProxies?.length);
      this.#routers.set(key, router([...open, ...page, ...guarded(admin, { address, proxied, adminToken })]));
    }
    return await this.#routers.get(key)!(request);
  }

  #renew(certificate: Certificate): void {
    this.#show(certificate).catch((error) =>
      log.error("Could not renew the certificate: {error}", { error })
    );
  }

  async #show(certificate: Certificate): Promise<void> {
    await this.#threads.all("update", { certificate });
    this.#certificate = certificate;
    log.info("New certificate: its fingerprint is {fingerprint}", { fingerprint: certificate.sha256 });
  }
}
