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
import { trace } from "../trace.ts";

const PADDING_STREAM = 0x132b3e28;

const RESERVED = new RequestError(RequestCode.DOES_NOT_EXIST, "that namespace is reserved");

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

  constructor(context: Context, { control, router }: { control: Control; router: DataRouter }) {
    this.#context = context;
    this.#control = control;
    this.#router = router;
  }

  /** Starts taking unidirectional streams and datagrams. */
  start(): void {
    const context = this.#context;
    context.spawn(
      this.#each(() => context.connection.acceptUni(), (stream) => this.#readUni(new InStream(stream))),
    );
    context.spawn(this.#readDatagrams());
  }

  /** Starts taking requests, which until now have waited in the transport. */
  serve(handle: (request: Request) => void): void {
    const context = this.#context;
    context.spawn(
      this.#each(() => context.connection.acceptBidi(), (stream) => this.#readRequest(stream, handle)),
    );
  }

  /** Gives each of the peer's streams a task. A stream that is reset before its type has come is ignored. */
  async #each<T>(accept: () => Promise<T | null>, read: (stream: T) => Promise<void>): Promise<void> {
    for (let stream; (stream = await accept());) {
      read(stream).catch((error) => error instanceof StreamError || this.#context.fail(error));
    }
  }

  async #readUni(input: InStream): Promise<void> {
    const type = await input.next((reader) => reader.number(), "its type");
    if (type === undefined) return;
    if (type === PADDING_STREAM) return input.discard();
    if (type === MESSAGES.SETUP.type) return this.#control.read(input);
    if (type === FETCH_HEADER) {
      const id = await input.next((reader) => reader.varint(), "its header");
      if (id !== undefined) this.#router.fetch(id, input);
    } else if (isSubgroupType(type)) {
      const header = await input.next((reader) => readSubgroupHeader(reader, type), "its header");
      if (header) this.#router.subgroup(header, input);
    } else throw violation(`unknown stream type 0x${type.toString(16)}`, ViolationCode.INVALID_STREAM_HEADER);
  }

  async #readDatagrams(): Promise<void> {
    for (let bytes; (bytes = await this.#context.connection.readDatagram());) {
      const datagram = decodeDatagram(bytes);
      if (!datagram) continue;
      this.#context.count(datagram.body);
      this.#router.datagram(datagram);
    }
  }

  async #readRequest({ send, receive }: BidiStream, handle: (request: Request) => void): Promise<void> {
    const context = this.#context;
    const input = new InStream(receive);
    send.setOrder(REQUEST_ORDER);
    let message;
    try {
      message = await input.message(context, (reader) => readMessage(reader, context.draft), "a request");
    } finally {
      if (!message) send.reset(ResetCode.CANCELLED);
    }
    if (!message || context.closed) return;
    if (!isRequest(message)) {
      throw violation(`a request stream begins with ${message.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
    }
    trace(context, "received", message, message.id);
    context.requestIds.check(message.id);
    checkParameterScope(message.params, message.kind, context.draft.parameterScopes);
    const resolved = context.tokens.resolveIn(message);
    const refusal = this.#refusal(message);
    if (refusal === RESERVED && message.kind === "TRACK_STATUS") {
      context.refusals.hear(message.track);
      // A peer may ask for a receipt every second, and the refusal needs none of a Request's state.
      send.write(encodeMessage({ kind: "REQUEST_ERROR", error: refusal }, context.draft)).catch(() => {});
      send.finish();
      return input.discard();
    }
    const request = new Request(context, resolved, true);
    await request.run(send, input, () => refusal ? request.reject(refusal) : handle(request));
  }

  #refusal(message: Message<RequestKind>): RequestError | undefined {
    const isRingCheck = this.#context.quirks.relays && relaysPassedBy(message);
    if (!isRingCheck && isReserved("prefix" in message ? message.prefix : message.track.namespace)) {
      return RESERVED;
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
