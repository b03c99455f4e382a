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
import type { Entry } from "../cache/entry.ts";
import { History, type HistoryHost } from "../fetch/history.ts";
import { HeadStarts } from "./head_starts.ts";
import { type Applicant, type Audience, type Member, Members } from "./members.ts";
import { Pull, type PullHost } from "../remote/pull.ts";
import type { Source, SourceHost } from "../ingest/source.ts";
import { Sources } from "./sources.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { type Store, TrackLog } from "../cache/track_log.ts";
import { forwardable, forwardableEnd, NO_PUBLISHER } from "../verdicts.ts";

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
export class Track implements SourceHost, HistoryHost {
  readonly clock: Clock;
  readonly pull: Pull;
  readonly #host: TrackHost;
  readonly #sources: Sources;
  readonly #members = new Members();
  readonly #audience = this.#members.audience;
  /** Its upstream FETCHes: for this node's clients, and for other nodes. */
  readonly #histories = new Map<boolean, History>();
  readonly #linger: Alarm;
  readonly #handover: Alarm;
  readonly #headStarts: HeadStarts;
  #log: TrackLog;
  #holds = 0;
  #end = RESTARTED;
  /** When it last came to life by a publisher of this node's own. */
  #bornAt = -Infinity;

  constructor(host: TrackHost, readonly name: FullName) {
    this.clock = host.clock;
    this.#host = host;
    this.#sources = new Sources(this, name);
    this.#log = this.#newLog();
    this.pull = new Pull(host, { name, members: this.#members, sources: this.#sources });
    this.#linger = new Alarm(host.clock, () => this.#releaseUnwanted());
    this.#handover = new Alarm(host.clock, () => this.#finishAudience(this.#end));
    this.#headStarts = new HeadStarts(host.clock, (log, entry) => this.#tell(log, entry));
  }

  /** The present incarnation. */
  get log(): TrackLog {
    return this.#log;
  }

  /** Whether a publisher's subscription is established. */
  get live(): boolean {
    return this.#sources.live();
  }

  /** Whether a publisher has been asked and has yet to answer. */
  get asking(): boolean {
    return this.#sources.asking();
  }

  /** Whether its Largest Object is the publisher's, as it is while a subscription is sending. */
  get upToDate(): boolean {
    return this.#sources.some((source) => source.isEstablished && !source.paused);
  }

  get subscribers(): number {
    return this.#audience.size;
  }

  /** How many publishers are feeding it. */
  get feeders(): number {
    return this.#sources.established.length;
  }

  /** What asks upstream for the past on a member's behalf. */
  historyFor({ forNode = false }: Member): History {
    if (!this.#histories.has(forNode)) {
      this.#histories.set(forNode, new History(this, { silence: this.#host.silence, forNode }));
    }
    return this.#histories.get(forNode)!;
  }

  /** The sessions that publish it or have announced its namespace, those that are sending first, if they may be asked. */
  publishers({ forNode }: Member): Session[] {
    const sending = this.#sources.established.flatMap(({ session, route }) =>
      forNode && route ? [] : session ?? []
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
    for (const source of this.#sources.established) {
      source.joinedAt = -1;
      if (source.session) this.#log.publishers.add(source.session);
      if (source.largest) this.#log.advance(source.largest);
    }
    if (this.live) this.#host.published(this);
  }

  /** A publisher has contradicted the track, so nothing that is held of it can be trusted (section 12.1). */
  malformed(session: Session | undefined, reason: string): void {
    session?.context.log.warn("a track is malformed: {reason}", { reason });
    this.#log.condemn();
    for (const audience of this.#members.dismiss()) {
      audience.abort({ code: DoneCode.MALFORMED_TRACK, reason }, ResetCode.MALFORMED_TRACK);
    }
    this.#sources.cancel((source) => source.session === session, ResetCode.MALFORMED_TRACK);
    // In this order, or a FETCH that was waiting for upstream would be answered from what is condemned.
    this.restart();
    for (const history of this.#histories.values()) {
      history.abort(new RequestError(RequestCode.MALFORMED_TRACK, reason));
    }
    this.#settle(NO_PUBLISHER);
  }

  /** Starts the applicant once the track has a publisher, asking for one if need be. */
  apply(applicant: Applicant): void {
    // While others are being served, each publisher has been asked already, and has its answer.
    const ask = !this.#sources.live(applicant) ||
      !(applicant.forNode ? this.#members.wanted : this.#members.wantedHere);
    this.#members.waiting.add(applicant);
    if (ask) this.#askAll();
    this.#settle(NO_PUBLISHER);
  }

  /** Takes in a subscription that needs no answer from a publisher. */
  join(audience: Audience): void {
    const ask = !this.#members.wantedHere;
    this.#admit(audience);
    if (ask) this.#askAll();
    this.#tidy();
  }

  leave(member: Applicant | Audience): void {
    if (this.#members.delete(member)) this.#tidy();
  }

  /** A subscription has joined or resumed. */
  demandChanged(): void {
    if (!this.#audience.values().some((audience) => !audience.paused)) return;
    for (const source of this.#sources.established) source.resume();
  }

  /** Passes a subscriber's NEW_GROUP_REQUEST on, unless it has been met already (section 9.20.19). */
  requestGroup(group: Id): void {
    const largest = this.#log.largest?.group ?? -1;
    if (!this.#log.properties.dynamicGroups || (group !== 0 && group <= largest)) return;
    for (const source of this.#sources.established) source.requestGroup(group, largest);
  }

  /** Whether SUBSCRIBE_TRACKS gets it: it must have a publisher, and this session must not be one. */
  offeredTo(session: Session): boolean {
    return this.live && this.#sources.established.every((source) => source.session !== session);
  }

  /** Subscribes to a session that has announced the namespace, if the track is wanted. */
  ask(session: Session): void {
    if (!this.#members.wanted || !takesRequests(session)) return;
    if (this.#sources.some((source) => source.session === session)) return;
    this.#sources.subscribe(session, { newGroup: this.#members.newGroup });
  }

  /** Accepts a PUBLISH. */
  publish(session: Session, request: Request<"PUBLISH">): void {
    this.#sources.accept(session, request);
  }

  /** A source that this process feeds as a session would. */
  localSource(): Source {
    return this.#sources.local();
  }

  established(source: Source, { params: { largest }, properties }: Offer): void {
    const known = this.#log.largest;
    const [wasLive, resumed] = [this.live, !this.live && this.#audience.size > 0];
    if (!source.route && !this.#sources.live({ forNode: true })) this.#bornAt = this.clock.now();
    if (wasLive || this.#audience.size > 0) {
      source.joinedAt = known?.group ?? -1;
      this.#log.shared = true;
    } else if (known && !this.#continues(source, largest)) this.restart();
    if (source.session) this.#log.publishers.add(source.session);
    source.isEstablished = true;
    this.#handover.clear();
    this.#log.properties = properties;
    this.#log.live = true;
    if (largest) this.reached(source, largest);
    this.#sources.supersedeWith(source);
    if (resumed) this.pull.mend(source, { known, largest });
    this.#settle(NO_PUBLISHER);
    this.demandChanged();
    if (!wasLive || !source.onDemand) this.#host.published(this);
  }

  reissue(old: Source, session: Session): void {
    if (takesRequests(session)) this.#sources.reissue(old, session);
  }

  reached(source: Source, location: Location): void {
    const before = source.largest;
    if (!before || compare(location, before) > 0) source.largest = location;
    if ((!before || location.group > before.group) && this.#sources.startedOver) this.restart();
    this.#log.advance(location);
  }

  changed(source: Source, log: SubgroupLog, entry?: Entry): void {
    if (entry && this.#headStarts.take(log, entry)) return;
    const midway = entry?.offset === 0 && entry.exists && !entry.first;
    if (midway && this.#sources.joinedAhead(source, log.group)) this.#headStarts.hold(log);
    else this.#tell(log, entry);
  }

  replaced(source: Source): void {
    source.cancel();
    this.removed(source, this.#end);
  }

  datagram(entry: Entry, endsGroup: boolean): void {
    for (const audience of this.#audience) audience.datagram(entry, endsGroup);
  }

  removed(source: Source, why: TrackEnd | RequestError): void {
    if (!this.#sources.delete(source)) return;
    if (why instanceof RequestError) this.pull.proceed();
    else this.#end = forwardableEnd(why);
    if (this.#sources.startedOver) this.restart();
    if (!(why instanceof RequestError) && source.route && !this.#log.final) {
      if (source.brokeOff(why)) this.#awaitRoute(source.route.grace);
      else this.pull.ended(source.route);
    }
    if (!this.live && this.clock.now() >= this.#log.awaitedUntil) {
      this.#log.live = false;
      if (!this.asking) this.#finishAudience(this.#end);
      else if (this.#audience.size > 0) this.#handover.set(this.clock.now() + HANDOVER_MS);
    } else if (!this.#sources.live({ forNode: true })) {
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
    this.#headStarts.releaseAll();
    this.pull.rest();
  }

  #askAll(): void {
    for (const session of this.#host.announcers(this.name)) this.ask(session);
    this.pull.start();
  }

  /** A link has failed or its relay has lost the track. Subscribers stay attached while it is asked for again. */
  #awaitRoute(grace: number): void {
    this.pull.retry();
    if (this.live || !this.#members.wantedHere) return;
    this.#handover.clear();
    this.#handover.set(this.#log.awaitedUntil = this.clock.now() + grace);
  }

  #admit(audience: Audience): void {
    this.#audience.add(audience);
    this.demandChanged();
  }

  #tell(log: SubgroupLog, entry?: Entry): void {
    for (const audience of this.#audience) audience.changed(log, entry);
  }

  /** A publisher that is asked again may serve the track from scratch, and then reports less than is held. */
  #continues({ session }: Source, largest: Location | undefined): boolean {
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
    for (const applicant of this.#members.waiting) {
      const live = this.#sources.live(applicant);
      if (!live && !final && (this.#sources.asking(applicant) || applicant.patient)) continue;
      this.#members.waiting.delete(applicant);
      if (live) {
        const audience = applicant.start();
        if (audience) this.#admit(audience);
      } else if (applicant.forNode && !this.#log.isEmpty && this.clock.now() - this.#bornAt < BRIEF_MS) {
        applicant.start()?.finish(this.#end);
      } else applicant.refuse(refusal);
    }
    this.#tidy();
  }

  #finishAudience(end: TrackEnd): void {
    this.#handover.clear();
    this.#headStarts.releaseAll();
    this.#log.awaitedUntil = -Infinity;
    if (!this.live) this.#log.live = false;
    for (const audience of this.#members.dismiss()) audience.finish(end);
    this.#tidy();
  }

  #tidy(): void {
    if (this.#sources.some((source) => this.#unwanted(source))) {
      this.#linger.set(this.clock.now() + LINGER_MS);
    } else this.#linger.clear();
    if (!this.#members.wantedHere) this.pull.rest();
    if (this.#audience.size === 0 && this.#log.awaitedUntil > -Infinity) {
      return this.#finishAudience(this.#end);
    }
    this.#forgetIfIdle();
  }

  #unwanted({ onDemand, route }: Source): boolean {
    return onDemand && !(route ? this.#members.wantedHere : this.#members.wanted);
  }

  #releaseUnwanted(): void {
    this.#sources.cancel((source) => this.#unwanted(source));
    this.#log.live = this.live;
    this.#forgetIfIdle();
  }

  #forgetIfIdle(): void {
    if (!this.#members.wanted && this.#holds + this.#sources.size === 0 && this.#log.isEmpty) {
      this.#host.forget(this);
    }
  }
}

/** A peer that has sent GOAWAY is sent no new requests (section 9.2). */
function takesRequests({ goAway, context }: Session): boolean {
  return !goAway && !context.closed;
}
