import type { Distance, Incident, Listing, ThreadReach } from "../../hub/mod.ts";

/** What one thread tells another. */
export type News =
  /** `distance` is the publisher's from the sender, and `id` is unique among the sender's listings. */
  | { kind: "listed"; id: number; path: string; listing: Listing; distance: Distance }
  | { kind: "unlisted"; id: number }
  /** `end` is the far end of a new connection. */
  | { kind: "dial"; path: string; reach: ThreadReach; end: Transferable }
  /** The first thread tells by what the relay knows itself. */
  | { kind: "identity"; signature: string; pass: string }
  /** The first thread is asked to catch up with the other nodes, and answers. */
  | { kind: "catch-up" | "caught-up"; id: number }
  | { kind: "incident"; incident: Incident }
  | { kind: "met" };

/** One message on a port: news, and how much its sender had told to all by then. */
interface Batch {
  readonly news: News[];
  readonly told: number;
}

/** The part of a MessagePort that is used. */
export type Port = Pick<MessagePort, "onmessage" | "postMessage" | "close">;

/** How a thread reaches the others. */
export interface SiblingPorts {
  readonly index: number;
  /** By the index of the thread at the other end. */
  readonly ports: ReadonlyMap<number, Port>;
  /** In shared memory, how much each thread has told to all. The counts wrap around. */
  readonly told: Int32Array;
}

/** Carries news between a relay's threads, in the order in which each has told it. */
export class Siblings {
  readonly #place: SiblingPorts;
  /** How much of what each thread has told to all has been heard here. */
  readonly #heard: Int32Array;
  readonly #outboxes = new Map<number, News[]>();
  readonly #waiting = new Set<{ readonly told: number[]; resolve(): void }>();
  #closed = false;

  constructor(place: SiblingPorts, hear: (news: News, from: number) => void) {
    this.#place = place;
    this.#heard = new Int32Array(place.told.length);
    for (const [from, port] of place.ports) {
      port.onmessage = ({ data: { news, told } }: MessageEvent<Batch>) => {
        if (this.#closed) return;
        for (const each of news) hear(each, from);
        this.#heard[from] = told;
        for (const waiter of this.#waiting) {
          if (this.#hasHeard(waiter.told) && this.#waiting.delete(waiter)) waiter.resolve();
        }
      };
    }
  }

  tell(thread: number, news: News): void {
    if (this.#closed) return;
    if (this.#outboxes.size === 0) queueMicrotask(() => this.#flush());
    if (!this.#outboxes.has(thread)) this.#outboxes.set(thread, []);
    this.#outboxes.get(thread)!.push(news);
  }

  /** Every other thread's `catchUp` waits for this news from now on. */
  tellAll(news: News): void {
    if (this.#closed) return;
    Atomics.add(this.#place.told, this.#place.index, 1);
    for (const thread of this.#place.ports.keys()) this.tell(thread, news);
  }

  /** Resolves once all that has been told to all so far has been heard. Absent if it has. */
  catchUp(): Promise<void> | undefined {
    const told = Array.from(this.#heard, (_, thread) => Atomics.load(this.#place.told, thread));
    if (this.#closed || this.#hasHeard(told)) return undefined;
    return new Promise((resolve) => this.#waiting.add({ told, resolve }));
  }

  close(): void {
    this.#flush();
    this.#closed = true;
    for (const port of this.#place.ports.values()) port.close();
    for (const { resolve } of this.#waiting) resolve();
  }

  #hasHeard(told: number[]): boolean {
    return told.every((count, thread) =>
      thread === this.#place.index || ((count - this.#heard[thread]!) | 0) <= 0
    );
  }

  #flush(): void {
    const { ports, index } = this.#place;
    const told = Atomics.load(this.#place.told, index);
    for (const [thread, news] of this.#outboxes) {
      const ends = news.flatMap((each) => each.kind === "dial" ? [each.end] : []);
      ports.get(thread)!.postMessage({ news, told } satisfies Batch, ends);
    }
    this.#outboxes.clear();
  }
}
