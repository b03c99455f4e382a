/** Limits the bytes that a session has handed to the transport, where nothing can be reordered or taken back. */

/** The queueing delay that a limited window allows beyond the round trip, or one round trip if that is longer. */
const QUEUE_MS = 80;

/** The smallest window. */
const FLOOR_BYTES = 16 * 1024;

/** A link without a limit is asked for a receipt once both this time and these bytes have passed. */
const SPARING = { ms: 1000, bytes: 32 * 1024 } as const;

/** The first ping is sent while the transport's initial window still has room, or the ping would wait a round trip. */
const PING_BYTES = 8 * 1024;

/** How often the overdraft is renewed while a queue drains, which can take seconds that audio cannot wait. */
const OVERDRAFT_MS = 500;

/** A limited window is covered by this many receipts, so that it opens in steps and the link stays busy. */
const RECEIPTS_PER_WINDOW = 3;

/** How much faster than the known rate the steps may follow each other, or a low estimate would confirm itself. */
const GAIN = { queued: 1.15, clear: 2 } as const;

/** A receipt is overdue after this time and these round trips. The first receipt may be delayed by slow start. */
const PATIENCE = { ms: 250, roundTrips: 3, firstRoundTrips: 10, mostMs: 2000 } as const;

/** The rate is the greatest of this many samples, which cover about three round trips. */
const RATE_SAMPLES = 8;

/** The limit is lifted when no queue has shown for this long. */
const CALM_MS = 5000;

/** How long a limited window trusts its round trip time. A network path that grew longer would look like a queue. */
const ROUND_TRIP_LIFE_MS = 10_000;

/** A peer counts as silent when its ping has been out for this long. */
const SILENT_MS = 1000;

/** How many pings a peer that has never answered is sent. */
const FIRST_PINGS = 2;

/** The pause after an unanswered ping. */
const RETRY_MS = 20_000;

/** A question for the peer. Hand it back to {@linkcode SendWindow.answered} or {@linkcode SendWindow.unanswered}. */
export interface Ask {
  /** A ping goes ahead of the data and times the path. Anything else is a receipt, and waits behind the data. */
  readonly ping: boolean;
  readonly at: number;
  /** All the bytes released before the question was asked. */
  readonly released: number;
  /** All the bytes known by then to have arrived, and since when. */
  readonly arrived: number;
  readonly arrivedAt: number;
}

/**
 * - `unproven`: no limit, since nothing says that the peer would ever open it.
 * - `open`: no limit, and a receipt now and then to look for a queue.
 * - `draining`: full until the receipts that are out have come back, and then a ping.
 * - `limited`: the delivery rate times the round trip and a short queue.
 */
export type SendWindowState = "unproven" | "open" | "draining" | "limited";

/** One session's congestion window, opened by receipts. It reads no clock and sends nothing. */
export class SendWindow {
  #state: SendWindowState = "unproven";
  #released = 0;
  #arrived = 0;
  #arrivedAt = 0;
  #size = Infinity;
  /** The total of released bytes at which the window is full. */
  #limit = Infinity;
  #resumesAt = Infinity;
  #gain: number = GAIN.queued;
  /** What had been released when the window filled. Absent while it has room. */
  #filledAt?: number;
  #overdraftAt = 0;
  /** The receipts that are out, oldest first. */
  #receipts: Ask[] = [];
  #ping?: Ask;
  #pingsLeft = FIRST_PINGS;
  #silent = false;
  /** After a receipt has timed out: a ping tells a long backlog from a lost peer, and another receipt follows. */
  #retry?: "ping" | "receipt";
  /** What had been released at the last receipt, and when a link that is not limited may be asked again. */
  #covered = 0;
  #askAt = -Infinity;
  #roundTrip = Infinity;
  #roundTripAt = 0;
  #patientRoundTrips: number = PATIENCE.firstRoundTrips;
  /** In bytes a millisecond. */
  #rates: number[] = [];
  #queueSeenAt = 0;

  get state(): SendWindowState {
    return this.#state;
  }

  /** How many bytes may be on their way. */
  get size(): number {
    return this.#size;
  }

