import {
  type FetchSink,
  type Session,
  type SubgroupSink,
  type TrackEnd,
  TrackReceiver,
} from "../session/mod.ts";
import {
  decodePairs,
  DEFAULT_PRIORITY,
  DoneCode,
  type FullName,
  type Id,
  type Location,
  type MoqObject,
  type Offer,
  type Pair,
  pastRange,
  RequestError,
  Status,
  type SubgroupHeader,
} from "../wire/mod.ts";
import { checkPriority } from "./checks.ts";
import { type Gap, GapWatch, History, Ledger, Repairer, Reporter } from "./gaps/mod.ts";
import { Inbox } from "../inbox.ts";
import { type OrderedStream, Sequencer } from "./sequencer.ts";
import { beginningOf, paramsOf, type SubscribeOptions } from "./subscribe_options.ts";
import { endedEarly, isComplete, isRestart } from "./track_end.ts";

/** An Object as a client receives it. */
export interface ReceivedObject extends Location {
  /** Absent for an Object that was published as a datagram. */
  readonly subgroup?: Id;
  /** The publisher's priority, 0 to 255, lower first. */
  readonly priority: number;
  /** Object Properties. */
  readonly properties: readonly Pair[];
  /** Its bytes. */
  readonly payload: Uint8Array;
}

/** The Object as the application sees it. */
export function received({ group, object, subgroup, priority, body }: MoqObject): ReceivedObject {
  const { properties, payload } = body;
  return {
    group,
    object,
    subgroup,
    priority,
    properties: properties.length > 0 ? decodePairs(properties) : [],
    payload,
  };
}

const UNORDERED: OrderedStream = { push: (emit) => emit(), busy: () => undefined, end() {} };

/**
 * A subscription, as an async iterable of its Objects. Leaving the loop cancels it.
 *
 * @example
 * ```ts
 * import { connect } from "@sluice/moqt/client";
 *
 * const client = await connect("https://localhost:4443");
 * const reader = await client.subscribe("room", "chat", { start: "current-group", delivery: "reliable" });
 * for await (const { group, object, payload } of reader) console.log(group, object, payload.length);
 * console.log(await reader.ended);
 * ```
 */
export class TrackReader implements AsyncIterable<ReceivedObject> {
  readonly #receiver: TrackReceiver;
  readonly #inbox = new Inbox<ReceivedObject>(() => this.cancel());
  readonly #sequencer?: Sequencer;
  readonly #established = Promise.withResolvers<void>();
  readonly #ended = Promise.withResolvers<TrackEnd>();
  readonly #reliable: boolean;
  readonly #history: History;
  /** Absent unless gaps are to be reported or repaired. */
  #watch?: GapWatch;
  #offer?: Offer;
  #fillSink?: FetchSink;
  /** Set once the subscription has ended, though its last holes may still be being resolved. */
  #end?: TrackEnd;
  /** How many pauses have been asked for, so that the answer to a resumption cannot undo a later pause. */
  #pauses = 0;
  #closed = false;

  /** @ignore */
  private constructor(session: Session, track: FullName, options: SubscribeOptions) {
    const params = paramsOf(options);
    this.#reliable = options.delivery === "reliable";
    this.#history = new History(session, track);
    if (options.ordered && !this.#reliable) {
      this.#sequencer = new Sequencer(session.clock, () => !!this.#inbox.busy());
    }
    this.#receiver = TrackReceiver.subscribe(session, { track, params }, {
      peer: "the relay",
      established: (offer) => {
        this.#offer = offer;
        if (this.#reliable || options.onGap) this.#watch = this.#watchForGaps(session, options);
        const past = params.fill && !options.paused && pastRange(params.fill.filter, offer.params.largest);
        if (past) {
          // The fill comes before all that is live, even if its stream is the later to arrive.
          const sink = this.#fill(this.#stream(-1));
          this.#fillSink = this.#watch?.fill(past, sink) ?? sink;
        } else if (this.#reliable && !options.paused && this.largest) this.#watch?.expectPast(this.largest);
        this.#established.resolve();
      },
      refused: (error) => this.#established.reject(error),
      subgroup: (header) => this.#subgroup(header),
      fill: () => this.#fillSink ?? this.#fill(UNORDERED),
      datagram: (datagram) => {
        // Flow control cannot hold datagrams back.
        if (this.#inbox.busy()) return;
        this.#take(UNORDERED, { ...datagram, priority: this.#priority(datagram) });
        if (datagram.endsGroup) this.#watch?.endGroupAt(datagram);
      },
      ended: (end) => this.#finish(end),
    });
  }

  /**
   * Subscribes. Rejects with a RequestError if the relay refuses.
   * @internal
   * @ignore
   */
  static async open(session: Session, track: FullName, options: SubscribeOptions): Promise<TrackReader> {
    const reader = new TrackReader(session, track, options);
    await reader.#established.promise;
    return reader;
  }

  /** The track's Largest Object when the subscription began, if it had one. */
  get largest(): Location | undefined {
    return this.#offer?.params.largest;
  }

  /** The Track Properties. */
  get properties(): readonly Pair[] {
    return this.#offer?.properties.pairs ?? [];
  }

  /** Settles with the reason when the subscription has ended. Objects may still be waiting to be read. */
  get ended(): Promise<TrackEnd> {
    return this.#ended.promise;
  }

  /** Pauses, resumes or changes the priority. Rejects with a RequestError if the relay refuses. */
  update({ paused, priority }: Pick<SubscribeOptions, "paused" | "priority">): Promise<void> {
    return new Promise((resolve, reject) => {
      const params = {
        priority: checkPriority(priority),
        forward: paused === undefined ? undefined : !paused,
      };
      if (paused && !this.#end) this.#watch?.pause();
      const pauses = this.#pauses += paused ? 1 : 0;
      this.#receiver.update(params, (answer) => {
        if (answer instanceof RequestError) return reject(answer);
        if (paused === false && pauses === this.#pauses) this.#watch?.resume(answer.largest);
        resolve();
      });
    });
  }

  /** Ends the subscription. */
  cancel(): void {
    this.#close({ code: DoneCode.TRACK_ENDED, reason: "cancelled" });
  }

  /**
   * Ends the subscription, and returns the gaps before this Location that it has had no time to report.
   * @internal
   * @ignore
   */
  handOver(last: Location): Gap[] {
    const ranges = this.#closed ? [] : [...this.#watch?.abandon(last) ?? []];
    this.cancel();
    return ranges.map((range) => ({ ...range, certain: false }));
  }

  /** The Objects. Leaving the loop cancels the subscription. */
  [Symbol.asyncIterator](): AsyncIterableIterator<ReceivedObject, void> {
    return this.#inbox[Symbol.asyncIterator]();
  }

  #stream(group: Id): OrderedStream {
    return this.#sequencer?.stream(group) ?? UNORDERED;
  }

