import type { Clock } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { Id, RequestError } from "../../wire/mod.ts";
import { type Distance, DISTANCES, type Reach, reaches } from "../reach.ts";
import { type Subscriber, Subscribers } from "./subscribers.ts";

/** A SUBSCRIBE or TRACK_STATUS that waits for the track to have a publisher. */
export interface PendingRequest {
  /** Absent for a request of the relay's own. */
  readonly session?: Session;
  readonly reach: Reach;
  /** Whether it goes on waiting when there is no publisher to ask, as RENDEZVOUS_TIMEOUT makes it. */
  readonly patient: boolean;
  /** Whether it is a SUBSCRIBE. */
  readonly subscribes?: boolean;
  /** Whether it is a SUBSCRIBE that is not paused. */
  readonly forwards?: boolean;
  /** Whether its answer depends on Largest Object, which is out of date while the publisher is paused. */
  readonly needsLargest?: boolean;
  /** Its NEW_GROUP_REQUEST. */
  readonly newGroup?: Id;
  /** Accepts the request. Returns the subscriber that it has become, if it is a SUBSCRIBE. */
  start(): Subscriber | undefined;
  refuse(error: RequestError): void;
}

/** Who wants one track: the requests that are pending, and the subscribers. No question costs more for their number. */
export class Interest {
  readonly subscribers: Subscribers;
  /** The highest NEW_GROUP_REQUEST among the requests that have been pending together. */
  newGroup?: Id;
  /** The pending requests in sets of the same reach and patience, which have the same answer. */
  readonly #pending = new Map<`${Reach} ${boolean}`, Set<PendingRequest>>();
  /** How many of each session's SUBSCRIBEs are pending. */
  readonly #subscribing = new Map<Session, number>();
  /** How many pending requests may be served from each distance, and how many of those are patient. */
  readonly #reaching = { local: 0, sibling: 0, remote: 0 };
  readonly #patient = { local: 0, sibling: 0, remote: 0 };
  #forwarding = 0;
  #newest?: PendingRequest;

  constructor(clock: Clock) {
    this.subscribers = new Subscribers(clock);
  }

  /** The sessions that have waited longest and most lately for another relay to get a publisher. */
  get waiters(): Session[] {
    const oldest = this.pending.map((requests) => requests.values().next().value);
    return [...oldest, this.#newest].flatMap((request) =>
      request?.patient && reaches(request.reach, "remote") && request.session || []
    );
  }

  /** Whether anyone is to be sent Objects. */
  get forwards(): boolean {
    return this.subscribers.forwards || this.#forwarding > 0;
  }

  /** The pending requests, in sets of the same reach and patience. */
  get pending(): ReadonlySet<PendingRequest>[] {
    return [...this.#pending.values()];
  }

  /** Whether anyone wants the track, or with a distance, anyone who may be served by a publisher there. */
  wants(distance?: Distance): boolean {
    if (!distance) return this.subscribers.size + this.#pending.size > 0;
    return this.subscribers.wants(distance) || this.#reaching[distance] > 0;
  }

  /** Whether the track is wanted from every distance within this reach. */
  covers(reach: Reach): boolean {
    return DISTANCES.every((distance) => !reaches(reach, distance) || this.wants(distance));
  }

  /** Whether a request with this reach is pending. */
  isPending(reach: Reach): boolean {
    return this.#pending.has(`${reach} true`) || this.#pending.has(`${reach} false`);
  }

  /** Whether anyone would wait for a publisher to turn up at this distance. */
  isPatient(distance: Distance): boolean {
    return this.subscribers.wants(distance) || this.#patient[distance] > 0;
  }

  /** Whether any subscriber that is served from this distance would rather be late than lose an Object. */
  isLossless(distance: Distance): boolean {
    return Iterator.from(this.subscribers).some(({ lossless, reach }) =>
      lossless && reaches(reach, distance)
    );
  }

  /** Whether a SUBSCRIBE of this session is pending. */
  isSubscribing(session: Session): boolean {
    return this.#subscribing.has(session);
  }

  add(request: PendingRequest): void {
    const key = `${request.reach} ${request.patient}` as const;
    this.#pending.set(key, (this.#pending.get(key) ?? new Set()).add(request));
    this.#newest = request;
    this.#count(request, 1);
    if (request.newGroup !== undefined && request.newGroup >= (this.newGroup ?? 0)) {
      this.newGroup = request.newGroup;
    }
  }

  /** Returns whether the request was pending. */
  delete(request: PendingRequest): boolean {
    const key = `${request.reach} ${request.patient}` as const;
    const set = this.#pending.get(key);
    if (!set?.delete(request)) return false;
    if (set.size === 0) this.#pending.delete(key);
    this.#count(request, -1);
    if (this.#newest === request) this.#newest = undefined;
    if (this.#pending.size === 0) this.newGroup = undefined;
    return true;
  }

  #count({ session, reach, patient, subscribes, forwards }: PendingRequest, change: 1 | -1): void {
    for (const distance of DISTANCES) {
      if (!reaches(reach, distance)) continue;
      this.#reaching[distance] += change;
      if (patient) this.#patient[distance] += change;
    }
    if (forwards) this.#forwarding += change;
    if (!session || !subscribes) return;
    const count = (this.#subscribing.get(session) ?? 0) + change;
    if (count > 0) this.#subscribing.set(session, count);
    else this.#subscribing.delete(session);
  }
}
