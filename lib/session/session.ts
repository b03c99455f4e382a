import type { Logger } from "@logtape/logtape";
import { type Clock, type Timer, within } from "../clock.ts";
import type { Limits } from "../limits.ts";
import type { Cause, Meter } from "../meter.ts";
import {
  type BidiStream,
  ClosedError,
  type CloseInfo,
  type Connection,
  LOWEST_ORDER,
  REQUEST_ORDER,
} from "../transport/connection.ts";
import {
  draftOf,
  encodeMessage,
  fitParameterScope,
  type Message,
  type RequestKind,
  SessionCode,
  type SetupOptions,
  withIncarnations,
} from "../wire/mod.ts";
import type { Draft14Bridge } from "./compat/draft_14/bridge.ts";
import { Joins } from "./compat/joins.ts";
import { ReceiptRequest } from "./compat/receipt_request.ts";
import { TrackSlots } from "./compat/track_slots.ts";
import { Context } from "./context.ts";
import { Control } from "./control.ts";
import type { SessionObserver } from "./observer.ts";
import { ReceiptPool } from "./receipt_pool.ts";
import { Request } from "./requests/request.ts";
import { splitPath } from "./setup.ts";
import { DataRouter } from "./streams/data_router.ts";
import { InStream } from "./streams/in_stream.ts";
import type { SharedBuffers } from "./streams/shared_buffers.ts";
import { StreamAcceptor } from "./streams/stream_acceptor.ts";
import { StreamOpener } from "./streams/stream_opener.ts";

/** How many requests may wait for the peer to allow another stream. More than it may have open can be made at once. */
const MAX_UNOPENED = 4096;

/** How to open a session. */
export interface SessionOptions {
  readonly role: "client" | "server";
  readonly clock: Clock;
  /** What to say in SETUP. */
  readonly setup?: SetupOptions;
  readonly limits?: Partial<Limits>;
  readonly meter?: Meter;
  /** Gives the bridge that a connection needs, if any. It is passed in so that a client need not load its code. */
  readonly bridgeFor?: (connection: Connection) => Draft14Bridge | undefined;
}

/** A request as its sender gives it: the session adds the Request ID. */
export type NewRequest<K extends RequestKind> = { readonly kind: K } & Omit<Message<K>, "id">;

/** One MoQT session, in either role. */
export class Session {
  /** The state that the session's own parts share. Code outside `session/` uses the members below instead. */
  readonly context: Context;
  /** Unique in this process. */
  readonly id: number;
  readonly log: Logger;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly meter: Meter;
  readonly connection: Connection;
  readonly isServer: boolean;
  readonly router: DataRouter;
  readonly streams: StreamOpener;
  readonly joins: Joins;
  /** Settles when the session has ended. */
  readonly closed: Promise<CloseInfo>;
  /** Called when the peer asks this end to move to a new session. */
  onGoAway?: (goAway: Message<"GOAWAY">) => void;
  /** Called with each request that this end makes. */
  onRequest?: (request: Request) => void;
  readonly #control: Control;
  readonly #acceptor: StreamAcceptor;
  readonly #slots: TrackSlots;
  readonly #receipts = new ReceiptPool(() => this.#ask(LOWEST_ORDER));
  /** This end's SETUP. */
  #setup!: Message<"SETUP">;
  #givesReceipts = false;
  #aliases = 0;
  /** When each request that still waits for a stream was made, oldest first. */
  readonly #unopened: number[] = [];

