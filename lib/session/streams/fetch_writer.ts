import {
  compare,
  endOfGroup,
  FETCH_HEADER,
  FetchEncoder,
  type FetchItem,
  type Id,
  type Location,
  type Range,
  SMALL_BYTES,
  Writer,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { failFetch } from "../compat/endings.ts";
import { listenerOf, type OutStream, type StreamOwner } from "./out_stream.ts";
import type { Session } from "../session.ts";

/** What a fetch stream answers. */
export interface FetchFields {
  /** The Request ID of the FETCH, or of the message that asked for the fill. */
  readonly id: Id;
  readonly range: Range;
  readonly descending: boolean;
}

/** The last Location of a range in a response's order: Groups may descend, but Objects always ascend. */
function lastInOrder({ start, end }: Range, descending: boolean): Location {
  return descending && start.group !== end.group ? endOfGroup(start.group) : end;
}

/** Sends one FETCH response or fill. */
export class FetchWriter {
  readonly stream: OutStream;
  readonly #context: Context;
  readonly #encoder: FetchEncoder;
  readonly #last: Location;
  readonly #observe?: (item: FetchItem) => void;
  #complete = false;

  constructor(context: Context, stream: OutStream, { id, range, descending }: FetchFields) {
    this.stream = stream;
    this.#context = context;
    this.#encoder = new FetchEncoder(descending, context.draft.fetch);
    this.#last = lastInOrder(range, descending);
    this.#observe = context.observer?.fetch("sent", id);
    stream.write(new Writer().varint(FETCH_HEADER).varint(id).finish());
  }

  /** Opens the stream that answers a FETCH. */
  static open(session: Session, fields: FetchFields, owner: StreamOwner): FetchWriter {
    return new FetchWriter(session.context, session.streams.open(owner.order(), listenerOf(owner)), fields);
  }

  /** Whether the peer's draft can mark the Object that ends a Group or the track. */
  get marksEndings(): boolean {
    return this.#context.draft.fetch.endings !== undefined;
  }

  /** Sends the next item and returns the bytes that it took. */
  write(item: FetchItem): number {
    this.#observe?.(item);
    const size = "body" in item ? item.body.frame.length : 0;
    const head = new Writer(size < SMALL_BYTES ? size + 40 : 40);
    const tail = this.#encoder.writeHead(head, item);
    const length = head.length + tail.length;
    if (size < SMALL_BYTES) head.bytes(tail);
    if (head.length > 0) this.stream.write(head.finish());
    if (size >= SMALL_BYTES) this.stream.write(tail);
    this.#complete = compare(item, this.#last) === 0;
    return length;
  }

  /** Ends the response with FIN, which says that whatever has not been sent or marked does not exist. */
  finish(): void {
    this.stream.finish();
  }

  /** Breaks the response off before the end of its range. */
  fail(code: number): void {
    if (!this.stream.isOpen) return this.stream.reset(code);
    failFetch(this.#context, this.stream, { code, markRest: () => this.#markRest() });
  }

  /** As `fail`, but an unopened stream still opens. A reset would overtake its header, so the rest is marked unknown. */
  failOnceOpen(code: number): void {
    if (this.stream.isOpen) return this.fail(code);
    this.#markRest();
    this.stream.finish();
  }

  #markRest(): void {
    if (!this.#complete) this.write({ ...this.#last, cause: "unknown" });
  }
}
