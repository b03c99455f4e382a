import { Inbox } from "../inbox.ts";
import type { CloseInfo } from "../transport/connection.ts";
import { compare, FIRST, type Location, MAX_ID, type NamespaceText, predecessor } from "../wire/mod.ts";
import type { Client, NamespaceEvent } from "./client.ts";
import { DeliveryError } from "./delivery_error.ts";
import type { FetchOptions, FetchReader } from "./fetch_reader.ts";
import { describeGap, type Gap } from "./gaps/mod.ts";
import type { PublishOptions } from "./publisher.ts";
import { ReconnectingReader } from "./reconnecting_reader.ts";
import { ReconnectingWriter } from "./reconnecting_writer.ts";
import type { SessionSeries } from "./session_series.ts";
import { beginningOf, type SubscribeOptions } from "./subscribe_options.ts";

/** How long a relay may hold a renewed subscription until the track has a publisher again. */
const PUBLISHER_WAIT_MS = 30_000;

/**
 * A client that outlasts its sessions. On GOAWAY it opens the next before it leaves the present one, and one that is lost
 * it replaces for as long as that takes. Its subscriptions, tracks and announcements go on across them.
 */
export class ReconnectingClient {
  /** Settles when a session has ended and none will follow: after `close`, or a refusal such as `UNAUTHORIZED`. */
  readonly closed: Promise<CloseInfo>;
  readonly #sessions: SessionSeries;

  /**
   * @internal
   * @ignore
   */
  constructor(sessions: SessionSeries) {
    this.#sessions = sessions;
    this.closed = sessions.closed;
  }

  /** The newest session, which may have ended. */
  get session(): Client {
    return this.#sessions.client;
  }

  /** Whether any session is open. */
  get connected(): boolean {
    return this.#sessions.connected;
  }

  /** Tells the relay that this client has tracks in the namespace. Resolves with a function that withdraws it. */
  async announce(namespace: NamespaceText): Promise<() => void> {
    const stop = new AbortController();
    let withdraw: (() => void) | undefined;
    const first = async (client: Client) => {
      withdraw = await client.announce(namespace);
      if (stop.signal.aborted) withdraw();
    };
    const later = (client: Client) =>
      first(client).catch((error) => {
        if (!client.isOpen) throw error;
        if (!client.goingAway) {
          this.#sessions.notify(`a new session refused an announcement: ${error.message}`);
        }
      });
    await this.#sessions.establish({ first, later }, stop.signal);
    return () => {
      stop.abort();
      withdraw?.();
    };
  }

  /** Begins a track. */
  async publish(
    namespace: NamespaceText,
    name: string,
    options: PublishOptions = {},
  ): Promise<ReconnectingWriter> {
    const writer = new ReconnectingWriter(this.#sessions, namespace, { ...options, name });
    await writer.start();
    return writer;
  }

  /** Subscribes to a track, in order unless `ordered` is false. What passed between two sessions is fetched. */
  async subscribe(
    namespace: NamespaceText,
    name: string,
    options: SubscribeOptions = {},
  ): Promise<ReconnectingReader> {
    const reliable = options.delivery === "reliable";
    let established = false;
    const reader = new ReconnectingReader(this.#sessions, {
      namespace,
      name,
      reliable,
      paused: options.paused,
      onGap: reliable ? refuseGap : options.onGap,
      before(first) {
        established = true;
        const { start } = beginningOf(options, first.largest);
        return compare(start, FIRST) === 0 ? undefined : predecessor(start);
      },
      subscribe: (client, onGap, { placed, paused }) =>
        client.subscribe(namespace, name, {
          ordered: true,
          ...options,
          paused,
          onGap: options.onGap && onGap,
          ...established && { start: { groupsBack: placed ? 0 : MAX_ID }, wait: PUBLISHER_WAIT_MS },
        }),
    });
    await reader.establish();
    return reader;
  }

  /** Fetches a range of a track's past, once there is a session. The response breaks off if that session is lost. */
  fetch(namespace: NamespaceText, name: string, options?: FetchOptions): Promise<FetchReader> {
    return this.#sessions.ask((client) => client.fetch(namespace, name, options));
  }

  /** Asks for a track's Largest Object, which is absent while it has none. */
  status(namespace: NamespaceText, name: string): Promise<{ readonly largest?: Location }> {
    return this.#sessions.ask((client) => client.status(namespace, name));
  }

  /** The namespaces under a prefix, as they come and go. One that only an ended session told of counts as withdrawn. */
  namespaces(prefix: NamespaceText = []): AsyncIterable<NamespaceEvent> {
    const stop = new AbortController();
    const inbox = new Inbox<NamespaceEvent>(() => stop.abort());
    /** For each namespace, as JSON, the sessions on which it stands. */
    const standing = new Map<string, Set<Client>>();
    const note = (client: Client, event: NamespaceEvent) => {
      const key = JSON.stringify(event.namespace);
      const clients = standing.get(key) ?? new Set();
      const stood = clients.size > 0;
      if (event.announced) standing.set(key, clients.add(client));
      else if (clients.delete(client) && clients.size === 0) standing.delete(key);
      if (stood !== clients.size > 0) inbox.push(event);
    };
    const watch = async (client: Client) => {
      const events = client.namespaces(prefix)[Symbol.asyncIterator]();
      const cancel = () => events.return?.();
      stop.signal.addEventListener("abort", cancel);
      try {
        for (let next; !(next = await events.next()).done;) note(client, next.value);
      } finally {
        stop.signal.removeEventListener("abort", cancel);
        for (const key of standing.keys()) note(client, { namespace: JSON.parse(key), announced: false });
      }
    };
    this.#sessions.follow((client) => {
      watch(client).catch((error) => this.#sessions.isEnding(client) || inbox.end(error));
      return Promise.resolve();
    }, stop.signal);
    this.#sessions.onEnd(() => inbox.end(), stop.signal);
    return inbox;
  }

  /** Closes every session, and opens no more. End its tracks first, or what is still in flight is lost. */
  close(): Promise<void> {
    return this.#sessions.close();
  }
}

function refuseGap(gap: Gap): never {
  throw new DeliveryError(`${describeGap(gap)} cannot be had`, gap);
}
