/** A relay's events as they leave the process. */

/** Calls `listener` with each event, as plain data and in order, until the function that is returned is called. */
export type EventSupply = (listener: (event: { readonly type: string }) => void) => () => void;

/** An event that has been given its ID. */
export interface EncodedEvent {
  readonly id: string;
  readonly type: string;
  /** One line of JSON. */
  readonly json: string;
}

/** What has become of the events, for the metrics. */
export class EventCounts {
  /** Accepted by the service. */
  posted = 0;
  /** Given up before the service had accepted them. */
  dropped = 0;
  /** Neither yet. */
  queued = 0;
  failedPosts = 0;
  /** Readers of `/api/events` that were cut off for falling behind. */
  slowReaders = 0;
}

/** Numbers and encodes each event once for all who take it. It listens only while there is somebody. */
export class EventFeed {
  /** Tells this relay from other nodes, and from itself before a restart. */
  readonly instance: string = crypto.randomUUID();
  readonly #supply: EventSupply;
  readonly #takers = new Set<(event: EncodedEvent) => void>();
  #stop?: () => void;
  #serial = 0;

  constructor(supply: EventSupply) {
    this.#supply = supply;
  }

  /** Calls `take` with each event, until the function that is returned is called. */
  subscribe(take: (event: EncodedEvent) => void): () => void {
    if (this.#takers.size === 0) this.#stop = this.#supply((event) => this.#pass(event));
    this.#takers.add(take);
    return () => {
      if (this.#takers.delete(take) && this.#takers.size === 0) this.#stop!();
    };
  }

  #pass(event: { readonly type: string }): void {
    const { instance } = this;
    const id = `${instance}_${++this.#serial}`;
    const encoded = { id, type: event.type, json: JSON.stringify({ ...event, eventId: id, instance }) };
    for (const take of this.#takers) take(encoded);
  }
}
