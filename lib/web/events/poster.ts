/** Delivers events to the operator's service: in order, at least once, and from a queue of bounded size. */

import { Buffer } from "node:buffer";
import { getLogger } from "@logtape/logtape";
import { Backoff } from "../../backoff.ts";
import { Alarm, type Clock, sleep } from "../../clock.ts";
import type { EncodedEvent, EventCounts } from "./feed.ts";
import type { Webhook, WebhookFailure, WebhookMessage } from "./webhook.ts";

const log = getLogger(["sluice", "events"]);

const QUEUE_BYTES = 32 * 2 ** 20;

/**
 * How much of the queue may be full when an event of each type joins it. A bill needs every `session.close`, while a
 * `session.usage` is made good by the next.
 */
const SHARES: Readonly<Record<string, number>> = { "session.close": 1, "session.usage": 1 / 4 };
const OTHERS_SHARE = 1 / 2;

/** This is below the 100 kB that Express takes by default. */
const BATCH_BYTES = 96_000;

/** How long an event waits for others to share its post. */
const GATHER_MS = 200;

const ANSWER_MS = 10_000;
const BACKOFF = { shortest: 250, longest: 10_000, jitter: true };
const LONGEST_RETRY_AFTER_MS = 60_000;

/**
 * The statuses that blame the body, and for how long one batch may get them before it is given up, so that it does not
 * block the rest for ever. It is not given up at once, since many services answer a wrong signature with 400.
 */
const BAD_BODY: { statuses: readonly unknown[]; ms: number } = { statuses: [400, 413, 422], ms: 600_000 };

/** At close: how long to go on with no batch accepted, how long in all, and the longest pause between attempts. */
const FLUSH = { stalled: 5000, longest: 15_000, pause: 500 } as const;

/** Drops are logged at most this often. */
const REPORT_MS = 10_000;

/** What a poster needs beside its service. */
export interface PosterOptions {
  readonly clock: Clock;
  readonly counts: EventCounts;
  readonly queueBytes?: number;
}

/** The first events of the queue, which stay there until the service has accepted them. */
interface Batch extends WebhookMessage {
  readonly length: number;
}

/** Posts one batch at a time. */
export class EventPoster {
  readonly #webhook: Pick<Webhook, "send">;
  readonly #clock: Clock;
  readonly #counts: EventCounts;
  readonly #capacity: number;
  readonly #queue: (EncodedEvent & { readonly bytes: number })[] = [];
  readonly #backoff = new Backoff(BACKOFF);
  readonly #report: Alarm;
  readonly #stop = new AbortController();
  /** Aborted to cut the present pause short. */
  #pause = new AbortController();
  #bytes = 0;
  #batchBytes = BATCH_BYTES;
  #unreported = 0;
  #running?: Promise<void>;
  /** Set once it is closing: when it stops at the latest, and the alarm that stops it. */
  #flush?: { readonly deadline: number; readonly alarm: Alarm };

  constructor(webhook: Pick<Webhook, "send">, { clock, counts, queueBytes = QUEUE_BYTES }: PosterOptions) {
    this.#webhook = webhook;
    this.#clock = clock;
    this.#counts = counts;
    this.#capacity = queueBytes;
    this.#report = new Alarm(clock, () => this.#reportDrops());
  }

  /** Queues an event, or counts it as dropped. */
  post(event: EncodedEvent): void {
    const bytes = Buffer.byteLength(event.json) + 1;
    const room = this.#capacity * (SHARES[event.type] ?? OTHERS_SHARE) - this.#bytes;
    if (bytes > room || this.#stop.signal.aborted) return this.#drop(1);
    this.#bytes += bytes;
    this.#counts.queued = this.#queue.push({ ...event, bytes });
    this.#running ??= this.#run();
  }

  /** Tries now, whatever pause it was in. */
  hurry(): void {
    this.#pause.abort();
  }

  /** Posts what is queued for as long as `FLUSH` allows, and drops the rest. */
  async close(): Promise<void> {
    const alarm = new Alarm(this.#clock, () => {
      this.#stop.abort();
      this.hurry();
    });
    this.#flush = { deadline: this.#clock.now() + FLUSH.longest, alarm };
    this.#extendFlush();
    this.hurry();
    await this.#running;
    alarm.clear();
    this.#stop.abort();
    this.#drop(this.#remove(this.#queue.length));
    this.#reportDrops();
  }

