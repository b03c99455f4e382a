import { Alarm, type Clock } from "../../clock.ts";
import type { Request, Session, TrackEnd } from "../../session/mod.ts";
import {
  compare,
  DoneCode,
  type FullName,
  type Id,
  type Location,
  type Offer,
  RequestCode,
  RequestError,
  ResetCode,
} from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import { type HistoryHost, UpstreamFetches } from "../fetch/upstream_fetches.ts";
import { HeldSubgroups } from "./held_subgroups.ts";
import { type Member, type PendingRequest, type Subscriber, Subscribers } from "./subscribers.ts";
import { Pull, type PullHost } from "../remote/pull.ts";
import type { UpstreamHost, UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { Publishers } from "./publishers.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { type Store, TrackLog } from "../cache/track_log.ts";
import { forwardable, forwardableEnd, NO_PUBLISHER } from "../errors.ts";

/** How long upstream subscriptions outlive the last subscriber, so that a reload costs the publisher nothing. */
const LINGER_MS = 500;

/** How long subscribers wait for a publisher that has been asked, once the last one that was sending has left. */
const HANDOVER_MS = 3000;

/** A track that was over this soon is still given to a node that comes for it, which had no way to be in time. */
const BRIEF_MS = 2000;

const RESTARTED: TrackEnd = { code: DoneCode.TRACK_ENDED, reason: "the publisher started the track over" };

/** The scope as its tracks see it. */
export interface TrackHost extends Store, PullHost {
  /** The sessions that have announced the track's namespace or a prefix of it. */
  announcers(name: FullName): Iterable<Session>;
  /** The track has come to life, started over, or been sent another PUBLISH. */
  published(track: Track): void;
  /** The track has no publishers, subscribers or Objects. */
  forget(track: Track): void;
}

/** Joins the publishers of one Full Track Name to its subscribers. */
export class Track implements UpstreamHost, HistoryHost {
  readonly clock: Clock;
  readonly pull: Pull;
  readonly #host: TrackHost;
  readonly #publishers: Publishers;
  readonly #members = new Subscribers();
  readonly #audience = this.#members.audience;
  /** Its upstream FETCHes: for this node's clients, and for other nodes. */
  readonly #histories = new Map<boolean, UpstreamFetches>();
  readonly #linger: Alarm;
  readonly #handover: Alarm;
  readonly #heldSubgroups: HeldSubgroups;
  #log: TrackLog;
  #holds = 0;
  #end = RESTARTED;
  /** When it last came to life by a publisher of this node's own. */
  #bornAt = -Infinity;

  constructor(host: TrackHost, readonly name: FullName) {
    this.clock = host.clock;
    this.#host = host;
    this.#publishers = new Publishers(this, name);
    this.#log = this.#newLog();
    this.pull = new Pull(host, { name, members: this.#members, publishers: this.#publishers });
    this.#linger = new Alarm(host.clock, () => this.#releaseUnwanted());
    this.#handover = new Alarm(host.clock, () => this.#finishAudience(this.#end));
    this.#heldSubgroups = new HeldSubgroups(host.clock, (log, entry) => this.#tell(log, entry));
  }

  /** The present incarnation. */
  get log(): TrackLog {
    return this.#log;
  }

  /** Whether a publisher's subscription is established. */
  get live(): boolean {
    return this.#publishers.live();
  }

  /** Whether a publisher has been asked and has yet to answer. */
  get asking(): boolean {
    return this.#publishers.asking();
  }

  /** Whether its Largest Object is the publisher's, as it is while a subscription is sending. */
  get upToDate(): boolean {
    return this.#publishers.some((upstream) => upstream.isEstablished && !upstream.paused);
  }

  get subscribers(): number {
    return this.#audience.size;
  }

  /** How many publishers are feeding it. */
  get publisherCount(): number {
    return this.#publishers.established.length;
  }

  /** What asks upstream for the past on a member's behalf. */
  upstreamFetchesFor({ forNode = false }: Member): UpstreamFetches {
    if (!this.#histories.has(forNode)) {
      this.#histories.set(forNode, new UpstreamFetches(this, { silence: this.#host.silence, forNode }));
    }
    return this.#histories.get(forNode)!;
  }

  /** The sessions that publish it or have announced its namespace, those that are sending first, if they may be asked. */
  publishers({ forNode }: Member): Session[] {
    const sending = this.#publishers.established.flatMap(({ session, relay }) =>
      forNode && relay ? [] : session ?? []
    );
    const relays = forNode || sending.some(takesRequests) ? [] : this.pull.sessions;
    return [...new Set([...sending, ...this.#host.announcers(this.name), ...relays])].filter(takesRequests);
  }

  /** Keeps it in its scope until the function that is returned is called. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.#forgetIfIdle();
    };
  }

  /** Ends the present incarnation and its subscriptions. Publishers that are sending go on into a new one. */
  restart(): void {
    const { properties } = this.#log;
    this.#finishAudience(RESTARTED);
    this.#log.live = false;
    this.#log.onEmpty = undefined;
    this.#log = this.#newLog();
    this.#log.properties = properties;
    this.#log.live = this.live;
    for (const upstream of this.#publishers.established) {
      upstream.joinedAt = -1;
      if (upstream.session) this.#log.publishers.add(upstream.session);
      if (upstream.largest) this.#log.advance(upstream.largest);
    }
    if (this.live) this.#host.published(this);
  }

  /** A publisher has contradicted the track, so nothing that is held of it can be trusted (section 12.1). */
  malformed(session: Session | undefined, reason: string): void {
    session?.log.warn("a track is malformed: {reason}", { reason });
    this.#log.condemn();
    for (const audience of this.#members.dismiss()) {
      audience.abort({ code: DoneCode.MALFORMED_TRACK, reason }, ResetCode.MALFORMED_TRACK);
    }
    this.#publishers.cancel((upstream) => upstream.session === session, ResetCode.MALFORMED_TRACK);
    // In this order, or a FETCH that was waiting for upstream would be answered from what is condemned.
    this.restart();
    for (const upstreamFetches of this.#histories.values()) {
      upstreamFetches.abort(new RequestError(RequestCode.MALFORMED_TRACK, reason));
    }
    this.#settle(NO_PUBLISHER);
  }

  /** Starts the applicant once the track has a publisher, asking for one if need be. */
  apply(pending: PendingRequest): void {
    // While others are being served, each publisher has been asked already, and has its answer.
    const ask = !this.#publishers.live(pending) ||
      !(pending.forNode ? this.#members.wanted : this.#members.wantedHere);
    this.#members.waiting.add(pending);
    if (ask) this.#askAll();
    this.#settle(NO_PUBLISHER);
  }

  /** Takes in a subscription that needs no answer from a publisher. */
  join(audience: Subscriber): void {
    const ask = !this.#members.wantedHere;
    this.#admit(audience);
    if (ask) this.#askAll();
    this.#tidy();
  }

  leave(member: PendingRequest | Subscriber): void {
    if (this.#members.delete(member)) this.#tidy();
  }

  /** A subscription has joined or resumed. */
  demandChanged(): void {
    if (!this.#audience.values().some((audience) => !audience.paused)) return;
    for (const upstream of this.#publishers.established) upstream.resume();
  }

  /** Passes a subscriber's NEW_GROUP_REQUEST on, unless it has been met already (section 9.20.19). */
  requestGroup(group: Id): void {
    const largest = this.#log.largest?.group ?? -1;
    if (!this.#log.properties.dynamicGroups || (group !== 0 && group <= largest)) return;
    for (const upstream of this.#publishers.established) upstream.requestGroup(group, largest);
  }

  /** Whether SUBSCRIBE_TRACKS gets it: it must have a publisher, and this session must not be one. */
  offeredTo(session: Session): boolean {
    return this.live && this.#publishers.established.every((upstream) => upstream.session !== session);
  }

  /** Subscribes to a session that has announced the namespace, if the track is wanted. */
  ask(session: Session): void {
    if (!this.#members.wanted || !takesRequests(session)) return;
    if (this.#publishers.some((upstream) => upstream.session === session)) return;
    this.#publishers.subscribe(session, { newGroup: this.#members.newGroup });
  }

  /** Accepts a PUBLISH. */
  publish(session: Session, request: Request<"PUBLISH">): void {
    this.#publishers.accept(session, request);
  }

  /** A source that this process feeds as a session would. */
  localPublisher(): UpstreamSubscription {
    return this.#publishers.local();
  }

  established(upstream: UpstreamSubscription, { params: { largest }, properties }: Offer): void {
    const known = this.#log.largest;
    const [wasLive, resumed] = [this.live, !this.live && this.#audience.size > 0];
    if (!upstream.relay && !this.#publishers.live({ forNode: true })) this.#bornAt = this.clock.now();
    if (wasLive || this.#audience.size > 0) {
      upstream.joinedAt = known?.group ?? -1;
      this.#log.shared = true;
    } else if (known && !this.#continues(upstream, largest)) this.restart();
    if (upstream.session) this.#log.publishers.add(upstream.session);
    upstream.isEstablished = true;
    this.#handover.clear();
    this.#log.properties = properties;
    this.#log.live = true;
    if (largest) this.reached(upstream, largest);
    this.#publishers.supersedeWith(upstream);
    if (resumed) this.pull.mend(upstream, { known, largest });
    this.#settle(NO_PUBLISHER);
    this.demandChanged();
    if (!wasLive || !upstream.onDemand) this.#host.published(this);
  }

  reissue(old: UpstreamSubscription, session: Session): void {
    if (takesRequests(session)) this.#publishers.reissue(old, session);
  }

  reached(upstream: UpstreamSubscription, location: Location): void {
    const before = upstream.largest;
    if (!before || compare(location, before) > 0) upstream.largest = location;
    if ((!before || location.group > before.group) && this.#publishers.startedOver) this.restart();
    this.#log.advance(location);
  }

  changed(upstream: UpstreamSubscription, log: SubgroupLog, entry?: CachedObject): void {
    if (entry && this.#heldSubgroups.take(log, entry)) return;
    const midway = entry?.offset === 0 && entry.exists && !entry.first;
    if (midway && this.#publishers.joinedAhead(upstream, log.group)) this.#heldSubgroups.hold(log);
    else this.#tell(log, entry);
  }

  replaced(upstream: UpstreamSubscription): void {
    upstream.cancel();
    this.removed(upstream, this.#end);
  }

  datagram(entry: CachedObject, endsGroup: boolean): void {
    for (const audience of this.#audience) audience.datagram(entry, endsGroup);
  }

  removed(upstream: UpstreamSubscription, why: TrackEnd | RequestError): void {
    if (!this.#publishers.delete(upstream)) return;
    if (why instanceof RequestError) this.pull.proceed();
    else this.#end = forwardableEnd(why);
    if (this.#publishers.startedOver) this.restart();
    if (!(why instanceof RequestError) && upstream.relay && !this.#log.final) {
      if (upstream.brokeOff(why)) this.#awaitRelay(upstream.relay.grace);
      else this.pull.ended(upstream.relay);
    }
    if (!this.live && this.clock.now() >= this.#log.awaitedUntil) {
      this.#log.live = false;
      if (!this.asking) this.#finishAudience(this.#end);
      else if (this.#audience.size > 0) this.#handover.set(this.clock.now() + HANDOVER_MS);
    } else if (!this.#publishers.live({ forNode: true })) {
      for (const audience of this.#members.dismiss(({ forNode }) => forNode)) audience.finish(this.#end);
    }
    const refusal = why instanceof RequestError ? forwardable(why) : NO_PUBLISHER;
    // That is a verdict on the track, whoever else may publish it (section 3.7).
    this.#settle(refusal, refusal.code === RequestCode.UNSUPPORTED_EXTENSION);
  }

  /** Stops its timers. */
  close(): void {
    this.#linger.clear();
    this.#handover.clear();
    this.#heldSubgroups.releaseAll();
    this.pull.rest();
  }

  #askAll(): void {
    for (const session of this.#host.announcers(this.name)) this.ask(session);
    this.pull.start();
  }

  /** A link has failed or its relay has lost the track. Subscribers stay attached while it is asked for again. */
  #awaitRelay(grace: number): void {
    this.pull.retry();
    if (this.live || !this.#members.wantedHere) return;
    this.#handover.clear();
    this.#handover.set(this.#log.awaitedUntil = this.clock.now() + grace);
  }

  #admit(audience: Subscriber): void {
    this.#audience.add(audience);
    this.demandChanged();
  }

  #tell(log: SubgroupLog, entry?: CachedObject): void {
    for (const audience of this.#audience) audience.changed(log, entry);
  }

  /** A publisher that is asked again may serve the track from scratch, and then reports less than is held. */
  #continues({ session }: UpstreamSubscription, largest: Location | undefined): boolean {
    return !!session && this.#log.publishers.has(session) && !this.#log.final &&
      !!largest && compare(largest, this.#log.largest!) >= 0;
  }

  #newLog(): TrackLog {
    const log = new TrackLog(this.#host);
    log.onEmpty = () => this.#forgetIfIdle();
    return log;
  }

  /** Answers whoever can be answered. With a `final` refusal nobody goes on waiting. */
  #settle(refusal: RequestError, final = false): void {
    for (const pending of this.#members.waiting) {
      const live = this.#publishers.live(pending);
      if (!live && !final && (this.#publishers.asking(pending) || pending.patient)) continue;
      this.#members.waiting.delete(pending);
      if (live) {
        const audience = pending.start();
        if (audience) this.#admit(audience);
      } else if (pending.forNode && !this.#log.isEmpty && this.clock.now() - this.#bornAt < BRIEF_MS) {
        pending.start()?.finish(this.#end);
      } else pending.refuse(refusal);
    }
    this.#tidy();
  }

  #finishAudience(end: TrackEnd): void {
    this.#handover.clear();
    this.#heldSubgroups.releaseAll();
    this.#log.awaitedUntil = -Infinity;
    if (!this.live) this.#log.live = false;
    for (const audience of this.#members.dismiss()) audience.finish(end);
    this.#tidy();
  }

  #tidy(): void {
    if (this.#publishers.some((upstream) => this.#unwanted(upstream))) {
      this.#linger.set(this.clock.now() + LINGER_MS);
    } else this.#linger.clear();
    if (!this.#members.wantedHere) this.pull.rest();
    if (this.#audience.size === 0 && this.#log.awaitedUntil > -Infinity) {
      return this.#finishAudience(this.#end);
    }
    this.#forgetIfIdle();
  }

  #unwanted({ onDemand, relay }: UpstreamSubscription): boolean {
    return onDemand && !(relay ? this.#members.wantedHere : this.#members.wanted);
  }

  #releaseUnwanted(): void {
    this.#publishers.cancel((upstream) => this.#unwanted(upstream));
    this.#log.live = this.live;
    this.#forgetIfIdle();
  }

  #forgetIfIdle(): void {
    if (!this.#members.wanted && this.#holds + this.#publishers.size === 0 && this.#log.isEmpty) {
      this.#host.forget(this);
    }
  }
}

/** A peer that has sent GOAWAY is sent no new requests (section 9.2). */
function takesRequests(session: Session): boolean {
  return session.takesRequests;
}
