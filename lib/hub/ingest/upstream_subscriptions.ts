import { type Request, type Session, TrackReceiver } from "../../session/mod.ts";
import { type FullName, RequestError } from "../../wire/mod.ts";
import { type Reach, reaches } from "../reach.ts";
import type { RemoteRelay } from "../remote/network.ts";
import type { UpstreamPlan, UpstreamSubscription } from "./upstream_subscription.ts";

/** The RENDEZVOUS_TIMEOUT of a subscription that is parked at another relay. */
const PARKED_MS = 60_000;

/** One track's upstream subscriptions, established or still unanswered, and the ways to make one. */
export class UpstreamSubscriptions {
  readonly #name: FullName;
  readonly #create: (plan: UpstreamPlan) => UpstreamSubscription;
  readonly #all = new Set<UpstreamSubscription>();

  constructor(name: FullName, create: (plan: UpstreamPlan) => UpstreamSubscription) {
    this.#name = name;
    this.#create = create;
  }

  get size(): number {
    return this.#all.size;
  }

  get established(): UpstreamSubscription[] {
    return [...this.#all].filter((upstream) => upstream.isEstablished);
  }

  /** Whether the track's Largest Object is its publisher's, as it is while a subscription is sending. */
  get upToDate(): boolean {
    return this.some(({ isEstablished, paused }) => isEstablished && !paused);
  }

  [Symbol.iterator](): Iterator<UpstreamSubscription> {
    return this.#all.values();
  }

  some(test: (upstream: UpstreamSubscription) => boolean): boolean {
    return this.#all.values().some(test);
  }

  /** Whether a subscription within this reach is established. */
  live(reach: Reach = "remote"): boolean {
    return this.some(({ isEstablished, distance }) => isEstablished && reaches(reach, distance));
  }

  /** Whether a publisher within this reach has been asked and is about to answer. */
  asking(reach: Reach = "remote"): boolean {
    return this.some(({ isEstablished, parked, distance }) =>
      !isEstablished && !parked && reaches(reach, distance)
    );
  }

  /** Whether a subscription goes to this relay, on a session that has had no GOAWAY. */
  uses(relay: RemoteRelay): boolean {
    return this.some((upstream) => upstream.relay === relay && !upstream.stale);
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
      else if (this.#all.has(upstream)) session.guard(() => this.#send(upstream, session));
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
    const upstream = this.#create(plan);
    this.#all.add(upstream);
    return upstream;
  }

  /** Forgets a subscription that has ended. Returns false if it had been forgotten already. */
  delete(upstream: UpstreamSubscription): boolean {
    return this.#all.delete(upstream);
  }

  /** Cancels and forgets the subscriptions that pass the test. */
  cancel(test: (upstream: UpstreamSubscription) => boolean, code?: number): void {
    for (const upstream of this.#all) if (test(upstream) && this.#all.delete(upstream)) upstream.cancel(code);
  }

  /** The SUBSCRIBE has no filter, since every subscriber is to share it. */
  #send(upstream: UpstreamSubscription, session: Session): UpstreamSubscription {
    const params = {
      newGroup: upstream.openingRequest,
      rendezvousTimeout: upstream.parked ? PARKED_MS : undefined,
    };
    upstream.session = session;
    upstream.receiver = TrackReceiver.subscribe(session, { track: this.#name, params }, upstream);
    return upstream;
  }
}
