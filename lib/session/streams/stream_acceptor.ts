import { type BidiStream, REQUEST_ORDER, StreamError } from "../../transport/connection.ts";
import {
  checkParameterScope,
  decodeDatagram,
  encodeMessage,
  FETCH_HEADER,
  isRequest,
  isSubgroupType,
  type Message,
  MESSAGES,
  type Namespace,
  readMessage,
  readSubgroupHeader,
  RequestCode,
  RequestError,
  type RequestKind,
  ResetCode,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { Control } from "../control.ts";
import { InStream } from "./in_stream.ts";
import { Request } from "../requests/request.ts";
import type { DataRouter } from "./data_router.ts";
import { relaysPassedBy } from "../ring_check.ts";
import { noteMessage } from "../log.ts";

const PADDING_STREAM = 0x132b3e28;

const RESERVED = new RequestError(RequestCode.DOES_NOT_EXIST, "that namespace is reserved");

/** Any answer serves as a receipt, so this refusal harms none. */
const TOO_OFTEN = new RequestError(RequestCode.EXCESSIVE_LOAD, "too many requests in reserved namespaces", {
  retry: 1001,
});

/** The steps, as `Turns` counts them, that beginning a data stream takes. */
const STREAM_STEPS = 5;

/** How many datagrams are passed on before other sessions may need a turn. */
const DATAGRAMS_PER_TURN = 64;

/** How many readers may wait for a turn. QUIC's limit no longer counts a short stream once it has been read. */
const MAX_AWAITING_TURN = 2048;

/** Takes a request of the peer's. Its bytes count as pending until `served` is called or the request ends. */
export type RequestHandler = (request: Request, served: () => void) => void;

/** The first field of session-level namespaces (section 6.5). */
export const SESSION_NAMESPACE = ".session";

/** Whether the draft keeps this namespace from applications (sections 2.4.3 and 6.5). */
export function isReserved([first]: Namespace): boolean {
  return first === "." || first === SESSION_NAMESPACE;
}

/** Takes the peer's streams and datagrams, finds out what each is for, and hands it on. */
export class StreamAcceptor {
  readonly #context: Context;
  readonly #control: Control;
  readonly #router: DataRouter;
  readonly #serving = Promise.withResolvers<void>();
  #handle?: RequestHandler;

  constructor(context: Context, { control, router }: { control: Control; router: DataRouter }) {
    this.#context = context;
    this.#control = control;
    this.#router = router;
  }

  /** Starts taking streams and datagrams. A stream left in the transport would hold bytes that no limit counts. */
  start(): void {
    const context = this.#context;
    context.spawn(this.#each(
      () => context.connection.acceptUni(),
      (stream) => this.#readUni(new InStream(stream)),
      () => this.#router.headerless++,
    ));
    context.spawn(this.#each(() => context.connection.acceptBidi(), (stream) => this.#readRequest(stream)));
    context.spawn(this.#readDatagrams());
    context.onClose(() => this.#serving.resolve());
  }

  /** Starts serving requests, which until now have only been buffered. */
  serve(handle: RequestHandler): void {
    this.#handle = handle;
    this.#serving.resolve();
  }

  /** Gives each of the peer's streams a task. A stream that is reset before its header has come is only counted. */
  async #each<T>(
    accept: () => Promise<T | null>,
    read: (stream: T) => Promise<void>,
    wasReset?: () => void,
  ): Promise<void> {
    const context = this.#context;
    const failed = (error: unknown) => {
      if (!(error instanceof StreamError)) return context.fail(error);
      wasReset?.();
      context.allowance.waste();
    };
    for (let stream; (stream = await accept());) {
      read(stream).catch(failed);
      if (context.awaitingTurn >= MAX_AWAITING_TURN) await context.turn(1);
    }
  }

  async #readUni(input: InStream): Promise<void> {
    const context = this.#context;
    const type = await input.next((reader) => reader.number(), "its type");
    if (type === MESSAGES.SETUP.type) return this.#control.read(input);
    const turn = context.turn(STREAM_STEPS);
    if (turn) await turn;
    if (type === undefined) context.allowance.waste();
    else if (type === PADDING_STREAM) {
      context.allowance.waste();
      await input.discard();
    } else if (type === FETCH_HEADER) {
      const id = await input.next((reader) => reader.varint(), "its header");
      if (id !== undefined) this.#router.fetch(id, input);
      else context.allowance.waste();
    } else if (isSubgroupType(type)) {
      const header = await input.next((reader) => readSubgroupHeader(reader, type), "its header");
      if (header) this.#router.subgroup(header, input);
      else context.allowance.waste();
    } else throw violation(`unknown stream type 0x${type.toString(16)}`, ViolationCode.INVALID_STREAM_HEADER);
  }

  async #readDatagrams(): Promise<void> {
    for (let bytes, count = 1; (bytes = await this.#context.connection.readDatagram()); count++) {
      if (count % DATAGRAMS_PER_TURN === 0) await this.#context.turn(DATAGRAMS_PER_TURN);
      const datagram = decodeDatagram(bytes);
      if (!datagram) continue;
      this.#context.count(datagram.body);
      this.#router.datagram(datagram);
    }
  }

  async #readRequest({ send, receive }: BidiStream): Promise<void> {
    const context = this.#context;
    const input = new InStream(receive);
    send.setOrder(REQUEST_ORDER);
    if (!this.#handle) {
      input.readAhead(() => {
        if (!this.#handle) input.charge(context);
        return !this.#handle && !context.closed;
      });
      await this.#serving.promise;
    }
    if (context.closed) return;
    let message;
    try {
      message = await input.message(context, (reader) => readMessage(reader, context.draft), "a request");
    } finally {
      if (!message) send.reset(ResetCode.CANCELLED);
    }
    if (!message) return context.allowance.waste();
    if (context.closed) return;
    if (!isRequest(message)) {
      throw violation(`a request stream begins with ${message.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
    }
    noteMessage(context, "received", message, message.id);
    context.requestIds.check(message.id);
    checkParameterScope(message.params, message.kind, context.draft.parameterScopes);
    const resolved = context.tokens.resolveIn(message);
    const refusal = this.#refusal(message);
    if (refusal && refusal !== RESERVED) context.allowance.waste();
    if ((refusal === RESERVED || refusal === TOO_OFTEN) && message.kind === "TRACK_STATUS") {
      context.refusals.hear(message.track);
      // A peer may ask for a receipt every second, and the refusal needs none of a Request's state.
      send.write(encodeMessage({ kind: "REQUEST_ERROR", error: refusal }, context.draft)).catch(() => {});
      send.finish();
      return input.discard();
    }
    const request = new Request(context, resolved, true);
    await request.run(
      send,
      input,
      () => refusal ? request.reject(refusal) : this.#offer(request, input.messageSize),
    );
  }

  #offer(request: Request, size: number): void {
    const { allowance } = this.#context;
    let pending = true;
    const served = () => {
      if (pending) allowance.hold(-size);
      pending = false;
    };
    allowance.hold(size);
    request.over.then(() => {
      // A request that ends before it is served has been counted against no other rate.
      if (pending) allowance.waste();
      served();
    });
    this.#handle!(request, served);
  }

  #refusal(message: Message<RequestKind>): RequestError | undefined {
    const isRingCheck = this.#context.quirks.relays && relaysPassedBy(message);
    if (!isRingCheck && isReserved("prefix" in message ? message.prefix : message.track.namespace)) {
      if (this.#context.allowance.admitReserved()) return RESERVED;
      this.#context.meter.refuse("requestRate");
      return TOO_OFTEN;
    }
    const relative = message.kind === "FETCH" && message.joins === undefined &&
      message.params.filter?.kind === "relative";
    if (relative && this.#context.draft.behavior.absoluteFetch) {
      return new RequestError(RequestCode.INVALID_RANGE, "this draft's FETCH takes no relative range");
    }
    return this.#control.sentGoAway
      ? new RequestError(RequestCode.GOING_AWAY, "this session is going away")
      : undefined;
  }
}
