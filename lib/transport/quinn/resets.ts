/** What a stream tells of its end. */
interface Ended {
  undelivered(): boolean;
}

/** Up to this many streams are kept without a look at them. */
const FEW = 16;

/** One connection's streams whose RESET_STREAM the peer may not have yet. */
export class Resets {
  #streams: Ended[] = [];
  #limit = FEW;

  add(stream: Ended): void {
    if (this.#streams.push(stream) > this.#limit) this.#forgetDelivered();
  }

  /** Whether the peer has acknowledged them all. */
  get delivered(): boolean {
    this.#forgetDelivered();
    return this.#streams.length === 0;
  }

  #forgetDelivered(): void {
    this.#streams = this.#streams.filter((stream) => stream.undelivered());
    this.#limit = Math.max(FEW, 2 * this.#streams.length);
  }
}
