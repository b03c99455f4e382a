import type { Directory, NodeRecord, Observer } from "./directory.ts";

/** A directory in this process: for a relay on its own, or for several that are given the same `members`. */
export class MemoryDirectory implements Directory {
  readonly connected = true;
  readonly #members: Set<MemoryDirectory>;
  readonly #listings = new Set<string>();
  #self!: NodeRecord;
  #observer!: Observer;

  constructor(members: Set<MemoryDirectory> = new Set()) {
    this.#members = members;
  }

  join(self: NodeRecord, observer: Observer): Promise<void> {
    this.#self = self;
    this.#observer = observer;
    for (const other of this.#members) {
      other.#introduceTo(this);
      this.#introduceTo(other);
    }
    this.#members.add(this);
    return Promise.resolve();
  }

  describe(self: NodeRecord): void {
    this.#self = self;
    this.#tell((observer) => observer.described(self));
  }

  list(listing: string): void {
    this.#listings.add(listing);
    this.#tell((observer) => observer.listed(this.#self.id, listing));
  }

  unlist(listing: string): void {
    this.#listings.delete(listing);
    this.#tell((observer) => observer.unlisted(this.#self.id, listing));
  }

  catchUp(): undefined {}

  leave(): Promise<void> {
    this.#tell((observer) => observer.gone(this.#self.id));
    this.#members.delete(this);
    return Promise.resolve();
  }

  #introduceTo(other: MemoryDirectory): void {
    other.#observer.described(this.#self);
    for (const listing of this.#listings) other.#observer.listed(this.#self.id, listing);
  }

  #tell(news: (observer: Observer) => void): void {
    if (!this.#members.has(this)) return;
    for (const other of this.#members) if (other !== this) news(other.#observer);
  }
}
