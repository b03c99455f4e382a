/** The two ways by which a relay's events leave the process: `/api/events`, and posts to `eventsUrl`. */

import { systemClock as clock } from "../clock.ts";
import { OptionError } from "../option_error.ts";
import type { EventPoster } from "../web/events/poster.ts";
import type { Webhook } from "../web/events/webhook.ts";
import { EventCounts, EventFeed, EventStream, type EventSupply } from "../web/mod.ts";
import type { CheckedOptions } from "./checks.ts";

/** Owns the feed and those that take from it. */
export class EventOutlets {
  readonly counts: EventCounts = new EventCounts();
  readonly stream: EventStream;
  readonly #feed: EventFeed;
  #webhook?: Webhook;
  #poster?: EventPoster;

  constructor(supply: EventSupply) {
    this.#feed = new EventFeed(supply);
    this.stream = new EventStream(this.#feed, { clock, counts: this.counts });
  }

  /** Loads the poster if the options need it. The function that it gives makes the outlets, with no event missed. */
  static async prepare(options: CheckedOptions): Promise<(supply: EventSupply) => EventOutlets> {
    const { eventsUrl, eventsSecret } = options;
    if (!eventsUrl) return (supply) => new EventOutlets(supply);
    const { EventPoster } = await import("../web/events/poster.ts");
    const { Webhook } = await import("../web/events/webhook.ts");
    return (supply) => {
      const outlets = new EventOutlets(supply);
      outlets.#webhook = new Webhook(String(eventsUrl), eventsSecret);
      const poster = outlets.#poster = new EventPoster(outlets.#webhook, { clock, counts: outlets.counts });
      outlets.#feed.subscribe((event) => poster.post(event));
      return outlets;
    };
  }

  /** Gives the function that puts a new secret in force. Throws an OptionError if nothing is posted. */
  prepareSecret(secret: string): () => void {
    const webhook = this.#webhook;
    if (!webhook) throw new OptionError(["eventsSecret: it needs `eventsUrl`"]);
    return () => {
      webhook.secret = secret;
      this.hurry();
    };
  }

  /** Posts what waits without further pause. */
  hurry(): void {
    this.#poster?.hurry();
  }

  /** Ends the readers' streams, and posts what is left within a bounded time. The last event must have come. */
  async close(): Promise<void> {
    this.stream.close();
    await this.#poster?.close();
  }
}
