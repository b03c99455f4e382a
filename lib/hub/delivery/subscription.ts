import { RequestEnded, resetCodeOf, type TrackEnd, type TrackSender } from "../../session/mod.ts";
import {
  compare,
  DoneCode,
  type FullName,
  type Id,
  type Location,
  type Message,
  type Params,
  RequestCode,
  RequestError,
  ResetCode,
} from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { revocation } from "../errors.ts";
import type { FetchResponse } from "../fetch/response.ts";
import { isWithin, type Reach } from "../reach.ts";
import { RESTARTED } from "../track/restart.ts";
import type { Subscriber } from "../track/subscribers.ts";
import type { Track } from "../track/track.ts";
import { classOf } from "./admission.ts";
import { DatagramFlow } from "./datagram_flow.ts";
import type { Delivery } from "./delivery.ts";
import { startFill } from "./fill.ts";
import { FilterEnd } from "./filter_end.ts";
import { FinishedStreams } from "./finished_streams.ts";
import { Forwarder } from "./forwarder.ts";
import { firstDatagrams, LateJoin, takesPast } from "./late_join.ts";
import { LateResets } from "./late_resets.ts";
import { LOSS_ORDER, LossWatch } from "./loss_watch.ts";
import { type RangeFilters, rangeFiltersOf } from "./range_filters.ts";
import { RetiredSubgroups } from "./retired_subgroups.ts";
import type { SendLoop } from "./send_loop.ts";
import { Shedder } from "./shedder.ts";
import { SubscriptionParams } from "./subscription_params.ts";
import { Sweep } from "./sweep.ts";
import type { Steps } from "./workload.ts";

/** How many fills one subscription may have under way. */
const MAX_FILLS = 16;

/** How many steps it takes to revise or to close a forwarder. */
const FORWARDER_STEPS = 4;

/** What a subscription is made from. */
export interface SubscriptionParts {
  readonly sender: TrackSender;
  readonly sendLoop: SendLoop;
  /** The SUBSCRIBE's, or those that a PUBLISH stands for. */
  readonly params: Params;
  /** Their Range Filters, which have been checked. */
  readonly rangeFilters: RangeFilters;
  readonly reach: Reach;
  /** Whether all that the log holds is sent as if it were coming now. */
  readonly givesAll?: boolean;
}

/** One established subscription: a forwarder for each Subgroup that is on its way to the subscriber. */
export class Subscription implements Subscriber, Delivery {
  readonly name: FullName;
  readonly trackLog: TrackLog;
  readonly params: SubscriptionParams;
  readonly sendLoop: SendLoop;
  readonly sender: TrackSender;
  readonly reach: Reach;
  /** Called once, when `failure` is set. */
  onFailure?: (error: Error) => void;
  onEase?: () => void;
  stoppedWith?: number;
  readonly fills: Set<FetchResponse> = new Set();
  readonly #track: Track;
  readonly #done = Promise.withResolvers<void>();
  readonly #forwarders = new Map<SubgroupLog, Forwarder>();
  readonly #dormant = new Set<Forwarder>();
  readonly #wakeDormant: Sweep;
  /** Brings every forwarder up to date with the parameters and with the track's end. */
  readonly #refresh: Sweep;
  readonly #datagrams = new Set<DatagramFlow>();
  readonly #retired = new RetiredSubgroups();
  readonly #shedder: Shedder;
  /** Absent where the transport cannot reset. */
  readonly #finished?: FinishedStreams;
  readonly #filterEnd: FilterEnd;
  /** Absent unless the profile has a `reliable` class. */
  #lossWatch?: LossWatch;
  /** Present while Subgroups that were under way at the start have yet to be looked at. */
  #lateJoin?: LateJoin;
  /** Absent until a stream has lost an Object. */
  #lateResets?: LateResets;
  /** Objects up to here are older than the subscription, though another relay has yet to bring them. */
  #past?: Location;
  #newestGroup: Id;
  #end?: TrackEnd;
  #failure?: Error;
  #stopped = false;

