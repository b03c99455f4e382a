import {
  type ClientMessage,
  type Id,
  type Message,
  type Namespace,
  RequestCode,
  RequestError,
  safeNamespace,
  type ServerMessage,
  SessionCode,
  SessionError,
  TrackProperties,
  violation,
} from "../../../wire/mod.ts";
import type { Context } from "../../context.ts";
import { LocalStream } from "./local_stream.ts";

const ONLY_PUBLISHING = new RequestError(RequestCode.NOT_SUPPORTED, "draft 14 is served only for publishing");
const ONLY_SUBSCRIBE = new RequestError(
  RequestCode.NOT_SUPPORTED,
  "a publisher at draft 14 serves only SUBSCRIBE",
);

/** The messages that the peer may send for one SUBSCRIBE: its answer, and PUBLISH_DONE. */
const REPLIES_PER_SUBSCRIBE = 2;

/** Gives each request on draft 14's one control stream a stream of its own, as the session expects. */
export class Requests {
  readonly #context: Context;
  readonly #send: (message: ServerMessage) => void;
  /** The streams that the session has not ended. */
  readonly #open = new Set<LocalStream>();
  /** The relay's subscriptions, by Request ID. */
  readonly #subscriptions = new Map<Id, { readonly stream: LocalStream; answered: boolean }>();
  /** The peer's namespaces, which draft 14 withdraws by name. */
  readonly #namespaces = new Map<string, LocalStream>();
  /** How many of the peer's requests the session has been given, and how many of those it has not ended. */
  readonly #given = { ever: 0, open: 0 };
  #repliesDue = 0;

  constructor(context: Context, send: (message: ServerMessage) => void) {
    this.#context = context;
    this.#send = send;
  }

  /** A stream for one request of the relay's. */
  open(): LocalStream {
    let id: Id | undefined;
    const stream: LocalStream = new LocalStream({
      message: (request) => id ??= this.#request(stream, request),
      ended: () => {
        this.#open.delete(stream);
        stream.finish();
        if (id !== undefined && this.#subscriptions.delete(id)) this.#send({ kind: "UNSUBSCRIBE", id });
      },
    });
    this.#open.add(stream);
    return stream;
  }

  /** Takes a message of the peer's. Returns a stream if the message begins a request for the session to serve. */
  receive(message: ClientMessage): LocalStream | undefined {
    switch (message.kind) {
      case "CLIENT_SETUP":
        throw violation("a second CLIENT_SETUP");
      case "PUBLISH_NAMESPACE":
        return this.#announce(message.id, message.namespace);
      case "PUBLISH_NAMESPACE_DONE":
        return void this.#withdraw(message.namespace);
      case "SUBSCRIBE":
      case "SUBSCRIBE_NAMESPACE":
        this.#context.allowance.waste();
        return void this.#send({ kind: `${message.kind}_ERROR`, id: message.id, error: ONLY_PUBLISHING });
      default:
        return void this.#reply(message);
    }
  }

  /** Fails the reads of all streams. */
  fail(error: Error): void {
    for (const stream of this.#open) stream.finish(error);
  }

  /** Sends a request of the relay's, and returns its ID, or refuses it in the peer's place. */
  #request(stream: LocalStream, request: Message): Id | undefined {
    if (request.kind !== "SUBSCRIBE") {
      stream.deliver({ kind: "REQUEST_ERROR", error: ONLY_SUBSCRIBE });
      return void stream.finish();
    }
    const { id, track } = request;
    this.#subscriptions.set(id, { stream, answered: false });
    this.#repliesDue += REPLIES_PER_SUBSCRIBE;
    this.#send({ kind: "SUBSCRIBE", id, track });
    return id;
  }

  #reply(message: ClientMessage & { readonly id: Id }): void {
    if (this.#repliesDue > 0) this.#repliesDue--;
    else this.#context.allowance.waste();
    // A reply may have crossed UNSUBSCRIBE.
    const subscription = this.#subscriptions.get(message.id);
    if (!subscription) return;
    const { stream, answered } = subscription;
    if (answered !== (message.kind === "PUBLISH_DONE")) throw violation(`${message.kind} is out of place`);
    subscription.answered = true;
    if (message.kind === "SUBSCRIBE_OK") {
      return stream.deliver({
        kind: "SUBSCRIBE_OK",
        alias: message.alias,
        params: {},
        properties: TrackProperties.NONE,
      });
    }
    if (message.kind === "SUBSCRIBE_ERROR") stream.deliver({ kind: "REQUEST_ERROR", error: message.error });
    // At later drafts too, this peer ends a track with a bare FIN.
    this.#subscriptions.delete(message.id);
    stream.finish();
  }

  #announce(id: Id, namespace: Namespace): LocalStream {
    const { streams } = this.#context.limits;
    if (++this.#given.open > streams) {
      throw new SessionError(SessionCode.INTERNAL_ERROR, `over ${streams} requests are open`);
    }
    const key = safeNamespace(namespace);
    // The peer keeps only its latest request for a namespace, so that one takes the place of any earlier one.
    this.#namespaces.get(key)?.finish();
    const forget = () => this.#namespaces.get(key) === stream && this.#namespaces.delete(key);
    const stream: LocalStream = new LocalStream({
      message: (answer) => {
        if (answer.kind === "REQUEST_OK") this.#send({ kind: "PUBLISH_NAMESPACE_OK", id });
        if (answer.kind !== "REQUEST_ERROR") return;
        forget();
        this.#send({ kind: "PUBLISH_NAMESPACE_ERROR", id, error: answer.error });
      },
      ended: () => {
        this.#given.open--;
        this.#open.delete(stream);
        stream.finish();
        if (forget()) this.#send({ kind: "PUBLISH_NAMESPACE_CANCEL", namespace });
      },
    });
    this.#open.add(stream);
    this.#namespaces.set(key, stream);
    // The session sees none of the requests that are refused here, so the IDs that it sees are counted afresh.
    stream.deliver({ kind: "PUBLISH_NAMESPACE", id: 2 * this.#given.ever++, prefix: namespace, params: {} });
    return stream;
  }

  #withdraw(namespace: Namespace): void {
    const key = safeNamespace(namespace);
    this.#namespaces.get(key)?.finish();
    if (!this.#namespaces.delete(key)) this.#context.allowance.waste();
  }
}
