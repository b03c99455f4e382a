import type { Timer } from "../clock.ts";
import { type SendStream, StreamError } from "../transport/connection.ts";
import {
  checkScope,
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
  SessionError,
  TrackProperties,
  violation,
} from "../wire/mod.ts";
import type { Context } from "./context.ts";
import { cancelRequest } from "./endings.ts";
import type { InStream } from "./in_stream.ts";
import { OutStream } from "./out_stream.ts";
import { checkAnswer, checkGoAway, RULES } from "./request_rules.ts";

/** How long the peer has to end its half of a request that this end has finished. */
const LINGER_MS = 10_000;

/** How many bytes of messages may wait for a peer that does not read them. */
const MAX_UNREAD_BYTES = 2 ** 20;

/** Hears what the peer does with a request. */
export interface RequestListener {
  /** The OK, and every later message except updates and their answers. */
  message?(message: Message): void;
  /** An update, which must be answered by `answerUpdate` before the next is heard. By default it is accepted. */
  update?(update: Message<"REQUEST_UPDATE">): void;
  /** The peer has refused, cancelled or finished the request, or is gone. Never called after this end did. */
  end?(cause: RequestError): void;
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
  /** Whether the peer made the request. */
  readonly incoming: boolean;
  readonly #context: Context;
  readonly #output: OutStream;
  readonly #forgetClose: () => void;
  readonly #over = Promise.withResolvers<void>();
  readonly #peerDone = Promise.withResolvers<void>();
  readonly #updatesOut: ((answer: Params | RequestError) => void)[] = [];
  readonly #updatesIn: Message<"REQUEST_UPDATE">[] = [];
  #offered?: Message;
  #input?: InStream;
  #reading = true;
  #accepted = false;
  #ended = false;
  #stopped = false;
  #goingAway = false;
  #published = false;
  #linger?: Timer;

  constructor(context: Context, readonly message: Message<K>, incoming: boolean) {
    this.#context = context;
    this.incoming = incoming;
    this.#output = new OutStream(context, { stopped: () => this.#peerStopped() });
    this.#forgetClose = context.onClose(() => queueMicrotask(() => this.#end(new RequestEnded("lost"))));
    if (!incoming) this.send(message);
  }

  /** Whether it has been answered with an OK. */
  get accepted(): boolean {
    return this.#accepted;
  }

  /** Whether either end has ended it. */
  get ended(): boolean {
    return this.#ended;
  }

