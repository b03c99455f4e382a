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
  type LocationFilter,
  type MoqObject,
  type Offer,
  type Pair,
  type Params,
  RequestError,
  Status,
  type SubgroupHeader,
} from "../wire/mod.ts";
import { checkDuration, checkLocation, checkPriority } from "./checks.ts";
import { Inbox } from "../inbox.ts";
import { type OrderedStream, Sequencer } from "./sequencer.ts";

/** An Object as a client receives it. */
export interface ReceivedObject extends Location {
  /** Absent for an Object that was published as a datagram. */
  readonly subgroup?: Id;
  readonly priority: number;
  readonly properties: readonly Pair[];
  readonly payload: Uint8Array;
}

/** What to subscribe to, and how. */
export interface SubscribeOptions {
  /** Where to begin: with the next Object (the default), the start of the current or the next Group, or a Location. */
  readonly start?: "next-object" | "current-group" | "next-group" | Location;
  /** The subscriber's priority, 0 to 255, lower first. */
  readonly priority?: number;
  readonly paused?: boolean;
  /** Milliseconds for which the relay may hold the request until the track has a publisher. */
  readonly wait?: number;
  /** Milliseconds after which an Object is no longer worth sending. */
  readonly timeout?: number;
  /** Whether to hold a Group back until earlier ones have ended or fallen silent for a second. */
  readonly ordered?: boolean;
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

function filterOf(start: NonNullable<SubscribeOptions["start"]>): LocationFilter {
  if (start === "next-group") return { kind: "relative", groups: 0 };
  if (start === "next-object" || start === "current-group") return { kind: "next" };
  if (typeof start !== "object") throw new RangeError(`a subscription cannot start at ${start}`);
  return { kind: "absolute", start: checkLocation(start) };
}

function paramsOf({ start = "next-object", priority, paused, wait, timeout }: SubscribeOptions): Params {
  return {
    filter: filterOf(start),
    fill: start === "current-group"
      ? { filter: { kind: "relative", groups: 1 }, descending: false }
      : undefined,
    priority: checkPriority(priority),
    forward: paused ? false : undefined,
    rendezvousTimeout: checkDuration(wait, "wait"),
    objectTimeout: checkDuration(timeout, "timeout"),
  };
}

const UNORDERED: OrderedStream = { push: (emit) => emit(), busy: () => undefined, end() {} };

/** A subscription, as an async iterable of its Objects. Leaving the loop cancels it. */
export class TrackReader implements AsyncIterable<ReceivedObject> {
  readonly #receiver: TrackReceiver;
  readonly #inbox = new Inbox<ReceivedObject>(() => this.cancel());
  readonly #sequencer?: Sequencer;
  readonly #established = Promise.withResolvers<void>();
  readonly #ended = Promise.withResolvers<TrackEnd>();
  #offer?: Offer;
  #fillStream = UNORDERED;

  private constructor(session: Session, track: FullName, options: SubscribeOptions) {
    const params = paramsOf(options);
    if (options.ordered) this.#sequencer = new Sequencer(session.clock, () => !!this.#inbox.busy());
    this.#receiver = TrackReceiver.subscribe(session, { track, params }, {
      peer: "the relay",
      established: (offer) => {
        this.#offer = offer;
        // The fill comes before all that is live, even if its stream is the later to arrive.
        if (params.fill && offer.params.largest && !options.paused) this.#fillStream = this.#stream(-1);
        this.#established.resolve();
      },
      refused: (error) => this.#established.reject(error),
      subgroup: (header) => this.#subgroup(header),
      fill: () => this.#fill(),
      datagram: (datagram) => {
        // Flow control cannot hold datagrams back.
        if (!this.#inbox.busy()) this.#take(UNORDERED, { ...datagram, priority: this.#priority(datagram) });
      },
      ended: (end) => this.#end(end),
    });
  }

  /** Subscribes. Rejects with a RequestError if the relay refuses. */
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
      this.#receiver.update(params, (answer) => answer instanceof RequestError ? reject(answer) : resolve());
    });
  }

  cancel(): void {
    this.#receiver.cancel();
    this.#end({ code: DoneCode.TRACK_ENDED, reason: "cancelled" });
  }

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
    return {
      begin: (id) => subgroup ??= id,
      object: (object, body) => this.#take(stream, { group: header.group, object, subgroup, priority, body }),
      busy: () => stream.busy() ?? this.#inbox.busy(),
      end: () => stream.end(),
    };
  }

  #fill(): FetchSink {
    const stream = this.#fillStream;
    return {
      item: (item) => "body" in item && this.#take(stream, item),
      busy: () => this.#inbox.busy(),
      end: () => stream.end(),
    };
  }

  #take(stream: OrderedStream, object: MoqObject): void {
    const { status, frame } = object.body;
    if (status === Status.NORMAL) {
      stream.push(() => this.#inbox.push(received(object), frame.length), frame.length);
    }
  }

  #end(end: TrackEnd): void {
    this.#sequencer?.close();
    this.#inbox.end();
    this.#ended.resolve(end);
  }
}
