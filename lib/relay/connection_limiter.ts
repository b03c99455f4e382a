import type { Limits } from "../limits.ts";
import { networkOf } from "../transport/addresses.ts";
import type { Connection } from "../transport/mod.ts";

/** The open connections, within the limits on their number. */
export class ConnectionLimiter {
  readonly connections: Set<Connection> = new Set();
  readonly #limits: Limits;
  readonly #byNetwork = new Map<string, number>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Counts a connection until it ends, or returns the limit that forbids it. */
  admit(connection: Connection): "sessions" | "sessionsPerAddress" | undefined {
    const network = networkOf(connection.remoteHost);
    const count = this.#byNetwork.get(network) ?? 0;
    if (this.connections.size >= this.#limits.sessions) return "sessions";
    if (count >= this.#limits.sessionsPerAddress) return "sessionsPerAddress";
    this.connections.add(connection);
    this.#byNetwork.set(network, count + 1);
    connection.closed.then(() => {
      this.connections.delete(connection);
      const left = this.#byNetwork.get(network)! - 1;
      if (left > 0) this.#byNetwork.set(network, left);
      else this.#byNetwork.delete(network);
    });
    return undefined;
  }
}
