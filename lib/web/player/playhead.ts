/** The one clock that sound and picture follow. It reads no time itself, and all its times are milliseconds. */

/** What each kind of media needs between its arrival and its turn, for decoding and for the usual jitter. */
const LEAD = { audio: 25, video: 45 } as const;

/** The longest that media is held beyond the quickest recent arrival. What comes later than that is late. */
const MAX_BUFFER = 1500;

/** Arrivals are summed up in slots of this length. */
const SLOT = 250;

/** How long the quickest arrival stands for the live edge, and how long a late one keeps the buffer up. */
const MEMORY = { edge: 1000, peak: 15_000 } as const;

/** While a page starts, it is late by its own fault. Such arrivals are soon forgotten. */
const SETTLING = 1500;

/** The most by which the playhead runs fast or slow. Sound follows that with a change of pitch that few can hear. */
const MAX_SKEW = 0.02;

/** A buffer that is too long by this much is skipped, and not played off. */
const SKIP = 400;

/** The part of the way to its aim that is not worth a change of speed. */
const TOLERANCE = 10;

/** The least and the greatest difference between an arrival's time and its timestamp. */
interface Slot {
  readonly at: number;
  quickest: number;
  /** With the lead that it needs. */
  slowest: number;
}

/** Holds media just long enough for it to play without a break. */
export class Playhead {
  /** When the first frame arrived. */
  beganAt = 0;
  #slots: Slot[] = [];
  /** The time less the timestamp that is playing. */
  #offset?: number;
  #aim = 0;
  #edge = 0;
  #movedAt = 0;
  #audioAt = -Infinity;
  #catchingUpUntil = -Infinity;

  /** How long media is held. */
  get buffer(): number {
    return (this.#offset ?? this.#edge) - this.#edge;
  }

  /** The timestamp that should be seen and heard at `now`. Absent until something has arrived. */
  at(now: number): number | undefined {
    if (this.#offset === undefined) return undefined;
    const way = this.#aim - this.#offset;
    const step = MAX_SKEW * Math.max(0, now - this.#movedAt);
    if (way > 0 || way < -TOLERANCE) this.#offset += Math.max(-step, Math.min(step, way));
    this.#movedAt = Math.max(now, this.#movedAt);
    return now - this.#offset;
  }

  /** How much later than the quickest recent arrival a timestamp is played, if that is at `now`. */
  lateness(now: number, timestamp = NaN): number {
    return now - timestamp - this.#edge;
  }

  /** Takes what arrives at about this time for a backlog, as another encoder begins with, and not for a slow link. */
  catchUp(now: number): void {
    for (const slot of this.#slots) slot.slowest = -Infinity;
    this.#catchingUpUntil = now + SLOT;
  }

  /** Notes a live frame. `latency` is what its output device adds. */
  arrived(
    kind: keyof typeof LEAD,
    timestamp: number,
    { now, latency = 0 }: { now: number; latency?: number },
  ): void {
    this.at(now);
    if (this.#offset === undefined) this.beganAt = now;
    if (kind === "audio") this.#audioAt = now;
    const transit = now - timestamp;
    const need = transit + LEAD[kind] + latency;
    this.#slots = this.#slots.filter(({ at }) =>
      now - at <= (at - this.beganAt < SETTLING ? MEMORY.edge : MEMORY.peak)
    );
    if (now - (this.#slots.at(-1)?.at ?? -Infinity) >= SLOT) {
      this.#slots.push({ at: now, quickest: Infinity, slowest: -Infinity });
    }
    const slot = this.#slots.at(-1)!;
    slot.quickest = Math.min(slot.quickest, transit);
    this.#edge = Math.min(
      ...this.#slots.map(({ at, quickest }) => now - at <= MEMORY.edge ? quickest : Infinity),
    );
    const limit = this.#edge + MAX_BUFFER;
    // A peak beyond the limit is a stall or a jump in the timestamps, which no buffer is to cover.
    if (this.#slots.some(({ slowest }) => slowest > limit)) {
      this.catchUp(now);
    }
    const catchingUp = now < this.#catchingUpUntil;
    if (need <= limit && !catchingUp) slot.slowest = Math.max(slot.slowest, need);
    this.#aim = Math.max(this.#edge + LEAD.video, ...this.#slots.map(({ slowest }) => slowest));

    // Sound that is late has broken already, so waiting at once costs nothing. A late picture never stops the sound.
    const leads = kind === "audio" || now - this.#audioAt > MEMORY.edge;
    const broken = leads && need <= limit && need - LEAD[kind] / 2 > this.#offset!;
    if (this.#offset === undefined || catchingUp || this.#offset - this.#aim > SKIP) this.#offset = this.#aim;
    else if (broken) this.#offset = need;
    this.#movedAt = now;
  }
}
