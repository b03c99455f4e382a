/** A Socket over the WebSocket of the web platform, which can neither ping nor pause, and bounds no message. */

import { systemClock, type Timer } from "../../clock.ts";
import { type Socket, SocketCode, type SocketListener } from "./socket.ts";

/** The socket counts as full above this many unsent bytes. */
const HIGH_WATER = 64 * 1024;

/** How often a full socket is looked at, since it has no event for having room. */
const POLL_MS = 4;

/** How long the peer has to answer a close. */
const CLOSE_MS = 1000;

/** An open WebSocket of a browser, or one from `Deno.upgradeWebSocket`. */
export class StandardSocket implements Socket {
  readonly #ws: WebSocket;
  #listener?: SocketListener;
  #poll?: Timer;
  #closing?: Timer;

  constructor(ws: WebSocket) {
    this.#ws = ws;
    ws.binaryType = "arraybuffer";
  }

  get unsent(): number {
    return this.#ws.bufferedAmount;
  }

  get full(): boolean {
    return this.#poll !== undefined;
  }

  listen(listener: SocketListener): void {
    this.#listener = listener;
    this.#ws.onmessage = ({ data }) => {
      if (data instanceof ArrayBuffer) listener.message(new Uint8Array(data));
      else this.close(SocketCode.normal, "QMux has no text messages");
    };
    this.#ws.onclose = ({ reason }) => this.#end(reason);
  }

  send(bytes: Uint8Array): void {
    if (this.#ws.readyState !== WebSocket.OPEN) return;
    this.#ws.send(bytes as Uint8Array<ArrayBuffer>);
    if (this.unsent > HIGH_WATER) this.#poll ??= systemClock.after(POLL_MS, this.#checkRoom);
  }

  /** A browser may send no code of RFC 6455's but the normal one. */
  close(_code: number, reason: string): void {
    if (!this.#listener || this.#closing) return;
    this.#ws.close(SocketCode.normal, reason);
    this.#closing = systemClock.after(CLOSE_MS, () => this.#end(reason));
  }

  readonly #checkRoom = (): void => {
    this.#poll = this.unsent > HIGH_WATER ? systemClock.after(POLL_MS, this.#checkRoom) : undefined;
    if (!this.#poll) this.#listener?.drained();
  };

  #end(reason: string): void {
    this.#poll?.cancel();
    this.#closing?.cancel();
    this.#listener?.closed(reason || "the socket closed");
    this.#listener = undefined;
  }
}
