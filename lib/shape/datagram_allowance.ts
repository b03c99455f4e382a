import { Bucket } from "./bucket.ts";
import type { BucketSpec } from "./profile.ts";

/** How many urgencies are told apart. Beyond that the oldest is forgotten. */
const MAX_LEVELS = 16;

/** Tells whether a bucket would have tokens for a datagram if only datagrams at least as urgent had drawn on it. */
export class DatagramAllowance {
  readonly #spec: BucketSpec;
  readonly #origin: number;
  readonly #byUrgency = new Map<number, Bucket>();

  /** @param origin When the bucket's steps began. */
  constructor(spec: BucketSpec, origin: number) {
    this.#spec = spec;
    this.#origin = origin;
  }

  /** Charges for the datagram and returns true, or returns false if the datagram is beyond the rate. */
  take(bytes: number, urgency: number, now: number): boolean {
    const levels = this.#byUrgency;
    if (!levels.has(urgency)) {
      if (levels.size === MAX_LEVELS) levels.delete(levels.keys().next().value!);
      levels.set(urgency, new Bucket(this.#spec, this.#origin));
    }
    if (levels.get(urgency)!.readyAt(bytes) > now) return false;
    for (const [level, bucket] of levels) if (level <= urgency) bucket.take(bytes, now);
    return true;
  }
}
