/** Finds the fullest second of a track. */
export class PeakMeter {
  #start?: number;
  #end = -Infinity;
  #second = 0;
  #bytes = 0;
  #most = 0;

  /** Bits a second. A track that is shorter than a second counts as if it went on at its rate. */
  get peak(): number {
    const length = Math.min(1, this.#end - (this.#start ?? 0));
    return Math.round(8 * this.#most / (length > 0 ? length : 1));
  }

  /** Counts a frame, whose times are in seconds. */
  add(time: number, duration: number, bytes: number): void {
    this.#start ??= time;
    this.#end = Math.max(this.#end, time + duration);
    // The margin keeps a frame that begins a second out of the one before, however its time was rounded.
    const second = Math.floor(time - this.#start + 1e-3);
    if (second > this.#second) [this.#second, this.#bytes] = [second, 0];
    this.#most = Math.max(this.#most, this.#bytes += bytes);
  }
}
