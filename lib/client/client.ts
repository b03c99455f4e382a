import type { Clock } from "../clock.ts";
import { MAX_FILTER_RANGES } from "../limits.ts";
import {
  CLIENT_NAME,
  isReserved,
  type Request,
  RequestEnded,
  Session,
  targetOptions,
} from "../session/mod.ts";
import type { CloseInfo, Connection } from "../transport/connection.ts";
import { VERSION } from "../version.ts";
import {
  type Location,
  type Message,
  type Namespace,
  type NamespaceText,
  parseName,
  parseNamespace,
  toText,
} from "../wire/mod.ts";
import { type FetchOptions, type FetchReader, openFetch } from "./fetch_reader.ts";
import { Inbox } from "../inbox.ts";
import type { SubscribeOptions } from "./subscribe_options.ts";
import { TrackReader } from "./track_reader.ts";
import type { Publisher, PublishOptions } from "./publisher.ts";
import type { TrackWriter } from "./track_writer.ts";

/** How to run a client on a connection. */
export interface ClientOptions {
  readonly clock: Clock;
  /** The URL that was dialled. Raw QUIC tells the relay of it in SETUP. */
  readonly url?: URL;
  /** Whether what it publishes is dropped, to stay live, when the connection cannot keep up. */
  readonly live?: boolean;
  /** A JWT to present in SETUP. */
  readonly token?: string;
  /** Gives the code that publishes, when that is first needed. */
  readonly loadPublisher: () => typeof Publisher | Promise<typeof Publisher>;
}

/** A namespace has been announced, or withdrawn. */
export interface NamespaceEvent {
  /** All of its fields, those of the prefix included. */
  readonly namespace: readonly string[];
  /** False if it has been withdrawn. */
  readonly announced: boolean;
}

/**
 * A session with a relay. A request that the relay refuses rejects with a RequestError.
 *
 * @example
 * ```ts
 * import { connect, RequestCode, RequestError } from "@sluice/moqt/client";
 *
 * const client = await connect("https://localhost:4443");
 * try {
 *   await client.subscribe("room", "chat");
 * } catch (error) {
 *   if (!(error instanceof RequestError) || error.code !== RequestCode.DOES_NOT_EXIST) throw error;
 *   console.log("Nobody publishes that track.");
 * }
 * ```
 */
export class Client {
  /** Settles when the session has ended. */
  readonly closed: Promise<CloseInfo>;
  /** Resolves if the relay asks for a new session: at this URI, or at the same one if it is empty. */
  readonly goAway: Promise<string>;
  readonly #session: Session;
  readonly #options: ClientOptions;
  readonly #goAway = Promise.withResolvers<string>();
  #publisher?: Publisher;
  #leaving = false;

  /** @ignore */
  private constructor(session: Session, options: ClientOptions) {
    this.#session = session;
    this.#options = options;
    this.closed = session.closed.then(async (info) => {
      await this.#publisher?.close();
      return info;
    });
    this.goAway = this.#goAway.promise;
    session.onGoAway = ({ uri }) => this.#goAway.resolve(uri);
    if (session.goAway) this.#goAway.resolve(session.goAway.uri);
    session.serve((request) => session.spawn(this.#serve(request)));
  }

  /**
   * Opens a session on a connection that has been made.
   * @internal
   * @ignore
   */
  static async open(connection: Connection, options: ClientOptions): Promise<Client> {
    const { clock, url, token } = options;
    const setup = {
      implementation: `${CLIENT_NAME}/${VERSION}`,
      maxFilterRanges: MAX_FILTER_RANGES,
      tokens: token === undefined
        ? undefined
        : [{ use: "value" as const, type: 0, value: new TextEncoder().encode(token) }],
      ...url && targetOptions(url, connection),
    };
    return new Client(await Session.open(connection, { role: "client", clock, setup }), options);
  }

  /** The draft that was agreed. */
  get draft(): number {
    return this.#session.draft;
  }

  /** What carries the session. It is "memory" inside a relay's own process. */
  get transport(): "quic" | "webtransport" | "websocket" | "memory" {
    return this.#session.connection.kind;
  }

  /** Whether what it publishes is dropped when the connection cannot keep up. */
  get live(): boolean {
    return this.#options.live ?? false;
  }

  /** Whether the session has yet to end. */
  get isOpen(): boolean {
    return this.#session.isOpen;
  }

  /** Whether the relay has sent GOAWAY, or the session is being replaced for a new token. */
  get goingAway(): boolean {
    return this.#leaving || this.#session.goAway !== undefined;
  }

  /** Tells the relay that this client has tracks in the namespace. Resolves with a function that withdraws it. */
  async announce(namespace: NamespaceText): Promise<() => void> {
    const request = this.#session.request({
      kind: "PUBLISH_NAMESPACE",
      prefix: checkPublishable(parseNamespace(namespace)),
      params: {},
    });
    await answerTo(request);
    return () => request.cancel();
  }

