/** What the ends of a MessageChannel tell each other. A message is one buffer with a run of frames. */

import { nextTick } from "node:process";

/** The types of frames. Each frame has a stream's ID or 0, a value, and bytes, of which most types use only some. */
export const Frame = {
  OPEN_UNI: 0,
  OPEN_BIDI: 1,
  DATA: 2,
  FIN: 3,
  /** The value is the code. */
  RESET: 4,
  /** The value is the code. */
  STOP: 5,
  /** The value is how many more of the stream's bytes have been read. */
  CREDIT: 6,
  DATAGRAM: 7,
  /** The value is how many more datagrams have been read. */
  DATAGRAM_CREDIT: 8,
  PING: 9,
  PONG: 10,
  /** The value is the code, and the bytes are the reason. */
  CLOSE: 11,
} as const;

/** One of {@linkcode Frame}. */
export type FrameType = typeof Frame[keyof typeof Frame];

/** A frame, decoded. */
export interface Fields {
  readonly type: FrameType;
  /** Positive for a stream that the frame's sender opened, and negative for one that its receiver opened. */
  readonly id?: number;
  readonly value?: number;
  readonly bytes?: Uint8Array;
}

/** How many bytes of a stream may have been sent and not read. */
export const STREAM_WINDOW = 2 ** 20;

/** Where a header's fields begin, after the type. The ID is a double, so that IDs never run out. */
const AT = { id: 1, value: 9, length: 17, bytes: 21 } as const;

const NO_BYTES = new Uint8Array();

/**
 * Collects the frames of one run of microtasks and posts them together, since a message costs far more than a frame.
 * They leave before QUIC sends this thread's own packets, so the other thread can work meanwhile.
 */
export class Outbox {
  readonly #port: MessagePort;
  #frames: Fields[] = [];
  #size = 0;
  #isOpen = true;

  constructor(port: MessagePort) {
    this.#port = port;
  }

  /** Queues a frame. Its bytes must not change until the turn ends. */
  send(frame: Fields): void {
    if (!this.#isOpen) return;
    if (this.#frames.push(frame) === 1) nextTick(this.#post);
    this.#size += AT.bytes + (frame.bytes?.length ?? 0);
  }

  /** Posts what is queued, and closes the port. */
  close(): void {
    this.#post();
    this.#isOpen = false;
    this.#port.close();
  }

  readonly #post = (): void => {
    if (this.#frames.length === 0) return;
    const buffer = new ArrayBuffer(this.#size);
    const view = new DataView(buffer);
    const all = new Uint8Array(buffer);
    let at = 0;
    for (const { type, id = 0, value = 0, bytes = NO_BYTES } of this.#frames) {
      view.setUint8(at, type);
      view.setFloat64(at + AT.id, id);
      view.setFloat64(at + AT.value, value);
      view.setUint32(at + AT.length, bytes.length);
      all.set(bytes, at + AT.bytes);
      at += AT.bytes + bytes.length;
    }
    this.#frames = [];
    this.#size = 0;
    this.#port.postMessage(buffer, [buffer]);
  };
}

/** Calls `take` with each frame of a message. Bytes are copied, so that a cached Object keeps no whole message alive. */
export function readFrames(buffer: ArrayBuffer, take: (frame: Required<Fields>) => void): void {
  const view = new DataView(buffer);
  const all = new Uint8Array(buffer);
  for (let at = 0; at < all.length;) {
    const start = at + AT.bytes;
    const end = start + view.getUint32(at + AT.length);
    take({
      type: view.getUint8(at) as FrameType,
      id: view.getFloat64(at + AT.id),
      value: view.getFloat64(at + AT.value),
      bytes: end > start ? all.slice(start, end) : NO_BYTES,
    });
    at = end;
  }
}
