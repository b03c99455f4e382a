import { type Request, type Session, TrackReceiver } from "../../session/mod.ts";
import { FIRST, type FullName, type Id, later, type Location, RequestError } from "../../wire/mod.ts";
import type { Claim } from "../cache/cached_object.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { newPublisher, type Reach, reaches } from "../reach.ts";
import type { RemoteRelay } from "../remote/network.ts";
import type { UpstreamPlan, UpstreamSubscription } from "./upstream_subscription.ts";

/** The RENDEZVOUS_TIMEOUT of a subscription that is parked at another relay. */
const PARKED_MS = 60_000;

/** How many publishers a track may have at once. Each of their Objects is weighed against all the others. */
const MAX_PUBLISHERS = 64;

/** How long a subscription that has been made anew overlaps the old one, for what is still in flight on that. */
const OVERLAP_MS = 1000;

/** Hears of subscriptions as they are added to a track and taken from it. */
export interface UpstreamsListener {
  create(plan: UpstreamPlan): UpstreamSubscription;
  added(upstream: UpstreamSubscription): void;
  /** The subscription has ended or been cancelled. */
  deleted(upstream: UpstreamSubscription): void;
  /** The subscription has been cancelled in favour of its successor. */
  superseded(upstream: UpstreamSubscription): void;
}

/** One track's upstream subscriptions, established or still unanswered, and the ways to make one. */
export class UpstreamSubscriptions {
  readonly #name: FullName;
  readonly #listener: UpstreamsListener;
  readonly #established = new Set<UpstreamSubscription>();
  /** Those to other relays, which are few, and how many each local session has. */
  readonly #remote = new Set<UpstreamSubscription>();
  readonly #local = new Map<Session, number>();
  readonly #latest = new WeakMap<Session, number>();
  readonly #all = new Set<UpstreamSubscription>();

  /** @param log The log that the heard publishers write to, which is the present incarnation. */
  constructor(name: FullName, public log: TrackLog, listener: UpstreamsListener) {
    this.#name = name;
    this.#listener = listener;
  }

  get size(): number {
    return this.#all.size;
  }

  get established(): UpstreamSubscription[] {
    return [...this.#established];
  }

  /** The subscriptions to other relays. */
  get remote(): UpstreamSubscription[] {
    return [...this.#remote];
  }

  /** Whether the track takes no further publisher. */
  get isFull(): boolean {
    return this.#established.size >= MAX_PUBLISHERS;
  }

  /** The subscriptions whose Objects go into the track's log. */
  get heard(): UpstreamSubscription[] {
    return this.established.filter(({ role }) => role === "heard");
  }

  /** Whether the track's Largest Object is its publisher's, as it is while a subscription is sending. */
  get upToDate(): boolean {
    return this.#established.values().some(({ role, writer, refreshing }) =>
      role === "heard" && !writer.paused && !refreshing
    );
  }

  [Symbol.iterator](): Iterator<UpstreamSubscription> {
    return this.#all.values();
  }

  some(test: (upstream: UpstreamSubscription) => boolean): boolean {
    return this.#all.values().some(test);
  }

  /** Whether a subscription within this reach is heard. */
  live(reach: Reach = "anywhere"): boolean {
    return this.#established.values().some(({ role, distance }) =>
      role === "heard" && reaches(reach, distance)
    );
  }

  /** The Largest Object that a subscriber with this reach is told, which is that of the publishers within it. */
  largest(reach: Reach): Location | undefined {
    if (reach === "anywhere" || !this.some(({ distance }) => !reaches(reach, distance))) {
      return this.log.largest;
    }
    const claims = this.heard.flatMap(({ distance, writer }) =>
      reaches(reach, distance) && writer.largest || []
    );
    return claims.length > 0 ? claims.reduce(later) : undefined;
  }

  /** Whether an Object of the past is for a new subscriber. Beside a new publisher, another node gets none of an old one's. */
  vouchesFor(reach: Reach, { publisher }: Claim): boolean {
    return reach === "anywhere" || !this.live(reach) ||
      this.heard.some(({ writer }) => writer.publisher === publisher);
  }

  /** Whether what the session sends in answer to a FETCH belongs to this incarnation. */
  speaksFor(session: Session, log: TrackLog): boolean {
    if (log !== this.log) return false;
    const isAside = this.established.some((upstream) =>
      upstream.session === session && upstream.role !== "heard"
    );
    return !isAside && (this.live() || log.provenance.has(session));
  }

  /** Whether a publisher within this reach is about to answer, or waits to take over. */
  asking(reach: Reach = "anywhere"): boolean {
    return this.some(({ role, parked, distance }) =>
      role !== "heard" && role !== "replaced" && !parked && reaches(reach, distance)
    );
  }

  has(upstream: UpstreamSubscription): boolean {
    return this.#all.has(upstream);
  }

  /** Whether a local session has been asked for the track, or has sent PUBLISH. */
  includes(session: Session): boolean {
    return this.#local.has(session);
  }

