import type { Timer } from "../../clock.ts";
import { type SendStream, StreamError } from "../../transport/connection.ts";
import {
  checkParameterScope,
  encodeMessage,
  type Id,
  type Message,
  type Params,
  readMessage,
  RequestCode,
  RequestError,
  type RequestKind,
  ResetCode,
  SessionCode,
  TrackProperties,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { cancelRequest } from "../compat/endings.ts";
import type { InStream } from "../streams/in_stream.ts";
import { NamespaceLedger } from "./namespace_ledger.ts";
import { OutStream } from "../streams/out_stream.ts";
import { checkAnswer, checkGoAway, RULES } from "./request_rules.ts";
import { type Answered, UpdatesIn, UpdatesOut } from "./request_updates.ts";
import { trace } from "../trace.ts";

/** How long the peer has to end its half of a request that this end has finished. */
const LINGER_MS = 10_000;

/** Hears what the peer does with a request. */
export interface RequestListener {
  /** The OK, and every later message except updates and their answers. */
  message?(message: Message): void;
  /** An update, which must be answered by `answerUpdate` before the next is heard. By default it is accepted. */
  update?(update: Message<"REQUEST_UPDATE">): void;
  /**
   * The peer has refused, cancelled or finished the request or is gone, or one of our messages cannot be sent.
   * Called at most once, and never after `finish`, `reject` or `cancel`.
   */
  end?(cause: RequestError): void;
  /** The peer's leave for an accepted request has run out. The request ends after this call. */
  revoked?(cause: RequestError): void;
}

/** The end of a request that no REQUEST_ERROR explains. */
export class RequestEnded extends RequestError {
  constructor(readonly how: "finished" | "cancelled" | "lost") {
    super(
      RequestCode.INTERNAL_ERROR,
      how === "lost" ? "the session has ended" : `the peer ${how} the request`,
    );
  }
}

/** One request stream, from either end. It keeps the order of messages legal and ends both halves. */
export class Request<K extends RequestKind = RequestKind> {
  listener: RequestListener = {};
  /** Sees each update before the listener does. An error refuses it and ends the request. */
  screen?: (params: Params) => RequestError | Promise<RequestError | undefined> | undefined;
  /** Whether the peer made the request. */
  readonly incoming: boolean;
  #message: Message<K>;
  readonly #context: Context;
  readonly #output: OutStream;
  readonly #forgetClose: () => void;
  readonly #over = Promise.withResolvers<void>();
  readonly #opened = Promise.withResolvers<true>();
  readonly #peerDone = Promise.withResolvers<void>();
  readonly #updatesOut: UpdatesOut;
  readonly #updatesIn: UpdatesIn;
  #namespaces?: NamespaceLedger;
  #input?: InStream;
  #reading = true;
  #accepted = false;
  #ended = false;
  #dismissed = false;
  #cancelled = false;
  #stopped = false;
  #goingAway = false;
  #published = false;
  #linger?: Timer;

  constructor(context: Context, message: Message<K>, incoming: boolean) {
    this.#message = message;
    this.#context = context;
    this.incoming = incoming;
    this.#output = new OutStream(context, {
      stopped: () => this.#peerStopped(),
      backlog: (change) => context.unread += change,
      stalled: () => {
        if (this.#output.isOpen) return;
        this.#end(new RequestError(RequestCode.TIMEOUT, "the peer allows no more request streams"));
      },
    });
    this.#updatesOut = new UpdatesOut(context, (update) => this.send(update));
    this.#updatesIn = new UpdatesIn(context, (update) => {
      const verdict = this.screen?.(update.params);
      if (verdict instanceof Promise) context.spawn(verdict.then((error) => this.#updated(update, error)));
      else this.#updated(update, verdict);
    });
    this.#forgetClose = context.onClose(() => context.soon(() => this.#end(new RequestEnded("lost"))));
    if (!incoming) this.send(message);
  }

  /** What was asked. */
  get message(): Message<K> {
    return this.#message;
  }

  /** Whether it has been answered with an OK. */
  get accepted(): boolean {
    return this.#accepted;
  }

  /** Whether either end has ended it. */
  get ended(): boolean {
    return this.#ended;
  }

  /** Whether it has ended, or the peer has sent PUBLISH_DONE on it. */
  get terminated(): boolean {
    return this.#ended || this.#published;
  }

  /** Whether this end has cancelled it. */
  get cancelled(): boolean {
    return this.#cancelled;
  }

  /** Whether the peer has sent GOAWAY on it. */
  get goingAway(): boolean {
    return this.#goingAway;
  }

  /** Settles once either end has ended it. */
  get over(): Promise<void> {
    return this.#over.promise;
  }

  /** Resolves once the transport has given it a stream. */
  get opened(): Promise<true> {
    return this.#opened.promise;
  }

  /** Settles once the peer's half of the stream is over. */
  get peerDone(): Promise<void> {
    return this.#peerDone.promise;
  }

  /** Narrows the request by its kind. */
  is<Kind extends RequestKind>(
    kind: Kind,
  ): this is Request<Kind> & { readonly message: { readonly kind: Kind } } {
    return (this.message as Message).kind === kind;
  }

  /** Puts what the peer asked in plainer terms, before it is served. */
  restate(message: Message<K>): void {
    this.#message = message;
  }

  /** Gives the request its stream, and reads it to its end. `before` runs ahead of the first read. */
  async run(send: SendStream, input: InStream, before?: () => void): Promise<void> {
    this.#input = input;
    this.#opened.resolve(true);
    if (this.#output.settled) {
      // Cancelled while it waited for credit. Peers ignore a stream that ends before its first byte.
      input.stop(ResetCode.CANCELLED);
      send.reset(ResetCode.CANCELLED);
    } else {
      this.#output.attach(send);
      send.onStop(() => this.#context.guard(() => this.#peerStopped()));
      if (this.#ended) this.#awaitPeer();
    }
    try {
      before?.();
      for (
        let message;
        (message = await input.message(
          this.#context,
          (r) => readMessage(r, this.#context.draft),
          "a message",
        ));
      ) {
        this.#receive(message);
      }
      this.#peerFinished();
    } catch (error) {
      if (!(error instanceof StreamError)) throw error;
      this.#end(new RequestEnded("cancelled"));
    } finally {
      this.#reading = false;
      this.#linger?.cancel();
      this.#peerDone.resolve();
    }
  }

  /** Sends a message. One that the draft cannot carry ends this request and nothing else. */
  send(message: Message): void {
    if (this.#output.ended) return;
    let bytes;
    try {
      const { draft } = this.#context;
      bytes = encodeMessage(draft.translation?.toWire(message, this.#request) ?? message, draft);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return this.#unsendable(new RequestError(RequestCode.INTERNAL_ERROR, error.message));
    }
    trace(this.#context, "sent", message, this.#request.id);
    this.#output.write(bytes);
    if (this.#context.unread > this.#context.limits.unreadBytes) {
      this.#context.expel(
        "unreadBytes",
        SessionCode.CONTROL_MESSAGE_TIMEOUT,
        "the peer does not read its replies",
      );
    }
  }

  /** Answers the peer's request with its OK. */
  accept(ok: Message = requestOk({})): void {
    this.send(ok);
    if (this.#ended) return;
    this.#accepted = true;
    this.#updatesIn.open();
  }

  /** Answers the peer's request with REQUEST_ERROR, which ends it. */
  reject(error: RequestError): void {
    this.send({ kind: "REQUEST_ERROR", error });
    this.finish();
  }

  /** Sends a REQUEST_UPDATE and returns its Request ID. `answered` gets the OK's parameters or the error. */
  update(params: Params, answered: Answered = () => {}): Id {
    return this.#updatesOut.add(params, (answer) => {
      if (params.prefix && !(answer instanceof RequestError)) this.#ledger.prefix = params.prefix;
      answered(answer);
    });
  }

  /** Answers the update that the listener last heard of. */
  answerUpdate(answer: Params | RequestError): void {
    if (!this.#updatesIn.settle()) return;
    this.send(answer instanceof RequestError ? { kind: "REQUEST_ERROR", error: answer } : requestOk(answer));
  }

  /** Ends the request gracefully. */
  finish(): void {
    this.#dismissed = true;
    this.#finish(new RequestEnded("finished"));
  }

  /** Ends the request abruptly (section 6.4.2.3). */
  cancel(code: number = ResetCode.CANCELLED): void {
    this.#dismissed = true;
    this.#cancel(code, new RequestEnded("finished"));
  }

  /** Ends the request for a reason of the session's. The listener hears of it once the present call has returned. */
  abandon(cause: RequestError): void {
    if (this.#ended) return;
    if (this.incoming && !this.#accepted) {
      this.send({ kind: "REQUEST_ERROR", error: cause });
      this.#finish(cause);
    } else this.#cancel(ResetCode.INTERNAL_ERROR, cause);
    this.#context.soon(() => this.#dismissed || this.listener.end?.(cause));
  }

  /** Ends a request that the peer is no longer allowed, and tells the listener. */
  revoke(cause: RequestError): void {
    if (this.#ended) return;
    if (this.incoming && !this.#accepted) {
      this.send({ kind: "REQUEST_ERROR", error: cause });
      return this.#end(cause, true);
    }
    this.listener.revoked?.(cause);
    if (this.#ended) return;
    this.#cancel(resetCodeOf(cause), cause);
    this.listener.end?.(cause);
  }

  #updated(update: Message<"REQUEST_UPDATE">, refusal: RequestError | undefined): void {
    if (this.#ended) return;
    if (refusal) {
      this.answerUpdate(refusal);
      this.listener.revoked?.(refusal);
      // A reset could take the answer with it.
      this.#end(refusal, true);
    } else if (this.listener.update) this.listener.update(update);
    else this.answerUpdate({});
  }

  get #ledger(): NamespaceLedger {
    const request = this.#request;
    return this.#namespaces ??= new NamespaceLedger("prefix" in request ? request.prefix : []);
  }

  get #request(): Message<RequestKind> {
    return this.message;
  }

  #receive(message: Message): void {
    const context = this.#context;
    const request = this.#request;
    const rules = RULES[request.kind];
    trace(context, "received", message, request.id);
    if (message.kind === "REQUEST_UPDATE") {
      context.requestIds.check(message.id);
      // An alias is registered even by a message that has no other effect (section 8.9).
      message = context.tokens.resolveIn(message);
    }
    if (this.#ended || context.closed) return;
    message = context.draft.translation?.fromWire(message, request, !this.incoming && !this.#accepted) ??
      message;

    if (message.kind === "GOAWAY") {
      checkGoAway(context, message, this.#goingAway);
      if (this.incoming && context.draft.behavior.goAwayFromResponder) {
        throw violation("a requester sent GOAWAY");
      }
      this.#goingAway = true;
    } else if (message.kind === "REQUEST_UPDATE") {
      return this.#receiveUpdate(message);
    } else if (!this.incoming && !this.#accepted) {
      if (message.kind !== rules.ok && message.kind !== "REQUEST_ERROR") {
        throw violation(`${message.kind} does not answer ${request.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
      }
      checkAnswer(context, message, request);
      if (message.kind === "REQUEST_ERROR") return this.#end(message.error, true);
      this.#accepted = true;
      this.#updatesIn.open();
      if (this.#stopped) context.soon(() => this.#peerStopped());
    } else if (message.kind === "REQUEST_OK" || message.kind === "REQUEST_ERROR") {
      checkAnswer(context, message);
      return this.#updatesOut.answer(message);
    } else if (!this.#expects(message)) {
      throw violation(`${message.kind} is out of place on ${request.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
    } else if ("suffix" in message) {
      this.#ledger.record(message);
    } else if (message.kind === "PUBLISH_STATE_NOTIFY") {
      checkParameterScope(message.params, message.kind, context.draft.parameterScopes);
    }
    this.#published ||= message.kind === "PUBLISH_DONE";
    this.listener.message?.(message);
  }

  #expects({ kind }: Message): boolean {
    const rules = RULES[this.#request.kind];
    return !this.#published && (this.incoming ? rules.fromRequester : rules.fromResponder).includes(kind);
  }

  /** One that comes ahead of the OK waits for it, so that answers keep their order. */
  #receiveUpdate(update: Message<"REQUEST_UPDATE">): void {
    const { kind } = this.#request;
    if (!this.#expects(update)) {
      throw violation(`${update.kind} is out of place on ${kind}`, ViolationCode.UNEXPECTED_MESSAGE);
    }
    checkParameterScope(update.params, `${kind}_UPDATE`, this.#context.draft.parameterScopes);
    this.#updatesIn.add(update);
  }

  /** FIN ends a request only if the peer still owed a message on it (section 6.4.2.2). */
  #peerFinished(): void {
    const { kind } = this.#request;
    this.#updatesOut.close(new RequestEnded("finished"));
    if (this.#published) return;
    const livesOn = this.incoming
      ? kind !== "PUBLISH" && !this.#context.quirks.finCancels
      : this.#accepted && RULES[kind].outlivesFin;
    if (!livesOn) this.#end(new RequestEnded("finished"), true);
  }

  /** A responder that stops reading may only mean that it wants no update; what it still sends will tell. */
  #peerStopped(): void {
    const { kind } = this.#request;
    this.#stopped = true;
    this.#updatesOut.refuse(new RequestError(RequestCode.NOT_SUPPORTED, "the peer reads no more updates"));
    const offers = kind === "PUBLISH" || kind === "PUBLISH_NAMESPACE";
    if (this.incoming ? kind !== "PUBLISH" : offers && this.#accepted) {
      this.#end(new RequestEnded("cancelled"));
    }
  }

  #unsendable(cause: RequestError): void {
    if (this.#ended) return;
    this.#context.log.warn("gave up a request: {reason}", { reason: cause.message });
    this.abandon(cause);
  }

  #end(cause: RequestError, graceful = false): void {
    if (this.#ended) return;
    if (graceful) this.#finish(cause);
    else this.#abort(ResetCode.CANCELLED, cause, () => {});
    this.listener.end?.(cause);
  }

  #finish(cause: RequestError): void {
    if (!this.#close(cause)) return;
    this.#output.finish();
    if (this.#input) this.#awaitPeer();
  }

  #awaitPeer(): void {
    if (!this.#reading) return;
    this.#linger = this.#context.after(LINGER_MS, () => this.#input?.stop(ResetCode.CANCELLED));
  }

  #cancel(code: number, cause: RequestError): void {
    const { kind } = this.#request;
    const subscribes = kind === (this.incoming ? "PUBLISH" : "SUBSCRIBE");
    const fixed = kind === "TRACK_STATUS" || (kind === "FETCH" && this.#context.quirks.noFetchUpdates);
    const updatable = subscribes || (!this.incoming && !fixed);
    this.#cancelled ||= !this.#ended;
    this.#abort(code, cause, () => {
      // An answer that is still due will do.
      if (!this.#accepted || !updatable || !this.#updatesOut.hasRoom) return;
      const id = this.#context.requestIds.take();
      this.send({ kind: "REQUEST_UPDATE", id, params: subscribes ? { forward: false } : {} });
    });
  }

  #abort(code: number, cause: RequestError, provokeReply: () => void): void {
    if (this.#close(cause)) {
      cancelRequest(this.#context, { code, input: this.#input, output: this.#output, provokeReply });
    }
  }

  #close(cause: RequestError): boolean {
    if (this.#ended) return false;
    this.#ended = true;
    this.#forgetClose();
    this.#over.resolve();
    if (!this.#input) this.#peerDone.resolve();
    this.#updatesIn.close();
    this.#updatesOut.close(cause);
    return true;
  }
}

/** The code with which the streams of a revoked request are ended. */
export function resetCodeOf({ code }: RequestError): number {
  if (code === RequestCode.EXPIRED_AUTH_TOKEN) return ResetCode.EXPIRED_AUTH_TOKEN;
  return code === RequestCode.EXCESSIVE_LOAD ? ResetCode.EXCESSIVE_LOAD : ResetCode.CANCELLED;
}

/** A REQUEST_OK. */
export function requestOk(params: Params, properties = TrackProperties.NONE): Message<"REQUEST_OK"> {
  return { kind: "REQUEST_OK", params, properties };
}
