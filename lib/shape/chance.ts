import type { FullName, Id, Location } from "../wire/mod.ts";
import type { ShapeClass } from "./profile.ts";

/** What is drawn for. Each has its own numbers, so an Object's jitter says nothing of its loss. */
const PURPOSE = { loss: 1, jitter: 2 } as const;

/**
 * The random choices of `loss` and `jitter`. Each is a hash of the seed, the track's name and the Location, so it
 * does not depend on when a session began, on what else it carries or on the order in which Objects come.
 */
export class Chance {
  readonly #seed: number;
  #tracks?: WeakMap<FullName, number>;

  constructor(seed: number) {
    this.#seed = mixInteger(0, seed);
  }

  /** Whether the class loses the Object. What it loses at one rate, it also loses at every higher rate. */
  loses({ loss }: ShapeClass, track: FullName, at: Location): boolean {
    return !!loss && this.#draw(PURPOSE.loss, track, at) < loss;
  }

  /** How long the class holds the Object back: its delay, and from none to all of its jitter. */
  delay({ delay, jitter }: ShapeClass, track: FullName, at: Location): number {
    return jitter ? delay + jitter * this.#draw(PURPOSE.jitter, track, at) : delay;
  }

  /** A number from 0 up to, but not including, 1. */
  #draw(purpose: number, track: FullName, { group, object }: Location): number {
    return mixInteger(mixInteger(mix(this.#hashOf(track), purpose), group), object) / 2 ** 32;
  }

  #hashOf(track: FullName): number {
    let hash = (this.#tracks ??= new WeakMap()).get(track);
    if (hash !== undefined) return hash;
    hash = this.#seed;
    for (const field of [...track.namespace, track.name]) {
      hash = mix(hash, field.length);
      for (let index = 0; index < field.length; index++) hash = mix(hash, field.charCodeAt(index));
    }
    this.#tracks.set(track, hash);
    return hash;
  }
}

/** Takes 32 bits into a hash. The multipliers are those of MurmurHash3's last step, which spreads each bit over all. */
function mix(hash: number, word: number): number {
  hash = (hash + 0x9e3779b9) ^ word;
  hash = Math.imul(hash ^ hash >>> 16, 0x85ebca6b);
  hash = Math.imul(hash ^ hash >>> 13, 0xc2b2ae35);
  return (hash ^ hash >>> 16) >>> 0;
}

/** Takes 64 bits into a hash. */
function mixInteger(hash: number, value: Id): number {
  return typeof value === "number"
    ? mix(mix(hash, Math.floor(value / 2 ** 32)), value)
    : mix(mix(hash, Number(value >> 32n)), Number(value & 0xffffffffn));
}
