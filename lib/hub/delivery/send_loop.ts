import { Alarm, type Clock } from "../../clock.ts";
import type { Meter } from "../../meter.ts";
import type { Session } from "../../session/mod.ts";
import { type Demand, Scheduler, type ShapeProfile, type ShapeReport } from "../../shape/mod.ts";
import { type Ask, SendWindow } from "../../shape/send_window.ts";
import { Flusher } from "./flusher.ts";

/** One stream's worth of Objects on their way to a subscriber. Its Demand describes the next. */
export interface Flow extends Demand {
  /** Whether the flow is queued for the next flush. Only the SendLoop sets this. */
  woken?: boolean;
  /** Whether its next Object would open a stream, of which the peer may allow only one more. */
  readonly needsStream?: boolean;
  /** Brings the Demand up to date. Returns false when nothing can be sent now, whatever the Scheduler says. */
  prepare(now: number): boolean;
  /** Sends the Object. */
  release(now: number): void;
  /** It may not go yet: until `at`, or else until the SendLoop is woken for it. */
  held(now: number, at?: number): void;
}

/** How many streams a send order can tell apart beside the two priorities. */
const SERIALS = 2 ** 14;

/**
 * A relay's first subscribers need not wait for its last to be written to, and QUIC finds their state still in the
 * processor's cache. A client's writes all leave within the turn, which `TrackWriter.ready` relies on.
 */
const FLUSHERS = { relay: new Flusher(16), client: new Flusher(Infinity) } as const;

/** The one place where a session's data leaves: whatever is due passes the Scheduler and is written together. */
export class SendLoop {
  readonly clock: Clock;
  readonly scheduler: Scheduler;
  readonly meter: Meter;
  readonly window: SendWindow = new SendWindow();
  readonly #session: Session;
  readonly #ready: Flow[] = [];
  readonly #wantStream = new Set<Flow>();
  readonly #pause: Alarm;
  readonly #flusher: Flusher;
  #streams = 0;

  constructor(session: Session, profile: ShapeProfile) {
    this.#session = session;
    this.#flusher = session.isServer ? FLUSHERS.relay : FLUSHERS.client;
    this.clock = session.clock;
    this.meter = session.meter;
    this.scheduler = new Scheduler(profile, {
      now: this.clock.now(),
      report: (report) => this.#report(report),
    });
    this.#pause = new Alarm(
      this.clock,
      () => session.guard(() => this.#tendWindow(this.clock.now())),
    );
    session.onClose(() => this.#pause.clear());
    session.streams.onRoom = () => {
      for (const flow of this.#wantStream) this.wake(flow);
      this.#wantStream.clear();
    };
  }

  /** Queues the flow for the next flush. */
  wake(flow: Flow): void {
    if (flow.woken) return;
    flow.woken = true;
    if (this.#ready.push(flow) === 1) this.#flusher.add(this);
  }

  /** Swaps the profile. What is queued must be classified anew before this turn ends. */
  reshape(profile: ShapeProfile): void {
    for (const flow of this.scheduler.reshape(profile, this.clock.now())) this.wake(flow as Flow);
  }

  /** The flow has ended. */
  forget(flow: Flow): void {
    flow.woken = false;
    this.#wantStream.delete(flow);
    this.scheduler.withdraw(flow);
  }

  /** Whether the flow may open a stream now. If not, it is woken when it may. */
  mayOpen(flow: Flow): boolean {
    if (this.#session.streams.full) this.#wantStream.add(flow);
    return !this.#session.streams.full;
  }

  /**
   * The transport's send order for a stream that opens now: by the two priorities, and then by the Group Order,
   * for which the order of opening stands in (section 5.1.2). A peer that gives no receipts has its backlog in the
   * transport, where nothing can be shed, so its newest stream goes first, unless its class is reliable.
   */
  order(
    { requester, shapeClass, subscriberPriority = requester.priority, publisherPriority }: Demand,
  ): number {
    const serial = this.#streams++ % SERIALS;
    const live = shapeClass?.queue.overflow !== "reliable";
    const newestFirst = requester.descending || (live && this.window.silent(this.clock.now()));
    const position = newestFirst ? serial : SERIALS - 1 - serial;
    return ((255 - subscriberPriority) * 256 + 255 - publisherPriority) * SERIALS + position;
  }

  /** Sends what is due. */
  flush(): void {
    const now = this.clock.now();
    try {
      // Every demand must be known before any is granted, or the first to be woken would win.
      if (this.#contested) this.#ready.forEach((flow) => flow.woken && this.#declare(flow, now));
      for (const flow of this.#ready) {
        if (!flow.woken) continue;
        flow.woken = false;
        this.#drain(flow, now);
      }
      // Setting the length would free the array's store, and the next Object would need a new one.
      while (this.#ready.pop());
      this.#tendWindow(now);
    } catch (error) {
      this.#ready.length = 0;
      this.#session.fail(error);
    }
  }

  /** Whether the flows that are due could run short of rate, window or streams, so that their order matters. */
  get #contested(): boolean {
    const ready = this.#ready;
    return ready.length > 1 && (this.scheduler.limits || ready.filter((flow) => flow.needsStream).length > 1);
  }

  #declare(flow: Flow, now: number): void {
    if (flow.prepare(now)) this.scheduler.demand(flow);
    else this.scheduler.withdraw(flow);
  }

  #drain(flow: Flow, now: number): void {
    while (flow.prepare(now)) {
      const verdict = this.scheduler.acquire(flow, now);
      if (verdict.when === "now") this.#release(flow, now);
      else if (verdict.when === "later") return flow.held(now, verdict.at);
      else {
        verdict.gate.wait(() => this.wake(flow));
        return flow.held(now);
      }
    }
    this.scheduler.withdraw(flow);
  }

  #release(flow: Flow, now: number): void {
    this.window.release(flow.bytes, now);
    flow.release(now);
    // The Scheduler counts the room down itself, but would take a large Object's excess out of the overdraft.
    if (this.window.room === 0) this.scheduler.setWindow(0);
  }

  /** Sends the receipts and pings that the window needs, and tells the Scheduler of any change in its room. */
  #tendWindow(now: number, room = this.window.room): void {
    if (!this.#session.isOpen) return;
    for (let ask; (ask = this.window.ask(now));) this.#session.spawn(this.#ask(ask));
    this.#pause.set(this.window.resumesAt);
    if (this.window.room !== room) this.scheduler.setWindow(this.window.room);
  }

  async #ask(ask: Ask): Promise<void> {
    const answered = await (ask.ping ? this.#session.ping() : this.#session.receipt());
    const [now, room] = [this.clock.now(), this.window.room];
    if (answered) this.window.answered(ask, now);
    else this.window.unanswered(ask, now);
    this.#tendWindow(now, room);
  }

  #report(report: ShapeReport): void {
    const details = { ...report, profile: this.scheduler.profile.name };
    const { log } = this.#session;
    if (report.kind === "unshaped") {
      log.warn("profile {profile}: class {shapeClass} passes no bucket", details);
    } else log.warn("profile {profile}: class {shapeClass} needs a {field}, which an Object lacks", details);
  }
}
