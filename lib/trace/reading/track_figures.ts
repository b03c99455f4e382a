import type { Tally } from "../../shape/mod.ts";

/** What became of one track's Objects. Times are milliseconds. */
export interface TrackSummary {
  /** Its fields joined by `/`. Null if the trace lacks the message that names the track. */
  readonly namespace: string | null;
  readonly name: string;
  readonly received: Tally;
  readonly sent: Tally;
  /** Objects by cause. Those that timed out have the cause `timeout`. */
  readonly dropped: Tally & { readonly causes: Record<string, number> };
  /** The Objects that were sent late, and for how long they were held. */
  readonly held: Readonly<Record<"objects" | "median" | "p95" | "max", number>> & {
    readonly causes: Record<string, number>;
  };
}

/** Adds up one track's events, in memory that does not grow with their number. */
export class TrackFigures {
  readonly received: Tally = { objects: 0, bytes: 0 };
  readonly sent: Tally = { objects: 0, bytes: 0 };
  readonly dropped: Tally = { objects: 0, bytes: 0 };
  readonly #dropCauses = new Map<string, number>();
  readonly #holdCauses = new Map<string, number>();
  /** How many Objects were held for each time, to three digits. */
  readonly #holds = new Map<number, number>();
  #held = 0;
  #longest = 0;

  constructor(readonly namespace: string | null, readonly name: string) {}

  count(what: "received" | "sent" | "dropped", bytes: number): void {
    this[what].objects++;
    this[what].bytes += bytes;
  }

  drop(bytes: number, cause: string): void {
    this.count("dropped", bytes);
    increment(this.#dropCauses, cause);
  }

  hold(ms: number, cause: string): void {
    this.#held++;
    this.#longest = Math.max(this.#longest, Math.round(ms));
    increment(this.#holds, Math.round(Number(ms.toPrecision(3))));
    increment(this.#holdCauses, cause);
  }

  summary(): TrackSummary {
    const { namespace, name, received, sent } = this;
    return {
      namespace,
      name,
      received,
      sent,
      dropped: { ...this.dropped, causes: commonestFirst(this.#dropCauses) },
      held: {
        objects: this.#held,
        median: this.#quantile(0.5),
        p95: this.#quantile(0.95),
        max: this.#longest,
        causes: commonestFirst(this.#holdCauses),
      },
    };
  }

  #quantile(part: number): number {
    let seen = 0;
    for (const [ms, count] of [...this.#holds].sort(([a], [b]) => a - b)) {
      if ((seen += count) >= this.#held * part) return Math.min(ms, this.#longest);
    }
    return 0;
  }
}

function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function commonestFirst(counts: Map<string, number>): Record<string, number> {
  return Object.fromEntries([...counts].sort(([, a], [, b]) => b - a));
}
