/** Decoded sound by its timestamps, and its playing at a speed that keeps it on the playhead. Times are seconds. */

/** A head that is further than this from where it should be jumps there. */
const MAX_DRIFT = 0.04;

/** Within that, the speed changes by the drift over this time, and by no more than this share. */
const STEERING = { time: 0.5, most: 0.03 } as const;

/** A piece that begins this near to the end of the last follows it seamlessly: containers round their timestamps. */
const SEAM = 0.008;

/** How much sound is kept ahead of the head. */
const MAX_AHEAD = 4;

/** How many output samples a fade in or out takes, which keeps a jump or a hole from clicking. */
const FADE = 96;

/** Some decoded sound. */
export interface Piece {
  readonly time: number;
  readonly rate: number;
  /** The samples of each channel. */
  readonly planes: readonly Float32Array[];
}

/** A queue of pieces, with a head that moves over them. */
export class Tape {
  readonly #outputRate: number;
  #pieces: Piece[] = [];
  #head = NaN;
  #drift = 0;
  #gain = 0;
  /** The last sample of each channel, from which a hole fades out. */
  readonly #held: number[] = [];

  constructor(outputRate: number) {
    this.#outputRate = outputRate;
  }

  add(piece: Piece): void {
    const last = this.#pieces.at(-1);
    const gap = last ? piece.time - endOf(last) : Infinity;
    // Sound from long ago means that the timestamps have started over. A little overlap is a second session's copy.
    if (gap < -MAX_AHEAD) this.#pieces = [];
    else if (gap < -SEAM && endOf(piece) <= endOf(last!) + SEAM) return;
    this.#pieces.push(Math.abs(gap) <= SEAM ? { ...piece, time: endOf(last!) } : piece);
    while (piece.time - this.#pieces[0]!.time > MAX_AHEAD) this.#pieces.shift();
  }

  /** Fills the channels with what follows `time`, which is where the head should be. */
  play(channels: readonly Float32Array[], time: number): void {
    if (Math.abs(time - this.#head) <= MAX_DRIFT) this.#drift += (time - this.#head - this.#drift) / 50;
    else [this.#head, this.#drift, this.#gain] = [time, 0, 0];
    const speed = 1 + Math.max(-STEERING.most, Math.min(STEERING.most, this.#drift / STEERING.time));
    for (let index = 0; index < channels[0]!.length; index++, this.#head += speed / this.#outputRate) {
      while (this.#pieces.length > 1 && this.#head >= endOf(this.#pieces[0]!)) this.#pieces.shift();
      const piece = this.#pieces[0];
      const sounds = piece !== undefined && this.#head >= piece.time && this.#head < endOf(piece);
      this.#gain = Math.max(0, Math.min(1, this.#gain + (sounds ? 1 : -1) / FADE));
      for (let channel = 0; channel < channels.length; channel++) {
        if (sounds) this.#held[channel] = this.#sample(channel, (this.#head - piece.time) * piece.rate);
        channels[channel]![index] = (this.#held[channel] ?? 0) * this.#gain;
      }
    }
  }

  /** A channel of the first piece between two of its samples, by cubic interpolation, which dulls it less than linear. */
  #sample(channel: number, position: number): number {
    const index = Math.floor(position);
    const x = position - index;
    const b = this.#at(channel, index);
    const c = this.#at(channel, index + 1);
    const a = index > 0 ? this.#at(channel, index - 1) : 2 * b - c;
    const d = this.#at(channel, index + 2);
    return b + x / 2 * (c - a + x * (2 * a - 5 * b + 4 * c - d + x * (3 * (b - c) + d - a)));
  }

  #at(channel: number, index: number): number {
    const samples = planeOf(this.#pieces[0]!, channel);
    if (index < samples.length) return samples[index]!;
    const next = this.#pieces[1];
    return (next && planeOf(next, channel)[index - samples.length]) ?? samples.at(-1)!;
  }
}

function planeOf({ planes }: Piece, channel: number): Float32Array {
  return planes[channel] ?? planes[0]!;
}

function endOf({ time, rate, planes }: Piece): number {
  return time + planes[0]!.length / rate;
}
