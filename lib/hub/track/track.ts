import { Alarm, type Clock } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import { REQUEST_STEPS, sharedOwner, Turns, type Work } from "../../turns.ts";
import { type FullName, RequestCode, RequestError } from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { NO_PUBLISHER } from "../errors.ts";
import { UpstreamFetches } from "../fetch/upstream_fetches.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { isThreadReach, type Reach, reaches } from "../reach.ts";
import type { TrackClaim } from "../remote/track_claim.ts";
import { Interest, type PendingRequest } from "./interest.ts";
import { PendingRequests } from "./pending_requests.ts";
import { Publishers } from "./publishers.ts";
import type { Routing } from "./routing.ts";
import type { Subscriber } from "./subscribers.ts";

/** How long upstream subscriptions outlive the last subscriber, so that a page's reload costs the publisher nothing. */
const LINGER_MS = 500;

/** So many of the sessions that have announced a namespace are asked within the call, and the rest in slices. */
const ASKED_AT_ONCE = 50;

/** Hears what concerns a track's scope. */
export interface TrackListener {
  /** The track has come to life, started over, or been sent another PUBLISH. */
  published(track: Track): void;
  /** This incarnation has got its first publisher, or has lost its last and waits for no other. */
  turned(track: Track, log: TrackLog, isRunning: boolean): void;
  /** The track has no publishers, subscribers or Objects, and can be forgotten. */
  idle(track: Track): void;
}

/** One Full Track Name: it asks for publishers while anyone wants the track, and lets go of them afterwards. */
export class Track {
  readonly clock: Clock;
  readonly publishers: Publishers;
  /** The track's place on the links, which is given back when nobody wants the track from other relays. */
  claim?: TrackClaim;
  readonly #routing: Routing;
  readonly #listener: TrackListener;
  readonly #interest: Interest;
  readonly #pending: PendingRequests;
  readonly #fetches = new Map<Reach, UpstreamFetches>();
  readonly #linger: Alarm;
  /** The incarnation that the listener was last told is running. */
  #running?: TrackLog;
  #holds = 0;
  /** Whether announcers are being asked in slices. */
  #asking = false;

  constructor(readonly name: FullName, routing: Routing, listener: TrackListener) {
    this.clock = routing.resources.clock;
    this.#routing = routing;
    this.#listener = listener;
    this.#interest = new Interest(this.clock);
    this.#linger = new Alarm(this.clock, () => {
      this.publishers.release((upstream) => this.#unwanted(upstream));
      this.#forgetIfIdle();
    });
    this.publishers = new Publishers(name, routing, {
      interest: this.#interest,
      listener: {
        published: () => {
          this.#report();
          listener.published(this);
        },
        changed: (refusal) => {
          this.#pending.answerAll(refusal);
          this.#review();
        },
        orphaned: (by) => this.#askAll("anywhere", by),
        emptied: () => this.#review(),
        restarted: (old) => this.#fetches.forEach((fetches) => fetches.abandon(old)),
        malformed: (reason) => {
          const error = new RequestError(RequestCode.MALFORMED_TRACK, reason);
          for (const fetches of this.#fetches.values()) fetches.abort(error);
        },
      },
    });
    this.#pending = new PendingRequests(this.#interest, this.publishers, () => this.#review());
  }

  /** The present incarnation. */
  get log(): TrackLog {
    return this.publishers.log;
  }

  /** Whether a publisher is heard. */
  get live(): boolean {
    return this.publishers.live;
  }

