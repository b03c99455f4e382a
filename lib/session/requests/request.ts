import type { Timer } from "../../clock.ts";
import { type SendStream, StreamError } from "../../transport/connection.ts";
import {
  type Draft,
  encodeMessage,
  type Id,
  type Message,
  type Params,
  type Reader,
  readMessage,
  RequestCode,
  RequestError,
  type RequestKind,
  ResetCode,
  SessionCode,
  TrackProperties,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { cancelRequest, provokingUpdate } from "../compat/endings.ts";
import type { InStream } from "../streams/in_stream.ts";
import { OutStream } from "../streams/out_stream.ts";
import { endsOnStop, MessageChecker, survivesFin } from "./request_rules.ts";
import { type Answered, UpdatesIn, UpdatesOut } from "./request_updates.ts";
import { noteMessage } from "../log.ts";

/** How long the peer has to end its half of a request that this end has finished. */
const LINGER_MS = 10_000;

/** How this end closes the stream: with FIN, or abruptly, be it in reaction (`abort`) or by choice (`cancel`). */
type Ending = "fin" | "abort" | "cancel";

/** A request is `pending` until its OK and `established` after it. Either state can lead to `ended`, which is final. */
type State =
  | { readonly name: "pending" | "established" }
  | { readonly name: "ended"; readonly how: Ending; readonly accepted: boolean };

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
  /** The authorization of an accepted request has expired or been withdrawn. The request ends after this call. */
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

/** Shared, since a session may lose thousands of requests at once and an Error is costly to make. */
const LOST = new RequestEnded("lost");

/** One request stream, from either end. It keeps the order of messages legal and ends both halves. */
export class Request<K extends RequestKind = RequestKind> {
  listener: RequestListener = {};
  /** Sees each update before the listener does. An error refuses it and ends the request. */
  screen?: (params: Params) => RequestError | Promise<RequestError | undefined> | undefined;
  /** Asked when the peer has been slow to end its half of a finished request. True gives the peer as long again. */
  stillAwaited?: () => Promise<boolean>;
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
  readonly #checker: MessageChecker;
  #state: State = { name: "pending" };
  /** The peer's half of the stream, which can close before the request ends or after. */
  #peerHalf: "unopened" | "open" | "closed" = "unopened";
  #input?: InStream;
  /** Set by `finish` and `cancel`, whose caller must not hear of an end that `abandon` has yet to report. */
  #dismissed = false;
  #linger?: Timer;

  constructor(context: Context, message: Message<K>, incoming: boolean) {
    this.#message = message;
    this.#context = context;
    this.incoming = incoming;
    this.#checker = new MessageChecker(context, this.#request, incoming);
    this.#output = new OutStream(context, {
      stopped: () => this.#peerStopped(),
      backlog: (change) => context.unread += change,
      stalled: () => {
        if (this.#output.isOpen) return;
        const cause = new RequestError(RequestCode.TIMEOUT, "the peer allows no more request streams");
        this.#endAndReport("abort", cause);
      },
    });
    this.#updatesOut = new UpdatesOut(context, (update) => this.send(update));
    this.#updatesIn = new UpdatesIn(context, (update) => {
      const verdict = this.screen?.(update.params);
      if (verdict instanceof Promise) context.spawn(verdict.then((error) => this.#updated(update, error)));
      else this.#updated(update, verdict);
    });
    this.#forgetClose = context.onRelease(() => this.#endAndReport("abort", LOST));
    if (!incoming) this.send(message);
  }

  /** The message that began the request. */
  get message(): Message<K> {
    return this.#message;
  }

  /** Whether the request was answered with an OK, even if it has ended since. */
  get accepted(): boolean {
    return this.#state.name === "ended" ? this.#state.accepted : this.#state.name === "established";
  }

  /** Whether either end has ended the request. */
  get ended(): boolean {
    return this.#state.name === "ended";
  }

  /** Whether the request has ended, or the peer has sent PUBLISH_DONE on it. */
  get terminated(): boolean {
    return this.ended || this.#checker.sawPublishDone;
  }

  /** Whether this end has cancelled the request. */
  get cancelled(): boolean {
    return this.#state.name === "ended" && this.#state.how === "cancel";
  }

  /** Whether the peer has sent GOAWAY on the request's stream. */
  get goingAway(): boolean {
    return this.#checker.sawGoAway;
  }

  /** Settles once either end has ended the request. */
  get over(): Promise<void> {
    return this.#over.promise;
  }

  /** Resolves once the transport has given the request a stream. */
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

  /** Replaces the message before it is served, as when a Joining FETCH becomes a standalone FETCH. */
  restate(message: Message<K>): void {
    this.#message = message;
  }

  /** Gives the request its stream, and reads it to its end. `before` runs ahead of the first read. */
  async run(send: SendStream, input: InStream, before?: () => void): Promise<void> {
    this.#input = input;
    this.#peerHalf = "open";
    this.#opened.resolve(true);
    if (this.#output.settled) {
      // Cancelled while it waited for credit. Peers ignore a stream that ends before its first byte.
      input.stop(ResetCode.CANCELLED);
      send.reset(ResetCode.CANCELLED);
    } else {
      this.#output.attach(send);
      send.onStop(() => this.#context.guard(() => this.#peerStopped()));
      if (this.ended) this.#awaitPeer();
    }
    try {
      before?.();
      const parse = (reader: Reader) => readMessage(reader, this.#context.draft);
      for (let message; (message = await input.message(this.#context, parse, "a message"));) {
        this.#receive(message, input.messageSize);
      }
      this.#peerFinished();
    } catch (error) {
      if (!(error instanceof StreamError)) throw error;
      this.#endAndReport("abort", new RequestEnded("cancelled"));
    } finally {
      this.#peerHalf = "closed";
      this.#linger?.cancel();
      this.#peerDone.resolve();
    }
  }

  /** Sends a message. If the draft cannot encode the message, this request ends and the session goes on. */
  send(message: Message): void {
    if (this.#output.ended) return;
    let bytes;
    try {
      const { draft } = this.#context;
      message = withCodeOf(draft, message);
      bytes = encodeMessage(draft.translation?.toWire(message, this.#request) ?? message, draft);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      if (this.ended) return;
      const cause = new RequestError(RequestCode.INTERNAL_ERROR, error.message);
      this.#context.log.warn("gave up a request: {reason}", { reason: cause.message });
      return this.abandon(cause);
    }
    noteMessage(this.#context, "sent", message, this.#request.id);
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
    if (!this.ended) this.#establish();
  }

  /** Answers the peer's request with REQUEST_ERROR, which ends it. */
  reject(error: RequestError): void {
    this.send({ kind: "REQUEST_ERROR", error });
    this.finish();
  }

  /** Sends a REQUEST_UPDATE and returns its Request ID. `answered` gets the OK's parameters or the error. */
  update(params: Params, answered: Answered = () => {}): Id {
    return this.#updatesOut.add(params, (answer) => {
      if (params.prefix && !(answer instanceof RequestError)) this.#checker.namespaces.prefix = params.prefix;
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
    this.#end("fin", new RequestEnded("finished"));
  }

  /** Ends the request abruptly (section 6.4.2.3). */
  cancel(code: number = ResetCode.CANCELLED): void {
    this.#dismissed = true;
    this.#end("cancel", new RequestEnded("finished"), code);
  }

  /** Ends the request on the session's initiative. The listener is told once the present call has returned. */
  abandon(cause: RequestError): void {
    if (this.ended) return;
    if (this.incoming && !this.accepted) {
      this.send({ kind: "REQUEST_ERROR", error: cause });
      this.#end("fin", cause);
    } else this.#end("cancel", cause, ResetCode.INTERNAL_ERROR);
    this.#context.soon(() => this.#dismissed || this.listener.end?.(cause));
  }

  /** Ends a request that is no longer authorized, and tells the listener. */
  revoke(cause: RequestError): void {
    if (this.ended) return;
    if (this.incoming && !this.accepted) {
      this.send({ kind: "REQUEST_ERROR", error: cause });
      return this.#endAndReport("fin", cause);
    }
    this.listener.revoked?.(cause);
    this.#endAndReport("cancel", cause, resetCodeOf(cause));
  }

  #updated(update: Message<"REQUEST_UPDATE">, refusal: RequestError | undefined): void {
    if (this.ended) return;
    if (refusal) {
      this.answerUpdate(refusal);
      this.listener.revoked?.(refusal);
      // FIN is used because a reset could discard the REQUEST_ERROR.
      this.#endAndReport("fin", refusal);
    } else if (this.listener.update) this.listener.update(update);
    else this.answerUpdate({});
  }

  get #request(): Message<RequestKind> {
    return this.message;
  }

  #receive(message: Message, size: number): void {
    const context = this.#context;
    const request = this.#request;
    noteMessage(context, "received", message, request.id);
    if (message.kind === "REQUEST_UPDATE") {
      context.requestIds.check(message.id);
      // An alias is registered even by a message that has no other effect (section 8.9).
      message = context.tokens.resolveIn(message);
    }
    if (this.ended) context.allowance.waste();
    if (this.ended || context.closed) return;
    const awaitsAnswer = !this.incoming && !this.accepted;
    message = context.draft.translation?.fromWire(message, request, awaitsAnswer) ?? message;
    this.#checker.check(message, awaitsAnswer);

    // An update that comes ahead of the OK is queued until the OK, so that answers keep their order.
    if (message.kind === "REQUEST_UPDATE") return this.#updatesIn.add(message, size);
    if (awaitsAnswer && message.kind !== "GOAWAY") {
      if (message.kind === "REQUEST_ERROR") return this.#endAndReport("fin", message.error);
      this.#establish();
      // A STOP_SENDING that came before the OK may end the request now.
      if (this.#updatesOut.refused) context.soon(() => this.#peerStopped());
    } else if (message.kind === "REQUEST_OK" || message.kind === "REQUEST_ERROR") {
      return this.#updatesOut.answer(message);
    }
    this.listener.message?.(message);
  }

  #peerFinished(): void {
    this.#updatesOut.close(new RequestEnded("finished"));
    if (this.#checker.sawPublishDone || survivesFin(this.#request.kind, this, this.#context)) return;
    this.#endAndReport("fin", new RequestEnded("finished"));
  }

  #peerStopped(): void {
    this.#updatesOut.refuse(new RequestError(RequestCode.NOT_SUPPORTED, "the peer reads no more updates"));
    if (endsOnStop(this.#request.kind, this)) this.#endAndReport("abort", new RequestEnded("cancelled"));
  }

  #establish(): void {
    this.#state = { name: "established" };
    this.#updatesIn.open();
  }

  /** The only transition to `ended`. Returns false if the request had ended already. */
  #end(how: Ending, cause: RequestError, code: number = ResetCode.CANCELLED): boolean {
    if (this.ended) return false;
    this.#state = { name: "ended", how, accepted: this.accepted };
    this.#forgetClose();
    this.#over.resolve();
    if (this.#peerHalf === "unopened") this.#peerDone.resolve();
    this.#updatesIn.close();
    this.#updatesOut.close(cause);
    if (how === "fin") {
      this.#output.finish();
      this.#awaitPeer();
    } else {
      const provokeReply = () => how === "cancel" && this.#provokeReply();
      cancelRequest(this.#context, { code, input: this.#input, output: this.#output, provokeReply });
    }
    return true;
  }

  #endAndReport(how: Ending, cause: RequestError, code?: number): void {
    if (this.#end(how, cause, code)) this.listener.end?.(cause);
  }

  #awaitPeer(): void {
    if (this.#peerHalf !== "open") return;
    const expire = async () => {
      if (await this.stillAwaited?.()) this.#awaitPeer();
      else if (this.#peerHalf === "open") this.#input?.stop(ResetCode.CANCELLED);
    };
    this.#linger = this.#context.after(LINGER_MS, () => this.#context.spawn(expire()));
  }

  #provokeReply(): void {
    // If the peer still owes an answer, that answer serves as the reply.
    if (!this.accepted || !this.#updatesOut.hasRoom) return;
    const params = provokingUpdate(this.#context, this.#request.kind, this.incoming);
    if (params) this.send({ kind: "REQUEST_UPDATE", id: this.#context.requestIds.take(), params });
  }
}

/** The message with a code that the draft defines. The reason still tells the true cause. */
function withCodeOf({ codes }: Draft, message: Message): Message {
  if (message.kind === "PUBLISH_DONE") return { ...message, code: codes.done.fit(message.code) };
  if (message.kind !== "REQUEST_ERROR") return message;
  const { error } = message;
  const code = codes.request.fit(error.code);
  return code === error.code ? message : { ...message, error: new RequestError(code, error.message, error) };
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
