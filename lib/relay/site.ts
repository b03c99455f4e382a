/** The relay's TCP ports. */

import type { Buffer } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { type Address, DEFAULT_ADDRESS, formatAddress } from "../address.ts";
import type { Certificate } from "../transport/mod.ts";
import { type AcceptOptions, acceptWebSocket, refuseUpgrade } from "../transport/websocket/server.ts";
import { guarded, type Route, router, serveHttp, type WebServer } from "../web/mod.ts";
import type { CheckedOptions } from "./checks.ts";
import { Networks } from "./networks.ts";
import { clientBehind } from "./proxies.ts";

/** What a {@linkcode Site} serves. */
export interface Services {
  readonly open: readonly Route[];
  /** The routes that only the operator may use. */
  readonly admin: readonly Route[];
  readonly webSockets: AcceptOptions;
}

/** Serves the same routes, and WebSocket, over HTTP and HTTPS, as far as each is asked for. */
export class Site {
  http?: WebServer;
  https?: WebServer;
  adminToken?: string;
  readonly #services: Services;
  readonly #options: CheckedOptions;
  readonly #proxies: Networks;
  #draining = false;

  constructor(services: Services, options: CheckedOptions) {
    this.#services = services;
    this.#options = options;
    this.#proxies = new Networks(options.trustedProxies ?? []);
    this.adminToken = options.adminToken;
  }

  /** Whether it takes WebSockets. */
  get websocket(): boolean {
    return this.#options.websocket ?? true;
  }

  /** Binds the ports. Rejects with an Error of one line if one cannot be bound. */
  async open(udpPort: number, certificate: Certificate): Promise<void> {
    const { listen, http = listen !== false && DEFAULT_ADDRESS, https } = this.#options;
    // HTTP's default address gives way to HTTPS, so that one flag puts TLS on the UDP port's number.
    const yields = http && formatAddress(http) === formatAddress(DEFAULT_ADDRESS) &&
      https?.port === http.port;
    if (http && !yields) this.http = await this.#serveBeside(udpPort, http);
    if (https) this.https = await this.#serveBeside(udpPort, https, certificate);
    if (yields) this.http = await this.#serve(http).catch(() => undefined);
  }

  setCertificate(certificate: Certificate): void {
    this.https?.setCertificate(certificate);
  }

  /** Refuses new WebSockets from now on. */
  drain(): void {
    this.#draining = true;
  }

  /** Resolves once the WebSockets have closed too, which is up to their sessions. */
  async close(): Promise<void> {
    await Promise.all([this.http?.close(), this.https?.close()]);
  }

  /** Clients look for the fingerprint, and for WebSocket, on the TCP port with the number that they dial. */
  #serveBeside(udpPort: number, address: Address, tls?: Certificate): Promise<WebServer> {
    const { listen } = this.#options;
    return listen && listen.port === 0 && address.port === 0
      ? this.#serve({ ...address, port: udpPort }, tls).catch(() => this.#serve(address, tls))
      : this.#serve(address, tls);
  }

  #serve(address: Address, tls?: Certificate): Promise<WebServer> {
    const { open, admin, webSockets: { limits, meter } } = this.#services;
    const proxied = Boolean(this.#options.trustedProxies?.length);
    const routes = [...open, ...guarded(admin, { address, proxied, adminToken: () => this.adminToken })];
    return serveHttp(address, router(routes), {
      tls,
      limits,
      meter,
      upgrade: this.websocket ? this.#upgrade : undefined,
    });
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
