/** Connecting to a `moqt://` or an `https://` URL over Deno's QUIC. */

import { Buffer } from "node:buffer";
import { isIP } from "node:net";
import { isLoopback } from "../../address.ts";
import { systemClock, type Timer } from "../../clock.ts";
import type { Connection } from "../connection.ts";
import { messageOf } from "../log.ts";
import { DIAL_MS } from "../fallback.ts";
import { addressesOf, type Plan, STAGGER_MS } from "../plan.ts";
import { distrust, type Trust } from "../trust.ts";
import { connectWebTransport } from "../webtransport/client.ts";
import { H3 } from "../webtransport/codes.ts";
import { NO_COMMON_ALPN, QuicConnection, transportOptions } from "./connection.ts";

/** A race among a host's addresses, each from an endpoint of its own, since only closing it cancels an attempt. */
export class QuicAttempt {
  readonly #url: URL;
  readonly #plan: Plan;
  readonly #outcome = Promise.withResolvers<Connection>();
  readonly #endpoints = new Set<Deno.QuicEndpoint>();
  readonly #timers: Timer[] = [];
  /** How many addresses have not failed. */
  #left = 0;
  #failure?: unknown;
  #reached = false;
  #refused = false;
  #over = false;

  constructor(url: URL, plan: Plan) {
    if (!("Deno" in globalThis)) throw new Error("this runtime has no QUIC: use https://, ws:// or wss://");
    if (!("QuicEndpoint" in Deno)) {
      throw new Error('QUIC needs the flag --unstable-net, or "unstable": ["net"] in deno.json');
    }
    this.#url = url;
    this.#plan = plan;
    plan.signal?.addEventListener("abort", this.#abort);
    this.#timers.push(systemClock.after(DIAL_MS, () => {
      if (this.#reached) return this.#fail(new Error("the server did not answer the WebTransport request"));
      const silence = `no answer in ${DIAL_MS / 1000} s: nothing is listening there, or UDP is blocked`;
      this.#fail(this.#failure ?? new Error(silence));
    }));
    addressesOf(plan.host).then((addresses) => {
      if (this.#over) return;
      this.#left = addresses.length;
      addresses.forEach((address, i) => {
        const start = () => this.#try(address).catch((error) => this.#fail(error));
        if (i === 0) start();
        else this.#timers.push(systemClock.after(i * STAGGER_MS, start));
      });
    }, (error) => this.#fail(error));
  }

  /** Rejects with an Error that says why in a few words. */
  get result(): Promise<Connection> {
    return this.#outcome.promise;
  }

  /** Whether the server has completed or refused a handshake, which shows that UDP gets through. */
  get reached(): boolean {
    return this.#reached || this.#refused;
  }

  async #try(address: string): Promise<void> {
    if (this.#reached) return;
    const conn = await this.#connect(address).catch((error) => this.#lose(error));
    if (!conn || this.#reached || this.#over) return;
    this.#reached = true;
    const quic = new QuicConnection(conn);
    const connection = this.#url.protocol === "https:"
      ? await connectWebTransport(quic, { url: this.#url, protocols: this.#plan.protocols })
      : quic;
    if (this.#over) return;
    this.#endpoints.delete(conn.endpoint);
    connection.closed.then(() => conn.endpoint.close());
    this.#end();
    this.#outcome.resolve(connection);
  }

  async #connect(address: string): Promise<Deno.QuicConn> {
    const { host, port, protocols, trust } = this.#plan;
    const [any, loopback] = isIP(address) === 6 ? ["::", "::1"] : ["0.0.0.0", "127.0.0.1"];
    const endpoint = new Deno.QuicEndpoint({ hostname: isLoopback(address) ? loopback : any });
    this.#endpoints.add(endpoint);
    return await Deno.connectQuic<false>({
      ...transportOptions(this.#plan),
      ...trustOptions(trust),
      endpoint,
      hostname: address,
      port,
      serverName: host,
      alpnProtocols: this.#url.protocol === "https:" ? [H3] : protocols,
    });
  }

  #lose(error: unknown): void {
    if (this.#reached) return;
    const message = messageOf(error);
    this.#refused ||= /by peer|handshake failed/.test(message);
    // An error of this machine's, such as having no IPv6, says less than the silence of the other addresses.
    if (message.includes("by peer")) this.#failure = error;
    // A certificate or a protocol that is wrong at one address is wrong at all.
    if (--this.#left === 0 || message.includes("handshake failed")) this.#fail(error);
  }

  readonly #abort = () => this.#fail(this.#plan.signal?.reason);

  #fail(error: unknown): void {
    this.#end();
    this.#outcome.reject(new Error(explain(messageOf(error), this.#plan), { cause: error }));
  }

  #end(): void {
    this.#over = true;
    this.#plan.signal?.removeEventListener("abort", this.#abort);
    for (const timer of this.#timers) timer.cancel();
    for (const endpoint of this.#endpoints) endpoint.close();
    this.#endpoints.clear();
  }
}

/** The hashes are missing from the types of `Deno.connectQuic`, but it takes them. */
function trustOptions({ ca, pin }: Trust): object {
  if (pin === undefined) return ca === undefined ? {} : { caCerts: [ca] };
  return {
    serverCertificateHashes: [{ algorithm: "sha-256", value: Uint8Array.from(Buffer.from(pin, "hex")) }],
  };
}

function explain(message: string, { trust, protocols }: Plan): string {
  if (NO_COMMON_ALPN.test(message)) {
    return `no protocol in common: the server speaks none of ${protocols.join(", ")} on this transport`;
  }
  const problem = /invalid peer certificate: (.*)/.exec(message)?.[1];
  if (problem === undefined) return message;
  // A pinned certificate is refused for its dates too, and only this problem means that it is another one.
  return distrust(problem, problem === "UnknownIssuer" ? trust : {});
}
