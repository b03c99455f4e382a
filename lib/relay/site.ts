/** The relay's TCP ports. */

import { type Address, DEFAULT_ADDRESS } from "../address.ts";
import type { Certificate } from "../transport/mod.ts";
import { guarded, type Route, router, serveHttp, type WebServer } from "../web/mod.ts";
import type { RelayOptions } from "./options.ts";

/** What a {@linkcode Site} serves. */
export interface SiteRoutes {
  readonly open: readonly Route[];
  /** The routes that only the operator may use. */
  readonly admin: readonly Route[];
}

/** Serves the same routes over HTTP and HTTPS, as far as each is asked for. */
export class Site {
  http?: WebServer;
  https?: WebServer;
  adminToken?: string;
  readonly #routes: SiteRoutes;
  readonly #options: RelayOptions;
  /** The last change to the ports. Each waits for the one before. */
  #change: Promise<unknown> = Promise.resolve();

  constructor(routes: SiteRoutes, options: RelayOptions) {
    this.#routes = routes;
    this.#options = options;
    this.adminToken = options.adminToken;
  }

  /** Binds the ports. Rejects with an Error of one line if one cannot be bound. */
  async open(udpPort: number, certificate: Certificate): Promise<void> {
    const { listen, http = DEFAULT_ADDRESS, https } = this.#options;
    if (http) {
      // Local clients look for the fingerprint on the TCP port with the number that they dial.
      this.http = listen?.port === 0 && http.port === 0
        ? await this.#serve({ ...http, port: udpPort }).catch(() => this.#serve(http))
        : await this.#serve(http);
    }
    if (https) this.https = await this.#serve(https, certificate);
  }

  /** Deno's HTTP server cannot change its certificate, so the port is bound anew. */
  setCertificate(certificate: Certificate): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.https) return;
      await this.https.close();
      this.https = await this.#serve({ ...this.#options.https!, port: this.https.port }, certificate);
    });
  }

  close(): Promise<void> {
    return this.#inTurn(async () => {
      await Promise.all([this.http?.close(), this.https?.close()]);
      this.https = undefined;
    });
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    return this.#change = this.#change.then(change, change);
  }

  #serve(address: Address, certificate?: Certificate): Promise<WebServer> {
    const admin = guarded(this.#routes.admin, { address, adminToken: () => this.adminToken });
    return serveHttp(address, router([...this.#routes.open, ...admin]), certificate);
  }
}
