/** One thread's part in the relay's TCP ports. */

import type { Buffer } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { type Address, DEFAULT_ADDRESS, formatAddress } from "../address.ts";
import type { Certificate } from "../transport/mod.ts";
import { sharePort } from "../transport/shared_port.ts";
import { type AcceptOptions, acceptWebSocket, refuseUpgrade } from "../transport/websocket/server.ts";
import { serveHttp, type WebServer } from "../web/server.ts";
import type { CheckedOptions } from "./checks.ts";
import { Networks } from "./networks.ts";
import { clientBehind } from "./proxies.ts";

/** What a {@linkcode Site} serves. */
export interface Services {
  /** Answers a request that has come to this address. */
  answer(request: Request, address: Address): Promise<Response>;
  readonly webSockets: AcceptOptions;
}

/** Where HTTP and HTTPS are served, as far as they are. */
export interface SiteAddresses {
  http?: Address;
  https?: Address;
}

/** Serves the same routes, and WebSocket, over HTTP and HTTPS, as far as each is asked for. */
export class Site {
  readonly addresses: SiteAddresses = {};
  readonly #servers: WebServer[] = [];
  readonly #services: Services;
  readonly #options: CheckedOptions;
  readonly #proxies: Networks;
  #draining = false;

  constructor(services: Services, options: CheckedOptions) {
    this.#services = services;
    this.#options = options;
    this.#proxies = new Networks(options.trustedProxies ?? []);
  }

  /** Binds the ports. Rejects with an Error of one line if one cannot be bound. */
  async open(udpPort: number, certificate: Certificate): Promise<void> {
    const { listen, http = listen !== false && DEFAULT_ADDRESS, https } = this.#options;
    // HTTP's default address gives way to HTTPS, so that one flag puts TLS on the UDP port's number.
    const yields = http && formatAddress(http) === formatAddress(DEFAULT_ADDRESS) &&
      https?.port === http.port;
    if (http && !yields) await this.#serveBeside(udpPort, http);
    if (https) await this.#serveBeside(udpPort, https, certificate);
    if (yields) await this.#serve(http).catch(() => {});
  }

  /** False if the site would like to have this UDP port's number, and another TCP socket has it. */
  async fitsBeside(udpPort: number): Promise<boolean> {
    const { listen, http, https } = this.#options;
    const address = [http, https].find((each) => each && each.port === 0);
    if (!listen || listen.port !== 0 || !address) return true;
    const probe = await serveHttp({ ...address, port: udpPort }, () => new Response()).catch(() => undefined);
    await probe?.close();
    return probe !== undefined;
  }

  /** Lets other threads join the ports. */
  share(): SiteAddresses {
    for (const { port } of this.#servers) sharePort("tcp", port);
    return this.addresses;
  }

  /** Serves the ports that another thread has shared. */
  async join({ http, https }: SiteAddresses, certificate: Certificate): Promise<void> {
    if (http) await this.#serve(http, { joins: true });
    if (https) await this.#serve(https, { joins: true, tls: certificate });
  }

  setCertificate(certificate: Certificate): void {
    for (const server of this.#servers) server.setCertificate(certificate);
  }

  /** Refuses new WebSockets from now on. */
  drain(): void {
    this.#draining = true;
  }

  /** Resolves once the WebSockets have closed too, which is up to their sessions. */
  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.close()));
  }

  /** Clients look for the fingerprint, and for WebSocket, on the TCP port with the number that they dial. */
  #serveBeside(udpPort: number, address: Address, tls?: Certificate): Promise<void> {
    const { listen } = this.#options;
    return listen && listen.port === 0 && address.port === 0
      ? this.#serve({ ...address, port: udpPort }, { tls }).catch(() => this.#serve(address, { tls }))
      : this.#serve(address, { tls });
  }

  async #serve(address: Address, { tls, joins }: { tls?: Certificate; joins?: boolean } = {}): Promise<void> {
    const { answer, webSockets: { limits, meter } } = this.#services;
    const server = await serveHttp(address, (request) => answer(request, address), {
      ...{ tls, joins, limits, meter },
      upgrade: this.#options.websocket === false ? undefined : this.#upgrade,
    });
    this.#servers.push(server);
    this.addresses[tls ? "https" : "http"] = { hostname: address.hostname, port: server.port };
  }

  readonly #upgrade = (request: IncomingMessage, head: Buffer): void => {
    const { webSockets } = this.#services;
    if (this.#draining) {
      webSockets.meter?.refuse("draining");
      return refuseUpgrade(request, { status: 503, reason: "draining" });
    }
    const { socket, headers } = request;
    const client = clientBehind({ peer: socket.remoteAddress ?? "", secure: "encrypted" in socket }, {
      forwardedFor: headers["x-forwarded-for"]?.toString(),
      forwardedProto: headers["x-forwarded-proto"]?.toString(),
    }, this.#proxies);
    acceptWebSocket({ request, head, ...client }, webSockets);
  };
}