  /** The caller has sent SUBSCRIBE_OK or PUBLISH, and adds it to the track's subscribers. */
  constructor(track: Track, { sender, sendLoop, params, rangeFilters, reach, givesAll }: SubscriptionParts) {
    this.reach = reach;
    this.name = track.name;
    this.trackLog = track.log;
    this.params = new SubscriptionParams(params, {
      properties: track.log.properties,
      largest: track.publishers.upstreams.largest(reach),
    });
    this.sendLoop = sendLoop;
    this.#setFilters(rangeFilters);
    this.#wakeDormant = new Sweep(sendLoop, () => this.#wakeEachDormant());
    this.#refresh = new Sweep(sendLoop, () => this.#refreshEach());
    this.sender = sender;
    this.#track = track;
    this.#shedder = new Shedder(this, this.#forwarders, (end, code) => this.abort(end, code));
    if (sendLoop.resets) this.#finished = new FinishedStreams(this);
    this.#filterEnd = new FilterEnd(this, {
      busy: () => this.#forwarders.size > 0 || this.#lateJoin !== undefined,
      reached: () => {
        track.leave(this);
        this.finish({ code: DoneCode.SUBSCRIPTION_ENDED, reason: "the track has passed the filter's end" });
      },
    });
    this.#newestGroup = track.log.newestGroup;
    this.#filterEnd.review();
    this.#watchLosses();
    sender.onRefusal = (reason) => this.fail(reason);
    sender.listener = {
      update: (update) => this.#update(update),
      end: (cause) => {
        // A subscriber that cancels its own SUBSCRIBE wants nothing more, and so misses nothing.
        const unsubscribed = cause instanceof RequestEnded && cause.how !== "lost";
        if (!unsubscribed || sender.message.kind === "PUBLISH") this.fail(cause.message);
        this.#stop(ResetCode.CANCELLED);
      },
      revoked: (cause) => this.abort(revocation(cause), resetCodeOf(cause)),
    };
    if (params.newGroup !== undefined) track.publishers.upstreams.requestGroup(params.newGroup);
    if (params.fill) this.#fill(sender.message.id, params.fill);
    else if (!this.paused) this.#joinLate(givesAll);
  }

  /** Settles when it is over and PUBLISH_DONE, if one was due, has been acknowledged. */
  get over(): Promise<void> {
    return this.#done.promise;
  }

  /** The first reason why something that it was given cannot have arrived. What its profile sheds does not count. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  get paused(): boolean {
    return this.params.paused;
  }

  get lossless(): boolean {
    const { priority } = this.trackLog.properties;
    return classOf(this, { group: 0, subgroup: 0, object: 0, ...this.trackLog.newest, priority }).queue
      .overflow === "reliable";
  }

  get resumeFrom(): Location | undefined {
    return this.#lossWatch?.resumeFrom;
  }

  get lateResets(): LateResets {
    return this.#lateResets ??= new LateResets(this, () => this.#finishIfDrained());
  }

  get ending(): boolean {
    return this.#end !== undefined;
  }

  get startsOver(): boolean {
    return this.#end?.reason === RESTARTED.reason;
  }

  /** Bytes that wait for this subscriber. */
  get backlog(): number {
    return this.#shedder.backlog;
  }

  /** How long the oldest Object in its queues has waited. */
  delay(now: number): number {
    return this.#forwarders.values().reduce((most, each) => Math.max(most, each.delay(now)), 0);
  }

  /** The session's profile has been swapped. */
  reclassify(now: number): void {
    for (const flow of [...this.#forwarders.values(), ...this.#datagrams]) flow.reclassify(now);
    this.#watchLosses();
  }

  /**
   * The track comes from another relay, which sends its open Subgroups from their start. What it sends up to the
   * Largest Object that it has reported is the past, and is served as if the cache had held it.
   */
  expectPast(): void {
    const { largest } = this.trackLog;
    if (largest && !this.trackLog.knownFrom(largest)) this.#past = largest;
  }

  changed(log: SubgroupLog, entry?: CachedObject): void {
    this.#lossWatch?.changed(log, entry);
    const forwarder = this.#forwarders.get(log);
    forwarder?.wake();
    if (!entry) {
      // The FIN of one Subgroup may show that another of its Group is whole, and so need not be reset.
      const mayProve = this.sendLoop.resets && log.endedAt < Infinity;
      if (mayProve && this.#dormant.size > 0) this.#wakeDormant.request();
      if (mayProve && this.params.subgroupTimeout(log) < Infinity) this.#lateResets?.reconsider();
      return;
    }
    if (!forwarder && this.params.wants(entry) && !this.#lateJoin?.postpones(log, entry)) {
      this.#begin(log, entry);
    }
    if (!forwarder || !entry.exists) this.#trackMovedOn();
  }

  datagram(entry: CachedObject, endsGroup: boolean): void {
    if (this.#newestGroup < this.trackLog.newestGroup) this.#trackMovedOn();
    if (!this.params.passes(entry) || !isWithin(this.reach, entry) || !this.sendLoop.isOpen) return;
    const done = (flow: DatagramFlow) => this.#datagrams.delete(flow) && this.#finishIfDrained();
    this.#datagrams.add(new DatagramFlow(this, entry, { endsGroup, done }));
  }

  finish(end: TrackEnd): void {
    const graceful = end.code === DoneCode.TRACK_ENDED || end.code === DoneCode.SUBSCRIPTION_ENDED;
    // To a relay, a report of the old incarnation's loss would pass for a sign of its life.
    if (graceful && !(this.sender.toRelay && end.reason === RESTARTED.reason)) this.#lossWatch?.conclude();
    this.#lossWatch?.close();
    this.#end ??= end;
    this.#lateResets?.reconsider();
    this.#refresh.request();
    this.#finishIfDrained();
  }

  fail(reason: string): void {
    if (this.#failure) return;
    this.#failure = new Error(reason);
    this.onFailure?.(this.#failure);
  }

  lose(reason: string): void {
    if (this.#stopped) return;
    this.fail(reason);
    this.#end = { code: DoneCode.INTERNAL_ERROR, reason };
    this.#track.leave(this);
    this.finish(this.#end);
  }

  /** Ends it at once, with whatever is still queued. */
  abort(end: TrackEnd, resetCode: number = ResetCode.CANCELLED): void {
    this.fail(end.reason);
    this.#stop(resetCode);
    // The forwarders are closed in turns, but no stream may be open when PUBLISH_DONE is sent (section 9.9).
    for (const forwarder of this.#forwarders.values()) forwarder.endStream(resetCode);
    this.sender.abort(end);
  }

  /** Takes back a PUBLISH that has not been sent. Returns false if it is too late, as PUBLISH_DONE is behind it. */
  withdraw(): boolean {
    if (this.#stopped) return false;
    this.#stop(ResetCode.CANCELLED);
    this.sender.withdraw();
    return true;
  }

  /** A Sluice relay has live subscribers too, so it is told of a loss and stays subscribed. It sees holes itself. */
  #watchLosses(): void {
    const { queue, classes } = this.sendLoop.scheduler.profile;
    const queues = [queue, ...classes.map((shapeClass) => shapeClass.queue)];
    if (this.#end || this.#stopped || !queues.some(({ overflow }) => overflow === "reliable")) return;
    this.#lossWatch ??= new LossWatch(this, (reason, tail) => {
      if (!this.sender.toRelay) return this.lose(reason);
      // A node would take another node's Groups for this node's, even in a report of loss.
      if (tail && (!tail.newest || isWithin(this.reach, tail.newest))) {
        this.sender.reportLoss(tail, LOSS_ORDER);
      }
    });
  }

  /** An Object that the subscriber wants has come, of a Subgroup that has no forwarder. */
  #begin(log: SubgroupLog, entry: CachedObject): void {
    if (this.#retired.dealtWith(log, entry)) return;
    if (this.#retired.isClosed(log)) {
      const missed = entry.exists && classOf(this, entry).queue.overflow === "reliable";
      if (missed && !this.sender.toRelay) this.lose(`Group ${log.group} went on after its stream had ended`);
      return;
    }
    const isPast = this.#past && compare(entry, this.#past) <= 0;
    if (!isPast || takesPast(this, log, entry)) this.#forward(log, entry);
  }

  #forward(log: SubgroupLog, start: CachedObject, late = false): void {
    if (!isWithin(this.reach, start)) return;
    const done = (final: boolean) => {
      this.#forwarders.delete(log);
      this.#retired.add(log, final);
      this.onEase?.();
      this.#finishIfDrained();
    };
    const parts = {
      shedder: this.#shedder,
      finished: this.#finished,
      log,
      start,
      late,
      dormant: this.#dormant,
      done,
    };
    const forwarder = new Forwarder(this, parts);
    this.#forwarders.set(log, forwarder);
    forwarder.wake();
  }

  #joinLate(givesAll = false): void {
    // Without a filter or a `reliable` class nothing of the past is sent.
    if (!this.params.filter && !this.#lossWatch) return;
    const { trackLog } = this;
    const { upstreams } = this.#track.publishers;
    for (const entry of givesAll ? firstDatagrams(trackLog) : []) {
      if (upstreams.vouchesFor(this.reach, entry)) this.datagram(entry, !!trackLog.endingOf(entry));
    }
    this.#lateJoin = new LateJoin(this, givesAll ? new Set(trackLog.subgroupsFrom(0)) : trackLog.current(), {
      past: (log, start) => {
        if (upstreams.vouchesFor(this.reach, log.newest!)) {
          this.#forward(log, start, true);
        }
      },
      arrived: (log, entry) => this.#begin(log, entry),
      done: () => {
        this.#lateJoin = undefined;
        this.#finishIfDrained();
      },
    });
    this.sendLoop.workload.run(this.#lateJoin.run());
  }

  #setFilters(rangeFilters: RangeFilters): void {
    this.sendLoop.workload.hold(rangeFilters.bytes - this.params.rangeFilters.bytes);
    this.params.rangeFilters = rangeFilters;
  }

  *#wakeEachDormant(): Steps {
    for (const forwarder of this.#dormant) {
      if (forwarder.dormant) forwarder.wake();
      else this.#dormant.delete(forwarder);
      yield;
    }
  }

  *#refreshEach(): Steps {
    for (const forwarder of this.#forwarders.values()) {
      const queued = forwarder.admission.queue.objects;
      forwarder.revise();
      forwarder.wake();
      yield FORWARDER_STEPS + queued;
    }
  }

  /** A new Subgroup has begun, which decides the fate of forwarders that are shed or whose Subgroup broke off. */
  #trackMovedOn(): void {
    if (this.#dormant.size > 0) this.#wakeDormant.request();
    if (this.#newestGroup === this.trackLog.newestGroup) return;
    this.#newestGroup = this.trackLog.newestGroup;
    this.#shedder.groupBegan();
    this.#filterEnd.review();
  }

  #update({ id, params }: Message<"REQUEST_UPDATE">): void {
    const { upstreams } = this.#track.publishers;
    const largest = upstreams.log === this.trackLog ? upstreams.largest(this.reach) : this.trackLog.largest;
    if (params.fill && this.fills.size >= MAX_FILLS) {
      return this.#refuseUpdate(
        new RequestError(RequestCode.EXCESSIVE_LOAD, `over ${MAX_FILLS} fills at once`),
      );
    }
    const rangeFilters = rangeFiltersOf(params, this.params.rangeFilters);
    if (rangeFilters instanceof RequestError) return this.#refuseUpdate(rangeFilters);
    if (!this.#stopped) this.#setFilters(rangeFilters);
    this.params.update(params, largest);
    this.sender.answerUpdate({ largest });
    if (params.objectTimeout || params.subgroupTimeout) this.#finished?.expire();
    if (params.subgroupTimeout) this.#lateResets?.reconsider();
    this.#filterEnd.review();
    this.#refresh.request();
    for (const fill of this.fills) fill.reorder();
    if (params.fill && !this.#stopped) this.#fill(id, params.fill);
    if (params.newGroup !== undefined) upstreams.requestGroup(params.newGroup);
    this.#track.updated(this);
  }

  /** A failed update ends the subscription (section 9.5.1). */
  #refuseUpdate(error: RequestError): void {
    this.sender.answerUpdate(error);
    this.abort({ code: DoneCode.UPDATE_FAILED, reason: error.message });
  }

  #fill(id: Id, fill: Params): void {
    const response: FetchResponse | undefined = startFill(this, {
      id,
      fill,
      upstreamFetches: () => this.#track.upstreamFetches(this.reach),
      done: () => this.fills.delete(response!) && this.#finishIfDrained(),
    });
    if (response) this.fills.add(response);
  }

  #finishIfDrained(): void {
    if (!this.#end || this.#stopped || this.#lateJoin || this.#lateResets?.size) return;
    if (this.#forwarders.size + this.#datagrams.size + this.fills.size > 0) return;
    this.#release();
    this.sender.finish(this.#end).then(() => {
      this.#finished?.close();
      this.#done.resolve();
    });
  }

  #stop(resetCode: number): void {
    this.#finished?.close(resetCode);
    if (this.#stopped) return;
    this.stoppedWith = resetCode;
    this.#release();
    this.#lossWatch?.close();
    this.#lateJoin?.cancel();
    this.#lateResets?.close(resetCode);
    this.sendLoop.workload.run(this.#closeEach(resetCode));
    this.#filterEnd.close();
    for (const fill of this.fills) fill.fail(resetCode);
    for (const datagram of this.#datagrams) datagram.drop("subscription-ended");
    this.#track.leave(this);
    this.#done.resolve();
  }

  #release(): void {
    this.#stopped = true;
    this.#shedder.close();
    this.#wakeDormant.close();
    this.#refresh.close();
    this.sendLoop.workload.hold(-this.params.rangeFilters.bytes);
  }

  *#closeEach(resetCode: number): Steps {
    for (const forwarder of this.#forwarders.values()) {
      const queued = forwarder.admission.queue.objects;
      forwarder.close(resetCode);
      yield FORWARDER_STEPS + (queued >> 4);
    }
  }
}
