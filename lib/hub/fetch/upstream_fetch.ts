import { Alarm, type Clock } from "../../clock.ts";
import {
  askPast,
  type PastRequest,
  type ResponseSink,
  type Session,
  type StreamEnd,
} from "../../session/mod.ts";
import {
  compare,
  contains,
  earlier,
  type FetchItem,
  type Location,
  type Message,
  type RangeEnd,
  RequestCode,
  RequestError,
  resolveFilter,
} from "../../wire/mod.ts";
import { Malformed } from "../cache/malformed.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { NO_PUBLISHER } from "../errors.ts";
import type { Publishers } from "../track/publishers.ts";
import type { Archive } from "./archive.ts";
import { FetchOrder } from "./order.ts";
import { Patience } from "./patience.ts";
import { Waiters } from "./waiters.ts";

/** How far an upstream FETCH reads ahead of its fastest waiter, in bytes with the cache's overhead. */
const READ_AHEAD = 256 * 1024;
const ITEM_COST = 1024;

const SILENT = new RequestError(RequestCode.TIMEOUT, "the publisher did not answer in time");

/** What an upstream FETCH is to get, and from whom. */
export interface FetchPlan extends PastRequest {
  /** Milliseconds for which upstream may be silent. */
  readonly timeout: number;
  /** Called when the FETCH has got further. */
  moved(): void;
  /** Called when the FETCH is over. */
  done(): void;
  /** Tried in turn until one accepts. */
  readonly sessions: readonly Session[];
  /** Asked in place of any session. */
  readonly archive?: Archive;
  /** The log with the hole. Absent when the incarnation and the range's end are yet to be learned. */
  readonly log?: TrackLog;
  /** With no `log`: the incarnation at the time of asking, and its Largest Object then. */
  readonly held?: { readonly log: TrackLog; readonly largest?: Location };
}

/** One upstream FETCH. It writes what it learns into the log, where all who wait for it read. */
export class UpstreamFetch implements ResponseSink {
  /** Absent until it is known. */
  log?: TrackLog;
  /** Upstream's answer, once there is one. */
  answer?: Message<"FETCH_OK"> | RequestError;
  /** The cause with which Locations that it has passed, and that the log still lacks, are marked. */
  cause: RangeEnd["cause"] = "unknown";
  readonly #publishers: Publishers;
  readonly #clock: Clock;
  readonly #untried: Session[];
  readonly #waiters: Waiters;
  readonly #alarm: Alarm;
  readonly #patience: Patience;
  #order: FetchOrder;
  /** The first Location that it has not passed. Absent at the end. */
  #next?: Location;
  /** Where upstream's answer ends. Its silence about what lies beyond says nothing. */
  #vouchedEnd?: Location;
  #session?: Session;
  /** Whose claims that session's answers are. */
  #publisher = 0;
  #cancel?: () => void;
  #ended = false;
  #complete = false;
  #acceptedAt = Infinity;
  #trusted = false;
  #ahead = 0;
  #pause?: PromiseWithResolvers<void>;

  constructor(publishers: Publishers, readonly plan: FetchPlan) {
    this.#publishers = publishers;
    this.#clock = publishers.log.clock;
    this.#waiters = new Waiters(this.#clock);
    this.#untried = [...plan.sessions];
    this.log = plan.log;
    this.#order = new FetchOrder(resolveFilter(plan.filter, undefined), plan.descending);
    this.#next = this.#order.first;
    this.#alarm = new Alarm(this.#clock, () => this.#checkPatience());
    this.#patience = new Patience(plan.timeout);
  }

  /**
   * A descending response cannot be read before its end is known, since it begins there. Nor can a Sluice relay's,
   * whose FETCH_OK says which incarnation it is of.
   */
  get eager(): boolean {
    return this.plan.log !== undefined && !this.plan.descending && !this.#session?.peerIsRelay;
  }

  /** Whether it ended without upstream's answer to all of its range. */
  get failed(): boolean {
    return this.#ended && !this.#complete;
  }