  /** The publisher has accepted. Returns false, and does nothing, if the track takes no further one. */
  establish(upstream: UpstreamSubscription): boolean {
    if (this.isFull) return false;
    this.#established.add(upstream);
    if (upstream.session) this.#latest.set(upstream.session, upstream.writer.publisher);
    return true;
  }

  /** Whose claims a session's answers to FETCH are: its latest subscription's, if it has had one. */
  publisherOf(session: Session): number {
    if (!this.#latest.has(session)) this.#latest.set(session, newPublisher());
    return this.#latest.get(session)!;
  }

  /** Whether a subscription goes to this relay, on a session that has had no GOAWAY. */
  uses(relay: RemoteRelay): boolean {
    return this.#remote.values().some((upstream) => upstream.relay === relay && !upstream.stale);
  }

  /** Passes a subscriber's NEW_GROUP_REQUEST on, unless it has been met already (section 9.20.19). */
  requestGroup(group: Id): void {
    const largest = this.log.largest?.group ?? -1;
    if (!this.log.properties.dynamicGroups || (group !== 0 && group <= largest)) return;
    for (const upstream of this.heard) upstream.requestGroup(group, largest);
  }

  /** Sends SUBSCRIBE. */
  subscribe(session: Session, plan: UpstreamPlan): UpstreamSubscription {
    return this.#send(this.add({ ...plan, session, onDemand: true }), session);
  }

  /** Sends SUBSCRIBE to another relay, once there is a session with it. */
  through(relay: RemoteRelay, plan: UpstreamPlan = {}): void {
    const upstream = this.add({ ...plan, relay, onDemand: true });
    relay.open(upstream.parked).then((session) => {
      if (session instanceof RequestError) upstream.refused(session);
      else if (this.#all.has(upstream)) session.guard(() => this.#send(upstream, session, plan));
    });
  }

  /** Accepts a PUBLISH. */
  accept(session: Session, request: Request<"PUBLISH">): void {
    const upstream = this.add({ session });
    upstream.receiver = TrackReceiver.published(session, request, upstream);
    upstream.receiver.start();
  }

  /** Adds a subscription. With no plan it is for a publisher in this process, which feeds it as a session would. */
  add(plan: UpstreamPlan = {}): UpstreamSubscription {
    const upstream = this.#listener.create(plan);
    this.#all.add(upstream);
    if (plan.relay) this.#remote.add(upstream);
    else if (plan.session) this.#local.set(plan.session, (this.#local.get(plan.session) ?? 0) + 1);
    this.#listener.added(upstream);
    return upstream;
  }

  /** Forgets a subscription that has ended. Returns false if it had been forgotten already. */
  delete(upstream: UpstreamSubscription): boolean {
    if (!this.#all.delete(upstream)) return false;
    this.#established.delete(upstream);
    const { session } = upstream;
    if (!this.#remote.delete(upstream) && session) {
      const left = this.#local.get(session)! - 1;
      if (left > 0) this.#local.set(session, left);
      else this.#local.delete(session);
    }
    this.#listener.deleted(upstream);
    return true;
  }

  /** Cancels and forgets the subscriptions that pass the test. */
  cancel(test: (upstream: UpstreamSubscription) => boolean, code?: number): void {
    for (const upstream of this.#all) if (test(upstream)) this.#cancel(upstream, code);
  }

  /** Makes a subscription anew, after the publisher's GOAWAY on it. */
  reissue(old: UpstreamSubscription): void {
    if (!old.onDemand || !old.session?.takesRequests) return;
    const successor = this.subscribe(old.session, { newGroup: old.openingRequest, relay: old.relay });
    successor.onEstablished = () => this.#phaseOut(old, successor);
    // A subscription that was never answered has nothing in flight, and such would only pile up.
    if (!old.isEstablished) this.#cancel(old);
  }

  /** The subscription is established, so those that are parked or on a draining relay are no longer needed. */
  supersedeWith(upstream: UpstreamSubscription): void {
    if (upstream.stale) return;
    for (const each of this.#remote) if (each.parked && !each.isEstablished) this.#cancel(each);
    upstream.parked = false;
    for (const old of this.established) if (old.stale) this.#phaseOut(old, upstream);
  }

  #cancel(upstream: UpstreamSubscription, code?: number): void {
    upstream.cancel(code);
    this.delete(upstream);
  }

  #phaseOut(old: UpstreamSubscription, successor: UpstreamSubscription): void {
    successor.session?.after(OVERLAP_MS, () => {
      old.cancel();
      this.#listener.superseded(old);
    });
  }

  /** The SUBSCRIBE filters nothing out, since every subscriber is to share it. */
  #send(
    upstream: UpstreamSubscription,
    session: Session,
    { fromStart }: UpstreamPlan = {},
  ): UpstreamSubscription {
    const params = {
      filter: fromStart ? { kind: "absolute", start: FIRST } as const : undefined,
      newGroup: upstream.openingRequest,
      rendezvousTimeout: upstream.parked ? PARKED_MS : undefined,
    };
    upstream.session = session;
    upstream.receiver = TrackReceiver.subscribe(session, { track: this.#name, params }, upstream);
    return upstream;
  }
}
