import type { Session } from "../session/mod.ts";
import { type FullName, type Namespace, safeNamespace } from "../wire/mod.ts";
import { NamespaceTree } from "./namespace_tree.ts";

/** Hears of the namespaces under a prefix as they come and go, by the same array both times. */
export type NamespaceWatcher = (namespace: Namespace, announced: boolean) => void;

/** One namespace and everyone who has announced it. */
interface Announced {
  readonly namespace: Namespace;
  readonly by: Set<{ readonly session?: Session }>;
}

/** The namespaces that have been announced in one scope, and those who watch for them. */
export class Namespaces {
  readonly #announced = new Map<string, Announced>();
  readonly #tree = new NamespaceTree<Announced>();
  readonly #watchers = new NamespaceTree<NamespaceWatcher>();

  /** The sessions that have announced the track's namespace or a prefix of it. */
  announcers({ namespace }: FullName): Session[] {
    return this.#tree.above(namespace).flatMap(({ by }) => [...by].flatMap(({ session }) => session ?? []));
  }

  /** The announced namespaces that begin with the prefix. */
  under(prefix: Namespace): Namespace[] {
    return this.#tree.below(prefix).map(({ namespace }) => namespace);
  }

  /** Adds a session's announcement, or with no session another relay's. Returns a function that withdraws it. */
  add(namespace: Namespace, session?: Session): () => void {
    const key = safeNamespace(namespace);
    const announced = this.#announced.get(key) ?? { namespace, by: new Set() };
    const announcement = { session };
    if (announced.by.add(announcement).size === 1) {
      this.#announced.set(key, announced);
      this.#tree.add(namespace, announced);
      for (const watcher of this.#watchers.above(namespace)) watcher(namespace, true);
    }
    return () => {
      if (!announced.by.delete(announcement) || announced.by.size > 0) return;
      this.#announced.delete(key);
      this.#tree.delete(namespace, announced);
      for (const watcher of this.#watchers.above(namespace)) watcher(announced.namespace, false);
    };
  }

  /** Tells `watcher` of present and future namespaces, until the function that is returned is called. */
  watch(prefix: Namespace, watcher: NamespaceWatcher): () => void {
    this.#watchers.add(prefix, watcher);
    for (const namespace of this.under(prefix)) watcher(namespace, true);
    return () => this.#watchers.delete(prefix, watcher);
  }
}
