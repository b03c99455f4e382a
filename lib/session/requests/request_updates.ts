import {
  type Id,
  type Message,
  type Params,
  type RequestError,
  SessionCode,
  SessionError,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";

type Update = Message<"REQUEST_UPDATE">;

/** Takes the parameters of an update's OK, or its error. */
export type Answered = (answer: Params | RequestError) => void;

/** This end's REQUEST_UPDATEs on one request. Those beyond the peer's limit wait their turn (section 9.1.7). */
export class UpdatesOut {
  readonly #context: Context;
  readonly #send: (update: Update) => void;
  readonly #queue: { readonly update: Update; readonly answered: Answered }[] = [];
  #sent = 0;
  #failure?: RequestError;

  constructor(context: Context, send: (update: Update) => void) {
    this.#context = context;
    this.#send = send;
  }

  /** Whether the peer would take another update now. */
  get hasRoom(): boolean {
    return this.#sent < this.#context.peerUpdates;
  }

  /** Whether further updates fail at once, because of `refuse` or `close`. */
  get refused(): boolean {
    return this.#failure !== undefined;
  }

  /** Returns the update's Request ID. `answered` is called exactly once. */
  add(params: Params, answered: Answered): Id {
    const id = this.#context.requestIds.take();
    const failure = this.#failure;
    if (failure) this.#context.soon(() => answered(failure));
    else this.#queue.push({ update: { kind: "REQUEST_UPDATE", id, params }, answered });
    this.#flush();
    return id;
  }

  /** Takes the peer's next answer, and throws a violation if none is due. */
  answer(message: Message<"REQUEST_OK" | "REQUEST_ERROR">): void {
    const oldest = this.#queue.shift();
    if (!oldest) throw violation(`a ${message.kind} answers nothing`, ViolationCode.UNEXPECTED_MESSAGE);
    this.#sent--;
    this.#flush();
    oldest.answered(message.kind === "REQUEST_OK" ? message.params : message.error);
  }

  /** Fails the updates that have not been sent, and all later ones. Those already sent may still be answered. */
  refuse(cause: RequestError): void {
    this.#failFrom(this.#sent, cause);
  }

  /** Fails every update, since no more answers will come. */
  close(cause: RequestError): void {
    this.#failFrom(0, cause);
  }

  #failFrom(index: number, cause: RequestError): void {
    this.#failure ??= cause;
    // The callbacks are deferred, so that they cannot re-enter a request that is halfway through ending.
    for (const { answered } of this.#queue.splice(index)) this.#context.soon(() => answered(cause));
  }

  #flush(): void {
    for (let next; this.hasRoom && (next = this.#queue[this.#sent]);) {
      this.#sent++;
      this.#send(next.update);
    }
  }
}

/** The peer's REQUEST_UPDATEs on one request, offered one at a time and only while the request is established. */
export class UpdatesIn {
  readonly #context: Context;
  readonly #offer: (update: Update) => void;
  readonly #queue: { readonly update: Update; readonly size: number }[] = [];
  #open = false;
  #offered = false;

  constructor(context: Context, offer: (update: Update) => void) {
    this.#context = context;
    this.#offer = offer;
  }

  /** Takes an update of `size` bytes, which count as pending until it is answered. */
  add(update: Update, size: number): void {
    if (this.#queue.length >= this.#context.limits.requestUpdates) {
      throw new SessionError(SessionCode.TOO_MANY_REQUEST_UPDATES, "too many unanswered REQUEST_UPDATEs");
    }
    this.#queue.push({ update, size });
    this.#context.allowance.hold(size);
    this.#next();
  }

  /** Starts offering updates, now that the request has been accepted. */
  open(): void {
    this.#open = true;
    this.#nextSoon();
  }

  /** Forgets the update on offer. Returns false if there is none. */
  settle(): boolean {
    if (!this.#offered) return false;
    this.#offered = false;
    this.#context.allowance.hold(-this.#queue.shift()!.size);
    this.#nextSoon();
    return true;
  }

  close(): void {
    this.#open = this.#offered = false;
    for (const { size } of this.#queue.splice(0)) this.#context.allowance.hold(-size);
  }

  #nextSoon(): void {
    if (this.#queue.length > 0) this.#context.soon(() => this.#next());
  }

  #next(): void {
    const update = this.#queue[0]?.update;
    if (!update || !this.#open || this.#offered) return;
    this.#offered = true;
    this.#offer(update);
  }
}
