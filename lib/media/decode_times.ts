/** Works out when pictures are decoded, since containers and catalogs give only when they are shown. */

/** The most frames that H.264 and HEVC reorder. */
export const MAX_DEPTH = 16;

/** The most frames that are decoded before one and shown after it, among these times of showing in decoding order. */
export function reorderDepth(times: readonly number[]): number {
  const overtaking = (time: number, at: number) =>
    times.slice(Math.max(0, at - MAX_DEPTH), at).filter((earlier) => earlier > time && earlier < time + 1)
      .length;
  return times.reduce((depth, time, at) => Math.max(depth, overtaking(time, at)), 0);
}

/** Gives each picture the time of showing of the one that is `depth` places before it in the order of showing. */
export class DecodeTimes {
  /** Times of showing that have not been given out, in rising order. */
  readonly #waiting: number[] = [];
  #last = -Infinity;

  /** Begins with a key frame that is shown at `start`. Frames last about `step`. */
  constructor(depth: number, start: number, step: number) {
    for (let place = depth; place > 0; place--) this.#waiting.push(start - place * step);
  }

  /** The decoding time of the next picture. It is always later than the one before. */
  next(shown: number): number {
    this.#waiting.splice(this.#waiting.findLastIndex((time) => time <= shown) + 1, 0, shown);
    // A picture that is already overdue shows that the depth is greater, and keeping its time makes it so.
    const deeper = this.#waiting[0]! < this.#last && this.#waiting.length <= MAX_DEPTH;
    const time = deeper ? this.#last : this.#waiting.shift()!;
    return this.#last = Math.max(time, this.#last + 1);
  }
}