  /** Begins a track. A relay that does not take PUBLISH can still subscribe to it, once it is announced. */
  async publish(namespace: NamespaceText, name: string, options: PublishOptions = {}): Promise<TrackWriter> {
    const fullName = parseName(namespace, name);
    checkPublishable(fullName.namespace);
    const publisher = this.#load();
    return await (publisher instanceof Promise ? await publisher : publisher).publish(fullName, options);
  }

  /** Resolves once the relay has taken the track's PUBLISH or subscribes to it, or the track or the session is over. */
  async demand(writer: TrackWriter): Promise<void> {
    await this.#publisher?.demand(writer);
  }

  /** Subscribes to a track. */
  async subscribe(
    namespace: NamespaceText,
    name: string,
    options: SubscribeOptions = {},
  ): Promise<TrackReader> {
    return await TrackReader.open(this.#session, parseName(namespace, name), options);
  }

  /** Fetches a range of a track's past. */
  async fetch(namespace: NamespaceText, name: string, options: FetchOptions = {}): Promise<FetchReader> {
    return await openFetch(this.#session, parseName(namespace, name), options);
  }

  /** Asks for a track's Largest Object, which is absent while it has none. */
  async status(namespace: NamespaceText, name: string): Promise<{ readonly largest?: Location }> {
    const request = this.#session.request({
      kind: "TRACK_STATUS",
      track: parseName(namespace, name),
      params: {},
    });
    const { params: { largest } } = await answerTo(request);
    request.finish();
    return { largest };
  }

  /** The namespaces under a prefix, as they come and go. Leaving the loop cancels the request. */
  namespaces(prefix: NamespaceText = []): AsyncIterable<NamespaceEvent> {
    const fields = parseNamespace(prefix);
    const request = this.#session.request({ kind: "SUBSCRIBE_NAMESPACE", prefix: fields, params: {} });
    const inbox = new Inbox<NamespaceEvent>(() => request.cancel());
    request.listener = {
      message(message) {
        if (!("suffix" in message)) return;
        inbox.push({
          namespace: [...fields, ...message.suffix].map(toText),
          announced: message.kind === "NAMESPACE",
        });
      },
      end: (cause) => inbox.end(request.accepted ? undefined : cause),
    };
    return inbox;
  }

  /** Ends the session at once. End its tracks first, or what is still in flight is lost. */
  async close(): Promise<void> {
    if (this.#session.isOpen) this.#publisher?.closing();
    this.#session.close();
    await Promise.all([this.closed, this.#session.connection.closed]);
  }

  /**
   * Whether the session is open and has had no GOAWAY, after which no request is to be made (section 9.2).
   * @internal
   * @ignore
   */
  get takesRequests(): boolean {
    return this.#session.takesRequests;
  }

  /**
   * Whether `leave` has been called.
   * @internal
   * @ignore
   */
  get leaving(): boolean {
    return this.#leaving;
  }

  /**
   * Acts as if the relay had sent GOAWAY with no URI, for a client that has its own reason to move.
   * @internal
   * @ignore
   */
  leave(): void {
    this.#leaving = true;
    this.#goAway.resolve("");
  }

  async #serve(request: Request): Promise<void> {
    const publisher = await this.#load();
    if (!request.ended) publisher.serve(request);
  }

  /** It makes no promise where none is needed, so that requests go out in the order of the calls. */
  #load(): Publisher | Promise<Publisher> {
    const start = (Loaded: typeof Publisher) => {
      if (!this.#publisher && !this.#session.isOpen) throw new RequestEnded("lost");
      return this.#publisher ??= new Loaded(this.#session, this.#options);
    };
    if (this.#publisher) return this.#publisher;
    const loaded = this.#options.loadPublisher();
    return loaded instanceof Promise ? loaded.then(start) : start(loaded);
  }
}

function checkPublishable(namespace: Namespace): Namespace {
  if (isReserved(namespace)) throw new RangeError(`the namespace ${namespace[0]} is reserved`);
  return namespace;
}

function answerTo(request: Request): Promise<Message<"REQUEST_OK">> {
  return new Promise((resolve, reject) => {
    request.listener = {
      message: (message) => message.kind === "REQUEST_OK" && resolve(message),
      end: reject,
    };
  });
}
