import { HIGHEST_ORDER, StreamError } from "../transport/connection.ts";
import {
  encodeMessage,
  type Message,
  MESSAGES,
  readMessage,
  readMessageBody,
  SessionCode,
  violation,
  ViolationCode,
  withIncarnations,
} from "../wire/mod.ts";
import type { Context } from "./context.ts";
import { dialect } from "./dialect.ts";
import { quirksOf } from "./quirks.ts";
import { checkGoAway } from "./requests/request_rules.ts";
import { checkSetup } from "./setup.ts";
import type { InStream } from "./streams/in_stream.ts";
import { OutStream } from "./streams/out_stream.ts";
import { noteMessage } from "./log.ts";

/** A session's pair of control streams, which carry SETUP and GOAWAY (section 6.3). */
export class Control {
  /** The peer's SETUP, once it has come. */
  setup?: Message<"SETUP">;
  /** The peer's GOAWAY, once it has come. */
  goAway?: Message<"GOAWAY">;
  sentGoAway = false;
  readonly #context: Context;
  readonly #output: OutStream;
  readonly #onGoAway: (goAway: Message<"GOAWAY">) => void;
  readonly #ready = Promise.withResolvers<void>();
  #reading = false;

  constructor(context: Context, onGoAway: (goAway: Message<"GOAWAY">) => void) {
    this.#context = context;
    this.#onGoAway = onGoAway;
    this.#output = new OutStream(context, { stopped: () => this.#lost() });
  }

  /** Resolves once the peer's SETUP has come. */
  get ready(): Promise<void> {
    return this.#ready.promise;
  }

  /** Opens this end's stream with an encoded SETUP. */
  async open(setup: Uint8Array): Promise<void> {
    this.#output.write(setup);
    const stream = await this.#context.connection.openUni(HIGHEST_ORDER);
    stream.onStop(() => this.#lost());
    this.#output.attach(stream);
  }

  /** Reads the peer's stream, whose type has been read. */
  async read(input: InStream): Promise<void> {
    const context = this.#context;
    if (this.#reading) throw violation("a second control stream");
    this.#reading = true;
    try {
      let message = await input.next((r) => readMessageBody(r, MESSAGES.SETUP.type, context.draft), "SETUP");
      for (
        ;
        message;
        message = await input.message(context, (r) => readMessage(r, context.draft), "a message")
      ) {
        this.#receive(message);
      }
    } catch (error) {
      if (!(error instanceof StreamError)) throw error;
    }
    this.#lost();
  }

  sendGoAway(uri: string, timeout: number): void {
    const context = this.#context;
    if (uri && !context.isServer) throw new RangeError("a client's GOAWAY cannot have a URI");
    if (this.sentGoAway || context.closed) return;
    const unprocessed = context.requestIds.unseen;
    noteMessage(context, "sent", { kind: "GOAWAY", uri, timeout });
    this.#output.write(encodeMessage({ kind: "GOAWAY", uri, timeout, unprocessed }, context.draft));
    this.sentGoAway = true;
    if (timeout > 0) {
      context.after(timeout, () => context.close(SessionCode.GOAWAY_TIMEOUT, "GOAWAY timed out"));
    }
  }

  #receive(message: Message): void {
    const context = this.#context;
    noteMessage(context, "received", message);
    if (message.kind === "SETUP" && !this.setup) {
      checkSetup(context, message);
      context.quirks = quirksOf(message, context.draft);
      context.draft = dialect(context.draft, context.quirks);
      if (context.isServer && message.incarnations === 1) context.draft = withIncarnations(context.draft);
      context.peerUpdates = message.maxRequestUpdates || Infinity;
      this.setup = message.tokens
        ? { ...message, tokens: context.tokens.resolve(message.tokens, true) }
        : message;
      this.#ready.resolve();
    } else if (message.kind === "GOAWAY") {
      checkGoAway(context, message, this.goAway !== undefined);
      this.goAway = message;
      this.#onGoAway(message);
    } else {throw violation(
        `${message.kind} is out of place on the control stream`,
        ViolationCode.UNEXPECTED_MESSAGE,
      );}
  }

  #lost(): void {
    this.#context.fail(violation("a control stream was closed", ViolationCode.CLOSED_CONTROL_STREAM));
  }
}
