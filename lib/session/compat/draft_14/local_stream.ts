import { Inbox } from "../../../inbox.ts";
import type { BidiStream, ReceiveStream, SendStream } from "../../../transport/connection.ts";
import { Assembler, DRAFT_14, encodeMessage, type Message, readMessage } from "../../../wire/mod.ts";

/** Hears what the session does with a {@linkcode LocalStream}. */
export interface LocalListener {
  message(message: Message): void;
  /** The session has ended either half. Called once. */
  ended(): void;
}

/** A stream that exists only between the session and the bridge, and carries messages of draft 19. */
export class LocalStream implements BidiStream {
  readonly send: SendStream = {
    write: (bytes) => Promise.resolve(this.#written(bytes)),
    finish: () => this.#end(),
    reset: () => this.#end(),
    setOrder() {},
    onStop() {},
  };
  readonly receive: ReceiveStream = {
    read: async () => await this.#toSession.take() ?? (this.#failure ? Promise.reject(this.#failure) : null),
    stop: () => {
      this.#toSession.close();
      this.#end();
    },
  };
  readonly #fromSession = new Assembler();
  readonly #toSession = new Inbox<Uint8Array>();
  #listener?: LocalListener;
  #failure?: Error;

  constructor(listener: LocalListener) {
    this.#listener = listener;
  }

  /** Gives the session a message. */
  deliver(message: Message): void {
    this.#toSession.push(encodeMessage(message, DRAFT_14));
  }

  /** Gives the session FIN, or with `failure` fails its read. */
  finish(failure?: Error): void {
    this.#failure ??= failure;
    this.#toSession.end();
  }

  #written(bytes: Uint8Array): void {
    this.#fromSession.push(bytes);
    for (let message; (message = this.#fromSession.take((reader) => readMessage(reader, DRAFT_14)));) {
      this.#listener?.message(message);
    }
  }

  #end(): void {
    const listener = this.#listener;
    this.#listener = undefined;
    listener?.ended();
  }
}
