/** An item of a {@linkcode Heap}, which keeps the item's index in it. */
export interface Indexed {
  index: number;
}

/** A binary heap from which any item can be removed in logarithmic time. */
export class Heap<T extends Indexed> {
  readonly #items: T[] = [];
  readonly #compare: (a: T, b: T) => number;

  /** @param compare Negative when `a` goes first. */
  constructor(compare: (a: T, b: T) => number) {
    this.#compare = compare;
  }

  get first(): T | undefined {
    return this.#items[0];
  }

  /** Every item, in no particular order. */
  get items(): readonly T[] {
    return this.#items;
  }

  add(item: T): void {
    item.index = this.#items.push(item) - 1;
    this.update(item);
  }

  remove(item: T): void {
    const last = this.#items.pop()!;
    if (last === item) return;
    this.#place(last, item.index);
    this.update(last);
  }

  /** Moves an item whose key has changed to its new place. */
  update(item: T): void {
    const items = this.#items;
    let { index } = item;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (this.#compare(item, items[parent]!) >= 0) break;
      this.#place(items[parent]!, index);
      index = parent;
    }
    for (let child; (child = 2 * index + 1) < items.length; index = child) {
      if (child + 1 < items.length && this.#compare(items[child + 1]!, items[child]!) < 0) child++;
      if (this.#compare(items[child]!, item) >= 0) break;
      this.#place(items[child]!, index);
    }
    this.#place(item, index);
  }

  #place(item: T, index: number): void {
    this.#items[item.index = index] = item;
  }
}
