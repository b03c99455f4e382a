import type { Limits } from "../limits.ts";
import { type Counter, LocalCounter, SharedCounter } from "../threads/counter.ts";
import type { ThreadPlace } from "../threads/place.ts";
import { networkOf } from "../transport/addresses.ts";
import type { Connection } from "../transport/mod.ts";

/** The key under which all connections are counted. No network has it. */
const ALL = "*";

/** One thread's open connections, within the limits on their number in the whole relay. */
export class ConnectionLimiter {
  readonly connections: Set<Connection> = new Set();
  readonly #limits: Limits;
  readonly #counter: Counter;

  constructor(limits: Limits, thread?: ThreadPlace) {
    this.#limits = limits;
    this.#counter = thread ? new SharedCounter(thread.memory.sessions) : new LocalCounter();
  }

  /** Counts a connection until it ends, or returns the limit that forbids it. */
  admit(connection: Connection): "sessions" | "sessionsPerAddress" | undefined {
    const network = networkOf(connection.remoteHost);
    if (!this.#take(ALL, this.#limits.sessions)) return "sessions";
    if (!this.#take(network, this.#limits.sessionsPerAddress)) {
      this.#counter.add(ALL, -1);
      return "sessionsPerAddress";
    }
    this.connections.add(connection);
    connection.closed.then(() => {
      this.connections.delete(connection);
      for (const key of [ALL, network]) this.#counter.add(key, -1);
    });
    return undefined;
  }

  /** The place is taken before the limit is checked, so that two threads cannot both have the last. */
  #take(key: string, limit: number): boolean {
    if (this.#counter.add(key, 1) <= limit) return true;
    this.#counter.add(key, -1);
    return false;
  }
}
