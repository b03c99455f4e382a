/** One direction of the in-memory link: a transmitter with a rate, and then a delay. */

import type { Clock, Timer } from "../../../lib/clock.ts";

/** Something that takes time to transmit. */
export interface Packet {
  readonly size: number;
  /** Runs at the far end. */
  readonly arrive: () => void;
}

/** A stream as the transmitter sees it. */
export interface PacketSource {
  /** Higher goes first. */
  readonly order: number;
  /** The next packet of at most `max` bytes, if there is anything to send. */
  nextPacket(max: number): Packet | undefined;
}

/** How many datagrams may wait, at either end, before the oldest is lost. */
export const DATAGRAM_BACKLOG = 10_000;

const PACKET_SIZE = 2400;

/** Carries packets and signals from one end to the other. */
export class Path {
  /** One-way delay in milliseconds of whatever leaves from now on. */
  delay: number;
  readonly #clock: Clock;
  #rate: number;
  #open = true;
  #datagrams: Packet[] = [];
  /** In the order of their turns. */
  readonly #sources = new Set<PacketSource>();
  /** The packet being transmitted, of which `left` bytes remained at the time `since`. */
  #leaving?: { readonly packet: Packet; left: number; since: number };
  #transmitTimer?: Timer;
  /** What arrives at the same time shares a batch, and so a timer. */
  #inFlight: { readonly at: number; readonly arrivals: (() => void)[] }[] = [];
  #arrivalTimer?: Timer;

  constructor(clock: Clock, options: { rate: number; delay: number }) {
    this.#clock = clock;
    this.#rate = options.rate;
    this.delay = options.delay;
  }

  /** Bytes a second. A change applies to the rest of the packet being transmitted, too. */
  get rate(): number {
    return this.#rate;
  }

  set rate(rate: number) {
    const leaving = this.#leaving;
    const now = this.#clock.now();
    if (leaving && now > leaving.since) {
      leaving.left = Math.max(0, leaving.left - (now - leaving.since) * this.#rate / 1000);
      leaving.since = now;
    }
    this.#rate = rate;
    this.#transmitTimer?.cancel();
    this.#transmitTimer = undefined;
    if (leaving) this.#awaitDeparture(leaving.left);
    else if (this.#sources.size + this.#datagrams.length > 0) this.#wake();
  }

  /** Notes that `source` has something to send. */
  offer(source: PacketSource): void {
    if (!this.#open) return;
    this.#sources.add(source);
    this.#wake();
  }

  /** Queues a packet ahead of all streams. */
  sendDatagram(packet: Packet): void {
    if (!this.#open) return;
    if (this.#datagrams.push(packet) > DATAGRAM_BACKLOG) this.#datagrams.shift();
    this.#wake();
  }

  /** Runs `arrive` after the delay, behind all that has left already. It uses none of the rate. */
  signal(arrive: () => void): void {
    if (!this.#open) return;
    const at = this.#clock.now() + this.delay;
    const last = this.#inFlight.at(-1);
    if (last && last.at >= at) last.arrivals.push(arrive);
    else this.#inFlight.push({ at, arrivals: [arrive] });
    this.#awaitArrival();
  }

  /** Loses what has not left, and takes nothing more. */
  shut(): void {
    this.#open = false;
    this.#transmitTimer?.cancel();
    this.#leaving = undefined;
    this.#datagrams = [];
    this.#sources.clear();
  }

  /** As `shut`, and loses what is in flight as well. */
  cut(): void {
    this.shut();
    this.#arrivalTimer?.cancel();
    this.#inFlight = [];
  }

  /** Starts in a later turn, so that all the writes of this one compete by send order. */
  #wake(): void {
    if (!this.#leaving) this.#transmitTimer ??= this.#clock.after(0, () => this.#transmit());
  }

  #transmit(): void {
    this.#transmitTimer = undefined;
    if (this.#leaving) this.signal(this.#leaving.packet.arrive);
    this.#leaving = undefined;
    if (this.#rate === Infinity) {
      for (let packet; (packet = this.#nextPacket(Infinity));) this.signal(packet.arrive);
    } else if (this.#rate > 0) {
      const packet = this.#nextPacket(PACKET_SIZE);
      if (!packet) return;
      this.#leaving = { packet, left: packet.size, since: this.#clock.now() };
      this.#awaitDeparture(packet.size);
    }
  }

  #awaitDeparture(bytes: number): void {
    if (this.#rate <= 0) return;
    this.#transmitTimer = this.#clock.after(1000 * bytes / this.#rate, () => this.#transmit());
  }

  #nextPacket(max: number): Packet | undefined {
    if (this.#datagrams.length > 0) return this.#datagrams.shift();
    for (;;) {
      let best: PacketSource | undefined;
      for (const source of this.#sources) if (!best || source.order > best.order) best = source;
      if (!best) return undefined;
      this.#sources.delete(best);
      const packet = best.nextPacket(max);
      if (!packet) continue;
      this.#sources.add(best);
      return packet;
    }
  }

  #awaitArrival(): void {
    const batch = this.#inFlight[0];
    if (!batch) return;
    this.#arrivalTimer ??= this.#clock.after(batch.at - this.#clock.now(), () => {
      this.#arrivalTimer = undefined;
      this.#inFlight.shift();
      this.#awaitArrival();
      for (const arrive of batch.arrivals) arrive();
    });
  }
}
