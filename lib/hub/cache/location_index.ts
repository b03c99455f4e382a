import {
  compare,
  contains,
  earlier,
  isEmpty,
  type Location,
  predecessor,
  type Range,
  successor,
} from "../../wire/mod.ts";
import { BTree } from "./btree.ts";
import type { CachedObject, Gap } from "./cached_object.ts";

/** An Object, or Locations that are known to have none. */
export type Item = CachedObject | Gap;

/** A search gives up after so many statuses and gaps, of which a publisher can make as many as it likes. */
export const MAX_RUN = 1000;

/** One track's items by the Location where each begins. Whatever none of them covers is unknown. */
export class LocationIndex {
  readonly #items = new BTree<Location, Item>(undefined, compare);
  /** The item that begins last, unless that has been deleted. Nearly every lookup is for what comes after it. */
  #last?: Item;

  get isEmpty(): boolean {
    return this.#items.isEmpty;
  }

  add(item: Item): void {
    this.#items.set(item, item);
    if (compare(item, this.#last ?? this.#items.maxKey()!) >= 0) this.#last = item;
  }

  delete(item: Item): void {
    this.#items.delete(item);
    if (this.#last && compare(item, this.#last) === 0) this.#last = undefined;
  }

  /** The Object at a Location, or the gap that includes it. */
  covering(location: Location): Item | undefined {
    const last = this.#last;
    const item = last && compare(last, location) <= 0 ? last : this.#items.getPairOrNextLower(location)?.[1];
    return item && compare(location, item.end) <= 0 ? item : undefined;
  }

  /** The first item that begins at or after a Location. */
  from(location: Location): Item | undefined {
    return this.#items.getPairOrNextHigher(location)?.[1];
  }

  /** The last item that begins before a Location. */
  before(location: Location): Item | undefined {
    return this.#items.nextLowerPair(location)?.[1];
  }

  /** The first Object proper that is held in the range. */
  firstIn(range: Range): CachedObject | undefined {
    for (
      let item = this.from(range.start), count = 0;
      item && contains(range, item) && count < MAX_RUN;
      item = this.from(successor(item)), count++
    ) {
      if (item.exists) return item;
    }
    return undefined;
  }

  /** The parts of a range that are unknown. */
  holes({ start, end }: Range): Range[] {
    const holes: Range[] = [];
    for (let at = start, count = 0; !isEmpty({ start: at, end }) && count < MAX_RUN; count++) {
      const known = this.covering(at);
      const next = known ?? this.from(at);
      if (!known) holes.push({ start: at, end: next ? earlier(predecessor(next), end) : end });
      if (!next) break;
      at = successor(next.end);
    }
    return holes;
  }
}
