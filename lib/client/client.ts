import type { Clock } from "../clock.ts";
import { Hub, MAX_FILTER_RANGES, type Peer, type Scope, type Track } from "../hub/mod.ts";
import {
  CLIENT_NAME,
  isReserved,
  type Request,
  RequestEnded,
  Session,
  targetOptions,
} from "../session/mod.ts";
import { LOSSLESS, UNSHAPED } from "../shape/mod.ts";
import type { CloseInfo, Connection } from "../transport/connection.ts";
import { VERSION } from "../version.ts";
import {
  type Location,
  type Message,
  type Namespace,
  type NamespaceText,
  parseName,
  parseNamespace,
  RequestCode,
  toText,
} from "../wire/mod.ts";
import { type FetchOptions, type FetchReader, openFetch } from "./fetch_reader.ts";
import { Inbox } from "../inbox.ts";
import type { SubscribeOptions } from "./subscribe_options.ts";
import { TrackReader } from "./track_reader.ts";
import { planTrack, type TrackOptions, TrackWriter } from "./track_writer.ts";
import { WriteWatch } from "./write_watch.ts";

/** How much of its own tracks a client keeps. */
const OWN_CACHE = { size: 64 * 2 ** 20, age: 60_000 } as const;

/** How often `demand` looks for a subscription. */
const DEMAND_POLL_MS = 20;

/** How to run a client on a connection. */
export interface ClientOptions {
  readonly clock: Clock;
  /** The URL that was dialled. Raw QUIC tells the relay of it in SETUP. */
  readonly url?: URL;
  /** Whether what it publishes is dropped, to stay live, when the connection cannot keep up. */
  readonly live?: boolean;
  /** A JWT to present in SETUP. */
  readonly token?: string;
}

/** How to publish a track. */
export interface PublishOptions extends TrackOptions {
  /** Whether to send nothing until the relay subscribes, which it does for tracks in an announced namespace. */
  readonly onDemand?: boolean;
}

/** A namespace has been announced, or withdrawn. */
export interface NamespaceEvent {
  readonly namespace: readonly string[];
  readonly announced: boolean;
}

/** A session with a relay. A request that the relay refuses rejects with a RequestError. */
export class Client {
  /** Settles when the session has ended. */
  readonly closed: Promise<CloseInfo>;
  /** Resolves if the relay asks for a new session: at this URI, or at the same one if it is empty. */
  readonly goAway: Promise<string>;
  readonly #session: Session;
  readonly #scope: Scope;
  readonly #peer: Peer;
  /** Tracks that reach the relay only if it subscribes. */
  readonly #unsent = new WeakMap<TrackWriter, Track>();
  readonly #watches = new Set<WriteWatch>();

  private constructor(session: Session, { clock, live }: ClientOptions) {
    // What it publishes goes through a hub of its own, which brings filters, priorities and a cache with it.
    const hub = new Hub({ clock, cache: OWN_CACHE });
    this.#session = session;
    this.#scope = hub.enter("/").scope;
    this.#peer = hub.attach(session, { path: "/", profile: live ? UNSHAPED : LOSSLESS, mayPublish: false });
    this.closed = session.closed.then(async (info) => {
      for (const watch of this.#watches) watch.sessionEnded();
      await hub.close();
      return info;
    });
    this.goAway = new Promise((resolve) => {
      session.onGoAway = ({ uri }) => resolve(uri);
      if (session.goAway) resolve(session.goAway.uri);
    });
  }

  /** Opens a session on a connection that has been made. */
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

  /** Whether the session has yet to end. */
  get isOpen(): boolean {
    return this.#session.isOpen;
  }

  /** Whether the relay has sent GOAWAY. */
  get goingAway(): boolean {
    return this.#session.goAway !== undefined;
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
    const plan = planTrack(options);
    if (!this.#session.isOpen) throw new RequestEnded("lost");
    const track = this.#scope.track(fullName);
    if (track.live) throw new TypeError("this client already publishes that track");
    const watch: WriteWatch = new WriteWatch(this.#peer, track, () => this.#watches.delete(watch));
    this.#watches.add(watch);
    const writer = new TrackWriter(this.#peer, track, { ...plan, watch });
    const subscription = options.onDemand ? undefined : this.#peer.subscriptions.publish(track);
    const refusal = await subscription?.sender.answered;
    if (subscription && !refusal) watch.follow(subscription);
    if (!refusal || refusal.code === RequestCode.NOT_SUPPORTED || refusal.code === RequestCode.UNINTERESTED) {
      if (refusal || options.onDemand) this.#unsent.set(writer, track);
      return writer;
    }
    await writer.end();
    throw refusal;
  }

  /** Resolves once the relay has taken the track's PUBLISH or subscribes to it, or the track or the session is over. */
  async demand(writer: TrackWriter): Promise<void> {
    const track = this.#unsent.get(writer);
    const session = this.#session;
    while (track?.live && session.isOpen && !this.#peer.subscriptions.subscribesTo(track)) {
      await new Promise<void>((resolve) => session.clock.after(DEMAND_POLL_MS, resolve));
    }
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
    if (this.#session.isOpen) { for (const watch of this.#watches) watch.closing(); }
    this.#session.close();
    await Promise.all([this.closed, this.#session.connection.closed]);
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
