/** The way from a WebSocket's messages into `@moq/qmux`, which trusts its peer and so must be shielded from it. */

import type { Clock } from "../../clock.ts";
import { Inbox } from "../../inbox.ts";
import { type Limits, WASTE_BURST_SECONDS } from "../../limits.ts";
import { Rate } from "../../rate.ts";
import { frameAt } from "./frames.ts";
import type { Socket } from "./socket.ts";

/** How many frames are passed on before other connections get a turn. */
const FRAMES_PER_TURN = 128;

/** About what a waiting message costs beside its bytes. */
const MESSAGE_COST = 100;

/** Above this backlog the socket is not read, where it can be paused. */
const PAUSE_BYTES = 256 * 1024;

/** The library keeps each unread frame as an array of about 200 bytes, while flow control counts only its payload. */
const MAX_UNREAD_FRAMES = 200_000;

/** The frames of streams that are reset or stopped are never read, so the count of unread frames leaks this fast. */
const FORGOTTEN_FRAMES_PER_SECOND = 200;

/** The library decodes transport parameters in quadratic time. Those that are defined take under 200 bytes. */
const MAX_PARAMETERS = 1024;

/** A record with no frames, which only tells the library that the peer is alive. */
export const EMPTY_RECORD: Uint8Array = new Uint8Array(0);

/** Options of {@linkcode Intake}. */
export interface IntakeOptions {
  readonly clock: Clock;
  readonly limits: Limits;
  /** Runs `callback` in a later turn. */
  readonly afterYield: (callback: () => void) => void;
  /** Ends the connection, because the peer has passed a limit or, if none is named, broken the protocol. */
  refuse(reason: string, limit?: "wasteRate" | "pendingBytes"): void;
}

/** Passes frames on singly, since the library's decoder takes quadratic time in the frames of a record. */
export class Intake {
  /** The frames. It ends when the socket has closed and all that came before has been read. */
  readonly frames: ReadableStream<Uint8Array>;
  /** Resolves with the socket's reason for closing when `frames` has ended. */
  readonly ended: Promise<string>;
  readonly #socket: Socket;
  readonly #options: IntakeOptions;
  readonly #waste: Rate;
  readonly #backlog = new Inbox<Uint8Array>();
  readonly #injected: Uint8Array[] = [];
  readonly #end = Promise.withResolvers<string>();
  #backlogBytes = 0;
  #paused = false;
  #record = EMPTY_RECORD;
  #offset = 0;
  #passed = 0;
  #unread = 0;
  #opened = false;
  #discarding = false;
  #reason = "";

  constructor(socket: Socket, options: IntakeOptions) {
    this.#socket = socket;
    this.#options = options;
    this.#waste = new Rate(options.clock, {
      perSecond: options.limits.wasteRate,
      burstSeconds: WASTE_BURST_SECONDS,
    });
    this.ended = this.#end.promise;
    this.frames = new ReadableStream({ pull: (controller) => this.#pull(controller) }, { highWaterMark: 0 });
  }

  /** Takes a message from the socket. */
  push(record: Uint8Array): void {
    if (record.length === 0) return this.waste();
    if (this.#discarding) return;
    this.#backlog.push(record);
    this.#count(record.length + MESSAGE_COST);
    // One read of the socket can bring a few MB, so the bound leaves room for that.
    if (this.#backlogBytes > 2 * this.#options.limits.pendingBytes) {
      this.#options.refuse("messages come faster than they can be read", "pendingBytes");
    }
  }

  /** Hands the library a frame as if the peer had sent it, ahead of the backlog. */
  inject(frame: Uint8Array): void {
    this.#injected.push(frame);
    // This wakes a reader that waits for a message.
    if (this.#backlog.size === 0) this.#backlog.push(EMPTY_RECORD);
  }

  /** Counts something from the peer that served no stream. */
  waste(): void {
    if (!this.#waste.take()) this.#options.refuse("too many useless messages", "wasteRate");
  }

  /** Notes that the application has read one frame's data. */
  consumed(): void {
    if (this.#unread > 0) this.#unread--;
  }

  /** Must be called once a second. */
  tick(): void {
    this.#unread = Math.max(0, this.#unread - FORGOTTEN_FRAMES_PER_SECOND);
  }

  /** Notes that the socket has closed. */
  close(reason: string): void {
    this.#reason = reason;
    this.#backlog.end();
  }

  /** Drops what waits and all that is still to come. */
  discard(): void {
    this.#discarding = true;
    this.#backlog.close();
  }

  async #pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    if (++this.#passed % FRAMES_PER_TURN === 0) await new Promise<void>(this.#options.afterYield);
    while (!this.#discarding) {
      const frame = this.#injected.pop() ?? this.#nextFrame();
      if (frame) return controller.enqueue(frame);
      const record = await this.#backlog.take();
      if (!record) break;
      if (record.length > 0) this.#count(-record.length - MESSAGE_COST);
      this.#record = record;
      this.#offset = 0;
    }
    controller.close();
    this.#end.resolve(this.#reason);
  }

  #nextFrame(): Uint8Array | undefined {
    const [record, start] = [this.#record, this.#offset];
    if (start === record.length) return undefined;
    const frame = frameAt(record, start);
    if (!frame) return void this.#options.refuse("a QMux frame is malformed");
    if (this.#opened === (frame.purpose === "parameters")) {
      return void this.#options.refuse("QMux's transport parameters must come first, and only once");
    }
    if (frame.purpose === "parameters" && frame.end - start > MAX_PARAMETERS) {
      return void this.#options.refuse("QMux's transport parameters are too long");
    }
    this.#opened = true;
    this.#offset = frame.end;
    if (frame.purpose === "overhead") this.waste();
    if (frame.purpose === "data" && ++this.#unread > MAX_UNREAD_FRAMES) {
      return void this.#options.refuse("too many small frames wait to be read", "pendingBytes");
    }
    if (record[start] === 0) return EMPTY_RECORD;
    // The library copies with `slice`, which on Node's Buffer would keep the whole of a socket's read alive.
    return new Uint8Array(record.buffer, record.byteOffset + start, frame.end - start);
  }

  #count(bytes: number): void {
    this.#backlogBytes += bytes;
    const paused = this.#backlogBytes > (this.#paused ? 0 : PAUSE_BYTES);
    if (paused !== this.#paused) this.#socket.setPaused?.(this.#paused = paused);
  }
}
