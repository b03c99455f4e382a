import type { Session, SubgroupSink, TrackEnd, TrackReceiver, TrackSink } from "../../session/mod.ts";
import {
  type Datagram,
  DoneCode,
  type Id,
  type Offer,
  type Params,
  type RequestError,
  type SubgroupHeader,
  TrackProperties,
} from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { copyObjects } from "../cache/transfer.ts";
import { UNREACHABLE } from "../errors.ts";
import type { Archive } from "../fetch/archive.ts";
import type { Distance } from "../reach.ts";
import type { RemoteRelay } from "../remote/network.ts";
import { RESTARTED } from "../track/restart.ts";
import { LogWriter, type WriterListener } from "./log_writer.ts";
import { SubgroupIngest } from "./subgroup_ingest.ts";

/** The PUBLISH_DONE codes with which another relay ends a subscription although the track goes on. */
const LINK_CODES: readonly number[] = [DoneCode.GOING_AWAY, DoneCode.TOO_FAR_BEHIND, DoneCode.EXCESSIVE_LOAD];

/** How long requests wait for a paused publisher to tell how far it has got. */
const REFRESH_MS = 1000;

/** Work that must be finished before the subscription's streams are read, such as a Backfill. */
interface Prelude {
  readonly done: Promise<void>;
  end(how: "reset"): void;
}

/** Hears how an upstream subscription is getting on. */
export interface UpstreamListener extends WriterListener {
  /** Whether the track has a subscriber that is not paused. */
  wanted(): boolean;
  established(offer: Offer): void;
  /** The publisher has sent GOAWAY on the subscription, which is to be made anew. */
  goAway(): void;
  /** The publisher has told of its Largest Object or of a pause, or has had its time to answer an update. */
  reported(): void;
  /** The subscription was refused, or has ended. */
  ended(why: TrackEnd | RequestError): void;
}

/**
 * What becomes of a publisher's Objects.
 * - `asked`: there are none, since the subscription is not established yet.
 * - `heard`: they go into the track's log.
 * - `probation`: they go into a log of their own until it is known whether the publisher replaces the others.
 * - `aside`: they go into a log of their own until the publisher takes the track over.
 * - `replaced`: as `aside`, but it has sent nothing since another took its place, and is probably dead.
 */
export type Role = "asked" | "heard" | "probation" | "aside" | "replaced";

/** How an upstream subscription came about. */
export interface UpstreamPlan {
  /** Absent for a publisher in this process, and while another relay is being dialled. */
  readonly session?: Session;
  /** Whether this relay sent SUBSCRIBE, and so cancels the subscription when nobody wants the track. */
  readonly onDemand?: boolean;
  /** The other relay that the SUBSCRIBE goes to. Absent for a local publisher. */
  readonly relay?: RemoteRelay;
  /** Whether that relay is to wait for a publisher, with RENDEZVOUS_TIMEOUT. */
  readonly parked?: boolean;
  /** Whether the track was wanted here before it began at that thread, so that its first Objects are asked for too. */
  readonly fromStart?: boolean;
  /** The SUBSCRIBE's NEW_GROUP_REQUEST. */
  readonly newGroup?: Id;
}

/** The relay's subscription to one publisher of a track, whether SUBSCRIBE or PUBLISH began it. */
export class UpstreamSubscription implements TrackSink {
  readonly writer: LogWriter;
  readonly onDemand: boolean;
  readonly relay?: RemoteRelay;
  readonly distance: Distance;
  readonly askedAt: number;
  session?: Session;
  /** Absent for a publisher in this process. */
  receiver?: TrackReceiver;
  /** Where a publisher in this process keeps its past. */
  archive?: Archive;
  parked: boolean;
  role: Role = "asked";
  /** The parameters and the Track Properties of the publisher's SUBSCRIBE_OK or PUBLISH. */
  params: Params = {};
  properties: TrackProperties = TrackProperties.NONE;
  /** Whether an update is out whose answer will tell the publisher's Largest Object. */
  refreshing = false;
  /** The NEW_GROUP_REQUEST of the SUBSCRIBE, until the requests that waited for its answer have been started. */
  openingRequest?: Id;
  onEstablished?: () => void;
  beforeStream?: () => void;
  readonly #listener: UpstreamListener;
  readonly #ingests = new Set<SubgroupIngest>();
  #prelude?: Prelude;
  /** The NEW_GROUP_REQUEST that is outstanding for as long as the track stays at `largest`. */
  #groupRequest?: { readonly group: Id; readonly largest: Id };

  constructor(log: TrackLog, listener: UpstreamListener, plan: UpstreamPlan) {
    this.distance = plan.relay?.distance ?? "local";
    this.writer = new LogWriter(log, listener, this.distance);
    this.askedAt = log.clock.now();
    this.session = plan.session;
    this.onDemand = plan.onDemand ?? false;
    this.relay = plan.relay;
    this.parked = plan.parked ?? false;
    this.openingRequest = plan.newGroup;
    this.#listener = listener;
  }

