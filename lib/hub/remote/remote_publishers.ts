import { type FullName, type Namespace, safeName } from "../../wire/mod.ts";
import { NamespaceTree } from "../namespace_tree.ts";
import type { Listing, RemoteRelay } from "./network.ts";

interface Mark extends Listing {
  readonly relay: RemoteRelay;
}

/** Which other nodes have publishers in one scope. */
export class RemotePublishers {
  readonly #namespaces = new NamespaceTree<Mark>();
  readonly #tracks = new NamespaceTree<Mark>();
  readonly #byName = new Map<string, Set<Mark>>();

  /** Records a node's listing, until the function that is returned is called. */
  add({ namespace, name }: Listing, relay: RemoteRelay): () => void {
    const mark = { namespace, name, relay };
    if (name === undefined) {
      this.#namespaces.add(namespace, mark);
      return () => this.#namespaces.delete(namespace, mark);
    }
    const key = safeName({ namespace, name });
    const marks = this.#byName.get(key) ?? new Set();
    this.#byName.set(key, marks.add(mark));
    this.#tracks.add(namespace, mark);
    return () => {
      this.#tracks.delete(namespace, mark);
      if (marks.delete(mark) && marks.size === 0) this.#byName.delete(key);
    };
  }

  /** The nodes that have the track, or have its namespace or a prefix of that. */
  nodesWith(track: FullName): RemoteRelay[] {
    const named = this.#byName.size > 0 && this.#byName.get(safeName(track));
    return [
      ...new Set([...named || [], ...this.#namespaces.above(track.namespace)].map(({ relay }) => relay)),
    ];
  }

  /** The tracks that other nodes have been sent under a prefix. */
  tracksUnder(prefix: Namespace): FullName[] {
    return this.#tracks.below(prefix).map(({ namespace, name }) => ({ namespace, name: name! }));
  }
}
