/** One UDP port that serves raw QUIC and WebTransport. */

import { setTimeout as delay } from "node:timers/promises";
import { yieldTurn } from "../event_loop.ts";
import { type Address, formatAddress } from "../address.ts";
import { systemClock } from "../clock.ts";
import { type Limits, limitsOf } from "../limits.ts";
import type { Meter } from "../meter.ts";
import { AddressShares, type Evict } from "./addresses.ts";
import type { Certificate } from "./certificate.ts";
import type { Connection } from "./connection.ts";
import type { Engine } from "./engine.ts";
import { bindFailure, log, messageOf } from "./log.ts";
import { type Congestion, NO_COMMON_ALPN, QuicConnection, transportOptions } from "./quic/connection.ts";
import { bindEndpoints, type Endpoint, joinEndpoint } from "./quic/endpoint.ts";
import { UdpSockets } from "./quic/udp_sockets.ts";
import { sharePort, udpSocketsOn } from "./shared_port.ts";
import { ErrorCode, H3 } from "./webtransport/codes.ts";
import { acceptWebTransport } from "./webtransport/server.ts";

/** Options of {@linkcode listen}. */
export interface ListenOptions {
  /** `localhost` means both 127.0.0.1 and ::1. */
  hostname: string;
  /** 0 picks a free one. */
  port: number;
  certificate: Certificate;
  /** The ALPNs of raw QUIC, which are also the WebTransport protocols. The first is preferred. */
  protocols: readonly string[];
  /** Deno's by default. */
  engine?: Engine;
  /** BBR by default, which keeps a link busy through random loss. */
  congestion?: Congestion;
  /** Of these limits the listener applies those on handshakes, addresses, streams and HTTP/3. */
  limits?: Partial<Limits>;
  /** The origins whose pages may connect. Absent when any may. */
  origins?: readonly string[];
  meter?: Meter;
  /** Takes each connection once its handshakes are done. */
  onConnection(connection: Connection): void;
}

/** A port that has been bound. */
export interface Listener {
  readonly port: number;
  readonly sockets: UdpSockets;
  /** Lets other threads join the port, and returns the addresses for them to join. */
  share(): Address[];
  /** Begins to answer. On a shared port all threads must have joined, since each that joins takes clients from the others. */
  open(): void;
  /** Shows `certificate` to new clients. Open connections carry on. */
  setCertificate(certificate: Certificate): void;
  /** Refuses new clients from now on. Open connections carry on. */
  drain(): void;
  /** Stops accepting, and closes the connections that are still open with code 0. The socket stays. */
  stop(): Promise<void>;
  /** As `stop`, and the port can then be served again. The threads that have joined it must have ended. */
  close(): Promise<void>;
}

const SHUTTING_DOWN = "the server is shutting down";

const NO_QUIC = 'QUIC needs the flag --unstable-net, or "unstable": ["net"] in deno.json';

/** How long the sockets of threads that have ended may take to close. */
const VACATE_MS = 2000;

/** Starts serving. Throws an Error of one line if the address cannot be bound. */
export function listen(options: ListenOptions): Listener {
  const listener = bindListener(options);
  try {
    listener.open();
  } catch (error) {
    listener.close();
    throw error;
  }
  return listener;
}

/** Binds the address, or joins the sockets that another thread has `shared`. Throws an Error of one line if it cannot. */
export function bindListener(options: ListenOptions, shared?: readonly Address[]): Listener {
  try {
    if (!("QuicEndpoint" in Deno)) throw new Error(NO_QUIC);
    return new PortListener(shared?.map(joinEndpoint) ?? bindEndpoints(options), options);
  } catch (error) {
    throw new Error(`cannot listen on UDP ${formatAddress(options)}: ${bindFailure(error)}`, {
      cause: error,
    });
  }
}

class PortListener implements Listener {
  readonly port: number;
  sockets: UdpSockets;
  readonly #endpoints: Endpoint[];
  readonly #options: ListenOptions;
  /** The QUIC connections that have no WebTransport session yet. */
  readonly #opening = new Set<Deno.QuicConn>();
  readonly #connections = new Set<Connection>();
  readonly #limits: Limits;
  readonly #shares: AddressShares;
  #handshakes = 0;
  #draining = false;
  #isShared = false;
  #stopped?: Promise<void>;
  #closed?: Promise<void>;

  constructor(endpoints: Endpoint[], options: ListenOptions) {
    this.port = endpoints[0]!.port;
    this.sockets = new UdpSockets(this.port);
    this.#endpoints = endpoints;
    this.#options = options;
    this.#limits = limitsOf(options.limits);
    this.#shares = new AddressShares(this.#limits);
  }

