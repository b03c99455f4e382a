/** The sending half of one of quinn's streams. */

import { CONNECTION_ENDED, type SendStream, STREAM_FINISHED, StreamError } from "../connection.ts";
import { NONE } from "./library.ts";
import type { Link, SendHalf } from "./link.ts";

const TAKEN = Promise.resolve();

type Write = PromiseWithResolvers<void> & { readonly bytes: Uint8Array };

/** A {@linkcode SendStream} whose writes are taken at once, unless flow control holds them back. */
export class QuinnSend implements SendStream, SendHalf {
  readonly #link: Link;
  readonly #id: number;
  /** The writes that wait, of which the engine holds the first. */
  #writes?: Write[];
  /** Why nothing more can be written. */
  #ended?: Error;
  #listeners?: ((code: number) => void)[];

  constructor(link: Link, id: number) {
    this.#link = link;
    this.#id = id;
    link.sends.set(id, this);
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#ended) return Promise.reject(this.#ended);
    if (!this.#writes && this.#offer(bytes)) return TAKEN;
    const write = { ...Promise.withResolvers<void>(), bytes };
    (this.#writes ??= []).push(write);
    return write.promise;
  }

  finish(): void {
    if (this.#end(STREAM_FINISHED) && !this.#writes) this.#sendFin();
  }

  reset(code: number): void {
    if (this.#link.lingers) return;
    this.#sendReset(this.#link.codes.codeFor(code));
    this.#link.resets.add(this);
    this.#fail(STREAM_FINISHED);
  }

  undelivered(): boolean {
    const { library, reactor, id } = this.#link;
    return library.sluice_undelivered(reactor.handle, id, this.#id) !== NONE;
  }

  setOrder(order: number): void {
    const { library, reactor, id } = this.#link;
    library.sluice_set_order(reactor.handle, id, this.#id, order);
  }

  onStop(listener: (code: number) => void): void {
    const ended = this.#ended;
    if (ended instanceof StreamError) queueMicrotask(() => listener(ended.code));
    if (!ended) (this.#listeners ??= []).push(listener);
  }

  written(): void {
    const writes = this.#writes ?? [];
    let taken = 1;
    while (taken < writes.length && this.#offer(writes[taken]!.bytes)) taken++;
    for (const write of writes.splice(0, taken)) write.resolve();
    if (writes.length > 0) return;
    this.#writes = undefined;
    if (this.#ended === STREAM_FINISHED) this.#sendFin();
  }

  stopped(code: number): void {
    // The engine has reset the stream, but may hold a write that came just after.
    if (this.#writes) this.#sendReset(code);
    this.#link.resets.add(this);
    this.#fail(this.#link.codes.errorFor(code));
  }

  abandon(lingers: boolean): void {
    if (lingers) this.#end(CONNECTION_ENDED);
    else this.#fail(CONNECTION_ENDED);
  }

  #offer(bytes: Uint8Array): boolean {
    const { library, reactor, id } = this.#link;
    return library.sluice_write(reactor.touch(), id, this.#id, bytes, bytes.length) !== NONE;
  }

  #sendFin(): void {
    const { library, reactor, id, sends } = this.#link;
    library.sluice_finish(reactor.touch(), id, this.#id);
    sends.delete(this.#id);
  }

  #sendReset(code: number): void {
    const { library, reactor, id } = this.#link;
    library.sluice_reset(reactor.touch(), id, this.#id, code);
  }

  #fail(error: Error): void {
    this.#end(error);
    this.#link.sends.delete(this.#id);
    for (const write of this.#writes ?? []) write.reject(error);
    this.#writes = undefined;
  }

  #end(reason: Error): boolean {
    if (this.#ended) return false;
    this.#ended = reason;
    if (reason instanceof StreamError) {
      for (const listener of this.#listeners ?? []) queueMicrotask(() => listener(reason.code));
    }
    this.#listeners = undefined;
    return true;
  }
}
