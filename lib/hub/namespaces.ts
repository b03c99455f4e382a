import type { Clock } from "../clock.ts";
import type { Session } from "../session/mod.ts";
import { sharedOwner, Turns } from "../turns.ts";
import { type FullName, type Namespace, safe, safeNamespace } from "../wire/mod.ts";
import { BTree } from "./cache/btree.ts";

/** A namespace has been announced or withdrawn. The changes under one prefix are a list that all its watchers read. */
export interface Change {
  readonly key: string;
  readonly namespace: Namespace;
  readonly announced: boolean;
  /** How many changes came before it in the list. */
  readonly index: number;
  next?: Change;
}

/** The changes under one watched prefix. Only the newest is held here, so the rest go once all have read them. */
export interface ChangeFeed {
  last: Change;
  /** What wakes each watcher that has read all. */
  waiting: Set<() => void>;
  watchers: number;
}

/** Who has announced a namespace: a session here, or another relay or thread. */
export type Announcer = Session | "relay" | "thread";

/** One namespace, and how often each has announced it. */
interface Announced {
  readonly namespace: Namespace;
  readonly by: Map<Announcer, number>;
}

/** A namespace as text that sorts it next to all that begin with it, and that begins with the text of its prefixes. */
export function keyOf(namespace: Namespace): string {
  return namespace.length > 0 ? `${safeNamespace(namespace)}-` : "";
}

/** The namespaces that have been announced in one scope, and the changes to them. */
export class Namespaces {
  readonly #turns: Turns;
  readonly #owner = sharedOwner();
  readonly #announced = new BTree<string, Announced>();
  readonly #feeds = new Map<string, ChangeFeed>();

  constructor(clock: Clock) {
    this.#turns = Turns.of(clock);
  }

  /** The sessions that have announced the track's namespace or a prefix of it. */
  announcers({ namespace }: FullName): Session[] {
    if (this.#announced.isEmpty) return [];
    return prefixKeys(namespace).flatMap((key) => [...this.#announced.get(key)?.by.keys() ?? []]).filter((
      session,
    ) => typeof session !== "string");
  }

  /** The announced namespaces, but for those that only another thread has told of. */
  get firstHand(): Namespace[] {
    return this.#announced.valuesArray().filter(({ by }) => by.size > 1 || !by.has("thread")).map((
      { namespace },
    ) => namespace);
  }

  /** The first namespace under a prefix whose key is above `after`, or with no `after` the first of all. */
  next(prefixKey: string, after: string | undefined): Pick<Change, "key" | "namespace"> | undefined {
    const [key, announced] =
      (after === undefined
        ? this.#announced.getPairOrNextHigher(prefixKey)
        : this.#announced.nextHigherPair(after)) ?? [];
    return key?.startsWith(prefixKey) ? { key, namespace: announced!.namespace } : undefined;
  }

  /** Adds an announcement. Call the result once to withdraw it. */
  add(namespace: Namespace, announcer: Announcer = "relay"): () => void {
    const key = keyOf(namespace);
    const { by } = this.#announced.get(key) ?? { by: new Map<Announcer, number>() };
    const isNew = by.size === 0;
    by.set(announcer, (by.get(announcer) ?? 0) + 1);
    if (isNew) {
      this.#announced.set(key, { namespace, by });
      this.#record(namespace, true);
    }
    return () => {
      const left = by.get(announcer)! - 1;
      if (left > 0) return void by.set(announcer, left);
      by.delete(announcer);
      if (by.size > 0) return;
      this.#announced.delete(key);
      this.#record(namespace, false);
    };
  }

  /** The changes under a prefix, which are kept until `unfollow` is called as often. */
  follow(prefixKey: string): ChangeFeed {
    const feed = this.#feeds.get(prefixKey) ??
      { last: { key: "", namespace: [], announced: false, index: 0 }, waiting: new Set(), watchers: 0 };
    this.#feeds.set(prefixKey, feed);
    feed.watchers++;
    return feed;
  }

  unfollow(prefixKey: string): void {
    if (--this.#feeds.get(prefixKey)!.watchers === 0) this.#feeds.delete(prefixKey);
  }

  #record(namespace: Namespace, announced: boolean): void {
    if (this.#feeds.size === 0) return;
    const keys = prefixKeys(namespace);
    for (const feed of keys.flatMap((key) => this.#feeds.get(key) ?? [])) {
      feed.last = feed.last.next = { key: keys.at(-1)!, namespace, announced, index: feed.last.index + 1 };
      const { waiting } = feed;
      if (waiting.size === 0) continue;
      feed.waiting = new Set();
      this.#turns.run(this.#owner, waiting.values().map((wake) => wake()));
    }
  }
}

/** The keys of the namespace's prefixes, from the empty one to the namespace itself. */
function prefixKeys(namespace: Namespace): string[] {
  const keys = [""];
  for (const field of namespace) keys.push(`${keys.at(-1)}${safe(field)}-`);
  return keys;
}
