import { compare, type Message, RequestCode, RequestError, ResetCode, violation } from "../../wire/mod.ts";
import { readFetch } from "../streams/data_reader.ts";
import type { InStream } from "../streams/in_stream.ts";
import type { Request } from "./request.ts";
import type { Session } from "../session.ts";
import type { FetchSink, StreamEnd } from "../streams/sinks.ts";

/** Takes the answer to a FETCH: `refused`, or `accepted` and at last `end`. Nothing is heard after `cancel`. */
export interface ResponseSink extends FetchSink {
  /** Whether items may come before `accepted`, as the draft allows. Otherwise the stream is not read until then. */
  readonly eager?: boolean;
  accepted(ok: Message<"FETCH_OK">): void;
  refused(error: RequestError): void;
}

/** The subscriber's end of a FETCH. */
export class FetchReceiver {
  readonly #session: Session;
  readonly #request: Request<"FETCH">;
  readonly #sink: ResponseSink;
  readonly #unexpect: () => void;
  #input?: InStream;
  #accepted = false;
  #end?: StreamEnd;
  #closed = false;

  /** Sends FETCH. */
  constructor(session: Session, what: Omit<Message<"FETCH">, "kind" | "id">, sink: ResponseSink) {
    this.#session = session;
    this.#sink = sink;
    this.#request = session.request({ kind: "FETCH", ...what });
    this.#request.listener = {
      message: (message) => message.kind === "FETCH_OK" && this.#accept(message),
      end: (cause) => this.#requestEnded(cause),
    };
    this.#unexpect = session.router.expectFetch(this.#request.message.id, (input) => {
      this.#input = input;
      if (this.#accepted || sink.eager) this.#read(input);
    });
  }

  cancel(code: number = ResetCode.CANCELLED): void {
    if (this.#close()) this.#request.cancel(code);
  }

  #accept(ok: Message<"FETCH_OK">): void {
    const { filter } = this.#request.message.params;
    if (filter?.kind === "absolute" && compare(ok.end, filter.start) < 0) {
      throw violation("FETCH_OK ends before the FETCH starts");
    }
    if (ok.properties.mandatory) {
      this.cancel();
      return this.#sink.refused(
        new RequestError(RequestCode.UNSUPPORTED_EXTENSION, "unknown mandatory Track Property"),
      );
    }
    this.#accepted = true;
    this.#sink.accepted(ok);
    if (this.#input && !this.#sink.eager && !this.#closed) this.#read(this.#input);
    this.#finishIfDone();
  }

  #read(input: InStream): void {
    const { context } = this.#session;
    const sink: FetchSink = {
      item: (item) => this.#sink.item(item),
      busy: (received) => this.#sink.busy?.(received),
      end: (how) => {
        this.#end = how;
        this.#finishIfDone();
      },
    };
    const { id, params } = this.#request.message;
    context.spawn(readFetch(context, input, { id, descending: params.descending ?? false, sink }));
  }

  /** FIN says that the rest of the range does not exist, and only FETCH_OK says where the range ends. */
  #finishIfDone(): void {
    if (!this.#end || !this.#accepted || !this.#close()) return;
    this.#request.finish();
    this.#sink.end(this.#end);
  }

  #requestEnded(cause: RequestError): void {
    if (!this.#close()) return;
    if (this.#accepted) this.#sink.end("reset");
    else this.#sink.refused(cause);
  }

  #close(): boolean {
    if (this.#closed) return false;
    this.#closed = true;
    this.#unexpect();
    this.#input?.stop(ResetCode.CANCELLED);
    return true;
  }
}
