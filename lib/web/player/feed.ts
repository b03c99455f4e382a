/** One media track's Objects, from one session after another. */

import { Backoff } from "../../backoff.ts";
import type { Client, ReceivedObject, SubscribeOptions, TrackReader } from "../../client/api.ts";
import { sleep, systemClock } from "../../clock.ts";
import { compare, type Location, type NamespaceText } from "../../wire/mod.ts";

/** The pauses before a subscription that has ended, or was refused, is made again. */
const BACKOFF = { shortest: 300, longest: 4000 };

/** How long the relay may hold a subscription until the track has a publisher. */
const WAIT_MS = 30_000;

/** Which track to receive, and how. */
export interface FeedOptions extends Pick<SubscribeOptions, "start" | "priority" | "ordered"> {
  readonly namespace: NamespaceText;
  readonly name: string;
  /** Takes each Object once. One that is not `live` was published before the subscription began. */
  take(object: ReceivedObject, live: boolean): void;
}

/** A subscription that is made again when it ends, and that moves to a new session without a break. */
export class Feed {
  readonly #options: FeedOptions;
  /** How to stop the reading of each session, oldest first. */
  readonly #stops: AbortController[] = [];
  #last?: Location;

  constructor(options: FeedOptions) {
    this.#options = options;
  }

  /** Subscribes on this session. An earlier one is read until this one brings something new. */
  attach(client: Client): void {
    const stop = new AbortController();
    this.#stops.push(stop);
    this.#run(client, stop).finally(() => this.#stops.splice(this.#stops.indexOf(stop), 1));
  }

  close(): void {
    for (const stop of this.#stops) stop.abort();
  }

  async #run(client: Client, stop: AbortController): Promise<void> {
    const { namespace, name, start, priority, ordered } = this.#options;
    const backoff = new Backoff(BACKOFF);
    for (; client.isOpen && !stop.signal.aborted; await sleep(systemClock, backoff.pause(), stop.signal)) {
      const reader = await client.subscribe(namespace, name, { start, priority, ordered, wait: WAIT_MS })
        .catch(() => {});
      if (reader) {
        backoff.reset();
        await this.#read(reader, stop);
      }
      backoff.count();
    }
  }

  async #read(reader: TrackReader, stop: AbortController): Promise<void> {
    const { largest } = reader;
    const cancel = () => reader.cancel();
    if (stop.signal.aborted) return cancel();
    stop.signal.addEventListener("abort", cancel);
    // A publisher that has started over may use lower IDs.
    if (this.#stops.length === 1 && this.#last && (!largest || compare(largest, this.#last) < 0)) {
      this.#last = undefined;
    }
    for await (const object of reader) {
      if (stop.signal.aborted) break;
      const isNew = !this.#last || compare(object, this.#last) > 0;
      if (isNew) this.#last = object;
      if (isNew || !this.#options.ordered) {
        this.#options.take(object, !largest || compare(object, largest) > 0);
      }
      if (isNew && this.#stops[0] !== stop) {
        for (const older of this.#stops.slice(0, this.#stops.indexOf(stop))) {
          older.abort();
        }
      }
    }
    stop.signal.removeEventListener("abort", cancel);
  }
}
