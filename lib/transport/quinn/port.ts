/** A UDP port that the quinn engine serves. */

import { setTimeout as delay } from "node:timers/promises";
import type { Address } from "../../address.ts";
import { systemClock } from "../../clock.ts";
import { bindEach, type Knock, type Port, type PortSettings } from "../port.ts";
import { QuinnConnection } from "./connection.ts";
import { Kind, loadLibrary, NONE, Verdict } from "./library.ts";
import { Reactor } from "./reactor.ts";
import { Turnstile } from "./turnstile.ts";

/** How long a port stays for peers whose first CONNECTION_CLOSE was lost. QUIC allows three probe timeouts. */
const CLOSING_MS = 1000;

/** How long a handshake may take. A client that keeps sending would never meet the idle timeout. */
const HANDSHAKE_MS = 10_000;

const encoder = new TextEncoder();

/** Binds the address, or joins the sockets that another thread has `shared`. */
export function bindQuinnPort(address: Address, shared?: readonly Address[]): Port {
  return new QuinnPort(address, shared);
}

class QuinnPort implements Port {
  readonly addresses: readonly Address[];
  #reactor = new Reactor(loadLibrary());
  /** The connections whose handshake is under way, each with the means to give it up. */
  readonly #handshakes = new Map<number, (cause: string) => void>();
  /** A client passes it twice: before its key exchange, and before its session is set up. */
  readonly #turnstile = new Turnstile();

  constructor(address: Address, shared?: readonly Address[]) {
    try {
      this.addresses = shared?.map((each) => this.#bind(each, true)) ??
        bindEach(address, { bind: (each) => this.#bind(each, false), undo: () => this.#unbind() });
    } catch (error) {
      this.#reactor.destroy();
      throw error;
    }
  }

  configure({ certificate: { cert, key }, alpns, congestion, maxStreams }: PortSettings): void {
    const { library, handle } = this.#reactor;
    const texts = encoder.encode([cert, key, alpns.join("\n")].join("\0"));
    if (library.sluice_configure(handle, texts, texts.length, congestion === "bbr", maxStreams) === NONE) {
      throw new Error(this.#reactor.nextText());
    }
  }

  accept(take: (knock: Knock) => void): void {
    const reactor = this.#reactor;
    reactor.start((id, host, proven) => {
      const answer = (verdict: number) => reactor.library.sluice_answer(reactor.touch(), id, verdict);
      take({
        source: { host, proven, retry: () => answer(Verdict.retry) },
        refuse: () => answer(Verdict.refuse),
        accept: () => {
          const handshake = this.#handshake(id, host);
          this.#turnstile.pass(() => answer(Verdict.accept));
          return handshake;
        },
      });
    });
  }

  async settle(): Promise<void> {
    const reactor = this.#reactor;
    for (const giveUp of this.#handshakes.values()) giveUp("the server is shutting down");
    reactor.hurry();
    const deadline = systemClock.now() + CLOSING_MS;
    while (reactor.library.sluice_link_count(reactor.handle) > 0 && systemClock.now() < deadline) {
      await delay(5);
    }
  }

  release(): Promise<void> {
    return this.#reactor.destroy();
  }

  #bind({ hostname, port }: Address, join: boolean): Address {
    const { library, handle } = this.#reactor;
    const host = encoder.encode(hostname);
    const bound = library.sluice_bind(handle, host, host.length, port, join);
    if (bound !== NONE) return { hostname, port: bound };
    // Rust's kinds of errors have the names of Deno's.
    const [name, message] = this.#reactor.nextText().split("\n");
    throw Object.assign(new Error(message), { name });
  }

  #unbind(): void {
    this.#reactor.destroy();
    this.#reactor = new Reactor(loadLibrary());
  }

  #handshake(id: number, host: string): Promise<QuinnConnection> {
    const reactor = this.#reactor;
    return new Promise((resolve, reject) => {
      const timer = systemClock.after(HANDSHAKE_MS, () => giveUp("it took too long"));
      const end = () => {
        timer.cancel();
        this.#handshakes.delete(id);
      };
      const giveUp = (cause: string) => {
        end();
        reactor.links.delete(id);
        // The first call acts on a client that has yet to be accepted, and the second on one that has been.
        reactor.library.sluice_answer(reactor.touch(), id, Verdict.refuse);
        reactor.library.sluice_close(reactor.handle, id, 0, null, 0);
        reject(new Error(cause));
      };
      let protocol: string | undefined;
      const handOver = () => {
        if (!this.#handshakes.has(id)) return;
        end();
        resolve(new QuinnConnection(reactor, id, { protocol: protocol!, host }));
      };
      this.#handshakes.set(id, giveUp);
      reactor.links.set(id, {
        hear: (kind, stream, value, text) => {
          if (kind === Kind.connected) {
            protocol = text;
            this.#turnstile.pass(handOver);
          }
          if (kind !== Kind.closed) return;
          if (protocol === undefined) return giveUp(text);
          // What the client sent before it closed can be read only in this turn.
          handOver();
          reactor.links.get(id)!.hear(kind, stream, value, text);
        },
      });
    });
  }
}
