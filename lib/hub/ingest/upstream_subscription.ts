import type { Clock } from "../../clock.ts";
import type { Session, SubgroupSink, TrackEnd, TrackReceiver, TrackSink } from "../../session/mod.ts";
import {
  type Datagram,
  DEFAULT_PRIORITY,
  DoneCode,
  type Id,
  type Location,
  type Offer,
  type Params,
  type RequestError,
  type SubgroupHeader,
} from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import { type IngestHost, SubgroupIngest } from "./subgroup_ingest.ts";
import { Malformed } from "../cache/malformed.ts";
import type { RemoteRelay } from "../remote/network.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { UNREACHABLE } from "../errors.ts";

/** The ends of a subscription to another relay that say nothing of the track. */
const PASSING: readonly number[] = [DoneCode.GOING_AWAY, DoneCode.TOO_FAR_BEHIND, DoneCode.EXCESSIVE_LOAD];

/** Something that a source's streams must wait for. */
interface Prelude {
  readonly done: Promise<void>;
  end(how: "reset"): void;
}

/** The track as its sources see it. */
export interface UpstreamHost {
  readonly clock: Clock;
  readonly log: TrackLog;
  established(upstream: UpstreamSubscription, offer: Offer): void;
  /** The publisher has sent GOAWAY on the subscription, which is to be made anew. */
  reissue(upstream: UpstreamSubscription, session: Session): void;
  /** Another source has taken its place. */
  replaced(upstream: UpstreamSubscription): void;
  /** The source has got as far as this Location. */
  reached(upstream: UpstreamSubscription, location: Location): void;
  changed(upstream: UpstreamSubscription, log: SubgroupLog, entry?: CachedObject): void;
  datagram(entry: CachedObject, endsGroup: boolean): void;
  demandChanged(): void;
  malformed(session: Session | undefined, reason: string): void;
  removed(upstream: UpstreamSubscription, why: TrackEnd | RequestError): void;
}

/** One publisher's subscription, feeding a track. */
export class UpstreamSubscription implements TrackSink, IngestHost {
  /** Absent for a publisher in this process. */
  receiver?: TrackReceiver;
  /** The way to the relay that it comes from. Absent for a publisher of this node's own. */
  relay?: RemoteRelay;
  /** Whether it waits at that relay for a publisher to come. */
  parked = false;
  isEstablished = false;
  /** The largest Location that it has reported or sent. */
  largest?: Location;
  /** The Group of the first Object that it sent. */
  firstGroup?: Id;
  /** The track's highest Group when it joined another publisher, or -1. */
  joinedAt: Id = -1;
  /** The NEW_GROUP_REQUEST of its SUBSCRIBE, until those who were waiting for it have been started. */
  openingRequest?: Id;
  onEstablished?: () => void;
  readonly #host: UpstreamHost;
  readonly #ingests = new Set<SubgroupIngest>();
  #priority = DEFAULT_PRIORITY;
  #paused = false;
  #prelude?: Prelude;
  /** The NEW_GROUP_REQUEST that is outstanding for as long as the track stays at `largest`. */
  #groupRequest?: { readonly group: Id; readonly largest: Id };

  /** @param onDemand Whether the relay asked for it, and so cancels it when nobody is left to want it. */
  constructor(host: UpstreamHost, public session: Session | undefined, readonly onDemand: boolean) {
    this.#host = host;
  }

  get clock(): Clock {
    return this.#host.clock;
  }

  get log(): TrackLog {
    return this.#host.log;
  }

  /** Whether it has been told to send nothing, or has said that it will. */
  get paused(): boolean {
    return this.#paused;
  }

  /** Whether it comes from a relay that has sent GOAWAY. */
  get stale(): boolean {
    return !!this.relay && !!this.session?.goAway;
  }

  get hold(): Promise<void> | undefined {
    return this.#prelude?.done;
  }

  /** Leaves its streams unread until the prelude is done. */
  async holdFor(prelude: Prelude): Promise<void> {
    await (this.#prelude = prelude).done;
    this.#prelude = undefined;
  }

  /** Whether it came from another relay and ended for a reason of the link's or that relay's. */
  brokeOff({ code, lost }: TrackEnd): boolean {
    const linkLost = !!lost && this.session?.isOpen === false;
    return !!this.relay && (linkLost || PASSING.includes(code) || this.stale || !!this.relay.leaving);
  }

  /** Asks a publisher that began paused to send. */
  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    this.receiver?.update({ forward: true });
  }

  /** Asks the publisher for a new Group, unless as much has been asked since its Largest Group last rose. */
  requestGroup(group: Id, largest: Id): void {
    const outstanding = this.#groupRequest?.largest === largest
      ? this.#groupRequest.group
      : this.openingRequest;
    if (outstanding !== undefined && outstanding >= group) return;
    this.#groupRequest = { group, largest };
    this.receiver?.update({ newGroup: group });
  }

  /** Ends the subscription. The track is not told. */
  cancel(code?: number): void {
    this.receiver?.cancel(code);
    this.#closeIngests();
  }

  established(offer: Offer): void {
    this.#priority = offer.properties.priority;
    this.#paused = offer.params.forward === false;
    this.#host.established(this, offer);
    const [group, largest] = [this.openingRequest, this.log.largest?.group ?? -1];
    // Of a request for 0 there is no telling whether the Group that was reported has met it.
    if (group && group > largest) this.#groupRequest ??= { group, largest };
    this.openingRequest = undefined;
    this.onEstablished?.();
  }

  goAway(): void {
    if (this.session && this.onDemand) this.#host.reissue(this, this.session);
  }

  refused(error: RequestError): void {
    // A link that ends says nothing of whether the track exists.
    this.#host.removed(this, this.relay && this.session?.isOpen === false ? UNREACHABLE : error);
  }

  report({ largest, forward }: Params): void {
    if (forward !== undefined) this.#paused = !forward;
    if (largest) this.#host.reached(this, largest);
    if (forward === false) this.#host.demandChanged();
  }

  subgroup(header: SubgroupHeader): SubgroupSink {
    const ingest = new SubgroupIngest(this, header, this.#priority);
    this.#ingests.add(ingest);
    return ingest;
  }

  datagram({ group, object, priority = this.#priority, body, endsGroup }: Datagram): void {
    this.began({ group, object });
    const entry = this.checked(() => {
      if (endsGroup) this.log.endGroupAt({ group, object });
      return this.log.add({ group, object, priority, body, at: this.clock.now() });
    });
    if (entry) this.#host.datagram(entry, endsGroup);
  }

  ended(end: TrackEnd): void {
    this.#closeIngests();
    this.#host.removed(this, end);
  }

  began(location: Location): void {
    this.firstGroup ??= location.group;
    this.#host.reached(this, location);
  }

  changed(log: SubgroupLog, entry?: CachedObject): void {
    this.#host.changed(this, log, entry);
  }

  checked<T>(change: () => T): T | undefined {
    try {
      return change();
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      this.#host.malformed(this.session, error.message);
      return undefined;
    }
  }

  closed(ingest: SubgroupIngest): void {
    this.#ingests.delete(ingest);
  }

  #closeIngests(): void {
    this.#prelude?.end("reset");
    for (const ingest of this.#ingests) ingest.end("reset");
  }
}
