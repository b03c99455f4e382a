/** A stand-in for the two ends of a WebSocket, in virtual time. */

import type { Clock } from "../../lib/clock.ts";
import { MAX_MESSAGE, type Socket, type SocketListener } from "../../lib/transport/websocket/socket.ts";

/** Beyond this many unsent bytes a socket is full. */
const FULL_BYTES = 1024;

/** How long an end that has closed waits for the other. */
const CLOSE_MS = 1000;

const DELAY_MS = 1;

/** Something on its way to the other end. */
interface Parcel {
  readonly size: number;
  readonly arrive: () => void;
}

/** One end. What it sends arrives in order, unless it is stalled. */
export class SocketDouble implements Socket {
  unsent = 0;
  closed = false;
  /** Turns each message that is sent into those that arrive. */
  tamper?: (record: Uint8Array) => Uint8Array[];
  readonly #clock: Clock;
  readonly #parcels: Parcel[] = [];
  #other!: SocketDouble;
  #listener?: SocketListener;
  #stalled = false;
  #paused = false;
  #closing = false;
  #scheduled = false;

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  static pair(clock: Clock): [SocketDouble, SocketDouble] {
    const [first, second] = [new SocketDouble(clock), new SocketDouble(clock)];
    [first.#other, second.#other] = [second, first];
    return [first, second];
  }

  get full(): boolean {
    return this.unsent > FULL_BYTES;
  }

  listen(listener: SocketListener): void {
    this.#listener = listener;
  }

  send(bytes: Uint8Array): void {
    const other = this.#other;
    for (const record of this.tamper?.(bytes) ?? [bytes]) {
      this.#post(record.length, () => {
        if (record.length > MAX_MESSAGE) other.close(1009, "a message is too long");
        else other.#listener?.message(record);
      });
    }
  }

  ping(payload: Uint8Array): void {
    this.#post(payload.length, () => {
      this.#other.pong(payload);
      this.#other.#listener?.wasted();
    });
  }

  pong(payload: Uint8Array): void {
    this.#post(payload.length, () => this.#other.#listener?.pong(payload));
  }

  setPaused(paused: boolean): void {
    this.#paused = paused;
    this.#other.#schedule();
  }

  /** Holds back all that this end sends, or lets it go again. */
  setStalled(stalled: boolean): void {
    this.#stalled = stalled;
    this.#schedule();
  }

  close(_code: number, reason: string): void {
    if (this.#closing) return;
    this.#post(0, () => this.cut(reason));
    this.#closing = true;
    this.setPaused(false);
    this.#clock.after(CLOSE_MS, () => this.cut(reason));
  }

  /** Ends both ends at once, and loses what is on its way. */
  cut(reason: string): void {
    for (const end of [this, this.#other]) {
      if (end.closed) continue;
      end.closed = end.#closing = true;
      end.#parcels.length = 0;
      end.#listener?.closed(reason);
    }
  }

  #post(size: number, arrive: () => void): void {
    if (this.#closing) return;
    this.unsent += size;
    this.#parcels.push({ size, arrive });
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled || this.#parcels.length === 0) return;
    this.#scheduled = true;
    this.#clock.after(DELAY_MS, () => {
      this.#scheduled = false;
      const wasFull = this.full;
      for (let parcel; !this.#stalled && !this.#other.#paused && (parcel = this.#parcels.shift());) {
        this.unsent -= parcel.size;
        parcel.arrive();
      }
      if (wasFull && !this.full && !this.closed) this.#listener?.drained();
    });
  }
}
