import type { Session, TrackEnd } from "../../session/mod.ts";
import {
  compare,
  DoneCode,
  type FullName,
  type Incarnation,
  type Location,
  type Message,
  type Offer,
  type Params,
  RequestCode,
  RequestError,
  ResetCode,
  safeName,
} from "../../wire/mod.ts";
import type { Malformed } from "../cache/malformed.ts";
import { type Store, TrackLog } from "../cache/track_log.ts";
import { forwardable, forwardableEnd, NO_PUBLISHER, TOO_MANY_PUBLISHERS, UNREACHABLE } from "../errors.ts";
import type { LogWriter } from "../ingest/log_writer.ts";
import { type UpstreamPlan, UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import { DIRECTORY_LAG_MS, type Reach } from "../reach.ts";
import { Holdings } from "../remote/holdings.ts";
import type { Listing, RemoteRelay } from "../remote/network.ts";
import { Pull } from "../remote/pull.ts";
import { Arbiter } from "./arbiter.ts";
import { Handover } from "./handover.ts";
import { type Incident, record } from "./incidents.ts";
import type { Interest } from "./interest.ts";
import { RESTARTED } from "./restart.ts";
import { type Routing, storeFor } from "./routing.ts";
import { continues } from "./standing.ts";

const NOBODY: readonly LogWriter[] = [];

/** Hears what becomes of a track's publishers. */
export interface PublishersListener {
  /** The track has come to life, started over, or been sent another PUBLISH. */
  published(): void;
  /** Publishers have come or gone, so pending requests may have their answer: this refusal, if no publisher. */
  changed(refusal: RequestError): void;
  /** The last publisher has gone, so all that have announced the namespace are to be asked again, but for this one. */
  orphaned(by: UpstreamSubscription): void;
  /** This incarnation has been replaced by another. */
  restarted(old: TrackLog): void;
  /** The track is malformed, and has been started over. */
  malformed(reason: string): void;
  /** The track has lost its subscribers, or its last cached Object. */
  emptied(): void;
}

/** The publishers of one track. This is the only code that begins or ends an incarnation. */
export class Publishers {
  readonly upstreams: UpstreamSubscriptions;
  readonly pull: Pull;
  readonly handover: Handover;
  readonly holdings: Holdings;
  /** When a local publisher last brought the track to life, and the Largest Object that it then reported. */
  birth: { readonly at: number; readonly largest?: Location } = { at: -Infinity };
  readonly #name: FullName;
  readonly #routing: Routing;
  readonly #store: Store;
  readonly #interest: Interest;
  readonly #listener: PublishersListener;
  readonly #arbiter: Arbiter;

  constructor(
    name: FullName,
    routing: Routing,
    { interest, listener }: { interest: Interest; listener: PublishersListener },
  ) {
    const { resources } = routing;
    this.#name = name;
    this.#routing = routing;
    this.#store = storeFor(name, routing);
    this.#interest = interest;
    this.#listener = listener;
    this.upstreams = new UpstreamSubscriptions(name, this.#newLog(), {
      create: (plan) => this.#create(plan),
      added: (upstream) => upstream.parked || this.#seat(upstream),
      deleted: (upstream) => this.#arbiter.forget(upstream),
      superseded: (upstream) => this.#ended(upstream, this.handover.cause),
    });
    this.handover = new Handover(this.upstreams, resources, () => {
      this.#finish();
      this.#settle();
    });
    this.#arbiter = new Arbiter(this.upstreams, this.#store, {
      restart: () => this.#restart(),
      tookOver: (upstream) => this.#tookOver(upstream),
      joined: (upstream) => {
        if (this.pull.isNewNode(upstream)) {
          this.log.provenance.joinsAt(upstream.session!, upstream.writer.group);
        }
        this.#tellNodes(upstream);
        this.#settle();
      },
      changed: () => this.#settle(),
      warn: (upstream, problem) => this.#report({ kind: "problem", problem }, upstream),
    });
    const holdings = this.holdings = new Holdings(routing.remote, name);
    this.pull = new Pull(routing.remote, { name, interest, upstreams: this.upstreams, holdings });
  }

  /** The present incarnation. */
  get log(): TrackLog {
    return this.upstreams.log;
  }

  /** Whether a publisher is heard. */
  get live(): boolean {
    return this.upstreams.live();
  }

  /** What other Sluice relays are told an incarnation is called. */
  nameOf({ serial }: TrackLog): Incarnation {
    return { relay: this.#routing.resources.instance, serial };
  }

  /** Whether a subscription is that of a thread which was waiting when the track began here, and so gets all of it. */
  givesAll(reach: Reach, { filter }: Params): boolean {
    return reach === "thread" && !!filter && this.log.clock.now() - this.birth.at < DIRECTORY_LAG_MS;
  }

  /** Asks paused publishers to send, if any subscriber is not paused. */
  resume(): void {
    if (this.#interest.forwards) { for (const upstream of this.upstreams.established) upstream.resume(); }
  }

  /** Cancels the subscriptions that pass the test, which nobody is served by. */
  release(test: (upstream: UpstreamSubscription) => boolean): void {
    // Those that are not heard go first, or they would take over from the others.
    this.upstreams.cancel((upstream) => upstream.role !== "heard" && test(upstream));
    this.upstreams.cancel(test);
    this.#arbiter.review();
    this.#pinNewestGroup();
  }

  /** Another node has a new publisher. As here, a PUBLISH of a track that has had none begins a new incarnation. */
  listed({ name }: Listing, relay: RemoteRelay): void {
    this.pull.offer(relay);
    if (name === undefined || !this.log.largest || this.#interest.wants()) return;
    this.distrust();
    this.#listener.emptied();
  }

  /** Stops waiting for a link or a publisher to come back, if no subscriber is left to wait. */
  stopWaitingIfUnwatched(): void {
    const isWatched = this.#interest.subscribers.size > 0 || this.handover.isShared;
    if (!isWatched && this.log.awaitedUntil > -Infinity) this.#finish();
  }

  /**
   * A publisher has accepted a FETCH that was sent to find where the track stands. Returns the log for its Objects.
   * @param expected The least that its answer must reach, if it still serves the present incarnation.
   */
  probed(session: Session, ok: Message<"FETCH_OK">, expected?: Location): TrackLog {
    const hasLess = expected && compare(ok.end, expected) < 0;
    if (this.log.largest && (hasLess || !this.log.provenance.has(session, ok.params))) this.distrust();
    const { log } = this;
    log.provenance.add(session, ok.params);
    if (this.#routing.namespaces.announcers(this.#name).includes(session)) this.holdings.add("local");
    log.advance(ok.end);
    if (!this.live) log.properties = ok.properties;
    if (ok.endOfTrack) log.final = { ...ok.end, publisher: this.upstreams.publisherOf(session) };
    return log;
  }

  /** The publisher no longer has what is cached, so it has started over. A live subscription would have shown that. */
  distrust(): void {
    if (!this.live) this.#restart();
  }

  /** A publisher has contradicted itself or the draft, so nothing that is held of the track can be trusted (section 12.1). */
  malformed(session: Session | undefined, reason: string): void {
    session?.log.warn("a track is malformed: {reason}", { reason });
    this.log.condemn();
    this.#interest.subscribers.abort({ code: DoneCode.MALFORMED_TRACK, reason }, ResetCode.MALFORMED_TRACK);
    this.upstreams.cancel((upstream) => upstream.session === session, ResetCode.MALFORMED_TRACK);
    // In this order, or a FETCH that was waiting for upstream would be answered from what is condemned.
    this.#restart();
    this.#listener.malformed(reason);
    this.#arbiter.review();
    this.#settle();
  }

  /** Stops the timers. */
  close(): void {
    this.handover.stop();
    this.#arbiter.close();
    this.log.notifier.releaseAll();
    this.pull.rest();
  }

  #create(plan: UpstreamPlan): UpstreamSubscription {
    const upstream: UpstreamSubscription = new UpstreamSubscription(this.log, {
      wanted: () => this.#interest.forwards,
      established: (offer) => this.#established(upstream, offer),
      goAway: () => this.upstreams.reissue(upstream),
      reported: () => {
        this.resume();
        this.#listener.changed(NO_PUBLISHER);
      },
      ended: (why) => this.#ended(upstream, why),
      arrived: (arrival) => this.#arbiter.arrived(upstream, arrival),
      contradicted: (error) => this.#contradicted(upstream, error),
      others: () =>
        this.upstreams.size === 1
          ? NOBODY
          : this.upstreams.established.flatMap(({ writer, role }) =>
            writer === upstream.writer || writer.endedTrack || role === "replaced" ? [] : writer
          ),
    }, plan);
    return upstream;
  }

  /** Enters the subscription in its namespace's standby election, if there is one. */
  #seat(upstream: UpstreamSubscription): void {
    const identity = upstream.relay ?? upstream.session;
    if (!identity || this.#arbiter.isSeated(upstream)) return;
    this.#routing.standby.enter(this.#name.namespace, identity, {
      seated: (seat) => this.#arbiter.seat(upstream, seat),
      sentAt: () => this.#arbiter.sentAt(upstream),
      review: () => this.#arbiter.review(),
    });
  }

  #established(upstream: UpstreamSubscription, { params }: Offer): void {
    const { largest } = params;
    if (!this.upstreams.establish(upstream)) {
      upstream.cancel(ResetCode.EXCESSIVE_LOAD);
      return this.#ended(upstream, TOO_MANY_PUBLISHERS);
    }
    this.#seat(upstream);
    const isHeard = this.#arbiter.admit(upstream, largest);
    const [wasLive, watched] = [this.live, this.#interest.subscribers.wants(upstream.distance)];
    const inUse = wasLive || watched || this.handover.isShared;
    if (isHeard && this.log.largest && !continues(this.log, upstream, inUse)) this.#restart();
    const { largest: known } = this.log;
    const isNewNode = !!known && this.pull.isNewNode(upstream);
    if (isHeard) {
      if (!upstream.relay && !this.upstreams.live("thread")) {
        this.birth = { at: this.log.clock.now(), largest };
      }
      this.log.shared ||= inUse;
      upstream.role = "heard";
      if (isNewNode && largest) this.log.provenance.joinsAt(upstream.session!, largest.group);
      this.#adopt(upstream);
    }
    if (largest) upstream.writer.report(largest);
    this.#arbiter.review();
    this.upstreams.supersedeWith(upstream);
    if (isHeard && watched && !wasLive) this.pull.mend(upstream, { known, largest, isNewNode });
    this.#settle();
    this.resume();
    if (isHeard && (!wasLive || !upstream.onDemand)) this.#listener.published();
  }

  /** The publisher is heard from now on. */
  #adopt(upstream: UpstreamSubscription): void {
    this.log.provenance.add(upstream.session, upstream.params);
    this.log.properties = upstream.properties;
    if (!upstream.isThread) this.holdings.add(upstream.distance);
    this.handover.succeed();
    this.#pinNewestGroup();
  }

  #tookOver(upstream: UpstreamSubscription): void {
    this.#adopt(upstream);
    this.handover.stop();
    this.#report({ kind: "takeover" }, upstream);
    this.#tellNodes(upstream);
    this.#listener.published();
  }

  /** A listing, however brief, makes the nodes and threads that were turned away while a publisher was not heard ask again. */
  #tellNodes({ distance }: UpstreamSubscription): void {
    const { remote } = this.#routing;
    remote.list({ ...this.#name, since: remote.seniority() }, distance)();
  }

  #contradicted(upstream: UpstreamSubscription, error: Malformed): void {
    const { session, writer, role } = upstream;
    const other = error.against?.publisher ?? writer.publisher;
    if (role === "heard") {
      if (other === writer.publisher) this.malformed(session, error.message);
      else this.#arbiter.contradicted(upstream, error);
    } else {
      // Its log is its own, so the track has not been touched.
      session?.log.warn("a track is malformed: {reason}", { reason: error.message });
      upstream.cancel(ResetCode.MALFORMED_TRACK);
      this.#ended(upstream, { code: DoneCode.MALFORMED_TRACK, reason: error.message });
    }
  }

  #ended(upstream: UpstreamSubscription, why: TrackEnd | RequestError): void {
    const { relay, session, role, params } = upstream;
    const end = why instanceof RequestError ? undefined : why;
    const linkFailed = why instanceof RequestError
      ? why.code !== RequestCode.DOES_NOT_EXIST
      : upstream.brokeOff(why);
    if (!this.upstreams.has(upstream)) return;
    if (end && role === "heard") this.handover.cause = forwardableEnd(end);
    // The track has ended at that relay, so whatever it serves next is another incarnation.
    if (relay && !linkFailed) this.log.provenance.delete(session, params);
    this.upstreams.delete(upstream);
    this.#arbiter.review();
    if (relay && (why === UNREACHABLE || (upstream.isThread && mayBeOutage(upstream, why)))) {
      this.pull.failed(relay);
    }
    if (!end) this.pull.proceed();
    else if (end.reason === RESTARTED.reason && relay && !linkFailed) {
      this.#restartedAt(relay);
    } else if (!this.log.final) this.#lookElsewhere(upstream, end);
    if (why instanceof RequestError && session && upstream.distance !== "remote") {
      this.handover.refused(session, why, () => {
        if (relay) this.pull.offer(relay);
        else if (!this.upstreams.includes(session)) this.upstreams.subscribe(session, {});
      });
    }
    this.#settle(why instanceof RequestError ? forwardable(why) : NO_PUBLISHER);
  }

  /** Another relay has started the track over. So does this one, unless other publishers have got as far. */
  #restartedAt(relay: RemoteRelay): void {
    if (!this.live) return this.#finish(RESTARTED);
    const head = this.log.largest?.group ?? -1;
    if (this.upstreams.heard.every(({ writer }) => writer.group < head)) this.#restart();
    this.pull.offer(relay);
  }

  /** A subscription has ended without End of Track, so another publisher may carry the track on. */
  #lookElsewhere(upstream: UpstreamSubscription, end: TrackEnd): void {
    const { relay } = upstream;
    if (relay && upstream.brokeOff(end)) {
      this.pull.failed(relay);
      if (!this.live && this.#interest.wants(relay.distance)) this.handover.awaitLink(relay);
      return;
    }
    if (relay) this.pull.ended(relay);
    if (this.live || upstream.role !== "heard") return;
    this.#listener.orphaned(upstream);
    if (this.live || !this.handover.awaitPublisher(end)) return;
    this.handover.isShared ||= Iterator.from(this.#interest.subscribers).some(({ reach }) =>
      reach === "thread"
    );
    this.pull.retry();
  }

  /** Finishes the subscribers that no publisher is left to serve, and has pending requests answered. */
  #settle(refusal: RequestError = NO_PUBLISHER): void {
    const { upstreams, log } = this;
    const { subscribers } = this.#interest;
    const now = log.clock.now();
    if (!this.live && now >= log.awaitedUntil) {
      this.#pinNewestGroup();
      if (!upstreams.asking()) this.#finish();
      else if (subscribers.size > 0) this.handover.awaitAnswer();
    }
    const isDue = (reach: Reach) => !this.live && (this.handover.keeps(reach) || upstreams.asking(reach));
    subscribers.finishConfined(
      (reach) => !upstreams.live(reach) && !isDue(reach),
      (reach) => this.handover.causeFor(reach),
    );
    if (!this.live && subscribers.size === 0 && !upstreams.asking()) this.#arbiter.reinstate();
    this.#listener.changed(refusal);
  }

  /** Ends the present incarnation and its subscriptions. Publishers that are heard go on into a new one. */
  #restart(): void {
    const old = this.log;
    // A copy of another thread's Objects that nobody is watching is only out of date.
    const matters = this.holdings.isFirstHand || this.#interest.subscribers.size > 0 ||
      this.#routing.resources.network.thread.count === 1;
    this.#finish(RESTARTED);
    this.holdings.clear();
    const log = this.upstreams.log = this.#newLog();
    old.onEmpty = undefined;
    this.#pinNewestGroup(old);
    if (matters && old.received.objects > 0) this.#report({ kind: "restart" });
    for (const upstream of this.upstreams) {
      if (upstream.role === "asked") upstream.moveTo(log);
      if (upstream.role !== "heard") continue;
      // A quiet publisher may be dead, so its last Group is not carried over. If it is alive, that can be fetched.
      const isStale = old.condemned || this.#arbiter.isQuiet(upstream);
      upstream.moveTo(log, isStale ? Infinity : upstream.writer.group);
      this.#adopt(upstream);
    }
    if (!old.condemned) this.#listener.restarted(old);
    if (this.live) this.#listener.published();
  }

  #finish(end: TrackEnd = this.handover.end): void {
    this.log.notifier.releaseAll();
    this.handover.stop();
    this.#pinNewestGroup();
    this.#interest.subscribers.finish(end);
    this.#listener.emptied();
  }

  /** The cache keeps the newest Group of the present incarnation for as long as that has a publisher. */
  #pinNewestGroup(log: TrackLog = this.log): void {
    log.live = log === this.log && this.live;
  }

  #newLog(): TrackLog {
    const log = new TrackLog(this.#store);
    log.notifier.reader = this.#interest.subscribers;
    log.onEmpty = () => this.#listener.emptied();
    return log;
  }

  #report(what: Pick<Incident, "kind" | "problem">, upstream?: UpstreamSubscription): void {
    const { path, resources: { network, meter } } = this.#routing;
    const session = upstream?.isThread ? undefined : upstream?.session?.id;
    const incident = { ...what, path, track: safeName(this.#name), session };
    if (network.report) network.report(incident);
    else record(meter, incident);
  }
}

/** Whether the first thread may have lost its link to another relay. It dials again only while the track is asked for. */
function mayBeOutage({ distance }: UpstreamSubscription, why: TrackEnd | RequestError): boolean {
  if (distance !== "remote") return false;
  return why instanceof RequestError
    ? why.message === UNREACHABLE.message
    : why.code !== DoneCode.TRACK_ENDED;
}
