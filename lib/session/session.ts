import { type Clock, within } from "../clock.ts";
import {
  type BidiStream,
  ClosedError,
  type CloseInfo,
  type Connection,
  HIGHEST_ORDER,
  LOWEST_ORDER,
  StreamError,
} from "../transport/connection.ts";
import {
  checkScope,
  decodeDatagram,
  draftOf,
  encodeMessage,
  FETCH_HEADER,
  isRequest,
  isSubgroupType,
  type Message,
  MESSAGES,
  readMessage,
  readMessageBody,
  readSubgroupHeader,
  RequestCode,
  RequestError,
  type RequestKind,
  ResetCode,
  SessionCode,
  type SetupOptions,
  violation,
} from "../wire/mod.ts";
import { Context, type SessionLimits } from "./context.ts";
import { InStream } from "./in_stream.ts";
import { OutStream } from "./out_stream.ts";
import { dialect, quirksOf } from "./quirks.ts";
import { Request } from "./request.ts";
import { checkGoAway } from "./request_rules.ts";
import { Router } from "./router.ts";
import { checkSetup, splitPath } from "./setup.ts";
import { StreamOpener } from "./stream_opener.ts";
import { STALL_MS } from "./watchdog.ts";

const PADDING_STREAM = 0x132b3e28;
const REQUEST_ORDER = HIGHEST_ORDER - 1;
const SESSION_NAMESPACE = ".session";

/** How many requests may wait for the peer to allow another stream. */
const MAX_UNOPENED = 1024;

/** How to open a session. */
export interface SessionOptions {
  readonly role: "client" | "server";
  readonly clock: Clock;
  /** What to say in SETUP. */
  readonly setup?: SetupOptions;
  readonly limits?: Partial<SessionLimits>;
}

/** A request as its sender gives it: the session adds the Request ID. */
export type NewRequest<K extends RequestKind> = { readonly kind: K } & Omit<Message<K>, "id">;

/** One MoQT session, in either role. */
export class Session {
  readonly context: Context;
  readonly router: Router;
  readonly streams: StreamOpener;
  /** Settles when the session has ended. */
  readonly closed: Promise<CloseInfo>;
  /** Called when the peer asks this end to move to a new session. */
  onGoAway?: (goAway: Message<"GOAWAY">) => void;
  readonly #control: OutStream;
  readonly #ready = Promise.withResolvers<void>();
  #setup?: Message<"SETUP">;
  #hasControl = false;
  #sentGoAway = false;
  #goAway?: Message<"GOAWAY">;
  #givesReceipts = false;
  #aliases = 0;
  #unopened = 0;

  private constructor(context: Context) {
    this.context = context;
    this.router = new Router(context);
    this.streams = new StreamOpener(context);
    this.closed = new Promise((resolve) => context.onClose(resolve));
    this.#control = new OutStream(context, { stopped: () => this.#controlLost() });
  }

