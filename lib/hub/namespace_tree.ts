import type { ByteString, Namespace } from "../wire/mod.ts";

/** Things filed under namespaces, found by prefix in either direction at a cost that ignores all the others. */
export class NamespaceTree<T> {
  readonly #items = new Set<T>();
  readonly #children = new Map<ByteString, NamespaceTree<T>>();

  get isEmpty(): boolean {
    return this.#items.size + this.#children.size === 0;
  }

  add([field, ...rest]: Namespace, item: T): void {
    if (field === undefined) return void this.#items.add(item);
    if (!this.#children.has(field)) this.#children.set(field, new NamespaceTree());
    this.#children.get(field)!.add(rest, item);
  }

  delete([field, ...rest]: Namespace, item: T): void {
    if (field === undefined) return void this.#items.delete(item);
    const child = this.#children.get(field);
    child?.delete(rest, item);
    if (child?.isEmpty) this.#children.delete(field);
  }

  /** What is filed under this namespace or a prefix of it. */
  above([field, ...rest]: Namespace): T[] {
    const child = field === undefined ? undefined : this.#children.get(field);
    return [...this.#items, ...child?.above(rest) ?? []];
  }

  /** What is filed under a namespace that begins with this prefix. */
  below([field, ...rest]: Namespace): T[] {
    if (field !== undefined) return this.#children.get(field)?.below(rest) ?? [];
    return [...this.#items, ...this.#children.values().flatMap((child) => child.below(rest))];
  }
}
