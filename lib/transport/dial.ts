/** Connecting to a `moqt://` or an `https://` URL. */

import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { isLoopback, withoutBrackets } from "../address.ts";
import { systemClock, type Timer } from "../clock.ts";
import type { Connection } from "./connection.ts";
import { messageOf } from "./log.ts";
import { type Congestion, NO_COMMON_ALPN, QuicConnection, transportOptions } from "./quic/connection.ts";
import { type Target, type Trust, trustFor } from "./trust.ts";
import { connectWebTransport } from "./webtransport/client.ts";
import { H3 } from "./webtransport/codes.ts";

/** Options of {@linkcode dial}. */
export interface DialOptions {
  /** The ALPNs or WebTransport protocols to offer. */
  protocols: string[];
  /** PEM certificates to trust beside the system's roots. */
  ca?: string;
  /** The SHA-256 of the only certificate to accept, in hex with or without colons. It overrides `ca`. */
  fingerprint?: string;
  /** Cubic by default. */
  congestion?: Congestion;
  /** How many streams of each kind the server may have open. */
  maxStreams?: number;
  /** Gives up the attempt. It has no effect on a connection that has been made. */
  signal?: AbortSignal;
}

const TIMEOUT_MS = 5000;
/** The head start of each address over the next, as RFC 8305 recommends. */
const STAGGER_MS = 250;

/**
 * Connects by raw QUIC to a `moqt://` URL or by WebTransport to an `https://` one. Given neither `ca` nor
 * `fingerprint`, it asks a loopback host for `/certificate.sha256` on the same TCP port and pins that.
 * Rejects with an Error of one line, or with the signal's reason.
 */
export async function dial(url: URL, options: DialOptions): Promise<Connection> {
  // Errors leave out the path and the query, which may hold a token.
  if (url.protocol !== "moqt:" && url.protocol !== "https:") {
    throw new Error(`cannot connect to a ${url.protocol} URL: use moqt:// or https://`);
  }
  if (!url.hostname) throw new Error("cannot connect to a URL without a host");
  const host = withoutBrackets(url.hostname.toLowerCase());
  const target = { host, port: Number(url.port || 443) };
  let trust: Trust = {};
  try {
    options.signal?.throwIfAborted();
    trust = await trustFor(target, options);
    options.signal?.throwIfAborted();
    return await new Attempt(url, { ...options, ...target, trust }).result;
  } catch (error) {
    options.signal?.throwIfAborted();
    const cause = explain(messageOf(error), trust, options);
    throw new Error(`cannot connect to ${url.hostname}:${target.port}: ${cause}`, { cause: error });
  }
}

function explain(message: string, trust: Trust, { protocols, fingerprint }: DialOptions): string {
  if (NO_COMMON_ALPN.test(message)) {
    return `no protocol in common: the server speaks none of ${protocols.join(", ")} on this transport`;
  }
  const problem = /invalid peer certificate: (.*)/.exec(message)?.[1];
  if (problem === undefined) return message.replace(/\p{Cc}+/gu, " ");
  if (/expired/i.test(problem)) return "its certificate has expired";
  if (trust.serverCertificateHashes && problem === "UnknownIssuer") {
    return fingerprint === undefined
      ? "its certificate is not the one named at /certificate.sha256: pass --ca FILE or --fingerprint HEX"
      : "its certificate does not match the fingerprint";
  }
  return `its certificate is not trusted (${problem}): pass --ca FILE or --fingerprint HEX`;
}

async function addressesOf(host: string): Promise<string[]> {
  if (isIP(host)) return [host];
  if (host === "localhost") return ["127.0.0.1", "::1"];
  const found = await lookup(host, { all: true }).catch((error) => {
    throw new Error(`the name does not resolve (${error.code ?? messageOf(error)})`);
  });
  // IPv4 and IPv6 addresses alternate, so that a broken family delays the other by only one head start.
  const turns = { 4: 0, 6: 0 } as Record<number, number>;
  const ranked = found.map(({ address, family }) => ({ address, turn: turns[family]!++ }));
  return [...new Set(ranked.sort((a, b) => a.turn - b.turn).map(({ address }) => address))];
}

type Plan = DialOptions & Target & { trust: Trust };

/** A race among a host's addresses, each from an endpoint of its own, since only closing it cancels an attempt. */
class Attempt {
  readonly #url: URL;
  readonly #plan: Plan;
  readonly #outcome = Promise.withResolvers<Connection>();
  readonly #endpoints = new Set<Deno.QuicEndpoint>();
  readonly #timers: Timer[] = [];
  /** How many addresses have not failed. */
  #left = 0;
  #failure?: unknown;
  #reached = false;
  #over = false;

  constructor(url: URL, plan: Plan) {
    this.#url = url;
    this.#plan = plan;
    plan.signal?.addEventListener("abort", this.#abort);
    this.#timers.push(systemClock.after(TIMEOUT_MS, () => {
      if (this.#reached) return this.#fail(new Error("the server did not answer the WebTransport request"));
      const silence = `no answer in ${TIMEOUT_MS / 1000} s: nothing is listening there, or UDP is blocked`;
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

  get result(): Promise<Connection> {
    return this.#outcome.promise;
  }

  async #try(address: string): Promise<void> {
    if (this.#reached) return;
    const conn = await this.#connect(address).catch((error) => this.#lose(error));
    if (!conn || this.#reached || this.#over) return;
    this.#reached = true;
    const connection = this.#url.protocol === "https:"
      ? await connectWebTransport(conn, { url: this.#url, protocols: this.#plan.protocols })
      : new QuicConnection(conn);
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
      ...trust,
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
    // An error of this machine's, such as having no IPv6, says less than the silence of the other addresses.
    if (message.includes("by peer")) this.#failure = error;
    // A certificate or a protocol that is wrong at one address is wrong at all.
    if (--this.#left === 0 || message.includes("handshake failed")) this.#fail(error);
  }

  readonly #abort = () => this.#fail(this.#plan.signal?.reason);

  #fail(error: unknown): void {
    this.#end();
    this.#outcome.reject(error);
  }

  #end(): void {
    this.#over = true;
    this.#plan.signal?.removeEventListener("abort", this.#abort);
    for (const timer of this.#timers) timer.cancel();
    for (const endpoint of this.#endpoints) endpoint.close();
    this.#endpoints.clear();
  }
}
