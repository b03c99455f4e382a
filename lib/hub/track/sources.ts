import { type Request, type Session, TrackReceiver } from "../../session/mod.ts";
import { add, type FullName, type Id, RequestError } from "../../wire/mod.ts";
import type { Member } from "./members.ts";
import type { Route } from "../remote/network.ts";
import { Source, type SourceHost } from "../ingest/source.ts";

/** A publisher this many Groups behind the one that it joined has not lagged, but started over. */
const RESTART_GROUPS = 3;

/** The RENDEZVOUS_TIMEOUT of a subscription that is parked at another relay. */
const PARKED_MS = 60_000;

/** How long a subscription that has been made anew overlaps the old one, for what is still in flight on that. */
const OVERLAP_MS = 1000;

/** What a SUBSCRIBE of the relay's is to say. */
interface Asking {
  readonly newGroup?: Id;
  /** The way to the other relay that it goes to. */
  readonly route?: Route;
  /** Whether that relay is to wait for a publisher. */
  readonly parked?: boolean;
}

/** The subscriptions that feed one track, established or still unanswered. */
export class Sources {
  readonly #host: SourceHost;
  readonly #name: FullName;
  readonly #all = new Set<Source>();

  constructor(host: SourceHost, name: FullName) {
    this.#host = host;
    this.#name = name;
  }

  get size(): number {
    return this.#all.size;
  }

  get established(): Source[] {
    return [...this.#all].filter((source) => source.isEstablished);
  }

  /** Whether all that are sending are far behind: a restarted publisher, once its dead self has timed out. */
  get startedOver(): boolean {
    const { established } = this;
    const behind = ({ largest, joinedAt }: Source) =>
      largest !== undefined && add(largest.group, RESTART_GROUPS) <= joinedAt;
    return established.length > 0 && established.every(behind);
  }

  /** Whether this is the Group in which the source joined, and another that is sending has yet to reach it. */
  joinedAhead(source: Source, group: Id): boolean {
    return source.firstGroup === group &&
      this.some(({ isEstablished, paused, largest }) =>
        isEstablished && !paused && (largest?.group ?? -1) < group
      );
  }

  some(test: (source: Source) => boolean): boolean {
    return this.#all.values().some(test);
  }

  /** Whether one that may serve the member is established. */
  live({ forNode }: Member = {}): boolean {
    return this.some(({ isEstablished, route }) => isEstablished && !(forNode && route));
  }

  /** Whether one that may serve the member is about to answer. */
  asking({ forNode }: Member = {}): boolean {
    return this.some(({ isEstablished, parked, route }) => !isEstablished && !parked && !(forNode && route));
  }

  /** Whether one goes by this route, on a session that is staying. */
  uses(route: Route): boolean {
    return this.some((source) => source.route === route && !source.stale);
  }

  /** Sends SUBSCRIBE. */
  subscribe(session: Session, asking: Asking): Source {
    return this.#send(this.#prepare(asking), session);
  }

  /** Sends SUBSCRIBE to another relay, once there is a session with it. */
  through(route: Route, asking: Asking = {}): void {
    const source = this.#prepare({ ...asking, route });
    route.open(source.parked).then((session) => {
      if (session instanceof RequestError) source.refused(session);
      else if (this.#all.has(source)) session.context.guard(() => this.#send(source, session));
    });
  }

  /** Makes a subscription anew. */
  reissue(old: Source, session: Session): void {
    // One that was never answered has nothing in flight, and would only pile up.
    if (!old.isEstablished) this.cancel((source) => source === old);
    const source = this.subscribe(session, { newGroup: old.openingRequest, route: old.route });
    source.onEstablished = () => this.#phaseOut(old, source);
  }

  /** A source has been established, so those that only waited or were on their way out are not needed. */
  supersedeWith(source: Source): void {
    if (source.stale) return;
    this.cancel(({ parked, isEstablished }) => parked && !isEstablished);
    source.parked = false;
    for (const old of this.established) if (old.stale) this.#phaseOut(old, source);
  }

  /** Accepts a PUBLISH. */
  accept(session: Session, request: Request<"PUBLISH">): void {
    const source = this.#add(session, false);
    source.receiver = TrackReceiver.published(session, request, source);
    source.receiver.start();
  }

  /** A source that this process feeds as a session would. */
  local(): Source {
    return this.#add(undefined, false);
  }

  /** The source has ended. Returns whether it was still one of these. */
  delete(source: Source): boolean {
    return this.#all.delete(source);
  }

  /** Cancels those that pass the test. */
  cancel(test: (source: Source) => boolean, code?: number): void {
    for (const source of this.#all) if (test(source) && this.#all.delete(source)) source.cancel(code);
  }

  #phaseOut(old: Source, successor: Source): void {
    successor.session?.context.after(OVERLAP_MS, () => this.#host.replaced(old));
  }

  #prepare({ newGroup, route, parked = false }: Asking): Source {
    return Object.assign(this.#add(undefined, true), { openingRequest: newGroup, route, parked });
  }

  /** With no filter, since every subscriber is to share it. */
  #send(source: Source, session: Session): Source {
    const params = {
      newGroup: source.openingRequest,
      rendezvousTimeout: source.parked ? PARKED_MS : undefined,
    };
    source.session = session;
    source.receiver = TrackReceiver.subscribe(session, { track: this.#name, params }, source);
    return source;
  }

  #add(session: Session | undefined, onDemand: boolean): Source {
    const source = new Source(this.#host, session, onDemand);
    this.#all.add(source);
    return source;
  }
}