  /**
   * How many more bytes the window takes. Once the window is full this counts down from zero, however far a large
   * Object or a smaller size overfilled it, so that the Scheduler's whole overdraft is left for small Objects.
   */
  get room(): number {
    return (this.#filledAt ?? this.#limit) - this.#released;
  }

  /**
   * When to call `ask` again, or Infinity. A limited window pauses after each receipt. Otherwise later data would
   * overtake the receipt, all receipts would come back together, and the link would stand idle for a round trip.
   */
  get resumesAt(): number {
    return this.#resumesAt;
  }

  /** Whether the peer seems to give no receipts. */
  silent(now: number): boolean {
    return this.#state === "unproven" && (this.#silent || now - (this.#ping?.at ?? now) >= SILENT_MS);
  }

  /** Counts bytes that have gone to the transport. */
  release(bytes: number, now: number): void {
    if (this.#released === this.#arrived) this.#arrivedAt = now;
    this.#released += bytes;
    if (this.#released >= this.#limit) this.#filledAt ??= this.#released;
  }

  /** What to ask the peer now, if anything. Call it after releases and after answers, until it gives nothing. */
  ask(now: number): Ask | undefined {
    if (now >= this.#resumesAt) {
      this.#resumesAt = Infinity;
      this.#resize();
    }
    const uncovered = this.#released - this.#covered;
    if (this.#state === "unproven") {
      const due = uncovered >= PING_BYTES && now >= this.#askAt && !this.#ping && this.#pingsLeft > 0;
      return due ? this.#newPing(now) : undefined;
    }
    if (this.#state === "draining") {
      if (now >= this.#overdraftAt) {
        this.#overdraftAt = now + OVERDRAFT_MS;
        this.#filledAt = this.#released;
      }
      if (this.#ping || this.#receipts.length > 0) return undefined;
      if (this.#retry === "receipt") return this.#newReceipt(now);
      // The path is empty for a moment, and only then does a ping measure the round trip without a queue.
      return this.#newPing(now);
    }
    const overdue = this.#overdue(now);
    if (overdue || (this.#state === "limited" && now - this.#roundTripAt > ROUND_TRIP_LIFE_MS)) {
      if (overdue) this.#rates = [];
      this.#state = "draining";
      this.#resize();
      return uncovered > 0 ? this.#newReceipt(now) : this.ask(now);
    }
    if (this.#state === "open") {
      return uncovered >= SPARING.bytes && now >= this.#askAt ? this.#newReceipt(now) : undefined;
    }
    if (uncovered < this.#step && (this.room > 0 || this.#receipts.length > 0)) return undefined;
    const receipt = this.#newReceipt(now);
    this.#resumesAt = now + uncovered / (this.#rate * this.#gain);
    this.#resize();
    return receipt;
  }

  /** The peer has answered. */
  answered(ask: Ask, now: number): void {
    const took = now - ask.at;
    if (ask === this.#ping) {
      this.#ping = undefined;
      this.#pingsLeft = Infinity;
      this.#silent = false;
      if (this.#retry) return void (this.#retry = "receipt");
      this.#roundTrip = took;
      this.#queueSeenAt = this.#roundTripAt = now;
      this.#state = this.#state === "draining" ? "limited" : "open";
      return this.#resize();
    }
    const index = this.#receipts.indexOf(ask);
    if (index < 0) return;
    this.#receipts.splice(0, index + 1);
    this.#retry = undefined;
    this.#arrived = ask.released;
    this.#arrivedAt = now;
    this.#patientRoundTrips = PATIENCE.roundTrips;
    this.#roundTrip = Math.min(this.#roundTrip, took);
    if (this.#state === "open") return;

    const queued = took - this.#roundTrip > this.#allowance / 2;
    const rate = (ask.released - ask.arrived) / Math.max(now - ask.arrivedAt, 1);
    // Without a queue the source or the window was the limit, so a low rate says nothing about the link.
    if (queued || rate > this.#rate) {
      if (this.#rates.push(rate) > RATE_SAMPLES) this.#rates.shift();
    }
    this.#gain = queued ? GAIN.queued : GAIN.clear;
    if (queued) this.#queueSeenAt = now;
    else if (this.#state === "limited" && now - this.#queueSeenAt > CALM_MS) this.#state = "open";
    this.#resize();
  }

  /** The peer has not answered in time. After a ping, the bytes in flight are written off and the limit is lifted. */
  unanswered(ask: Ask, now: number): void {
    if (ask !== this.#ping && !this.#receipts.includes(ask)) return;
    this.#receipts = [];
    this.#state = ask.ping ? "unproven" : "draining";
    this.#retry = ask.ping ? undefined : "ping";
    if (ask.ping) {
      this.#silent = true;
      this.#askAt = now + RETRY_MS;
      this.#ping = undefined;
      this.#arrived = this.#covered = this.#released;
    }
    this.#resize();
  }

  /** No receipt can be sent for now, so a late answer says nothing of the link. The limit is lifted until a ping is answered. */
  suspend(): void {
    if (this.#state === "unproven") return;
    this.#state = "unproven";
    this.#receipts = [];
    this.#ping = this.#retry = undefined;
    this.#arrived = this.#covered = this.#released;
    this.#resize();
  }

  get #rate(): number {
    return Math.max(0, ...this.#rates);
  }

  get #step(): number {
    return Math.ceil(this.#size / RECEIPTS_PER_WINDOW);
  }

  get #allowance(): number {
    return Math.max(QUEUE_MS, this.#roundTrip);
  }

  #overdue(now: number): boolean {
    const oldest = this.#receipts[0];
    const patience = PATIENCE.ms + this.#patientRoundTrips * this.#roundTrip;
    return oldest !== undefined && now - oldest.at > Math.min(patience, PATIENCE.mostMs + this.#roundTrip);
  }

  #resize(): void {
    const limited = this.#state === "limited";
    if (limited) this.#size = Math.max(FLOOR_BYTES, this.#rate * (this.#roundTrip + this.#allowance));
    else this.#size = this.#state === "draining" ? 0 : Infinity;
    if (!limited || this.#receipts.length === 0) this.#resumesAt = Infinity;
    const paused = this.#resumesAt < Infinity;
    this.#limit = Math.min(this.#arrived + this.#size, paused ? 0 : this.#covered + this.#step);
    if (this.#released < this.#limit) this.#filledAt = undefined;
    else this.#filledAt ??= this.#released;
  }

  #newPing(now: number): Ask {
    this.#pingsLeft--;
    return this.#ping = this.#newAsk(true, now);
  }

  #newReceipt(now: number): Ask {
    const receipt = this.#newAsk(false, now);
    this.#receipts.push(receipt);
    this.#covered = this.#released;
    this.#askAt = now + SPARING.ms;
    return receipt;
  }

  #newAsk(ping: boolean, at: number): Ask {
    return { ping, at, released: this.#released, arrived: this.#arrived, arrivedAt: this.#arrivedAt };
  }
}
