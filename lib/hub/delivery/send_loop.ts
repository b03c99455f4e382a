import { Alarm, type Clock, within } from "../../clock.ts";
import type { Meter } from "../../meter.ts";
import { type Session, STALL_MS } from "../../session/mod.ts";
import { type Demand, Scheduler, type ShapeProfile, type ShapeReport } from "../../shape/core.ts";
import { type Ask, SendWindow } from "../../shape/send_window.ts";
import { type Owner, Turns } from "../../turns.ts";
import { Flusher } from "./flusher.ts";
import { type FlowObservation, Observation } from "./observation.ts";
import type { DeliveryObserver } from "./observer.ts";
import { PathWindow } from "./path_window.ts";
import { SendOrder } from "./send_order.ts";
import { Workload } from "./workload.ts";

/** One stream's worth of Objects on their way to a subscriber. Its Demand describes the next. */
export interface Flow extends Demand {
  /** Whether the flow is queued for the next flush. Only the SendLoop sets this. */
  woken?: boolean;
  /** Absent unless the session has an observer. */
  readonly observation?: FlowObservation;
  /** Brings the Demand up to date. Returns false when nothing can be sent now, whatever the Scheduler says. */
  prepare(now: number): boolean;
  /** Sends the Object. */
  release(now: number): void;
  /** It may not go yet: until `at`, or else until the SendLoop is woken for it. */
  held(now: number, at?: number): void;
  /** The peer allows too few streams for the flow to have one. */
  displaced?(): void;
}

/** A flush of up to this many steps, while no more flows than this wait, is too small to take turns with other work. */
const SMALL_FLUSH = 32;

/** How many steps a flush does before other sessions have a turn. A step declares a flow or offers an Object. */
const TURN_STEPS = 128;

/** One try in this many goes to the flow that was woken first, so that flows which must wait learn of it. */
const OLDEST_EVERY = 4;

/** How long a receipt is awaited from a peer that has yet to give one. */
const FIRST_RECEIPT_MS = 1000;

/** What a step of a flush costs in the steps of {@linkcode Turns}. */
const STEP_COST = 2;

/**
 * A relay's first subscribers need not wait for its last to be written to, and QUIC finds their state still in the
 * processor's cache. A client's writes all leave within the turn, which `TrackWriter.ready` relies on.
 */
const FLUSHERS = { relay: new Flusher(16), client: new Flusher(Infinity) } as const;

/** The one place where a session's data leaves: whatever is due passes the Scheduler and is written together. */
export class SendLoop implements Owner {
  readonly clock: Clock;
  readonly scheduler: Scheduler;
  readonly meter: Meter;
  readonly workload: Workload;
  readonly window: SendWindow | PathWindow;
  /** Absent unless the session has an observer. */
  readonly observation?: Observation;
  readonly #session: Session;
  readonly #ready: Flow[] = [];
  readonly #afterFlush: ((now: number) => void)[] = [];
  readonly #order = new SendOrder();
  readonly #turns: Turns;
  readonly #pause: Alarm;
  readonly #flusher: Flusher;
  /** How many of the ready flows have been drained, and how many declared, by a flush that is under way. */
  #drained = 0;
  #declared = 0;
  /** Where in the ready flows those begin that were woken after the flush was first postponed. */
  #postponed = Infinity;
  /** How many steps the flush has done in this turn. */
  #steps = 0;

  constructor(session: Session, profile: ShapeProfile, observer?: DeliveryObserver) {
    this.#session = session;
    this.#flusher = session.isServer ? FLUSHERS.relay : FLUSHERS.client;
    this.clock = session.clock;
    this.meter = session.meter;
    this.#turns = Turns.of(this.clock);
    this.workload = new Workload(session);
    const { networkPath } = session.connection;
    this.window = networkPath ? new PathWindow(networkPath) : new SendWindow();
    this.scheduler = new Scheduler(profile, {
      now: this.clock.now(),
      report: (report) => this.#report(report),
    });
    this.#pause = new Alarm(
      this.clock,
      () => session.guard(() => this.#tendWindow(this.clock.now())),
    );
    this.observation = observer && new Observation(observer);
    session.onClose(() => {
      this.#pause.clear();
      this.observation?.end();
    });
    session.streams.listener = {
      barMoved: (bar) => this.scheduler.setStreamBar(bar),
      usedUp: () => this.#suspendWindow(),
      refused: (urgency) => this.#turns.run(this, this.#refuse(this.scheduler.barred as Flow[], urgency)),
    };
  }

