import type { Session } from "../session/mod.ts";
import { Turns, type Work } from "../turns.ts";
import type { Namespace } from "../wire/mod.ts";
import { type Change, type ChangeFeed, keyOf, type Namespaces } from "./namespaces.ts";

/** How many messages a watch sends before the session's other work has a turn. */
const BATCH = 100;

/** What sending one message counts as in {@linkcode Turns}. */
const MESSAGE_STEPS = 2;

/** A watcher that is this many changes behind is given up, since it keeps them all in memory. */
const MAX_LAG = 100_000;

/** Hears of the namespaces under a prefix. */
export interface NamespaceWatcher {
  tell(namespace: Namespace, announced: boolean): void;
  /** Namespaces change faster than it can be told. The watch has stopped. */
  overrun(): void;
}

/**
 * Tells one watcher of the namespaces under a prefix, in slices. It goes through them in the order of their keys, so
 * what the watcher has been told is a range of keys and needs no record. A change outside that range is skipped.
 */
export class NamespaceWatch {
  readonly #namespaces: Namespaces;
  readonly #session: Session;
  readonly #watcher: NamespaceWatcher;
  readonly #prefixKey: string;
  readonly #feed: ChangeFeed;
  /** The last change that has been read. Absent once the watch has stopped. */
  #read?: Change;
  /** The watcher knows the namespaces whose keys are above the first of these and up to the second. */
  #withdrawnThrough?: string;
  #toldThrough?: string;
  /** Whether it has been through all, so that the range has no upper end. */
  #complete = false;
  #withdrawn?: () => void;

  constructor(
    namespaces: Namespaces,
    prefix: Namespace,
    { session, watcher }: { session: Session; watcher: NamespaceWatcher },
  ) {
    this.#namespaces = namespaces;
    this.#session = session;
    this.#watcher = watcher;
    this.#prefixKey = keyOf(prefix);
    this.#feed = namespaces.follow(this.#prefixKey);
    this.#read = this.#feed.last;
    this.#wake();
  }

  /** Tells the watcher that all it knows has been withdrawn, then stops and calls `done`. */
  withdraw(done: () => void): void {
    this.#withdrawn = done;
    if (this.#feed.waiting.delete(this.#wake)) this.#wake();
  }

  stop(): void {
    if (!this.#read) return;
    this.#read = undefined;
    this.#feed.waiting.delete(this.#wake);
    this.#namespaces.unfollow(this.#prefixKey);
  }

  readonly #wake = (): void => Turns.of(this.#session.clock).run(this.#session, this.#batch());

  *#batch(): Work {
    for (let count = 0; count < BATCH; count++) {
      if (!this.#read) return;
      if (!this.#step(this.#read)) return void this.#feed.waiting.add(this.#wake);
      yield MESSAGE_STEPS;
    }
    this.#wake();
  }

  /** Returns false if there is nothing to do. Changes come first, so that each is judged by the range of its time. */
  #step({ next: change, index }: Change): boolean {
    if (this.#feed.last.index - index > MAX_LAG) {
      this.stop();
      this.#watcher.overrun();
    } else if (change) {
      this.#read = change;
      if (this.#covers(change.key)) this.#watcher.tell(change.namespace, change.announced);
    } else if (this.#withdrawn) {
      const next = this.#namespaces.next(this.#prefixKey, this.#withdrawnThrough);
      if (next && this.#covers(next.key)) {
        this.#withdrawnThrough = next.key;
        this.#watcher.tell(next.namespace, false);
      } else {
        this.stop();
        this.#withdrawn();
      }
    } else if (this.#complete) return false;
    else {
      const next = this.#namespaces.next(this.#prefixKey, this.#toldThrough);
      this.#complete = !next;
      this.#toldThrough = next?.key;
      if (next) this.#watcher.tell(next.namespace, true);
    }
    return true;
  }

  #covers(key: string): boolean {
    const [low, high] = [this.#withdrawnThrough, this.#toldThrough];
    return (low === undefined || key > low) && (this.#complete || (high !== undefined && key <= high));
  }
}
