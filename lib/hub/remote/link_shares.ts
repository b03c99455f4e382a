import type { Session } from "../../session/mod.ts";
import { Bucket } from "../../shape/bucket.ts";
import { RequestCode, RequestError } from "../../wire/mod.ts";
import type { Resources } from "../resources.ts";

/** A link is taken to carry as many requests as this relay allows streams, less these. */
const SPARE_STREAMS = 100;

/** A session may always have this many requests on the links, since only the other relay knows when they are full. */
const LEAST = 16;

/** The time between two polls for tracks that have found no place to be parked. */
const POLL_MS = 4;

/** Things of which a session may take another while it has fewer than `ratio` times those that are free. */
class Pool {
  readonly #held = new Map<Session | undefined, number>();
  #free: number;

  constructor(size: number, readonly ratio: number, readonly least = 0) {
    this.#free = size;
  }

  /** Returns a function that gives the thing back. */
  take(session: Session): (() => void) | undefined {
    const held = this.#held.get(session) ?? 0;
    return held >= this.least && held >= this.ratio * this.#free ? undefined : this.charge(session);
  }

  /** As `take`, whatever the session has already. */
  charge(session?: Session): () => void {
    this.#held.set(session, (this.#held.get(session) ?? 0) + 1);
    this.#free--;
    return () => {
      const left = this.#held.get(session)! - 1;
      if (left > 0) this.#held.set(session, left);
      else this.#held.delete(session);
      this.#free++;
    };
  }
}

/**
 * Shares out what a scope's links can carry. All its clients' requests go to another relay on one session, where they
 * count against one limit on their number and one on their rate.
 */
export class LinkShares {
  readonly #resources: Resources;
  readonly #requests: Pool;
  readonly #parked: Pool;
  readonly #rates = new WeakMap<Session, Bucket>();
  #nextPoll = -Infinity;

  constructor(resources: Resources) {
    const capacity = Math.max(resources.limits.streams - SPARE_STREAMS, LEAST);
    this.#resources = resources;
    this.#requests = new Pool(capacity, 15, LEAST);
    this.#parked = new Pool(capacity / 4, 1);
  }

  /** Counts a session's request until the function that is returned is called, or gives the error to refuse it with. */
  claim(session: Session): (() => void) | RequestError {
    return this.pace(session) ?? this.#requests.take(session) ?? this.#refuse("requests");
  }

  /** Counts a request that needs no place of its own against the session's rate, or gives the error to refuse it with. */
  pace(session: Session): RequestError | undefined {
    const { clock, limits } = this.#resources;
    const now = clock.now();
    const spec = { name: "link", rate: limits.requestRate / 4, burst: limits.requestRate };
    const rate = this.#rates.get(session) ?? new Bucket(spec, now);
    this.#rates.set(session, rate);
    if (rate.readyAt(1) > now) return this.#refuse("requestRate");
    rate.take(1, now);
    return undefined;
  }

  /** Counts a request that is on the links already, even beyond the session's share, until the result is called. */
  charge(session?: Session): () => void {
    return this.#requests.charge(session);
  }

  /** A place to park a subscription for one of these sessions, until the function that is returned is called. */
  park(waiters: Session[]): (() => void) | undefined {
    return waiters.values().map((session) => this.#parked.take(session)).find((release) => release);
  }

  /** When a track that has no such place may be asked for. */
  nextPoll(): number {
    return this.#nextPoll = Math.max(this.#resources.clock.now(), this.#nextPoll + POLL_MS);
  }

  #refuse(limit: "requests" | "requestRate"): RequestError {
    this.#resources.meter.refuse(limit);
    return new RequestError(
      RequestCode.EXCESSIVE_LOAD,
      "this session has had its share of the link to another relay",
      { retry: 1001 },
    );
  }
}