  /** Whether upstream accepted so long ago that its answer, and what it brought, may no longer hold. */
  get stale(): boolean {
    return this.#clock.now() - this.#acceptedAt > this.plan.timeout;
  }

  /** The first Location that it has not passed. Absent at the end. */
  get next(): Location | undefined {
    return this.#ended ? undefined : this.#next;
  }

  /** Whether its range lies in one Group, and so is the same in either order. */
  get oneGroup(): boolean {
    return this.#order.range.start.group === this.#order.range.end.group;
  }

  /** Calls `waiter` whenever the FETCH gets further. The first to join starts it. */
  join(waiter: () => void): void {
    this.#waiters.add(waiter);
    if (this.#cancel || this.#session || this.#ended) return;
    if (this.plan.archive) this.#read(this.plan.archive);
    else this.#askNext(NO_PUBLISHER);
  }

  /** The last to leave cancels it. */
  leave(waiter: () => void): void {
    if (this.#waiters.delete(waiter) && this.#waiters.size === 0) this.#end();
  }

  /** Whether the Location is in its range. */
  covers(location: Location): boolean {
    return contains(this.#order.range, location);
  }

  /** Whether it is working on the Location's Group, and has yet to reach the Location. */
  approaches(location: Location): boolean {
    return this.covers(location) && this.awaits(location) && this.#next!.group === location.group;
  }

  /** Whether it may still bring news of a Location that it covers. */
  awaits(location: Location): boolean {
    return !this.#ended && !!this.#next && this.#order.compareTo(this.#next, location) <= 0;
  }

  /** The last Location up to `through` that this FETCH has passed, and so will bring no Object for. */
  passed(through: Location): Location {
    const last = this.#ended || !this.#next ? this.#order.last : this.#order.before(this.#next);
    return this.#order.compareTo(last, through) < 0 ? last : through;
  }

  /** A waiter has caught up with it. */
  hurry(): void {
    this.#ahead = 0;
    if (!this.#pause) return;
    this.#pause.resolve();
    this.#pause = undefined;
    this.#patience.begin(this.#clock.now());
    this.#heard();
  }

  accepted(ok: Message<"FETCH_OK">): void {
    const { filter, descending, log } = this.plan;
    // Another relay may have started the track over while it was being asked.
    const { incarnation } = ok.params;
    this.#trusted ||= !!log?.provenance.endedAs(ok.params);
    if (!this.#trust() || (incarnation && log?.provenance.matches(incarnation) === false)) return this.#end();
    const { start, end } = resolveFilter(filter, ok.end);
    this.answer = ok;
    this.#acceptedAt = this.#clock.now();
    this.log = this.#logFor(ok);
    this.#vouchedEnd = earlier(end, ok.end);
    if (!this.plan.log) {
      this.#order = new FetchOrder({ start, end: this.#vouchedEnd }, descending);
      this.#next = this.#order.first;
    }
    this.#heard();
    this.#notify();
  }

  refused(error: RequestError): void {
    this.#askNext(error);
  }

  item(item: FetchItem): void {
    if (!this.#trust()) return this.#end();
    try {
      this.#take(item);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      // A FETCH that contradicts another publisher is of another incarnation, and only that FETCH is at fault.
      if ((error.against?.publisher ?? this.#publisher) !== this.#publisher) return this.#end();
      if (this.log === this.#publishers.log) this.#publishers.malformed(this.#session, error.message);
      else this.log!.condemn();
      this.#end();
    }
  }

  /** The log that the answer's Objects belong in. */
  #logFor(ok: Message<"FETCH_OK">): TrackLog {
    const { log, held, filter } = this.plan;
    if (log) {
      if (ok.endOfTrack && compare(ok.end, log.largest ?? ok.end) >= 0) {
        log.final = { ...ok.end, publisher: this.#publisher };
      }
      return log;
    }
    // What was learned after the FETCH went out may be newer than the answer.
    const before = held?.log === this.#publishers.log ? held.largest : undefined;
    return this.#publishers.probed(
      this.#session!,
      ok,
      before && earlier(before, resolveFilter(filter, undefined).end),
    );
  }

  #take(item: FetchItem): void {
    const [order, next, log] = [this.#order, this.#next, this.log!];
    if ("ends" in item) {
      return void (this.covers(item) && log.markEnding({ ...item, publisher: this.#publisher }));
    }
    // A descending range's lowest Group ends at 2^64 - 1, and publishers may say so of the highest too.
    const location = "cause" in item && item.group === order.range.end.group
      ? earlier(item, order.range.end)
      : item;
    if (!next || !this.covers(location) || order.compareTo(location, next) < 0) return this.#end();
    if ("body" in item) {
      if (order.compareTo(next, item) < 0) this.#markAbsent(next, order.before(item));
      log.add({ ...item, at: this.#clock.now(), fetched: true, publisher: this.#publisher });
      this.#ahead += item.body.frame.length;
    } else if (item.cause === "absent") this.#markAbsent(next, location);
    else this.cause = item.cause;
    this.#ahead += ITEM_COST;
    this.#next = order.after(location);
    this.#notify();
  }

  busy(received: number): Promise<void> | undefined {
    this.#heard(received);
    return this.#ahead > READ_AHEAD && !this.#ended
      ? (this.#pause ??= Promise.withResolvers()).promise
      : undefined;
  }

  end(how: StreamEnd): void {
    this.#complete = how === "complete";
    if (this.#complete && this.#next) this.#markAbsent(this.#next, this.#order.last);
    if (!this.#complete) this.cause = "unknown";
    this.#end();
  }

  /** Ends it early. */
  abort(cause: RequestError): void {
    this.answer ??= cause;
    this.#end();
  }

  /** The track may have started over since the FETCH was planned. An answer that has begun stays what it was. */
  #trust(): boolean {
    return this.#trusted ||= !this.plan.log ||
      this.#publishers.upstreams.speaksFor(this.#session!, this.plan.log);
  }

  #markAbsent(from: Location, through: Location): void {
    const limit = this.#vouchedEnd ?? this.#order.range.end;
    for (const { start, end } of this.#order.between(from, through)) {
      this.log!.markAbsent({ start, end: earlier(end, limit) });
    }
  }

  get #started(): boolean {
    return !!this.#next && this.#order.compareTo(this.#next, this.#order.first) !== 0;
  }

  #read(archive: Archive): void {
    this.#trusted = true;
    this.#publisher = archive.publisher;
    this.#patience.begin(this.#clock.now());
    this.#heard();
    this.#cancel = archive.read({ range: this.#order.range, descending: this.plan.descending }, this);
  }

  #askNext(lastRefusal: RequestError): void {
    do this.#session = this.#untried.shift(); while (this.#session?.isOpen === false);
    if (!this.#session || this.#started) {
      this.answer = lastRefusal;
      return this.#end();
    }
    this.#trusted = false;
    this.#publisher = this.#publishers.upstreams.publisherOf(this.#session);
    this.#patience.begin(this.#clock.now());
    this.#heard();
    this.#session.meter.upstreamFetches++;
    this.#cancel = askPast(this.#session, this.plan, this);
  }

  #heard(received?: number): void {
    if (this.#ended) return;
    this.#patience.heard(this.#clock.now(), received);
    this.#alarm.set(this.#patience.deadline);
  }

  #checkPatience(): void {
    const { deadline } = this.#patience;
    if (this.#pause) return;
    if (this.#clock.now() < deadline) return this.#alarm.set(deadline);
    // A publisher that has brought nothing has not had the last word, if another is left to ask.
    if (this.#next && !this.#started && this.#untried.some(({ isOpen }) => isOpen)) {
      this.#cancel?.();
      return this.#askNext(SILENT);
    }
    this.cause = "timed-out";
    this.answer ??= SILENT;
    this.#end();
  }

  #end(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.answer ??= NO_PUBLISHER;
    this.#alarm.clear();
    this.#cancel?.();
    this.#pause?.resolve();
    this.plan.done();
    this.#notify();
  }

  #notify(): void {
    this.plan.moved();
    this.#waiters.notify();
  }
}