  /** Whether the transport can reset a stream. */
  get resets(): boolean {
    return this.#session.connection.resets;
  }

  /** Whether the transport is known to hold next to nothing that it has yet to send. */
  get hasNearlySent(): boolean {
    return this.window instanceof PathWindow && this.window.hasNearlySent;
  }

  /** False once the session has ended. Its figures are final then, so nothing more is offered or sent. */
  get isOpen(): boolean {
    return this.#session.isOpen;
  }

  /** Calls back once all that has been written has reached the peer, or has had long enough. */
  afterReceipt(callback: () => void): void {
    const session = this.#session;
    const patience = session.givesReceipts ? STALL_MS : FIRST_RECEIPT_MS;
    session.spawn(within(this.clock, patience, session.receipt()).then(callback));
  }

  /** The loop takes turns in its own name, so that data does not wait behind the session's other work. */
  guard(callback: () => void): void {
    this.#session.guard(callback);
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
    this.scheduler.withdraw(flow);
  }

  /** Runs the callback once every flow that is due has had its try. Only for use within a flush. */
  afterFlush(callback: (now: number) => void): void {
    this.#afterFlush.push(callback);
  }

  /**
   * The transport's send order for a stream that opens now. A peer that gives no receipts has its backlog in the
   * transport, where nothing can be shed, so its newest Group goes first, unless its class is reliable.
   */
  order(demand: Demand): number {
    const live = demand.shapeClass?.queue.overflow !== "reliable";
    return this.#order.of(
      demand,
      demand.requester.descending || (live && this.window.silent(this.clock.now())),
    );
  }

  /** Sends what is due. A relay that has much to send does a part, and goes on in a later turn. */
  flush(): void {
    const now = this.clock.now();
    this.#steps = 0;
    try {
      this.#measureWindow();
      if (this.#declareAll(now) && this.#drainAll(now)) {
        // Setting the length would free the array's store, and the next Object would need a new one.
        while (this.#ready.pop());
        this.#drained = this.#declared = 0;
        this.#postponed = Infinity;
        if (this.#afterFlush.length > 0) { for (const callback of this.#afterFlush.splice(0)) callback(now); }
      } else this.#postpone();
      this.#tendWindow(now);
    } catch (error) {
      this.#ready.length = this.#drained = this.#declared = 0;
      this.#session.fail(error);
    }
  }

  /** Counts a step, and returns whether it may be done in this turn. A turn's first step always may. */
  #step(): boolean {
    const steps = ++this.#steps;
    if (!this.#session.isServer || (steps <= SMALL_FLUSH && this.scheduler.waiting <= SMALL_FLUSH)) {
      return true;
    }
    return (this.#turns.spend(STEP_COST) && steps <= TURN_STEPS) || steps === 1;
  }

  #postpone(): void {
    if (2 * this.#drained > this.#ready.length) {
      this.#ready.splice(0, this.#drained);
      this.#declared = Math.max(this.#declared - this.#drained, 0);
      this.#postponed -= this.#drained;
      this.#drained = 0;
    }
    this.#postponed = Math.min(this.#postponed, this.#ready.length);
    this.#turns.later(this, () => this.flush());
  }

  /** Whether the flows that are due could run short of rate, window, streams or time, so that their order matters. */
  get #contested(): boolean {
    const ready = this.#ready;
    if (ready.length <= 1) return false;
    if (this.scheduler.limits || this.#declared > 0 || ready.length > SMALL_FLUSH) return true;
    return ready.findIndex(needsStream) !== ready.findLastIndex(needsStream);
  }

  /** Every demand must be known before any is granted, or the first to be woken would win. */
  #declareAll(now: number): boolean {
    if (!this.#contested) return true;
    const ready = this.#ready;
    this.#declared = Math.max(this.#declared, this.#drained);
    for (; this.#declared < ready.length; this.#declared++) {
      const flow = ready[this.#declared]!;
      if (!flow.woken) continue;
      // Flows that were woken between two turns cost no step, or a steady input would leave none for sending.
      if (this.#declared < this.#postponed && !this.#step()) return false;
      if (flow.prepare(now)) this.scheduler.demand(flow);
      else this.scheduler.withdraw(flow);
    }
    return true;
  }

  /** Tries the flows that the Scheduler would grant first, which spares most of the others a try in vain. */
  #drainAll(now: number): boolean {
    const ready = this.#ready;
    for (let tries = 1;; tries++) {
      while (this.#drained < ready.length && !ready[this.#drained]!.woken) this.#drained++;
      if (this.#drained === ready.length) return true;
      const head = tries % OLDEST_EVERY === 0 ? undefined : this.scheduler.findHead(isWoken);
      if (!this.#drain(head as Flow | undefined ?? ready[this.#drained]!, now)) return false;
    }
  }

  /** Sends the flow's Objects for as long as they may go. Returns false if the turn is over first. */
  #drain(flow: Flow, now: number): boolean {
    if (!this.#step()) return false;
    flow.woken = false;
    while (this.isOpen && flow.prepare(now)) {
      const verdict = this.scheduler.acquire(flow, now);
      if (verdict.when !== "now") {
        if (verdict.when === "starved") verdict.gate.wait(() => this.wake(flow));
        flow.observation?.waits(verdict.when === "later" ? "bucket" : this.scheduler.starvedOf(flow), now);
        flow.held(now, verdict.when === "later" ? verdict.at : undefined);
        return true;
      }
      this.#release(flow, now);
      if (this.#step()) continue;
      flow.woken = true;
      return false;
    }
    this.scheduler.withdraw(flow);
    return true;
  }

  /** Tells the flows that have not even been given a place among the streams that wait to open. */
  *#refuse(flows: readonly Flow[], urgency: number): Generator<number> {
    for (const flow of flows) {
      if (flow.needsStream && this.scheduler.urgency(flow) <= urgency) flow.displaced?.();
      yield 4 * STEP_COST;
    }
  }

  /** Where a receipt needs stream credit too, the window must not close for the lack of it. */
  #suspendWindow(): void {
    if (this.window instanceof PathWindow || !this.#session.connection.receiptNeedsStream) return;
    const { room } = this.window;
    this.window.suspend();
    this.#tendWindow(this.clock.now(), room);
  }

  #release(flow: Flow, now: number): void {
    const wasUnlimited = this.window.room === Infinity;
    this.window.release(flow.bytes, now);
    flow.release(now);
    // The Scheduler counts the room down itself, but would take a large Object's excess out of the overdraft.
    const { room } = this.window;
    if (room === 0 || (wasUnlimited && room < Infinity)) this.scheduler.setWindow(room);
  }

  #measureWindow(): void {
    if (this.window instanceof SendWindow || !this.window.isStale) return;
    this.window.measure();
    this.scheduler.setWindow(this.window.room);
  }

  readonly #windowOpened = (): void =>
    this.guard(() => {
      this.#measureWindow();
      this.#tendWindow(this.clock.now());
    });

  /** Arranges for the window to open, with receipts and pings if it needs them. The Scheduler hears of any change. */
  #tendWindow(now: number, room = this.window.room): void {
    if (!this.#session.isOpen) return;
    if (this.window instanceof PathWindow) return this.window.whenOpen(this.#windowOpened);
    for (let ask; (ask = this.window.ask(now));) this.#session.spawn(this.#ask(this.window, ask));
    this.#pause.set(this.window.resumesAt);
    if (this.window.room !== room) this.scheduler.setWindow(this.window.room);
  }

  async #ask(window: SendWindow, ask: Ask): Promise<void> {
    const answered = await (ask.ping ? this.#session.ping() : this.#session.receipt());
    const [now, room] = [this.clock.now(), window.room];
    if (answered) window.answered(ask, now);
    else window.unanswered(ask, now);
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

function isWoken(demand: Demand): boolean | undefined {
  return (demand as Flow).woken;
}

function needsStream(flow: Flow): boolean {
  return flow.needsStream ?? false;
}
