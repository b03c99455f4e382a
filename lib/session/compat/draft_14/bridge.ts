/**
 * Over WebSocket, the @moq/net that @moq/publish installs offers no draft but 14. The bridge presents such a
 * publisher to a session as a peer of draft 19, so that nothing else in Sluice knows the older draft.
 */

import { Inbox } from "../../../inbox.ts";
import {
  type BidiStream,
  ClosedError,
  type CloseInfo,
  type Connection,
  HIGHEST_ORDER,
  type ReceiveStream,
  type SendStream,
  StreamError,
} from "../../../transport/connection.ts";
import {
  type ClientMessage,
  type Draft,
  DRAFT_14,
  encodeServerMessage,
  protocolOf,
  readClientMessage,
  type ServerMessage,
  SessionCode,
  VERSION_14,
  violation,
} from "../../../wire/mod.ts";
import type { Context } from "../../context.ts";
import { quirksOf } from "../../quirks.ts";
import { InStream } from "../../streams/in_stream.ts";
import { OutStream } from "../../streams/out_stream.ts";
import { LocalStream } from "./local_stream.ts";
import { Requests } from "./requests.ts";
import { TranslatedSubgroup } from "./subgroup.ts";

/** A server's connection to a client of draft 14, with the streams and messages of draft 19. */
export class Draft14Bridge implements Connection {
  /** The bridge for a client's connection, if that is of draft 14. */
  static for(connection: Connection): Draft14Bridge | undefined {
    return connection.protocol === protocolOf(DRAFT_14) ? new Draft14Bridge(connection) : undefined;
  }

  readonly draft: Draft = DRAFT_14;
  readonly kind: Connection["kind"];
  readonly scheme: Connection["scheme"];
  readonly protocol: string;
  readonly remoteHost: string;
  readonly path?: string;
  readonly prefix?: string;
  readonly origin?: string;
  readonly headers: Connection["headers"];
  readonly resets: boolean;
  readonly networkPath: Connection["networkPath"];
  readonly maxDatagramSize = 0;
  readonly closed: Promise<CloseInfo>;
  readonly receipt: Connection["receipt"];
  readonly #connection: Connection;
  readonly #incoming = new Inbox<BidiStream>();
  /** Stands for both of the session's control streams. */
  readonly #control = new LocalStream({
    message: (message) => message.kind === "GOAWAY" && this.#send(message),
    ended() {},
  });
  #controlAccepted = false;
  #output?: OutStream;
  #requests?: Requests;

  constructor(connection: Connection) {
    this.kind = connection.kind;
    this.scheme = connection.scheme;
    this.protocol = connection.protocol;
    this.remoteHost = connection.remoteHost;
    this.path = connection.path;
    this.prefix = connection.prefix;
    this.origin = connection.origin;
    this.headers = connection.headers;
    this.resets = connection.resets;
    this.networkPath = connection.networkPath;
    this.closed = connection.closed;
    this.receipt = connection.receipt?.bind(connection);
    this.#connection = connection;
  }

  /** Starts translating for the session of this context, whose limits apply. It must come before any other call. */
  start(context: Context): void {
    const requests = this.#requests = new Requests(context, (message) => this.#send(message));
    context.onClose(({ reason }) => {
      const error = new ClosedError(reason);
      this.#incoming.close();
      this.#control.finish(error);
      requests.fail(error);
    });
    context.spawn(this.#acceptControl(context, requests));
  }

  /** A session that only receives tracks opens no unidirectional stream but its control stream. */
  openUni(): Promise<SendStream> {
    return Promise.resolve(this.#control.send);
  }

  openBidi(): Promise<BidiStream> {
    return Promise.resolve(this.#requests!.open());
  }

  async acceptUni(): Promise<ReceiveStream | null> {
    if (!this.#controlAccepted) {
      this.#controlAccepted = true;
      return this.#control.receive;
    }
    const stream = await this.#connection.acceptUni();
    return stream && new TranslatedSubgroup(stream);
  }

  acceptBidi(): Promise<BidiStream | null> {
    return this.#incoming.take();
  }

  sendDatagram(): boolean {
    return false;
  }

  async readDatagram(): Promise<null> {
    if (await this.#connection.readDatagram()) throw violation("datagrams are not served at draft 14");
    return null;
  }

  close(code: number, reason: string): void {
    this.#connection.close(code, reason);
  }

  #send(message: ServerMessage): void {
    this.#output?.write(encodeServerMessage(message));
  }

  async #acceptControl(context: Context, requests: Requests): Promise<void> {
    const stream = await this.#connection.acceptBidi();
    if (!stream) return;
    const lost = () => context.fail(violation("the control stream was closed"));
    const output: OutStream = this.#output = new OutStream(context, {
      stopped: lost,
      stalled: () => context.close(SessionCode.CONTROL_MESSAGE_TIMEOUT, "the peer reads no control messages"),
      backlog: () => {
        if (output.pending <= context.limits.unreadBytes) return;
        context.expel(
          "unreadBytes",
          SessionCode.CONTROL_MESSAGE_TIMEOUT,
          "the peer does not read its replies",
        );
      },
    });
    stream.send.setOrder(HIGHEST_ORDER);
    stream.send.onStop(lost);
    output.attach(stream.send);
    this.#read(context, new InStream(stream.receive), requests)
      .then(lost, (error) => error instanceof StreamError ? lost() : context.fail(error));
    if (await this.#connection.acceptBidi()) throw violation("a second control stream");
  }

  async #read(context: Context, input: InStream, requests: Requests): Promise<void> {
    const next = () => input.message(context, readClientMessage, "a message");
    const setup = await next();
    if (!setup) return;
    this.#greet(context, setup);
    for (let message; !context.closed && (message = await next());) {
      const stream = requests.receive(message);
      if (stream) this.#incoming.push(stream);
    }
  }

  #greet(context: Context, setup: ClientMessage): void {
    if (setup.kind !== "CLIENT_SETUP") throw violation("the control stream does not begin with CLIENT_SETUP");
    if (!setup.versions.includes(VERSION_14) || !quirksOf(setup, DRAFT_14).publishesAtDraft14) {
      return context.expel(
        "draft",
        SessionCode.PROTOCOL_VIOLATION,
        "no MoQT draft in common: offer one as a subprotocol",
      );
    }
    this.#send({ kind: "SERVER_SETUP" });
    this.#control.deliver({ kind: "SETUP", implementation: setup.implementation });
  }
}