  /** Settles once either end has ended it. */
  get over(): Promise<void> {
    return this.#over.promise;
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

  /** Gives the request its stream, and reads it to its end. `before` runs ahead of the first read. */
  async run(send: SendStream, input: InStream, before?: () => void): Promise<void> {
    this.#input = input;
    if (this.#output.settled) {
      // Cancelled while it waited for credit. Peers ignore a stream that ends before its first byte.
      input.stop(ResetCode.CANCELLED);
      send.reset(ResetCode.CANCELLED);
    } else {
      this.#output.attach(send);
      send.onStop(() => this.#peerStopped());
    }
    try {
      before?.();
      for (
        let message;
        (message = await input.next((r) => readMessage(r, this.#context.draft), "a message"));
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

  send(message: Message): void {
    if (this.#output.ended) return;
    this.#context.log.debug("sent {kind}", { kind: message.kind, request: this.#request.id });
    this.#output.write(encodeMessage(message, this.#context.draft));
    if (this.#output.pending > MAX_UNREAD_BYTES) {
      this.#context.close(SessionCode.CONTROL_MESSAGE_TIMEOUT, "the peer does not read its replies");
    }
  }

  /** Answers the peer's request with its OK. */
  accept(ok: Message = requestOk({})): void {
    this.send(ok);
    this.#accepted = true;
    if (this.#updatesIn.length > 0) queueMicrotask(() => this.#offerUpdate());
  }

  /** Answers the peer's request with REQUEST_ERROR, which ends it. */
  reject(error: RequestError): void {
    this.send({ kind: "REQUEST_ERROR", error });
    this.finish();
  }

  /** Sends a REQUEST_UPDATE and returns its Request ID. `answered` gets the OK's parameters or the error. */
  update(params: Params, answered: (answer: Params | RequestError) => void = () => {}): Id {
    const id = this.#context.requestIds.take();
    this.#updatesOut.push(answered);
    this.send({ kind: "REQUEST_UPDATE", id, params });
    return id;
  }

  /** Answers the update that the listener last heard of. */
  answerUpdate(answer: Params | RequestError): void {
    this.send(answer instanceof RequestError ? { kind: "REQUEST_ERROR", error: answer } : requestOk(answer));
    this.#updatesIn.shift();
    if (this.#updatesIn.length > 0) queueMicrotask(() => this.#offerUpdate());
  }

  /** Ends the request gracefully. */
  finish(): void {
    if (!this.#close()) return;
    this.#output.finish();
    if (!this.#reading || this.#context.closed) return;
    this.#linger = this.#context.clock.after(LINGER_MS, () => this.#input?.stop(ResetCode.CANCELLED));
  }

  /** Ends the request abruptly (section 6.4.2.3). */
  cancel(code: number = ResetCode.CANCELLED): void {
    const { kind } = this.#request;
    const subscribes = kind === (this.incoming ? "PUBLISH" : "SUBSCRIBE");
    const updatable = subscribes || (!this.incoming && kind !== "TRACK_STATUS");
    // While the request is unanswered, its answer will do.
    this.#abort(code, () => this.#accepted && updatable && this.update(subscribes ? { forward: false } : {}));
  }

  get #request(): Message<RequestKind> {
    return this.message;
  }

  #receive(message: Message): void {
    const context = this.#context;
    const request = this.#request;
    const rules = RULES[request.kind];
    context.log.debug("received {kind}", { kind: message.kind, request: request.id });
    if (message.kind === "REQUEST_UPDATE") context.requestIds.check(message.id);
    if (this.#ended) return;

    if (message.kind === "GOAWAY") {
      checkGoAway(context, message, this.#goingAway);
      this.#goingAway = true;
    } else if (!this.incoming && !this.#accepted) {
      if (message.kind !== rules.ok && message.kind !== "REQUEST_ERROR") {
        throw violation(`${message.kind} does not answer ${request.kind}`);
      }
      checkAnswer(context, message, request);
      if (message.kind === "REQUEST_ERROR") return this.#end(message.error, true);
      this.#accepted = true;
      if (this.#stopped) queueMicrotask(() => this.#peerStopped());
    } else if (message.kind === "REQUEST_OK" || message.kind === "REQUEST_ERROR") {
      const answered = this.#updatesOut.shift();
      if (!answered) throw violation(`a ${message.kind} on ${request.kind} answers nothing`);
      checkAnswer(context, message);
      return answered(message.kind === "REQUEST_OK" ? message.params : message.error);
    } else if (
      this.#published || !(this.incoming ? rules.fromRequester : rules.fromResponder).includes(message.kind)
    ) {
      throw violation(`${message.kind} is out of place on ${request.kind}`);
    } else if (message.kind === "REQUEST_UPDATE") {
      return this.#queueUpdate(message);
    } else if (message.kind === "PUBLISH_STATE_NOTIFY") {
      checkScope(message.params, message.kind, context.draft.scopes);
    }
    this.#published ||= message.kind === "PUBLISH_DONE";
    this.listener.message?.(message);
  }

  #queueUpdate(update: Message<"REQUEST_UPDATE">): void {
    checkScope(update.params, `${this.#request.kind}_UPDATE`, this.#context.draft.scopes);
    if (this.#updatesIn.length >= this.#context.limits.requestUpdates) {
      throw new SessionError(SessionCode.TOO_MANY_REQUEST_UPDATES, "too many unanswered REQUEST_UPDATEs");
    }
    if (this.#updatesIn.push(update) === 1 && this.#accepted) this.#offerUpdate();
  }

  #offerUpdate(): void {
    const [update] = this.#updatesIn;
    if (!update || this.#ended || update === this.#offered) return;
    this.#offered = update;
    try {
      if (this.listener.update) this.listener.update(update);
      else this.answerUpdate({});
    } catch (error) {
      this.#context.fail(error);
    }
  }

  /** FIN ends a request only if the peer still owed a message on it (section 6.4.2.2). */
  #peerFinished(): void {
    const { kind } = this.#request;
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
    const offers = kind === "PUBLISH" || kind === "PUBLISH_NAMESPACE";
    if (this.incoming ? kind !== "PUBLISH" : offers && this.#accepted) {
      this.#end(new RequestEnded("cancelled"));
    }
  }

  #end(cause: RequestError, graceful = false): void {
    if (this.#ended) return;
    if (graceful) this.finish();
    else this.#abort(ResetCode.CANCELLED, () => {});
    this.listener.end?.(cause);
  }

  #abort(code: number, provokeReply: () => void): void {
    if (this.#close()) {
      cancelRequest(this.#context, { code, input: this.#input, output: this.#output, provokeReply });
    }
  }

  #close(): boolean {
    if (this.#ended) return false;
    this.#ended = true;
    this.#forgetClose();
    this.#over.resolve();
    if (!this.#input) this.#peerDone.resolve();
    for (const answered of this.#updatesOut.splice(0)) answered(new RequestEnded("finished"));
    return true;
  }
}

/** A REQUEST_OK. */
export function requestOk(params: Params, properties = TrackProperties.NONE): Message<"REQUEST_OK"> {
  return { kind: "REQUEST_OK", params, properties };
}
