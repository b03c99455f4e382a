import { type BidiStream, StreamError } from "../../transport/connection.ts";
import { encodeMessage, ResetCode } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { SESSION_NAMESPACE } from "../streams/stream_acceptor.ts";
import type { Watched } from "../watchdog.ts";

const TRACK = { namespace: [SESSION_NAMESPACE], name: "receipt" };

/** Encodes the request, which uses up a Request ID. */
export function encodeReceiptRequest({ requestIds, draft }: Context): Uint8Array {
  return encodeMessage({ kind: "TRACK_STATUS", id: requestIds.take(), track: TRACK, params: {} }, draft);
}

/**
 * A receipt on a transport that has none: a TRACK_STATUS that the peer must refuse (section 6.5). Only the coming of
 * an answer matters, and a busy session asks every second, so this is no full Request and the answer is not parsed.
 */
export class ReceiptRequest implements Watched {
  readonly progress = 0;
  /** Resolves with whether the peer answered in time. */
  readonly answered: Promise<boolean>;
  readonly #context: Context;
  readonly #forgetClose: () => void;
  #resolve?: (answered: boolean) => void;
  #stream?: BidiStream;

  constructor(context: Context) {
    this.answered = new Promise((resolve) => this.#resolve = resolve);
    this.#context = context;
    this.#forgetClose = context.onRelease(() => this.#end(false));
    context.watchdog.watch(this);
  }

  async run(stream: BidiStream): Promise<void> {
    this.#stream = stream;
    if (!this.#resolve) return this.#end(false);
    // A failed write can be ignored, since the read fails too.
    stream.send.write(encodeReceiptRequest(this.#context)).catch(() => {});
    this.#end(await stream.receive.read().then(() => true, (error) => error instanceof StreamError));
  }

  stalled(): void {
    this.#end(false);
  }

  #end(answered: boolean): void {
    this.#resolve?.(answered);
    this.#resolve = undefined;
    this.#forgetClose();
    this.#context.watchdog.unwatch(this);
    this.#stream?.receive.stop(ResetCode.CANCELLED);
    if (answered) this.#stream?.send.finish();
    else this.#stream?.send.reset(ResetCode.CANCELLED);
  }
}
