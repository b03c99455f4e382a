import type { ByteString, Namespace } from "../wire/mod.ts";

/** Things filed under namespaces, found by prefix in either direction at a cost that ignores all the others. */
export class NamespaceTree<T> {
  #items?: Set<T>;
  #children?: Map<ByteString, NamespaceTree<T>>;

  get isEmpty(): boolean {
    return !this.#items?.size && !this.#children?.size;
  }

  add([field, ...rest]: Namespace, item: T): void {
    if (field === undefined) return void (this.#items ??= new Set()).add(item);
    this.#children ??= new Map();
    if (!this.#children.has(field)) this.#children.set(field, new NamespaceTree());
    this.#children.get(field)!.add(rest, item);
  }

  delete([field, ...rest]: Namespace, item: T): void {
    if (field === undefined) return void this.#items?.delete(item);
    const child = this.#children?.get(field);
    child?.delete(rest, item);
    if (child?.isEmpty) this.#children!.delete(field);
  }

  /** What is filed under this namespace or a prefix of it. */
  above([field, ...rest]: Namespace): T[] {
    const child = field === undefined ? undefined : this.#children?.get(field);
    return [...this.#items ?? [], ...child?.above(rest) ?? []];
  }

  /** What is filed under a namespace that begins with this prefix. */
  below(prefix: Namespace): T[] {
    return [...this.walk(prefix)];
  }

  /** As `below`, but one at a time, and the tree may change on the way. */
  *walk([field, ...rest]: Namespace): Generator<T> {
    if (field !== undefined) return yield* this.#children?.get(field)?.walk(rest) ?? [];
    yield* this.#items ?? [];
    for (const child of this.#children?.values() ?? []) yield* child.walk(rest);
  }
}
