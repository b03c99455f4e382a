/** A Socket over the `ws` package. Unlike Deno's own WebSocket it bounds a message before buffering it. */

import type { Socket as TcpSocket } from "node:net";
import { nextTick } from "node:process";
// @ts-types="@types/ws"
import type { WebSocket } from "ws";
import { systemClock } from "../../clock.ts";
import { MAX_MESSAGE, type Socket, type SocketListener } from "./socket.ts";

/** The options of `ws` in both roles. */
export const WS_OPTIONS = {
  maxPayload: MAX_MESSAGE,
  /** Each fragment costs memory, however few bytes it has. */
  maxFragments: 256,
  perMessageDeflate: false,
  /** Pings are answered by {@linkcode NodeSocket}, which counts them. */
  autoPong: false,
  closeTimeout: 1000,
} as const;

/** A WebSocket of either role, on Deno or Node. */
export class NodeSocket implements Socket {
  declare readonly setPaused?: (paused: boolean) => void;
  readonly #ws: WebSocket;
  readonly #tcp: TcpSocket;
  #corked = false;

  constructor(ws: WebSocket, tcp: TcpSocket) {
    this.#ws = ws;
    this.#tcp = tcp;
    // Deno goes on reading a TLS socket that is paused, into a buffer without bound.
    if (!("encrypted" in tcp)) this.setPaused = (paused) => paused ? ws.pause() : ws.resume();
  }

  get unsent(): number {
    return this.#tcp.writableLength;
  }

  get full(): boolean {
    return this.#tcp.writableNeedDrain;
  }

  listen(listener: SocketListener): void {
    const ws = this.#ws;
    let failure: string | undefined;
    ws.on("message", (data: Uint8Array, isBinary) => {
      if (isBinary) listener.message(data);
      else ws.close(1003, failure = "QMux has no text messages");
    });
    ws.on("ping", (payload) => {
      ws.pong(payload);
      listener.wasted();
    });
    ws.on("pong", (payload) => listener.pong(payload));
    ws.on("error", (error) => failure ??= error.message);
    ws.on("close", (_code, reason) => listener.closed(failure ?? (String(reason) || "the socket closed")));
    this.#tcp.on("drain", () => listener.drained());
    // When the peer ends its half, `ws` waits for the unsent bytes to leave, with no deadline.
    this.#tcp.once("end", () => {
      const timer = systemClock.after(WS_OPTIONS.closeTimeout, () => this.#tcp.destroy());
      this.#tcp.once("close", () => timer.cancel());
    });
  }

  send(bytes: Uint8Array): void {
    this.#cork();
    this.#ws.send(bytes);
  }

  ping(payload: Uint8Array): void {
    this.#cork();
    this.#ws.ping(payload);
  }

  close(code: number, reason: string): void {
    // A paused socket would not see the peer's answer.
    this.#ws.resume();
    this.#ws.close(code, reason);
  }

  /** Makes one system call of all that is sent before the microtasks run out. */
  #cork(): void {
    if (this.#corked) return;
    this.#corked = true;
    this.#tcp.cork();
    nextTick(this.#uncork);
  }

  readonly #uncork = () => {
    this.#corked = false;
    this.#tcp.uncork();
  };
}