  private constructor(context: Context) {
    this.context = context;
    this.id = context.id;
    this.log = context.log;
    this.clock = context.clock;
    this.limits = context.limits;
    this.meter = context.meter;
    this.connection = context.connection;
    this.isServer = context.isServer;
    this.router = new DataRouter(context);
    this.streams = new StreamOpener(context, () => this.#receipt(REQUEST_ORDER));
    this.joins = new Joins(context);
    this.#slots = new TrackSlots(context);
    this.closed = new Promise((resolve) => context.onClose(resolve));
    this.#control = new Control(context, (goAway) => this.onGoAway?.(goAway));
    this.#acceptor = new StreamAcceptor(context, { control: this.#control, router: this.router });
  }

  /** Exchanges SETUP. Rejects with a ClosedError that gives the reason if the session ends first. */
  static async open(connection: Connection, options: SessionOptions): Promise<Session> {
    const bridge = options.bridgeFor?.(connection);
    const draft = bridge?.draft ?? draftOf(connection.protocol);
    if (!draft) {
      connection.close(SessionCode.INTERNAL_ERROR, "no MoQT draft was agreed");
      throw new ClosedError("no MoQT draft was agreed");
    }
    const session = new Session(
      new Context(bridge ?? connection, {
        ...options,
        draft: options.setup?.incarnations ? withIncarnations(draft) : draft,
      }),
    );
    const { context } = session;
    bridge?.start(context);
    const { requestUpdates: maxRequestUpdates, tokenCache: maxTokenCache } = context.limits;
    try {
      const ability = context.connection.resets && { resets: 1 };
      session.#setup = { kind: "SETUP", maxRequestUpdates, maxTokenCache, ...options.setup, ...ability };
      context.spawn(session.#control.open(encodeMessage(session.#setup, draft)));
    } catch (error) {
      context.close(SessionCode.INTERNAL_ERROR, "SETUP cannot be sent");
      throw error;
    }
    session.#acceptor.start();
    await within(
      context.clock,
      context.limits.setupTime,
      Promise.race([session.#control.ready, session.closed]),
    );
    if (!session.#control.setup) {
      context.expel("setupTime", SessionCode.CONTROL_MESSAGE_TIMEOUT, "no SETUP came in time");
    }
    if (context.closed) throw new ClosedError(context.closed.reason, { cause: context.closed });
    return session;
  }

  get isOpen(): boolean {
    return !this.context.closed;
  }

  /** Resolves once the session has ended and all its requests have been told, which is done in slices. */
  get released(): Promise<void> {
    return this.context.released;
  }

  /** Whether new requests may be sent: not after the peer's GOAWAY (section 9.2). */
  get takesRequests(): boolean {
    return this.isOpen && !this.goAway;
  }

  /** The number of the draft that was agreed. */
  get draft(): number {
    return this.context.draft.number;
  }

  /** Whether the peer says in its SETUP that it is a Sluice relay. */
  get peerIsRelay(): boolean {
    return this.context.quirks.relays ?? false;
  }

  /** The Objects that have come from the peer. */
  get received(): { readonly objects: number; readonly bytes: number } {
    return this.context.received;
  }

  /** Bytes that have been written and that the transport has not taken. */
  get unsent(): number {
    return this.context.unsent;
  }

  /** The large buffers that it waits to send, which `unsent` leaves out. */
  get sharedBuffers(): SharedBuffers {
    return this.context.sharedBuffers;
  }

  /** The peer's SETUP. */
  get peer(): SetupOptions {
    return this.#control.setup!;
  }

  /** The path and query of the URL that the client dialled. */
  get target(): { path: string; query: URLSearchParams } {
    return splitPath(this.context.connection.path ?? this.peer.path);
  }

  /** The peer's GOAWAY, once it has sent one. */
  get goAway(): Message<"GOAWAY"> | undefined {
    return this.#control.goAway;
  }

  /** Whether the peer may subscribe to prefixes that overlap. */
  get allowsOverlap(): boolean {
    return this.context.draft.behavior.overlappingPrefixes ?? false;
  }

  /** Whether the peer has ever answered `receipt` or `ping`, or cannot fail to, since QUIC's own ACKs are the answer. */
  get givesReceipts(): boolean {
    return this.#givesReceipts || this.connection.networkPath !== undefined;
  }

  /** Shows `observer` both SETUPs, and all that follows. Call it before `serve` and before any request is made. */
  observe(observer: SessionObserver): void {
    this.context.observer = observer;
    observer.message("sent", this.#setup);
    observer.message("received", this.#control.setup!);
  }

  /** Starts taking the peer's requests. `handle` must answer each, now or later. */
  serve(handle: (request: Request) => void): void {
    this.#acceptor.serve((request, served) => {
      const serve = () => {
        served();
        handle(request);
      };
      if (request.is("SUBSCRIBE")) this.joins.add(request);
      if (request.is("FETCH") && request.message.joins !== undefined) this.joins.resolve(request, serve);
      else this.#slots.admit(request, serve);
    });
  }

  /** Lifts the limits that one client could make a peer exceed, where that peer carries many clients' traffic. */
  trust(): void {
    this.context.allowance.trusted = true;
  }

  /** Counts a message of the peer's that served no purpose. Too many close the session. */
  waste(): void {
    this.context.allowance.waste();
  }

  /** Sends a request. Its listener hears nothing before the next turn. */
  request<K extends RequestKind>(message: NewRequest<K>, order = REQUEST_ORDER): Request<K> {
    const { context } = this;
    const params = fitParameterScope(
      (message as NewRequest<RequestKind>).params,
      message.kind,
      context.draft.parameterScopes,
    );
    const request = new Request(
      context,
      { ...message, params, id: context.requestIds.take() } as Message<K>,
      false,
    );
    if (request.ended || context.closed) return request;
    this.onRequest?.(request);
    this.#slots.admit(
      request,
      () => this.#open(order, ({ send, receive }) => request.run(send, new InStream(receive))),
    );
    return request;
  }

  /** Whether a request has been waiting for a stream for `ms` or longer. */
  starved(ms: number): boolean {
    return this.context.clock.now() - (this.#unopened[0] ?? Infinity) >= ms;
  }

  /** A Track Alias that this end has not used. */
  takeAlias(): number {
    return this.#aliases++;
  }

  /**
   * Resolves with true once everything written so far has left, and with false if the peer does not say so.
   * Where the transport has no receipts, a request that the peer must refuse (section 6.5) waits behind all data.
   */
  receipt(): Promise<boolean> {
    return this.#receipts.ask();
  }

  /** As `receipt`, but sent ahead of all data, to show whether the peer answers and to time the round trip. */
  ping(): Promise<boolean> {
    return this.#ask(REQUEST_ORDER);
  }

  /** Asks the peer to move to a new session. After `timeout` milliseconds, unless that is 0, this one is closed. */
  sendGoAway({ uri = "", timeout = 0 }: { uri?: string; timeout?: number } = {}): void {
    this.#control.sendGoAway(uri, timeout);
  }

  /** Ends the session at once. */
  close(code: number = SessionCode.NO_ERROR, reason = ""): void {
    this.context.close(code, reason);
  }

  /** Closes the session of a peer that has gone over a limit or is no longer allowed, and counts the cause. */
  expel(cause: Cause, code: number, reason: string): void {
    this.context.expel(cause, code, reason);
  }

  /** Closes the session because of an error: with its code if it is a SessionError, and otherwise as a bug. */
  fail(error: unknown): void {
    this.context.fail(error);
  }

  /** Calls `listener` when the session ends, or at once if it has. Returns a function that removes it. */
  onClose(listener: (info: CloseInfo) => void): () => void {
    return this.context.onClose(listener);
  }

  /** Runs a callback on this session's behalf. An error in it fails this session and no other. */
  guard(callback: () => void): void {
    this.context.guard(callback);
  }

  /** As `guard`, for a task that is under way. */
  spawn(task: Promise<unknown>): void {
    this.context.spawn(task);
  }

  /** As `guard`, after `ms`, unless the session ends first. */
  after(ms: number, callback: () => void): Timer {
    return this.context.after(ms, callback);
  }

  #open(order: number, use: (stream: BidiStream) => Promise<void>): void {
    const { context } = this;
    if (this.#unopened.length >= MAX_UNOPENED) {
      return context.close(SessionCode.CONTROL_MESSAGE_TIMEOUT, "the peer allows no more request streams");
    }
    this.#unopened.push(context.clock.now());
    context.spawn(
      context.connection.openBidi(order).then((stream) => {
        this.#unopened.shift();
        return use(stream);
      }),
    );
  }

  async #ask(order: number): Promise<boolean> {
    const answered = await (this.context.connection.receipt?.(order) ?? this.#receipt(order));
    this.#givesReceipts ||= answered;
    return answered;
  }

  #receipt(order: number): Promise<boolean> {
    const receipt = new ReceiptRequest(this.context);
    if (!this.context.closed) this.#open(order, (stream) => receipt.run(stream));
    return receipt.answered;
  }
}
