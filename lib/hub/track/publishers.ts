import { Alarm } from "../../clock.ts";
import type { Session, TrackEnd } from "../../session/mod.ts";
import {
  compare,
  DoneCode,
  type FullName,
  type Id,
  type Location,
  type Message,
  type Offer,
  RequestError,
  ResetCode,
} from "../../wire/mod.ts";
import { TrackLog } from "../cache/track_log.ts";
import { forwardable, forwardableEnd, NO_PUBLISHER } from "../errors.ts";
import { type UpstreamPlan, UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import { reaches } from "../reach.ts";
import { Pull } from "../remote/pull.ts";
import type { Resources } from "../resources.ts";
import type { Interest } from "./interest.ts";
import { hasRestarted } from "./restart.ts";
import type { Routing } from "./routing.ts";

/** How long subscribers wait for a publisher that has been asked, once the last one that was sending has left. */
const HANDOVER_MS = 3000;

/** How long a subscription that has been made anew overlaps the old one, for what is still in flight on that. */
const OVERLAP_MS = 1000;

const RESTARTED: TrackEnd = { code: DoneCode.TRACK_ENDED, reason: "the publisher started the track over" };

/** Hears what becomes of a track's publishers. */
export interface PublishersListener {
  /** The track has come to life, started over, or been sent another PUBLISH. */
  published(): void;
  /** Publishers have come or gone, so pending requests may have their answer: this refusal, if no publisher. */
  changed(refusal: RequestError): void;
  /** The track is malformed, and has been started over. */
  malformed(reason: string): void;
  /** The track has lost its subscribers, or its last cached Object. */
  emptied(): void;
}

/** The publishers of one track. This is the only code that begins or ends an incarnation. */
export class Publishers {
  readonly upstreams: UpstreamSubscriptions;
  readonly pull: Pull;
  /** When a local publisher last brought the track to life. */
  bornAt = -Infinity;
  /** What subscribers are told if the track is over now. */
  end: TrackEnd = RESTARTED;
  readonly #resources: Resources;
  readonly #interest: Interest;
  readonly #listener: PublishersListener;
  readonly #handover: Alarm;
  #log: TrackLog;

  constructor(
    name: FullName,
    routing: Routing,
    { interest, listener }: { interest: Interest; listener: PublishersListener },
  ) {
    this.#resources = routing.resources;
    this.#interest = interest;
    this.#listener = listener;
    this.#log = this.#newLog();
    this.#handover = new Alarm(this.#log.clock, () => this.#finish(this.end));
    this.upstreams = new UpstreamSubscriptions(name, (plan) => this.#create(plan));
    this.pull = new Pull(routing.remote, { name, interest, upstreams: this.upstreams });
  }

  /** The present incarnation. */
  get log(): TrackLog {
    return this.#log;
  }

  /** Whether a publisher's subscription is established. */
  get live(): boolean {
    return this.upstreams.live();
  }

  /** Asks paused publishers to send, if any subscriber is not paused. */
  resume(): void {
    if (this.#interest.forwards) { for (const upstream of this.upstreams.established) upstream.resume(); }
  }

  /** Passes a subscriber's NEW_GROUP_REQUEST on, unless it has been met already (section 9.20.19). */
  requestGroup(group: Id): void {
    const largest = this.#log.largest?.group ?? -1;
    if (!this.#log.properties.dynamicGroups || (group !== 0 && group <= largest)) return;
    for (const upstream of this.upstreams.established) upstream.requestGroup(group, largest);
  }

  /** Cancels the subscriptions that pass the test, which nobody is served by. */
  release(test: (upstream: UpstreamSubscription) => boolean): void {
    this.upstreams.cancel(test);
    this.#pinNewestGroup();
  }

  /** Stops waiting for a link to come back, if no subscriber is left to wait. */
  stopWaitingIfUnwatched(): void {
    if (this.#interest.subscribers.size === 0 && this.#log.awaitedUntil > -Infinity) this.#finish(this.end);
  }

  /** Whether what the session sends in answer to a FETCH belongs to this incarnation. */
  speaksFor(session: Session, log: TrackLog): boolean {
    return log === this.#log && (this.live || log.publishers.has(session));
  }

  /**
   * A publisher has accepted a FETCH that was sent to find where the track stands. Returns the log for its Objects.
   * @param expected The least that its answer must reach, if it still serves the present incarnation.
   */
  probed(session: Session, ok: Message<"FETCH_OK">, expected?: Location): TrackLog {
    const hasLess = expected && compare(ok.end, expected) < 0;
    if (this.#log.largest && (hasLess || !this.#log.publishers.has(session))) this.distrust();
    const log = this.#log;
    log.publishers.add(session);
    log.advance(ok.end);
    if (!this.live) log.properties = ok.properties;
    if (ok.endOfTrack) log.final = ok.end;
    return log;
  }

  /** The publisher no longer has what is cached, so it has started over. A live subscription would have shown that. */
  distrust(): void {
    if (!this.live) this.#restart();
  }

  /** A publisher has contradicted the track, so nothing that is held of it can be trusted (section 12.1). */
  malformed(session: Session | undefined, reason: string): void {
    session?.log.warn("a track is malformed: {reason}", { reason });
    this.#log.condemn();
    this.#interest.subscribers.abort({ code: DoneCode.MALFORMED_TRACK, reason }, ResetCode.MALFORMED_TRACK);
    this.upstreams.cancel((upstream) => upstream.session === session, ResetCode.MALFORMED_TRACK);
    // In this order, or a FETCH that was waiting for upstream would be answered from what is condemned.
    this.#restart();
    this.#listener.malformed(reason);
    this.#listener.changed(NO_PUBLISHER);
  }

  /** Stops the timers. */
  close(): void {
    this.#handover.clear();
    this.#log.notifier.releaseAll();
    this.pull.rest();
  }

  #create(plan: UpstreamPlan): UpstreamSubscription {
    const upstream: UpstreamSubscription = new UpstreamSubscription(this.#log, {
      established: (offer) => this.#established(upstream, offer),
      goAway: () => this.#reissue(upstream),
      paused: () => this.resume(),
      ended: (why) => this.#ended(upstream, why),
      newGroup: () => this.#restartIfBehind(),
      othersBehind: (group) =>
        this.upstreams.established.some(({ paused, writer }) =>
          !paused && (writer.largest?.group ?? -1) < group
        ),
      contradicted: ({ message }) => this.malformed(upstream.session, message),
    }, plan);
    return upstream;
  }

  #established(upstream: UpstreamSubscription, { params: { largest }, properties }: Offer): void {
    const known = this.#log.largest;
    const [wasLive, watched] = [this.live, this.#interest.subscribers.size > 0];
    if (!upstream.relay && !this.upstreams.live("local")) this.bornAt = this.#log.clock.now();
    if (wasLive || watched) {
      upstream.joinedAt = known?.group ?? -1;
      this.#log.shared = true;
    } else if (known && !this.#continues(upstream, largest)) this.#restart();
    if (upstream.session) this.#log.publishers.add(upstream.session);
    upstream.isEstablished = true;
    this.#handover.clear();
    this.#log.properties = properties;
    this.#pinNewestGroup();
    if (largest) upstream.writer.advance(largest);
    this.#supersedeWith(upstream);
    if (watched && !wasLive) this.pull.mend(upstream, { known, largest });
    this.#listener.changed(NO_PUBLISHER);
    this.resume();
    if (!wasLive || !upstream.onDemand) this.#listener.published();
  }

  /** A publisher that is asked again may serve the track from scratch, and then reports less than is held. */
  #continues({ session }: UpstreamSubscription, largest: Location | undefined): boolean {
    return !!session && this.#log.publishers.has(session) && !this.#log.final &&
      !!largest && compare(largest, this.#log.largest!) >= 0;
  }

  #ended(upstream: UpstreamSubscription, why: TrackEnd | RequestError): void {
    if (!this.upstreams.delete(upstream)) return;
    const { subscribers } = this.#interest;
    const now = this.#log.clock.now();
    if (why instanceof RequestError) this.pull.proceed();
    else this.end = forwardableEnd(why);
    this.#restartIfBehind();
    if (!(why instanceof RequestError) && upstream.relay && !this.#log.final) {
      if (upstream.brokeOff(why)) this.#awaitRelay(upstream.relay.grace);
      else this.pull.ended(upstream.relay);
    }
    if (!this.live && now >= this.#log.awaitedUntil) {
      this.#pinNewestGroup();
      if (!this.upstreams.asking()) this.#finish(this.end);
      else if (subscribers.size > 0) this.#handover.set(now + HANDOVER_MS);
    } else if (!this.upstreams.live("local")) {
      subscribers.finish(this.end, ({ reach }) => !reaches(reach, "remote"));
    }
    this.#listener.changed(why instanceof RequestError ? forwardable(why) : NO_PUBLISHER);
  }

  /** A link has failed or its relay has lost the track. Subscribers stay attached while it is asked for again. */
  #awaitRelay(grace: number): void {
    this.pull.retry();
    if (this.live || !this.#interest.wants("remote")) return;
    this.#handover.clear();
    this.#handover.set(this.#log.awaitedUntil = this.#log.clock.now() + grace);
  }

  /** Makes a subscription anew, after the publisher's GOAWAY on it. */
  #reissue(old: UpstreamSubscription): void {
    if (!old.onDemand || !old.session?.takesRequests) return;
    // A subscription that was never answered has nothing in flight, and such would only pile up.
    if (!old.isEstablished) this.upstreams.cancel((upstream) => upstream === old);
    const successor = this.upstreams.subscribe(old.session, {
      newGroup: old.openingRequest,
      relay: old.relay,
    });
    successor.onEstablished = () => this.#phaseOut(old, successor);
  }

  /** With this subscription established, those that are parked or on a draining relay are no longer needed. */
  #supersedeWith(upstream: UpstreamSubscription): void {
    if (upstream.stale) return;
    this.upstreams.cancel(({ parked, isEstablished }) => parked && !isEstablished);
    upstream.parked = false;
    for (const old of this.upstreams.established) if (old.stale) this.#phaseOut(old, upstream);
  }

  #phaseOut(old: UpstreamSubscription, successor: UpstreamSubscription): void {
    successor.session?.after(OVERLAP_MS, () => {
      old.cancel();
      this.#ended(old, this.end);
    });
  }

  /** A restarted publisher is far behind the track, which shows once its dead predecessor has timed out. */
  #restartIfBehind(): void {
    const behind = ({ writer: { largest }, joinedAt }: UpstreamSubscription) =>
      largest && hasRestarted(largest.group, joinedAt);
    if (this.live && this.upstreams.established.every(behind)) this.#restart();
  }

  /** Ends the present incarnation and its subscriptions. Publishers that are sending go on into a new one. */
  #restart(): void {
    this.#finish(RESTARTED);
    const old = this.#log;
    const log = this.#log = this.#newLog();
    old.onEmpty = undefined;
    log.properties = old.properties;
    this.#pinNewestGroup(old);
    this.#pinNewestGroup();
    for (const upstream of this.upstreams) upstream.writer.log = log;
    for (const upstream of this.upstreams.established) {
      upstream.joinedAt = -1;
      if (upstream.session) log.publishers.add(upstream.session);
      if (upstream.writer.largest) log.advance(upstream.writer.largest);
    }
    if (this.live) this.#listener.published();
  }

  #finish(end: TrackEnd): void {
    this.#handover.clear();
    this.#log.notifier.releaseAll();
    this.#log.awaitedUntil = -Infinity;
    this.#pinNewestGroup();
    this.#interest.subscribers.finish(end);
    this.#listener.emptied();
  }

  /** The cache keeps the newest Group of the present incarnation for as long as that has a publisher. */
  #pinNewestGroup(log: TrackLog = this.#log): void {
    log.live = log === this.#log && this.live;
  }

  #newLog(): TrackLog {
    const log = new TrackLog(this.#resources);
    log.notifier.reader = this.#interest.subscribers;
    log.onEmpty = () => this.#listener.emptied();
    return log;
  }
}
