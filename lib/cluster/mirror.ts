import * as z from "@zod/mini";
import type { NodeRecord, Observer } from "./directory.ts";

/** The shape of a {@linkcode NodeRecord}. */
export const NODE_RECORD: z.ZodMiniType<NodeRecord> = z.object({
  id: z.string(),
  url: z.url(),
  fingerprint: z.string(),
  pass: z.string(),
  draining: z.boolean(),
});

/** The shape of a {@linkcode Change}. */
export const CHANGE = z.object({
  id: z.string(),
  /** How many changes its node has made. */
  version: z.number(),
  listed: z.optional(z.string()),
  unlisted: z.optional(z.string()),
  node: z.optional(NODE_RECORD),
  gone: z.optional(z.boolean()),
});

/** What a node announces. One with only `id` and `version` says that all of its entry is to be read again. */
export type Change = z.infer<typeof CHANGE>;

/** All of one node's entry. */
export interface Snapshot {
  readonly node: NodeRecord;
  readonly version: number;
  readonly listings: ReadonlySet<string>;
}

/** A copy of the other nodes' entries. It follows their changes, and rereads an entry after a missed change. */
export class Mirror {
  readonly #observer: Observer;
  readonly #read: (id: string) => Promise<Snapshot | undefined>;
  readonly #entries = new Map<string, { version: number; readonly listings: Set<string> }>();
  /** The reads under way, each with the newest version that has been heard of. */
  readonly #reads = new Map<string, { wanted: number; done?: Promise<void> }>();

  /** @param read Gives nothing for an entry that is absent or cannot be had. */
  constructor(observer: Observer, read: (id: string) => Promise<Snapshot | undefined>) {
    this.#observer = observer;
    this.#read = read;
  }

  get ids(): string[] {
    return [...this.#entries.keys()];
  }

  /** Resolves when the reads under way are done. */
  async settled(): Promise<void> {
    await Promise.all(this.#reads.values().map(({ done }) => done));
  }

  apply({ id, version, listed, unlisted, node, gone }: Change): void {
    const entry = this.#entries.get(id);
    if (gone) return this.drop(id);
    if (version - 1 !== entry?.version || !(listed ?? unlisted ?? node)) return this.expect(id, version);
    entry.version = version;
    if (node) this.#observer.described(node);
    if (listed) this.#set(id, listed, true);
    if (unlisted) this.#set(id, unlisted, false);
  }

  /** A node's entry has reached this version. */
  expect(id: string, version: number): void {
    if (version <= (this.#entries.get(id)?.version ?? 0)) return;
    const read = this.#reads.get(id) ?? { wanted: version };
    read.wanted = Math.max(read.wanted, version);
    this.#reads.set(id, read);
    read.done ??= this.#read(id).then((snapshot) => {
      if (this.#reads.get(id) !== read) return;
      this.#reads.delete(id);
      if (snapshot) this.#replace(id, snapshot);
      if (snapshot && read.wanted > version) this.expect(id, read.wanted);
    });
  }

  drop(id: string): void {
    this.#reads.delete(id);
    if (this.#entries.delete(id)) this.#observer.gone(id);
  }

  #replace(id: string, { node, version, listings }: Snapshot): void {
    const entry = this.#entries.get(id) ?? { version: 0, listings: new Set() };
    if (version <= entry.version) return;
    entry.version = version;
    this.#entries.set(id, entry);
    this.#observer.described(node);
    for (const listing of entry.listings.union(listings)) this.#set(id, listing, listings.has(listing));
  }

  #set(id: string, listing: string, present: boolean): void {
    const { listings } = this.#entries.get(id)!;
    if (listings.has(listing) === present) return;
    listings[present ? "add" : "delete"](listing);
    this.#observer[present ? "listed" : "unlisted"](id, listing);
  }
}