  get isEstablished(): boolean {
    return this.role !== "asked";
  }

  /** Whether the publisher is another thread, and so is left out of what the relay shows. */
  get isThread(): boolean {
    return this.relay?.isThread ?? false;
  }

  /** Whether the publisher is a relay that has sent GOAWAY. */
  get stale(): boolean {
    return !!this.relay && !!this.session?.goAway;
  }

  get hold(): Promise<void> | undefined {
    return this.#prelude?.done;
  }

  /** Leaves new streams unread until the prelude is done. */
  async holdFor(prelude: Prelude): Promise<void> {
    await (this.#prelude = prelude).done;
    this.#prelude = undefined;
  }

  /** Whether the publisher is a relay, and the subscription ended because of the link or that relay, not the track. */
  brokeOff({ code, lost }: TrackEnd): boolean {
    const linkLost = !!lost && this.session?.isOpen === false;
    return !!this.relay && (linkLost || LINK_CODES.includes(code) || this.stale || !!this.relay.leaving);
  }

  wanted(): boolean {
    return this.#listener.wanted();
  }

  /** Asks a paused publisher to send. */
  resume(): void {
    if (!this.writer.paused) return;
    this.writer.paused = false;
    this.writer.touch(this.writer.group);
    this.refresh({ forward: true });
  }

  /** Sends an update, whose answer tells how far a publisher has got while it was paused. */
  refresh(params: Params = {}): void {
    const { receiver, session } = this;
    if (!receiver || !session) return;
    const settle = () => {
      timer.cancel();
      this.refreshing = false;
      this.#listener.reported();
    };
    const timer = session.after(REFRESH_MS, settle);
    this.refreshing = true;
    // A peer that takes no updates is answered for at once, while the caller is still at work.
    receiver.update(params, () => session.spawn(Promise.resolve().then(settle)));
  }

  /** Has the publisher write to another log, into which its Objects from Group `from` on are copied. */
  moveTo(log: TrackLog, from: Id = Infinity): void {
    const { writer } = this;
    const source = writer.log;
    writer.log = log;
    const close = copyObjects(source, log, { from, publisher: writer.publisher });
    for (const ingest of this.#ingests) ingest.attach();
    close();
    if (writer.largest && !writer.endedTrack) writer.report(writer.largest);
  }

  /** Asks the publisher for a new Group, unless as much has been asked since the track's Largest Group last rose. */
  requestGroup(group: Id, largest: Id): void {
    const outstanding = this.#groupRequest?.largest === largest
      ? this.#groupRequest.group
      : this.openingRequest;
    if (outstanding !== undefined && outstanding >= group) return;
    this.#groupRequest = { group, largest };
    this.receiver?.update({ newGroup: group });
  }

  /** Ends the subscription. The listener is not told. */
  cancel(code?: number): void {
    this.receiver?.cancel(code);
    this.#closeIngests();
  }

  established(offer: Offer): void {
    this.params = offer.params;
    this.properties = offer.properties;
    this.writer.paused = offer.params.forward === false;
    this.writer.touch(0);
    this.#listener.established(offer);
    const [group, largest] = [this.openingRequest, this.writer.log.largest?.group ?? -1];
    // A request for Group 0 asks for any new Group, and the one that was reported may or may not be that.
    if (group && group > largest) this.#groupRequest ??= { group, largest };
    this.openingRequest = undefined;
    this.onEstablished?.();
  }

  /** Subscribers are to hear of a restart at once, and have no use for stragglers of the old incarnation. */
  isUrgent({ reason }: TrackEnd): boolean {
    return reason === RESTARTED.reason;
  }

  goAway(): void {
    this.#listener.goAway();
  }

  refused(error: RequestError): void {
    // A link that ends says nothing of whether the track exists.
    this.#listener.ended(this.relay && this.session?.isOpen === false ? UNREACHABLE : error);
  }

  report({ largest, forward }: Params): void {
    if (forward !== undefined) this.writer.paused = !forward;
    if (largest) this.writer.report(largest);
    this.#listener.reported();
  }

  subgroup(header: SubgroupHeader): SubgroupSink {
    const done = () => void this.#ingests.delete(ingest);
    const ingest: SubgroupIngest = new SubgroupIngest(this.writer, header, {
      priority: this.properties.priority,
      done,
    });
    this.#ingests.add(ingest);
    return ingest;
  }

  datagram({ group, object, priority = this.properties.priority, body, endsGroup }: Datagram): void {
    this.writer.datagram({
      group,
      object,
      priority,
      body,
      at: this.writer.log.clock.now(),
      publisher: this.writer.publisher,
    }, endsGroup);
  }

  ended(end: TrackEnd): void {
    this.#closeIngests();
    this.#listener.ended(end);
  }

  #closeIngests(): void {
    this.#prelude?.end("reset");
    for (const ingest of this.#ingests) ingest.end("reset");
  }
}
