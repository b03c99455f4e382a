/** One UDP port that serves raw QUIC and WebTransport. */

import { setTimeout as delay } from "node:timers/promises";
import { type Address, formatAddress } from "../address.ts";
import { systemClock } from "../clock.ts";
import { type Limits, limitsOf } from "../limits.ts";
import type { Meter } from "../meter.ts";
import { AddressShares, type Evict } from "./addresses.ts";
import type { Certificate } from "./certificate.ts";
import type { Connection } from "./connection.ts";
import { HandshakePlaces } from "./handshake_places.ts";
import { ignore } from "./ignore.ts";
import { bindFailure, log, messageOf } from "./log.ts";
import type { BindPort, Knock, Port } from "./port.ts";
import { type Congestion, NO_COMMON_ALPN } from "./quic/connection.ts";
import { bindDenoPort } from "./quic/port.ts";
import { UdpSockets } from "./quic/udp_sockets.ts";
import type { QuicLayer } from "./quic_layer.ts";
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
  /** What `loadEngine` gives. Deno's by default. */
  engine?: BindPort;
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
    return new PortListener((options.engine ?? bindDenoPort)(options, shared), options);
  } catch (error) {
    throw new Error(`cannot listen on UDP ${formatAddress(options)}: ${bindFailure(error)}`, {
      cause: error,
    });
  }
}

class PortListener implements Listener {
  readonly port: number;
  sockets: UdpSockets;
  readonly #port: Port;
  readonly #options: ListenOptions;
  /** The QUIC connections that have no WebTransport session yet. */
  readonly #opening = new Set<QuicLayer>();
  readonly #connections = new Set<Connection>();
  readonly #limits: Limits;
  readonly #shares: AddressShares;
  readonly #places: HandshakePlaces;
  #handshakes = 0;
  #draining = false;
  #isShared = false;
  #stopped?: Promise<void>;
  #closed?: Promise<void>;

  constructor(port: Port, options: ListenOptions) {
    this.port = port.addresses[0]!.port;
    this.sockets = new UdpSockets(this.port);
    this.#port = port;
    this.#options = options;
    this.#limits = limitsOf(options.limits);
    this.#shares = new AddressShares(this.#limits);
    this.#places = new HandshakePlaces(this.#limits);
  }

  share(): Address[] {
    sharePort("udp", this.port);
    this.#isShared = true;
    return [...this.#port.addresses];
  }

  open(): void {
    if (this.#isShared) this.sockets = new UdpSockets(this.port);
    this.setCertificate(this.#options.certificate);
    this.#port.accept(this.#take);
  }

  setCertificate(certificate: Certificate): void {
    if (this.#stopped) return;
    const { protocols, congestion = "bbr" } = this.#options;
    try {
      this.#port.configure({
        certificate,
        alpns: [...protocols, H3],
        congestion,
        maxStreams: this.#limits.streams,
      });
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
    for (const quic of this.#opening) quic.close(0, SHUTTING_DOWN);
    await Promise.all([...this.#connections].map(({ closed }) => closed));
    await this.#port.settle?.();
  }

  async #close(): Promise<void> {
    await this.stop();
    // A thread's sockets close a moment after it has ended, and until then take their part of the port's packets.
    const deadline = systemClock.now() + VACATE_MS;
    const isOccupied = () => this.#isShared && udpSocketsOn(this.port) > this.#port.addresses.length;
    while (isOccupied() && systemClock.now() < deadline) await delay(2);
    await this.#port.release();
  }

  readonly #take = (knock: Knock): void => {
    if (this.#draining) return this.#refuse(knock, "draining");
    const { source } = knock;
    const isFull = this.#handshakes >= this.#limits.handshakes;
    const leave = isFull ? undefined : source ? this.#places.take(source) : ignore;
    if (leave) this.#admit(knock.accept().finally(leave));
    else if (source && !source.proven) source.retry();
    else this.#refuse(knock, "handshakes");
  };

  #refuse(knock: Knock, reason: "draining" | "handshakes"): void {
    this.#options.meter?.refuse(reason);
    knock.refuse();
  }

  async #admit(handshake: Promise<QuicLayer>): Promise<void> {
    this.#handshakes++;
    const connection = await handshake.then((quic) => this.#upgrade(quic))
      .catch((error) => this.#report(messageOf(error)));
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
    // Neither engine reveals the client's ALPNs, and Deno's does not reveal its address.
    log.warn("Refused raw QUIC from a client: it offers none of {supported}, which this server speaks", {
      supported: this.#options.protocols,
    });
  }

  /** Counts the connection for its address, and waits for its WebTransport session if it is to have one. */
  async #upgrade(quic: QuicLayer): Promise<Connection | null> {
    const { protocols, origins, meter } = this.#options;
    const evict: Evict = (limit) => {
      meter?.refuse(limit);
      quic.close(ErrorCode.excessiveLoad, "this address has too many connections");
    };
    const place = this.#shares.enter(quic.remoteHost, quic.protocol === H3 ? evict : undefined);
    quic.closed.then(place.leave);
    if (quic.protocol !== H3) return quic;
    this.#opening.add(quic);
    if (this.#stopped) quic.close(0, SHUTTING_DOWN);
    return await acceptWebTransport(quic, { protocols, origins, meter, limits: this.#limits }).finally(() => {
      this.#opening.delete(quic);
      place.settle();
    });
  }
}
