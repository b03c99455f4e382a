/** A number of Objects and their size. */
export interface Tally {
  /** How many Objects. */
  objects: number;
  /** Their size in all. */
  bytes: number;
}

/** What became of one class's Objects. At all times, offered = delivered + dropped + queued. */
export class ClassStats {
  /** All that have joined a queue. */
  readonly offered: Tally = { objects: 0, bytes: 0 };
  /** Handed to the transport. */
  readonly delivered: Tally = { objects: 0, bytes: 0 };
  /** Given up. */
  readonly dropped: Tally = { objects: 0, bytes: 0 };
  /** Still waiting. */
  readonly queued: Tally = { objects: 0, bytes: 0 };
  /** How often a stream's backlog was dropped, by `shed` or `reset`. */
  sheds = 0;
  /** How often a delivery timeout ended a stream. */
  timeouts = 0;
  readonly #name: string;

  /** Begins at zero. */
  constructor(name = "") {
    this.#name = name;
  }

  /** The name of the class. */
  get className(): string {
    return this.#name;
  }

  /** An Object joins a queue. */
  offer(bytes: number): void {
    count(this.offered, bytes, 1);
    count(this.queued, bytes, 1);
  }

  /** A queued Object is handed to the transport. */
  deliver(bytes: number): void {
    count(this.queued, bytes, -1);
    count(this.delivered, bytes, 1);
  }

  /** A queued Object will not be sent. */
  drop(bytes: number): void {
    count(this.queued, bytes, -1);
    count(this.dropped, bytes, 1);
  }
}

function count(tally: Tally, bytes: number, sign: 1 | -1): void {
  tally.objects += sign;
  tally.bytes += sign * bytes;
}

/** One session's figures, by the name of the class. */
export class ShapeStats {
  readonly #classes = new Map<string, ClassStats>();

  /** The row of a class. */
  of(name: string): ClassStats {
    let row = this.#classes.get(name);
    if (!row) this.#classes.set(name, row = new ClassStats(name));
    return row;
  }

  /** Adds another session's figures. If that session has `ended`, what it still had queued counts as dropped. */
  add(other: ShapeStats, { ended = false }: { ended?: boolean } = {}): this {
    for (const [name, from] of other) {
      const row = this.of(name);
      for (const key of ["offered", "delivered", "dropped", "queued"] as const) {
        const tally = row[ended && key === "queued" ? "dropped" : key];
        tally.objects += from[key].objects;
        tally.bytes += from[key].bytes;
      }
      row.sheds += from.sheds;
      row.timeouts += from.timeouts;
    }
    return this;
  }

  /** Each class's name and row. */
  [Symbol.iterator](): IterableIterator<[string, ClassStats]> {
    return this.#classes.entries();
  }
}
