/** One direction of a simulated link. */

/** What a link is like, in each direction. */
export interface PathConditions {
  readonly bitsASecond: number;
  /** In milliseconds. */
  readonly roundTrip: number;
  /** The share of packets that are lost at random. */
  readonly loss?: number;
}

/** Options of {@linkcode Lane}. */
export interface LaneOptions extends PathConditions {
  /** What the losses follow from. */
  readonly seed: number;
  /** The bytes of headers that a real link would carry beside each packet. */
  readonly overhead: number;
}

/** A packet that would wait longer than this for the link is dropped. */
const QUEUE_MS = 150;

/** Random loss, a drop-tail queue, a rate and a delay. */
export class Lane {
  readonly #deliver: (packet: Uint8Array) => void;
  readonly #options: LaneOptions;
  readonly #packets: { readonly packet: Uint8Array; readonly due: number }[] = [];
  #seed: number;
  #freeAt = 0;

  constructor(deliver: (packet: Uint8Array) => void, options: LaneOptions) {
    this.#deliver = deliver;
    this.#options = options;
    this.#seed = options.seed;
  }

  carry(packet: Uint8Array): void {
    const { bitsASecond, roundTrip, loss = 0, overhead } = this.#options;
    const now = performance.now();
    this.#seed = this.#seed * 48_271 % 0x7fff_ffff;
    if (this.#seed / 0x7fff_ffff < loss || this.#freeAt - now > QUEUE_MS) return;
    this.#freeAt = Math.max(this.#freeAt, now) + (packet.length + overhead) * 8000 / bitsASecond;
    if (this.#packets.push({ packet, due: this.#freeAt + roundTrip / 2 }) === 1) this.#tick();
  }

  #tick(): void {
    const now = performance.now();
    while (this.#packets[0] && this.#packets[0].due <= now) this.#deliver(this.#packets.shift()!.packet);
    if (this.#packets[0]) setTimeout(() => this.#tick(), this.#packets[0].due - now);
  }
}
