/** The receiving half of one of quinn's streams. */

import { CONNECTION_ENDED } from "../connection.ts";
import type { QuicReceiveStream } from "../quic_layer.ts";
import { NONE, scratch } from "./library.ts";
import type { Link, ReceiveHalf } from "./link.ts";

/** The library gives a reset as this number less its code. */
const RESET = -2;

/** A stream whose bytes stay in the engine, within QUIC's flow control, until they are asked for. */
export class QuinnReceive implements QuicReceiveStream, ReceiveHalf {
  readonly id: number;
  readonly #link: Link;
  #reader?: PromiseWithResolvers<Uint8Array | null>;
  #unread?: Uint8Array;
  /** What every further read gives: `null` after FIN or `stop`, or an error. */
  #ended?: Error | null;

  constructor(link: Link, id: number) {
    this.id = id;
    this.#link = link;
    link.receives.set(id, this);
  }

  read(): Promise<Uint8Array | null> {
    const bytes = this.#unread ?? (this.#ended === undefined ? this.#take() : undefined);
    this.#unread = undefined;
    if (bytes) return Promise.resolve(bytes);
    if (this.#ended === undefined) return (this.#reader = Promise.withResolvers()).promise;
    return this.#ended ? Promise.reject(this.#ended) : Promise.resolve(null);
  }

  unread(bytes: Uint8Array): void {
    if (bytes.length > 0 && this.#ended === undefined) this.#unread = bytes;
  }

  stop(code: number): void {
    const { library, reactor, id, codes } = this.#link;
    if (this.#ended === undefined) {
      library.sluice_stop(reactor.touch(), id, this.id, codes.codeFor(code));
      this.#end(null);
    }
    this.#ended = null;
  }

  readable(): void {
    const bytes = this.#reader && this.#take();
    if (!bytes) return;
    this.#reader!.resolve(bytes);
    this.#reader = undefined;
  }

  abandon(): void {
    this.#end(CONNECTION_ENDED);
  }

  /** What has arrived, if anything has. */
  #take(): Uint8Array | undefined {
    const { library, reactor, id, codes } = this.#link;
    const result = library.sluice_read(reactor.touch(), id, this.id, scratch);
    if (result > 0) return scratch.slice(0, result);
    if (result !== NONE) this.#end(result === 0 ? null : codes.errorFor(RESET - result));
  }

  #end(outcome: Error | null): void {
    this.#ended = outcome;
    this.#link.receives.delete(this.id);
    if (outcome) this.#reader?.reject(outcome);
    else this.#reader?.resolve(null);
    this.#reader = this.#unread = undefined;
  }
}