  #priority({ priority }: { priority?: number }): number {
    return priority ?? this.#offer?.properties.priority ?? DEFAULT_PRIORITY;
  }

  #subgroup(header: SubgroupHeader): SubgroupSink {
    const stream = this.#stream(header.group);
    const priority = this.#priority(header);
    let { subgroup } = header;
    const sink: SubgroupSink = {
      begin: (id) => subgroup ??= id,
      object: (object, body) => this.#take(stream, { group: header.group, object, subgroup, priority, body }),
      busy: () => stream.busy() ?? this.#inbox.busy(),
      end: () => stream.end(),
    };
    return this.#watch?.subgroup(header, sink) ?? sink;
  }

  #fill(stream: OrderedStream): FetchSink {
    return {
      item: (item) => "body" in item && this.#take(stream, item),
      busy: () => this.#inbox.busy(),
      end: () => stream.end(),
    };
  }

  #watchForGaps({ clock }: Session, options: SubscribeOptions): GapWatch {
    const ledger = new Ledger(clock, beginningOf(options, this.largest));
    const busy = () => this.#inbox.busy();
    const fail = (error: Error) => this.#fail(error);
    const deliver = (object: MoqObject) => this.#deliver(object);
    const remedy = this.#reliable
      ? new Repairer(ledger, this.#history, { priority: options.priority, deliver, busy, fail })
      : new Reporter(ledger, this.#history, (gap) => this.#closed || options.onGap!(gap));
    if (options.paused) ledger.pause();
    return new GapWatch({ clock, ledger, remedy, busy, fail });
  }

  #take(stream: OrderedStream, object: MoqObject): void {
    const { status, frame } = object.body;
    const emit = () => status === Status.NORMAL && stream.push(() => this.#deliver(object), frame.length);
    if (this.#watch) this.#watch.take(object, emit);
    else emit();
  }

  #deliver(object: MoqObject): void {
    this.#inbox.push(received(object), object.body.frame.length);
  }

  #finish(end: TrackEnd): void {
    this.#end = end;
    if (!this.#watch) return this.#close(end);
    this.#sequencer?.close();
    // What the relay has of a track that has started over belongs to the new incarnation.
    if (isRestart(end)) this.#history.close();
    const early = this.#reliable && !isComplete(end) ? endedEarly(end) : undefined;
    this.#watch.finish(isComplete(end)).then(() => this.#close(end, early), (error) => this.#fail(error));
  }

  #fail(error: Error): void {
    this.#close({ code: DoneCode.INTERNAL_ERROR, reason: error.message }, error);
  }

  /** @param error What the iteration throws after the Objects that are waiting. */
  #close(end: TrackEnd, error?: Error): void {
    if (this.#closed) return;
    this.#closed = true;
    // A track that ended properly does not excuse a failed repair, but any other end is the repair's cause.
    const cause = this.#end && !(error && isComplete(this.#end)) ? this.#end : end;
    this.#end = cause;
    this.#watch?.stop();
    this.#history.close();
    this.#receiver.cancel();
    this.#sequencer?.close();
    this.#inbox.end(error);
    this.#ended.resolve(cause);
  }
}