  share(): Address[] {
    sharePort("udp", this.port);
    this.#isShared = true;
    return this.#endpoints.map(({ address }) => address);
  }

  open(): void {
    if (this.#isShared) this.sockets = new UdpSockets(this.port);
    this.setCertificate(this.#options.certificate);
    for (const endpoint of this.#endpoints) endpoint.accept(this.#take);
  }

  setCertificate({ cert, key }: Certificate): void {
    if (this.#stopped) return;
    const alpnProtocols = [...this.#options.protocols, H3];
    const settings = {
      ...transportOptions({
        maxStreams: this.#limits.streams,
        congestion: this.#options.congestion ?? "bbr",
      }),
      alpnProtocols,
      cert,
      key,
    };
    try {
      for (const endpoint of this.#endpoints) endpoint.configure(settings);
    } catch (error) {
      throw new Error(`cannot use the certificate: ${messageOf(error)}`, { cause: error });
    }
  }

  drain(): void {
    this.#draining = true;
  }

  stop(): Promise<void> {
    return this.#stopped ??= this.#stop();
  }

  close(): Promise<void> {
    return this.#closed ??= this.#close();
  }

  async #stop(): Promise<void> {
    this.#draining = true;
    for (const connection of this.#connections) connection.close(0, SHUTTING_DOWN);
    for (const conn of this.#opening) conn.close({ closeCode: 0, reason: SHUTTING_DOWN });
    await Promise.all([...this.#connections].map(({ closed }) => closed));
  }

  async #close(): Promise<void> {
    await this.stop();
    // A thread's sockets close a moment after it has ended, and until then take their part of the port's packets.
    const deadline = systemClock.now() + VACATE_MS;
    const isOccupied = () => this.#isShared && udpSocketsOn(this.port) > this.#endpoints.length;
    while (isOccupied() && systemClock.now() < deadline) await delay(2);
    await Promise.all(this.#endpoints.map((endpoint) => endpoint.release()));
  }

  readonly #take = async (incoming: Deno.QuicIncoming): Promise<void> => {
    if (this.#draining || this.#handshakes >= this.#limits.handshakes) {
      this.#options.meter?.refuse(this.#draining ? "draining" : "handshakes");
      return incoming.refuse();
    }
    this.#admit(incoming);
    // QUIC reads only a few packets in each turn of the event loop. With a crowd's handshakes in one turn the
    // socket overflows, and running sessions stall for seconds.
    await yieldTurn();
  };

  async #admit(incoming: Deno.QuicIncoming): Promise<void> {
    this.#handshakes++;
    const connection = await this.#handshake(incoming).catch((error) => this.#report(messageOf(error)));
    this.#handshakes--;
    if (!connection) return;
    if (this.#stopped) return connection.close(0, SHUTTING_DOWN);
    this.#connections.add(connection);
    connection.closed.then(() => this.#connections.delete(connection));
    try {
      this.#options.onConnection(connection);
    } catch (error) {
      log.error("Could not take the connection from {peer}: {error}", { peer: connection.remoteHost, error });
      connection.close(1, "internal error");
    }
  }

  #report(cause: string): void {
    if (!NO_COMMON_ALPN.test(cause)) return log.debug("A QUIC handshake failed: {cause}", { cause });
    this.#options.meter?.refuse("draft");
    // Deno does not reveal the client's ALPNs, and reading `incoming.remoteAddr` refuses the connection.
    log.warn("Refused raw QUIC from a client: it offers none of {supported}, which this server speaks", {
      supported: this.#options.protocols,
    });
  }

  async #handshake(incoming: Deno.QuicIncoming): Promise<Connection | null> {
    const conn = await incoming.accept();
    const { protocols, origins, meter } = this.#options;
    const evict: Evict = (limit) => {
      meter?.refuse(limit);
      conn.close({ closeCode: ErrorCode.excessiveLoad, reason: "this address has too many connections" });
    };
    const place = this.#shares.enter(conn.remoteAddr.hostname, conn.protocol === H3 ? evict : undefined);
    conn.closed.then(place.leave, place.leave);
    if (conn.protocol !== H3) return new QuicConnection(conn);
    this.#opening.add(conn);
    if (this.#stopped) conn.close({ closeCode: 0, reason: SHUTTING_DOWN });
    return await acceptWebTransport(conn, { protocols, origins, meter, limits: this.#limits }).finally(() => {
      this.#opening.delete(conn);
      place.settle();
    });
  }
}
