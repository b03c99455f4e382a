/**
 * Deno's QUIC endpoints, kept for reuse. A closed endpoint holds its port until it is collected, so one that is no
 * longer needed is left open and idle instead, and is handed to the next listener on its address.
 */

import { type Address, formatAddress, isWildcard, PORT_ATTEMPTS } from "../../address.ts";
import { systemClock, within } from "../../clock.ts";
import { ignore } from "../ignore.ts";
import { moveUdpSocket } from "../shared_port.ts";

/** Beyond so many idle endpoints the oldest is closed, since each holds a socket. */
const MAX_IDLE = 32;

/** How long an endpoint has to get its own packet. */
const WAKE_MS = 1000;

/** The idle endpoints by their address, oldest first. */
const idle = new Map<string, Endpoint>();

/** Makes an endpoint on a port that another thread has bound and shared. */
export function joinEndpoint({ hostname, port }: Address): Endpoint {
  for (let attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
    const quic = new Deno.QuicEndpoint({ hostname, port: 0 });
    if (moveUdpSocket({ from: quic.addr.port, to: port })) return new Endpoint(quic, hostname);
    quic.close();
  }
  throw new Error("its socket cannot be found among the process's first 1,024 descriptors");
}

/** Binds an address, or takes the idle endpoint that has it. */
export function bindEndpoint(address: Address): Endpoint {
  const kept = idle.get(formatAddress(address));
  idle.delete(formatAddress(address));
  return kept ?? new Endpoint(new Deno.QuicEndpoint(address), address.hostname);
}

/** One bound UDP socket. */
export class Endpoint {
  readonly address: Address;
  readonly port: number;
  readonly #key: string;
  readonly #quic: Deno.QuicEndpoint;
  /** Old listeners are kept, since garbage collecting one takes the present certificate off its endpoint. */
  readonly #listeners: Deno.QuicListener[] = [];
  #accepting?: Promise<void>;
  #releasing = false;

  constructor(quic: Deno.QuicEndpoint, hostname: string) {
    this.#quic = quic;
    this.port = quic.addr.port;
    this.address = { hostname, port: this.port };
    this.#key = formatAddress(this.address);
  }

  /** Sets the certificate and the terms for new clients. */
  configure(settings: Deno.QuicListenOptions): void {
    this.#listeners.push(this.#quic.listen(settings));
  }

  /** Hands each new client to `take`, one at a time, until `release`. It must have been configured. */
  accept(take: (incoming: Deno.QuicIncoming) => Promise<void>): void {
    this.#releasing = false;
    this.#accepting = this.#acceptAll(take);
  }

  /** Stops accepting, and leaves the port to the next listener. The endpoint then keeps no process alive. */
  async release(): Promise<void> {
    this.#releasing = true;
    if (this.#accepting && !await this.#wake(this.#accepting)) return this.#quic.close();
    this.#accepting = undefined;
    this.#listeners.at(-1)?.stop();
    idle.set(this.#key, this);
    for (const [key, oldest] of idle.entries().take(Math.max(0, idle.size - MAX_IDLE))) {
      idle.delete(key);
      oldest.#quic.close();
    }
  }

  async #acceptAll(take: (incoming: Deno.QuicIncoming) => Promise<void>): Promise<void> {
    // A listener takes all its endpoint's clients, whichever certificate is current.
    const listener = this.#listeners.at(-1)!;
    // `incoming` fails only when the endpoint has closed.
    for (let incoming; (incoming = await listener.incoming().catch(() => null));) {
      if (this.#releasing) return incoming.refuse();
      await take(incoming);
    }
  }

  /** Deno cannot cancel the wait for a client, which keeps the process alive. So the endpoint dials itself. */
  async #wake(accepting: Promise<void>): Promise<boolean> {
    const { addr } = this.#quic;
    const loopback = addr.hostname.includes(":") ? "::1" : "127.0.0.1";
    const own = { hostname: isWildcard(addr) ? loopback : addr.hostname, port: this.port };
    // Without this check, a narrow --allow-net would make Deno prompt.
    if (Deno.permissions.querySync({ name: "net", host: formatAddress(own) }).state !== "granted") {
      return false;
    }
    const dial = async () =>
      await Deno.connectQuic({ ...own, endpoint: this.#quic, alpnProtocols: ["wake"] });
    const refused = dial().catch(ignore);
    return await within(systemClock, WAKE_MS, Promise.all([accepting, refused])) !== undefined;
  }
}
