import { type Request, type Session, TrackReceiver } from "../../session/mod.ts";
import { type FullName, type Id, RequestError } from "../../wire/mod.ts";
import { type UpstreamHost, UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { RemoteRelay } from "../remote/network.ts";
import { hasRestarted } from "./restart.ts";
import type { Member } from "./subscribers.ts";

/** The RENDEZVOUS_TIMEOUT of a subscription that is parked at another relay. */
const PARKED_MS = 60_000;

/** How long a subscription that has been made anew overlaps the old one, for what is still in flight on that. */
const OVERLAP_MS = 1000;

/** What a SUBSCRIBE of the relay's is to say. */
interface Asking {
  readonly newGroup?: Id;
  /** The way to the other relay that it goes to. */
  readonly relay?: RemoteRelay;
  /** Whether that relay is to wait for a publisher. */
  readonly parked?: boolean;
}

/** The subscriptions that feed one track, established or still unanswered. */
export class Publishers {
  readonly #host: UpstreamHost;
  readonly #name: FullName;
  readonly #all = new Set<UpstreamSubscription>();

  constructor(host: UpstreamHost, name: FullName) {
    this.#host = host;
    this.#name = name;
  }

  get size(): number {
    return this.#all.size;
  }

  get established(): UpstreamSubscription[] {
    return [...this.#all].filter((upstream) => upstream.isEstablished);
  }

  /** Whether all that are sending are far behind: a restarted publisher, once its dead self has timed out. */
  get startedOver(): boolean {
    const { established } = this;
    const behind = ({ largest, joinedAt }: UpstreamSubscription) =>
      largest !== undefined && hasRestarted(largest.group, joinedAt);
    return established.length > 0 && established.every(behind);
  }

  /** Whether this is the Group in which the source joined, and another that is sending has yet to reach it. */
  joinedAhead(upstream: UpstreamSubscription, group: Id): boolean {
    return upstream.firstGroup === group &&
      this.some(({ isEstablished, paused, largest }) =>
        isEstablished && !paused && (largest?.group ?? -1) < group
      );
  }

  some(test: (upstream: UpstreamSubscription) => boolean): boolean {
    return this.#all.values().some(test);
  }

  /** Whether one that may serve the member is established. */
  live({ forNode }: Member = {}): boolean {
    return this.some(({ isEstablished, relay }) => isEstablished && !(forNode && relay));
  }

  /** Whether one that may serve the member is about to answer. */
  asking({ forNode }: Member = {}): boolean {
    return this.some(({ isEstablished, parked, relay }) => !isEstablished && !parked && !(forNode && relay));
  }

  /** Whether one goes by this route, on a session that is staying. */
  uses(relay: RemoteRelay): boolean {
    return this.some((upstream) => upstream.relay === relay && !upstream.stale);
  }

  /** Sends SUBSCRIBE. */
  subscribe(session: Session, asking: Asking): UpstreamSubscription {
    return this.#send(this.#prepare(asking), session);
  }

  /** Sends SUBSCRIBE to another relay, once there is a session with it. */
  through(relay: RemoteRelay, asking: Asking = {}): void {
    const upstream = this.#prepare({ ...asking, relay });
    relay.open(upstream.parked).then((session) => {
      if (session instanceof RequestError) upstream.refused(session);
      else if (this.#all.has(upstream)) session.guard(() => this.#send(upstream, session));
    });
  }

  /** Makes a subscription anew. */
  reissue(old: UpstreamSubscription, session: Session): void {
    // One that was never answered has nothing in flight, and would only pile up.
    if (!old.isEstablished) this.cancel((upstream) => upstream === old);
    const upstream = this.subscribe(session, { newGroup: old.openingRequest, relay: old.relay });
    upstream.onEstablished = () => this.#phaseOut(old, upstream);
  }

  /** A source has been established, so those that only waited or were on their way out are not needed. */
  supersedeWith(upstream: UpstreamSubscription): void {
    if (upstream.stale) return;
    this.cancel(({ parked, isEstablished }) => parked && !isEstablished);
    upstream.parked = false;
    for (const old of this.established) if (old.stale) this.#phaseOut(old, upstream);
  }

  /** Accepts a PUBLISH. */
  accept(session: Session, request: Request<"PUBLISH">): void {
    const upstream = this.#add(session, false);
    upstream.receiver = TrackReceiver.published(session, request, upstream);
    upstream.receiver.start();
  }

  /** A source that this process feeds as a session would. */
  local(): UpstreamSubscription {
    return this.#add(undefined, false);
  }

  /** The source has ended. Returns whether it was still one of these. */
  delete(upstream: UpstreamSubscription): boolean {
    return this.#all.delete(upstream);
  }

  /** Cancels those that pass the test. */
  cancel(test: (upstream: UpstreamSubscription) => boolean, code?: number): void {
    for (const upstream of this.#all) if (test(upstream) && this.#all.delete(upstream)) upstream.cancel(code);
  }

  #phaseOut(old: UpstreamSubscription, successor: UpstreamSubscription): void {
    successor.session?.after(OVERLAP_MS, () => this.#host.replaced(old));
  }

  #prepare({ newGroup, relay, parked = false }: Asking): UpstreamSubscription {
    return Object.assign(this.#add(undefined, true), { openingRequest: newGroup, relay, parked });
  }

  /** With no filter, since every subscriber is to share it. */
  #send(upstream: UpstreamSubscription, session: Session): UpstreamSubscription {
    const params = {
      newGroup: upstream.openingRequest,
      rendezvousTimeout: upstream.parked ? PARKED_MS : undefined,
    };
    upstream.session = session;
    upstream.receiver = TrackReceiver.subscribe(session, { track: this.#name, params }, upstream);
    return upstream;
  }

  #add(session: Session | undefined, onDemand: boolean): UpstreamSubscription {
    const upstream = new UpstreamSubscription(this.#host, session, onDemand);
    this.#all.add(upstream);
    return upstream;
  }
}