  /** How many subscriptions it has, other than those of other threads. */
  get subscriberCount(): number {
    const { subscribers } = this.#interest;
    if (this.#routing.resources.network.thread.count === 1) return subscribers.size;
    return Iterator.from(subscribers).reduce((count, { reach }) => count + Number(!isThreadReach(reach)), 0);
  }

  /** Whether a SUBSCRIBE of this session waits for its answer. */
  isAwaitedBy(session: Session): boolean {
    return this.#interest.isSubscribing(session);
  }

  /** The FETCHes that ask publishers within this reach for what the cache lacks. */
  upstreamFetches(reach: Reach): UpstreamFetches {
    if (!this.#fetches.has(reach)) {
      const { name, publishers } = this;
      this.#fetches.set(reach, new UpstreamFetches(publishers, { name, routing: this.#routing, reach }));
    }
    return this.#fetches.get(reach)!;
  }

  /** Keeps the track in its scope until the function that is returned is called. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.#forgetIfIdle();
    };
  }

  /** Starts the request once the track has a publisher, asking for one if need be. */
  request(pending: PendingRequest): void {
    // While others are being served, each publisher has been asked already, and has given its answer.
    const ask = !this.publishers.upstreams.live(pending.reach) || !this.#interest.covers(pending.reach);
    this.#interest.add(pending);
    if (ask) this.#askAll(pending.reach);
    if (pending.needsLargest && !pending.forwards) {
      for (const upstream of this.publishers.upstreams.heard) {
        if (upstream.writer.paused && !upstream.refreshing) upstream.refresh();
      }
    }
    this.#pending.answer(pending, NO_PUBLISHER);
    this.#review();
  }

  /** Puts another request in the place of one that is pending, without asking anyone again. */
  replace(old: PendingRequest, pending: PendingRequest): void {
    this.#interest.add(pending);
    this.#interest.delete(old);
  }

  /** Takes back a request that is still pending. */
  withdraw(pending: PendingRequest): void {
    if (this.#interest.delete(pending)) this.#review();
  }

  /** Adds a subscriber that needs no answer from a publisher, because the relay has sent it PUBLISH. */
  join(subscriber: Subscriber): void {
    const ask = !this.#interest.covers("anywhere");
    this.#interest.subscribers.add(subscriber);
    this.publishers.resume();
    if (ask) this.#askAll();
    this.#review();
  }

  /** A subscriber's parameters have changed. */
  updated(subscriber: Subscriber): void {
    this.#interest.subscribers.updated(subscriber);
    this.publishers.resume();
  }

  leave(subscriber: Subscriber): void {
    if (this.#interest.subscribers.delete(subscriber)) this.#review();
  }

  /** Subscribes to a session that has announced the namespace, if the track is wanted. */
  ask(session: Session): void {
    const { upstreams } = this.publishers;
    if (!this.#interest.wants("local") || !session.takesRequests) return;
    if (upstreams.includes(session)) return;
    upstreams.subscribe(session, { newGroup: this.#interest.newGroup });
  }

  /** Stops the timers. */
  close(): void {
    this.#linger.clear();
    this.publishers.close();
    this.#report(false);
  }

  #askAll(reach: Reach = "anywhere", except?: UpstreamSubscription): void {
    const { upstreams } = this.publishers;
    const sessions = this.#routing.namespaces.announcers(this.name).filter((session) =>
      reaches(reach, "local") && session !== except?.session && !upstreams.includes(session)
    );
    for (const session of sessions.splice(0, ASKED_AT_ONCE)) this.ask(session);
    if (sessions.length > 0 && !this.#asking) {
      Turns.of(this.clock).run(sharedOwner(), this.#askInSlices(sessions));
    }
    this.publishers.pull.start(reach, except?.relay);
  }

  /** A subscription that stands for those not asked yet keeps requests from being refused meanwhile. */
  *#askInSlices(sessions: Session[]): Work {
    const standIn = this.publishers.upstreams.add({ onDemand: true });
    this.#asking = true;
    for (const session of sessions) {
      if (!this.#interest.wants("local")) break;
      this.ask(session);
      yield REQUEST_STEPS;
    }
    this.#asking = false;
    standIn.refused(NO_PUBLISHER);
  }

  /** Interest has changed, so upstream subscriptions may no longer be needed, nor the track itself. */
  #review(): void {
    const { upstreams, pull } = this.publishers;
    const unwanted = !this.#interest.covers("anywhere") &&
      upstreams.some((upstream) => this.#unwanted(upstream));
    if (unwanted) {
      this.#linger.set(this.clock.now() + LINGER_MS);
    } else this.#linger.clear();
    if (!pull.isWanted) pull.rest();
    if (!this.#interest.wants("remote")) {
      pull.unpark();
      this.claim?.release();
      this.claim = undefined;
    } else if (this.live) pull.unpark();
    this.publishers.stopWaitingIfUnwatched();
    this.#forgetIfIdle();
  }

  #unwanted({ onDemand, distance }: UpstreamSubscription): boolean {
    return onDemand && !this.#interest.wants(distance);
  }

  /** Whether the incarnation has a publisher other than through another thread, or its subscribers wait for one. */
  get #isRunning(): boolean {
    const { live, upstreams } = this.publishers;
    return live
      ? upstreams.heard.some(({ isThread }) => !isThread)
      : this.#running === this.log && this.log.awaitedUntil > -Infinity;
  }

  /** Tells the listener if an incarnation has begun or ended. */
  #report(isRunning = this.#isRunning): void {
    const [before, now] = [this.#running, isRunning ? this.log : undefined];
    if (now === before) return;
    this.#running = now;
    if (before) this.#listener.turned(this, before, false);
    if (now) this.#listener.turned(this, now, true);
  }

  #forgetIfIdle(): void {
    this.#report();
    this.publishers.holdings.review(this.publishers.upstreams);
    const used = this.#interest.wants() || this.#holds > 0 || this.publishers.upstreams.size > 0;
    if (!used && this.log.isEmpty) this.#listener.idle(this);
  }
}
