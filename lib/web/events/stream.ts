/** `GET /api/events`. */

import { getLogger } from "@logtape/logtape";
import type { Clock } from "../../clock.ts";
import { EVENT_STREAM } from "../exchange.ts";
import { refusal, type Route, UNCACHED } from "../router.ts";
import type { EncodedEvent, EventCounts, EventFeed } from "./feed.ts";

const log = getLogger(["sluice", "events"]);

const MAX_READERS = 64;

/** The characters that may wait for a reader: enough for the end of ten thousand sessions at once. Readers share them. */
const MAX_BACKLOG = 16 * 2 ** 20;

/** The most events that are written at a time. */
const EVENTS_PER_CHUNK = 64;

/** A quiet stream gets a comment this often, so that proxies keep it open and a dead reader is noticed. */
const HEARTBEAT_MS = 15_000;

/** The last header keeps nginx from holding the stream back. */
const HEADERS = { ...UNCACHED, "content-type": EVENT_STREAM, "x-accel-buffering": "no" };

/** What the readers share. */
interface StreamOptions {
  readonly clock: Clock;
  readonly counts: EventCounts;
}

/** Serves a feed as server-sent events. */
export class EventStream {
  /** The route of `/api/events`, which the caller must restrict to the operator. */
  readonly route: Route = { method: "GET", path: "/api/events", handle: () => this.#respond() };
  readonly #feed: EventFeed;
  readonly #options: StreamOptions;
  readonly #readers = new Set<Reader>();
  #closed = false;

  constructor(feed: EventFeed, options: StreamOptions) {
    this.#feed = feed;
    this.#options = options;
  }

  /** Ends each present reader's stream after the events that wait for it. */
  dismiss(): void {
    for (const reader of this.#readers) reader.end();
  }

  /** As `dismiss`, and takes no more readers. */
  close(): void {
    this.#closed = true;
    this.dismiss();
  }

  #respond(): Response {
    if (this.#closed) return refusal(503, "the relay has been closed");
    if (this.#readers.size >= MAX_READERS) return refusal(503, `the events have ${MAX_READERS} readers`);
    let reader: Reader | undefined;
    // A reader begins with the first read, since a body that is not sent, as after HEAD, is not cancelled either.
    const chunks = new ReadableStream<Uint8Array>({
      pull: async (controller) => {
        reader ??= this.#admit();
        const text = await reader.next();
        if (reader.cancelled) return;
        if (text === undefined) controller.close();
        else controller.enqueue(new TextEncoder().encode(text));
      },
      cancel: () => reader?.cancel(),
    }, { highWaterMark: 0 });
    return new Response(chunks, { headers: HEADERS });
  }

  #admit(): Reader {
    const reader = new Reader(this.#feed, { ...this.#options, ended: () => this.#readers.delete(reader) });
    this.#readers.add(reader);
    if (this.#closed) reader.end();
    return reader;
  }
}

/** The events that wait for one response. */
class Reader {
  cancelled = false;
  readonly #options: StreamOptions & { ended(): void };
  readonly #unsubscribe: () => void;
  readonly #waiting: EncodedEvent[] = [];
  #backlog = 0;
  /** The first comment sends the response's headers on their way. */
  #comment?: string = "open";
  #ended = false;
  #wake?: () => void;

  constructor(feed: EventFeed, options: StreamOptions & { ended(): void }) {
    this.#options = options;
    this.#unsubscribe = feed.subscribe((event) => this.#take(event));
  }

  /** The next part of the stream, or nothing at its end. */
  async next(): Promise<string | undefined> {
    if (!this.#comment && this.#waiting.length === 0 && !this.#ended) await this.#news();
    const comment = this.#comment;
    this.#comment = undefined;
    if (comment) return `: ${comment}\n\n`;
    const events = this.#waiting.splice(0, EVENTS_PER_CHUNK);
    for (const { json } of events) this.#backlog -= json.length;
    return events.map(({ id, json }) => `id: ${id}\ndata: ${json}\n\n`).join("") || undefined;
  }

  end(): void {
    this.#ended = true;
    this.#unsubscribe();
    this.#options.ended();
    this.#wake?.();
  }

  cancel(): void {
    this.cancelled = true;
    this.end();
  }

  async #news(): Promise<void> {
    const heartbeat = this.#options.clock.after(HEARTBEAT_MS, () => {
      this.#comment = "heartbeat";
      this.#wake!();
    });
    await new Promise<void>((resolve) => this.#wake = resolve);
    heartbeat.cancel();
  }

  /** A reader that is too slow loses its stream, since it would not notice a gap in one that went on. */
  #take(event: EncodedEvent): void {
    this.#waiting.push(event);
    this.#backlog += event.json.length;
    if (this.#backlog <= MAX_BACKLOG) return this.#wake?.();
    log.warn("Cut off a reader of /api/events that was {events} events behind", {
      events: this.#waiting.length,
    });
    this.#options.counts.slowReaders++;
    this.#waiting.length = 0;
    this.#comment = "cut off for reading too slowly";
    this.end();
  }
}
