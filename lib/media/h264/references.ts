/** Follows which pictures an H.264 decoder holds as references (sections 8.2.1, 8.2.4 and 8.2.5). */

import type { Slice } from "./slice.ts";

/** A decoded frame. */
export interface Picture {
  readonly frameNum: number;
  /** Its picture order count. */
  readonly order: number;
}

/** The short-term references of a stream of frames. */
export class References {
  /** The newest first. */
  #held: Picture[] = [];
  #lastOrder = 0;

  /** The picture that this slice is part of. */
  pictureOf({ idr, frameNum, order, bottomLead, parameters: { orderBits } }: Slice): Picture {
    if (orderBits === 0) return { frameNum, order: this.#lastOrder + 1 };
    const [near, modulus] = [idr === undefined ? this.#lastOrder : 0, 2 ** orderBits];
    return { frameNum, order: order + modulus * Math.round((near - order) / modulus) - bottomLead };
  }

  /** The slice's reference lists. A picture from before the stream was joined is `undefined`. */
  listsOf({ lengths, fronts }: Slice, { order }: Picture): (Picture | undefined)[][] {
    let initial = [this.#held];
    if (lengths.length === 2) {
      const earlier = this.#held.filter((each) => each.order < order).sort((a, b) => b.order - a.order);
      const later = this.#held.filter((each) => each.order > order).sort((a, b) => a.order - b.order);
      const second = [...later, ...earlier];
      if (earlier.length === 0 || later.length === 0) second.unshift(...second.splice(1, 1));
      initial = [[...earlier, ...later], second];
    }
    return lengths.map((length, at) => {
      let list: (Picture | undefined)[] = initial[at]!.slice(0, length);
      for (const [place, frameNum] of fronts[at]!.entries()) {
        const picture = this.#held.find((each) => each.frameNum === frameNum);
        const rest = list.slice(place).filter((each) => each !== picture);
        list = [...list.slice(0, place), picture, ...rest].slice(0, length);
      }
      return Array.from({ length }, (_, place) => list[place]);
    });
  }

  /** Notes that the picture has been decoded, and gives those that stop being references with it. */
  mark(
    { isReference, idr, released = [], parameters: { maxReferences } }: Slice,
    picture: Picture,
  ): Picture[] {
    if (!isReference) return [];
    const before = this.#held;
    const kept = idr === undefined ? before.filter(({ frameNum }) => !released.includes(frameNum)) : [];
    this.#held = [picture, ...kept].slice(0, maxReferences);
    this.#lastOrder = picture.order;
    return before.filter((each) => !this.#held.includes(each));
  }
}