  /** Exchanges SETUP. Rejects with a ClosedError that gives the reason if the session ends first. */
  static async open(connection: Connection, options: SessionOptions): Promise<Session> {
    const draft = draftOf(connection.protocol);
    if (!draft) {
      connection.close(SessionCode.INTERNAL_ERROR, "no MoQT draft was agreed");
      throw new ClosedError("no MoQT draft was agreed");
    }
    const session = new Session(new Context(connection, { ...options, draft }));
    const { context } = session;
    const maxRequestUpdates = context.limits.requestUpdates;
    session.#control.write(encodeMessage({ kind: "SETUP", maxRequestUpdates, ...options.setup }, draft));
    context.spawn(session.#openControl());
    context.spawn(
      session.#each(() => connection.acceptUni(), (stream) => session.#readUni(new InStream(stream))),
    );
    context.spawn(session.#readDatagrams());
    await within(
      context.clock,
      context.limits.setupTime,
      Promise.race([session.#ready.promise, session.closed]),
    );
    if (!session.#setup) context.close(SessionCode.CONTROL_MESSAGE_TIMEOUT, "no SETUP came in time");
    if (context.closed) throw new ClosedError(context.closed.reason, { cause: context.closed });
    return session;
  }

  /** The peer's SETUP. */
  get peer(): SetupOptions {
    return this.#setup!;
  }

  /** The scope and query of the URL that the client dialled. */
  get target(): { scope: string; query: URLSearchParams } {
    return splitPath(this.context.connection.path ?? this.peer.path);
  }

  /** The peer's GOAWAY, once it has sent one. */
  get goAway(): Message<"GOAWAY"> | undefined {
    return this.#goAway;
  }

  /** Whether the peer has ever answered `receipt`. */
  get givesReceipts(): boolean {
    return this.#givesReceipts;
  }

  /** Starts taking the peer's requests. `handle` must answer each, now or later. */
  serve(handle: (request: Request) => void): void {
    const { context } = this;
    context.spawn(
      this.#each(() => context.connection.acceptBidi(), (stream) => this.#readRequest(stream, handle)),
    );
  }

  /** Sends a request. Its listener hears nothing before the next turn. */
  request<K extends RequestKind>(message: NewRequest<K>, order = REQUEST_ORDER): Request<K> {
    const { context } = this;
    const request = new Request(context, { ...message, id: context.requestIds.take() } as Message<K>, false);
    if (this.#unopened >= MAX_UNOPENED) {
      context.close(SessionCode.CONTROL_MESSAGE_TIMEOUT, "the peer allows no more request streams");
      return request;
    }
    this.#unopened++;
    context.spawn(
      context.connection.openBidi(order).then(({ send, receive }) => {
        this.#unopened--;
        return request.run(send, new InStream(receive));
      }),
    );
    return request;
  }

  /** A Track Alias that this end has not used. */
  takeAlias(): number {
    return this.#aliases++;
  }

  /**
   * Resolves with true once everything written so far has left, and with false if the peer does not say so.
   * Where the transport has no receipts, a request that the peer must refuse (section 6.5) waits behind all data.
   */
  async receipt(): Promise<boolean> {
    const answered = await (this.context.connection.receipt?.() ?? this.#probe());
    this.#givesReceipts ||= answered;
    return answered;
  }

  /** Asks the peer to move to a new session. After `timeout` milliseconds, unless that is 0, this one is closed. */
  sendGoAway({ uri = "", timeout = 0 }: { uri?: string; timeout?: number } = {}): void {
    const { context } = this;
    if (this.#sentGoAway || context.closed) return;
    this.#sentGoAway = true;
    this.#control.write(encodeMessage({ kind: "GOAWAY", uri, timeout }, context.draft));
    if (timeout === 0) return;
    const timer = context.clock.after(
      timeout,
      () => this.close(SessionCode.GOAWAY_TIMEOUT, "GOAWAY timed out"),
    );
    context.onClose(() => timer.cancel());
  }

  /** Ends the session at once. */
  close(code: number = SessionCode.NO_ERROR, reason = ""): void {
    this.context.close(code, reason);
  }

  async #probe(): Promise<boolean> {
    const track = { namespace: [SESSION_NAMESPACE], name: "" };
    const request = this.request({ kind: "TRACK_STATUS", track, params: {} }, LOWEST_ORDER);
    const answer = new Promise<boolean>((resolve) => {
      request.listener = { message: () => resolve(true), end: () => resolve(!this.context.closed) };
    });
    const answered = await within(this.context.clock, STALL_MS, answer);
    if (answered) request.finish();
    else request.cancel();
    return answered ?? false;
  }

  async #openControl(): Promise<void> {
    const stream = await this.context.connection.openUni(HIGHEST_ORDER);
    stream.onStop(() => this.#controlLost());
    this.#control.attach(stream);
  }

  #controlLost(): void {
    this.context.fail(violation("a control stream was closed"));
  }

  /** Gives each of the peer's streams a task. One that is reset before it says what it is for is ignored. */
  async #each<T>(accept: () => Promise<T | null>, read: (stream: T) => Promise<void>): Promise<void> {
    for (let stream; (stream = await accept());) {
      read(stream).catch((error) => error instanceof StreamError || this.context.fail(error));
    }
  }

  async #readUni(input: InStream): Promise<void> {
    const type = await input.next((reader) => reader.number(), "its type");
    if (type === undefined) return;
    if (type === PADDING_STREAM) return input.discard();
    if (type === MESSAGES.SETUP.type) return this.#readControl(input);
    if (type === FETCH_HEADER) {
      const id = await input.next((reader) => reader.varint(), "its header");
      if (id !== undefined) this.router.fetch(id, input);
    } else if (isSubgroupType(type)) {
      const header = await input.next((reader) => readSubgroupHeader(reader, type), "its header");
      if (header) this.router.subgroup(header, input);
    } else throw violation(`unknown stream type 0x${type.toString(16)}`);
  }

  async #readControl(input: InStream): Promise<void> {
    const { context } = this;
    if (this.#hasControl) throw violation("a second control stream");
    this.#hasControl = true;
    try {
      let message = await input.next((r) => readMessageBody(r, MESSAGES.SETUP.type, context.draft), "SETUP");
      for (; message; message = await input.next((r) => readMessage(r, context.draft), "a message")) {
        this.#receiveControl(message);
      }
    } catch (error) {
      if (!(error instanceof StreamError)) throw error;
    }
    this.#controlLost();
  }

  #receiveControl(message: Message): void {
    const { context } = this;
    context.log.debug("received {kind}", { kind: message.kind });
    if (message.kind === "SETUP" && !this.#setup) {
      checkSetup(context, message);
      context.quirks = quirksOf(message.implementation, context.draft);
      context.draft = dialect(context.draft, context.quirks);
      this.#setup = message;
      this.#ready.resolve();
    } else if (message.kind === "GOAWAY") {
      checkGoAway(context, message, this.#goAway !== undefined);
      this.#goAway = message;
      this.onGoAway?.(message);
    } else throw violation(`${message.kind} is out of place on the control stream`);
  }

  async #readDatagrams(): Promise<void> {
    for (let bytes; (bytes = await this.context.connection.readDatagram());) {
      const datagram = decodeDatagram(bytes);
      if (datagram) this.router.datagram(datagram);
    }
  }

  async #readRequest({ send, receive }: BidiStream, handle: (request: Request) => void): Promise<void> {
    const { context } = this;
    const input = new InStream(receive);
    let message;
    try {
      message = await input.next((reader) => readMessage(reader, context.draft), "a request");
    } finally {
      if (!message) send.reset(ResetCode.CANCELLED);
    }
    if (!message || context.closed) return;
    if (!isRequest(message)) throw violation(`a request stream begins with ${message.kind}`);
    context.log.debug("received {kind}", { kind: message.kind, request: message.id });
    context.requestIds.check(message.id);
    checkScope(message.params, message.kind, context.draft.scopes);
    const request = new Request(context, message, true);
    const refusal = this.#refusal(message);
    await request.run(send, input, () => refusal ? request.reject(refusal) : handle(request));
  }

  #refusal(message: Message<RequestKind>): RequestError | undefined {
    const [first] = "prefix" in message ? message.prefix : message.track.namespace;
    if (first === "." || first === SESSION_NAMESPACE) {
      return new RequestError(RequestCode.DOES_NOT_EXIST, "that namespace is reserved");
    }
    return this.#sentGoAway
      ? new RequestError(RequestCode.GOING_AWAY, "this session is going away")
      : undefined;
  }
}