  async #run(): Promise<void> {
    do {
      await this.#wait(this.#flush || this.#bytes >= this.#batchBytes ? 0 : GATHER_MS);
      await this.#deliver(this.#nextBatch());
    } while (this.#queue.length > 0 && !this.#stop.signal.aborted);
    this.#running = undefined;
  }

  #nextBatch(): Batch {
    let bytes = 1;
    const over = this.#queue.findIndex((event) => (bytes += event.bytes) > this.#batchBytes);
    const events = this.#queue.slice(0, over < 0 ? undefined : Math.max(over, 1));
    const { length } = events;
    return { id: `${events[0]!.id}_${length}`, body: `[${events.map(({ json }) => json)}]`, length };
  }

  /** Tries until the batch has been accepted or given up, or must be split. */
  async #deliver(batch: Batch): Promise<void> {
    let blamedAt = Infinity;
    while (!this.#stop.signal.aborted) {
      const failure = await this.#attempt(batch);
      if (!failure) return this.#accepted(batch);
      this.#counts.failedPosts++;
      if (failure.status === 413 && batch.length > 1) {
        this.#batchBytes = batch.body.length / 2;
        return;
      }
      const now = this.#clock.now();
      blamedAt = BAD_BODY.statuses.includes(failure.status) ? Math.min(blamedAt, now) : Infinity;
      if (now - blamedAt >= BAD_BODY.ms) return this.#drop(this.#remove(batch.length));
      await this.#backOff(failure);
    }
  }

  async #attempt(batch: Batch): Promise<WebhookFailure | undefined> {
    const attempt = new AbortController();
    const abort = () => attempt.abort(new Error("it did not answer in time"));
    const timer = this.#clock.after(ANSWER_MS, abort);
    this.#stop.signal.addEventListener("abort", abort);
    const failure = await this.#webhook.send(batch, attempt.signal);
    this.#stop.signal.removeEventListener("abort", abort);
    timer.cancel();
    return failure;
  }

  #accepted({ length }: Batch): void {
    if (this.#backoff.attempts > 0) log.info("Events are being posted again");
    this.#backoff.reset();
    this.#counts.posted += this.#remove(length);
    this.#extendFlush();
  }

  /** An outage is logged at its first failure, and then at each doubling of their number. */
  async #backOff({ cause, retryAfter = 0 }: WebhookFailure): Promise<void> {
    this.#backoff.count();
    if (Number.isInteger(Math.log2(this.#backoff.attempts))) {
      log.warn("Could not post events, of which {queued} wait: {cause}", {
        queued: this.#queue.length,
        cause,
      });
    }
    const pause = Math.max(this.#backoff.pause(), Math.min(retryAfter, LONGEST_RETRY_AFTER_MS));
    if (!this.#stop.signal.aborted) await this.#wait(this.#flush ? Math.min(pause, FLUSH.pause) : pause);
  }

  #wait(ms: number): Promise<void> {
    this.#pause = new AbortController();
    return sleep(this.#clock, ms, this.#pause.signal);
  }

  #extendFlush(): void {
    this.#flush?.alarm.clear();
    this.#flush?.alarm.set(Math.min(this.#clock.now() + FLUSH.stalled, this.#flush.deadline));
  }

  /** Takes events off the front of the queue, and returns their number. */
  #remove(count: number): number {
    for (const { bytes } of this.#queue.splice(0, count)) this.#bytes -= bytes;
    this.#counts.queued = this.#queue.length;
    return count;
  }

  #drop(count: number): void {
    this.#counts.dropped += count;
    this.#unreported += count;
    if (!this.#stop.signal.aborted) this.#report.set(this.#clock.now() + REPORT_MS);
  }

  #reportDrops(): void {
    this.#report.clear();
    if (this.#unreported === 0) return;
    log.error("Dropped {dropped} events that could not be posted", { dropped: this.#unreported });
    this.#unreported = 0;
  }
}
