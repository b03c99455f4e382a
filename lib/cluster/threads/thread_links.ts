import type { Hub, NetworkScope, ThreadReach } from "../../hub/mod.ts";
import type { ShapeProfile } from "../../shape/core.ts";
import type { Connection } from "../../transport/connection.ts";
import { SessionCode } from "../../wire/mod.ts";
import { Link, type LinkContext } from "../link.ts";
import { THROUGH_FIRST_THREAD } from "../ring_guard.ts";
import type { News } from "./siblings.ts";

/** How long subscribers wait for a track that another thread has stopped sending because too much was queued. */
const GRACE_MS = 2000;

/** How connections between threads are made. */
export interface Pipes {
  /** A new connection, and its far end as something that can be sent to another thread. */
  open(): { connection: Connection; end: Transferable };
  accept(end: Transferable): Connection;
  /** How another thread's subscriptions are served. */
  readonly profile: ShapeProfile;
}

type Dial = Extract<News, { kind: "dial" }>;

/** One thread's links to the others, and theirs to it: one for each thread, scope and reach. */
export class ThreadLinks {
  readonly context: LinkContext;
  readonly #pipes: Pipes;
  readonly #closing = new AbortController();
  readonly #connections = new Set<Connection>();
  readonly #links = new WeakMap<NetworkScope, Map<string, Link>>();

  constructor(hub: Hub, pipes: Pipes, tell: (thread: number, dial: Dial) => void) {
    this.#pipes = pipes;
    this.context = {
      hub,
      betweenThreads: true,
      active: new Map(),
      signal: this.#closing.signal,
      dial: ({ url: { searchParams: query } }) => {
        const { connection, end } = pipes.open();
        const reach = query.get("reach") as ThreadReach;
        tell(Number(query.get("thread")), { kind: "dial", path: JSON.parse(query.get("path")!), reach, end });
        return Promise.resolve(this.#keep(connection));
      },
    };
  }

  /** The link that brings a thread's own publishers, or with the reach `outside` those of other relays. */
  to(thread: number, scope: NetworkScope, reach: ThreadReach): Link {
    const { path } = scope;
    const key = `${thread} ${reach} ${path}`;
    const links = this.#links.get(scope) ?? new Map<string, Link>();
    const query = () => new URLSearchParams({ thread: String(thread), reach, path: JSON.stringify(path) });
    const link = links.get(key) ?? this.context.active.get(key) ?? new Link(this.context, {
      key,
      path,
      grace: GRACE_MS,
      destination: () => ({ url: new URL(`moqt://thread/?${query()}`) }),
      ...reach === "outside" ? { guard: THROUGH_FIRST_THREAD } : { distance: "sibling" },
    });
    this.#links.set(scope, links.set(key, link));
    return link;
  }

  /** Serves a link that another thread has dialled. */
  accept({ path, reach, end }: Dial): Promise<void> {
    const { profile } = this.#pipes;
    return this.context.hub.serveThread(this.#keep(this.#pipes.accept(end)), { path, reach, profile });
  }

  close(): void {
    this.#closing.abort();
    for (const connection of this.#connections) connection.close(SessionCode.NO_ERROR, "");
  }

  #keep(connection: Connection): Connection {
    this.#connections.add(connection);
    connection.closed.then(() => this.#connections.delete(connection));
    return connection;
  }
}
