import { type Timer, within } from "../../clock.ts";
import {
  type Datagram,
  DoneCode,
  fitParameterScope,
  type FullName,
  type Id,
  type Location,
  MAX_ID,
  type Message,
  type Offer,
  type Params,
  pastRange,
  RequestCode,
  RequestError,
  ResetCode,
  safeName,
  type SubgroupHeader,
} from "../../wire/mod.ts";
import { JoiningFill } from "../compat/joining_fill.ts";
import type { Session } from "../session.ts";
import { readFetch, readSubgroup } from "../streams/data_reader.ts";
import type { AliasTarget } from "../streams/data_router.ts";
import type { InStream } from "../streams/in_stream.ts";
import type { DataSink, FetchSink } from "../streams/sinks.ts";
import { type Request, RequestEnded, requestOk, resetCodeOf } from "./request.ts";
import { brokenOff, type TrackEnd } from "./track_end.ts";

/** How long to wait in silence after PUBLISH_DONE: for open streams, for streams it counts, or if it has no count. */
const LINGER_MS = { open: 10_000, counted: 2000, uncounted: 300 } as const;

/** The fraction of EXPIRES after which a subscription is renewed, and the shortest time between renewals. */
const RENEW_AT = 0.75;
const MIN_RENEWAL_MS = 100;

const UNREAD: TrackEnd = {
  code: DoneCode.INTERNAL_ERROR,
  reason: "the publisher ended the track, but not all of its Objects were read in time",
};

export type { TrackEnd };

/** Takes one subscription's events and data. After `cancel`, only the sinks of open streams are told of their end. */
export interface TrackSink extends DataSink {
  /** What the reason of a subscription that breaks off calls the peer. By default "the publisher". */
  readonly peer?: string;
  /** Whether a publisher whose PUBLISH is paused should begin to send. */
  wanted?(): boolean;
  /** The subscription is established. No subgroup or datagram comes before this. */
  established(offer: Offer): void;
  /** The subscription was never established. */
  refused(error: RequestError): void;
  /** The publisher has told of the subscription's state, in PUBLISH_STATE_NOTIFY or its answer to an update. */
  report?(state: Params): void;
  /** The publisher asks for the subscription to be made again, at this URI unless it is empty. */
  goAway?(uri: string): void;
  /** The fill that the message with this Request ID asked for has begun. */
  fill?(id: Id): FetchSink;
  /** The subscription is over, and its data has all come or been waited for long enough. */
  ended(end: TrackEnd): void;
  /** Whether this end is not to wait long for counted streams, which may have been reset before their header. */
  isUrgent?(end: TrackEnd): boolean;
}

/** The subscriber's end of a subscription, whether SUBSCRIBE or PUBLISH began it. */
export class TrackReceiver implements AliasTarget {
  readonly track: string;
  leaving = false;
  readonly #session: Session;
  readonly #request: Request<"SUBSCRIBE"> | Request<"PUBLISH">;
  readonly #sink: TrackSink;
  readonly #open = new Set<InStream | JoiningFill>();
  readonly #cleanups: (() => void)[] = [];
  readonly #earlyFills: (() => void)[] = [];
  #offer?: Offer;
  /** The fill to request by FETCH, in a draft whose SUBSCRIBE cannot ask for a fill. */
  #deferredFill?: Params;
  #streams = 0;
  /** The session's count of streams without a header when the subscription began. */
  readonly #headerlessBefore: number;
  #done?: TrackEnd & { readonly streams: Id };
  #linger?: Timer;
  #renewal?: Timer;
  #closed = false;

  private constructor(session: Session, request: Request<"SUBSCRIBE"> | Request<"PUBLISH">, sink: TrackSink) {
    this.track = safeName(request.message.track);
    this.#session = session;
    this.#request = request;
    this.#sink = sink;
    this.#headerlessBefore = session.router.headerless;
    request.listener = {
      message: (message) => this.#receive(message),
      end: (cause) => this.#requestEnded(cause),
      revoked: (cause) => {
        if (this.#closed) return;
        this.cancel(resetCodeOf(cause));
        if (this.#offer) sink.ended({ code: DoneCode.UNAUTHORIZED, reason: cause.message, lost: true });
        else sink.refused(cause);
      },
    };
    // A request that ended before the session cannot report the session's end, so that is watched here.
    const { context } = session;
    this.#cleanups.push(context.onRelease(() => this.#review()));
  }

  /** Sends SUBSCRIBE. */
  static subscribe(
    session: Session,
    what: { track: FullName; params: Params },
    sink: TrackSink,
  ): TrackReceiver {
    const unwanted = session.context.quirks.plainSubscribe &&
      { forward: undefined, tokens: [], newGroup: undefined };
    const params = { ...what.params, ...unwanted };
    const request = session.request({ kind: "SUBSCRIBE", track: what.track, params });
    const receiver = new TrackReceiver(session, request, sink);
    session.router.unanswered++;
    receiver.#expectFill(request.message.id, params);
    if (params.forward !== false) receiver.#deferredFill = params.fill;
    return receiver;
  }

  /** Takes the peer's PUBLISH, which `start` then answers. */
  static published(session: Session, request: Request<"PUBLISH">, sink: TrackSink): TrackReceiver {
    return new TrackReceiver(session, request, sink);
  }

  get terminated(): boolean {
    return this.#done !== undefined;
  }

  /** Accepts the PUBLISH. */
  start(): void {
    if (this.#request.is("PUBLISH") && !this.#closed && !this.#offer) this.#establish(this.#request.message);
  }

  /** Sends a REQUEST_UPDATE, unless the peer would not read it. */
  update(params: Params, answered?: (answer: Params | RequestError) => void): void {
    if (this.#session.context.quirks.noUpdates || this.#done || this.#closed) {
      return answered?.(new RequestError(RequestCode.NOT_SUPPORTED, "the subscription cannot be updated"));
    }
    const id = this.#request.update(params, (answer) => {
      if (!(answer instanceof RequestError) && !this.#closed) {
        this.#renewBefore(answer.expires);
        this.#sink.report?.(answer);
        if (params.forward !== false) this.#fetchFill(id, params.fill, answer.largest);
      }
      answered?.(answer);
    });
    if (!this.#closed) this.#expectFill(id, params);
  }

  /** Ends the subscription and stops its streams. */
  cancel(code: number = ResetCode.CANCELLED): void {
    if (this.#close()) this.#request.cancel(code);
  }

  subgroup(header: SubgroupHeader, input: InStream): void {
    const { context } = this.#session;
    const read = () => readSubgroup(context, input, { header, sink: this.#sink.subgroup(header) });
    this.#sink.beforeStream?.();
    const { hold } = this.#sink;
    input.held = !!hold;
    this.#follow(input, !hold ? read : () => hold.then(() => input.held = false).then(read));
  }

  datagram(datagram: Datagram): void {
    this.#session.context.observer?.datagram("received", datagram);
    if (!this.#closed) this.#sink.datagram(datagram);
  }

  #expectFill(id: Id, { fill }: Params): void {
    const { context, router } = this.#session;
    if (!fill || !this.#sink.fill || context.draft.behavior.joiningFetch) return;
    const start = (input: InStream) => {
      const descending = fill.descending ?? this.#request.message.params.descending ??
        this.#offer!.properties.descending;
      this.#follow(input, () => readFetch(context, input, { id, descending, sink: this.#sink.fill!(id) }));
    };
    // A fill can overtake SUBSCRIBE_OK, and the Group Order that its IDs depend on may stand there.
    this.#cleanups.push(router.expectFetch(id, (input) => {
      if (this.#offer) return start(input);
      this.#open.add(input);
      this.#earlyFills.push(() => start(input));
    }));
  }

  /** Where the draft has no fills, a FETCH brings the same Objects. */
  #fetchFill(id: Id, fill: Params | undefined, largest: Location | undefined): void {
    const { context } = this.#session;
    if (!fill || !this.#sink.fill || !context.draft.behavior.joiningFetch || this.#closed) return;
    const { track, params: { filter, priority, descending }, id: ownId } = this.#request.message;
    const params = {
      ...fill,
      filter: fill.filter ?? filter,
      priority: fill.priority ?? priority,
      descending: fill.descending ?? descending ?? this.#offer!.properties.descending,
    };
    const range = pastRange(params.filter, largest);
    if (!range) return;
    const plan = { track, params, range, joins: id === ownId ? id : undefined };
    const fetch = new JoiningFill(this.#session, plan, this.#sink.fill(id));
    this.#open.add(fetch);
    context.spawn(fetch.over.then(() => this.#open.delete(fetch) && this.#review()));
  }

  #follow(input: InStream, read: () => Promise<void>): void {
    if (this.#closed) return input.stop(ResetCode.CANCELLED);
    this.#streams++;
    this.#open.add(input);
    this.#session.context.spawn(
      read().finally(() => {
        this.#open.delete(input);
        this.#review();
      }),
    );
  }

  #receive(message: Message): void {
    if (message.kind === "SUBSCRIBE_OK") this.#establish(message);
    else if (message.kind === "GOAWAY") {
      this.leaving = true;
      this.#sink.goAway?.(message.uri);
    } else if (message.kind === "PUBLISH_DONE") {
      const { code, reason, streams } = message;
      this.#done = { code, reason, streams: this.#session.context.quirks.noStreamCount ? MAX_ID : streams };
      this.#review();
    } else if (message.kind === "PUBLISH_STATE_NOTIFY" && this.#offer) this.#sink.report?.(message.params);
  }

  /** An empty update asks for more time (section 9.20.16). */
  #renewBefore(expires: number | undefined): void {
    if (!expires) return;
    this.#renewal?.cancel();
    this.#renewal = this.#session.context.after(
      Math.max(expires * RENEW_AT, MIN_RENEWAL_MS),
      () => this.update({}),
    );
  }

  #establish(offer: Offer): void {
    const { router, context } = this.#session;
    const request = this.#request;
    router.checkAlias(offer.alias, this.track);
    if (offer.properties.mandatory) {
      const error = new RequestError(RequestCode.UNSUPPORTED_EXTENSION, "unknown mandatory Track Property");
      if (request.incoming) request.reject(error);
      this.cancel();
      return this.#sink.refused(error);
    }
    if (request.incoming && context.draft.behavior.paramsInPublishOk && this.#sink.wanted?.()) {
      offer = { ...offer, params: { ...offer.params, forward: true } };
    }
    // In a draft whose OK has a FORWARD, leaving it out would resume a publisher that began paused.
    const okParams = fitParameterScope(
      { forward: offer.params.forward ?? true },
      "PUBLISH_OK",
      context.draft.parameterScopes,
    );
    if (request.incoming) request.accept(requestOk(okParams));
    else router.unanswered--;
    this.#offer = offer;
    this.#renewBefore(offer.params.expires);
    this.#sink.established(offer);
    if (this.#closed) return;
    this.#cleanups.push(() => router.unbind(offer.alias, this));
    for (const start of this.#earlyFills.splice(0)) start();
    this.#fetchFill(request.message.id, this.#deferredFill, offer.params.largest);
    router.bind(offer.alias, this);
    this.#review();
  }

  #requestEnded(cause: RequestError): void {
    if (!this.#offer) return void (this.#close() && this.#sink.refused(cause));
    if (!this.#closed && !this.#session.context.closed) {
      // An ended request can no longer be revoked, so data that keeps coming must not keep the subscription alive.
      const deadline = this.#session.context.after(LINGER_MS.open, () => this.#finish());
      this.#cleanups.push(() => deadline.cancel());
    }
    this.#done ??= { ...this.#endWithoutDone(cause), streams: MAX_ID };
    this.#review();
  }

  #endWithoutDone(cause: RequestError): TrackEnd {
    const { quirks, closed } = this.#session.context;
    const endsTrack = quirks.noPublishDone && cause instanceof RequestEnded && cause.how === "finished";
    if (endsTrack) return { code: DoneCode.TRACK_ENDED, reason: "" };
    return brokenOff(this.#sink.peer ?? "the publisher", closed);
  }

  #review(): void {
    if (!this.#done || !this.#offer || this.#closed) return;
    const { context } = this.#session;
    const { streams } = this.#done;
    if (context.closed || (this.#open.size === 0 && this.#streams >= streams)) return this.#finish();
    const brief = streams === MAX_ID || this.#sink.isUrgent?.(this.#done);
    const isDue = this.#open.size > 0 || (!brief && this.#lacksObjects);
    const wait = LINGER_MS[isDue ? "open" : brief ? "uncounted" : "counted"];
    const before = this.#activity();
    const expire = () => {
      if (this.#activity() === before && ![...this.#open].some((input) => input.held)) this.#finish();
      else this.#review();
    };
    this.#linger?.cancel();
    this.#linger = isDue || brief ? context.after(wait, expire) : context.after(LINGER_MS.uncounted, () => {
      if (this.#missingWereReset) expire();
      else this.#linger = context.after(wait - LINGER_MS.uncounted, expire);
    });
  }

  #activity(): number {
    return this.#open.values().reduce((sum, input) => sum + input.received, this.#streams);
  }

  /**
   * Whether streams that were reset before their header make up the count of PUBLISH_DONE. They may have been another
   * subscription's, so this is believed only of Sluice, whose PUBLISH_DONE waits until its streams have arrived.
   */
  get #missingWereReset(): boolean {
    const { context, router } = this.#session;
    const seen = this.#streams + router.headerless - this.#headerlessBefore;
    return !!context.quirks.isSluice && !context.quirks.cutsWithFin && seen >= this.#done!.streams;
  }

  /**
   * Whether Objects are sure to be unread. Sluice's client ends its streams before PUBLISH_DONE, and only a reset can
   * keep a stream that it has counted from arriving.
   */
  get #lacksObjects(): boolean {
    const { isSluice, cutsWithFin, relays } = this.#session.context.quirks;
    const { streams } = this.#done!;
    const missing = !!cutsWithFin && streams !== MAX_ID && this.#streams < streams;
    return !!isSluice && !relays && (this.#open.size > 0 || missing);
  }

  /** Our FIN is sent only now. It tells the publisher that all the data has arrived, unless a notice came before it. */
  #finish(): void {
    const { context } = this.#session;
    const unread = this.#lacksObjects;
    if (!this.#close()) return;
    if (unread && !context.closed) {
      const told = context.refusals.tell(
        this.#offer!.alias,
        "it did not arrive in time after the track's end",
      );
      context.spawn(within(context.clock, LINGER_MS.open, told).then(() => this.#request.finish()));
    } else this.#request.finish();
    const { streams: _, ...end } = this.#done!;
    this.#sink.ended(unread && end.code === DoneCode.TRACK_ENDED && !end.reason ? UNREAD : end);
  }

  #close(): boolean {
    if (this.#closed) return false;
    this.#closed = true;
    if (!this.#offer && !this.#request.incoming) this.#session.router.unanswered--;
    this.#linger?.cancel();
    this.#renewal?.cancel();
    for (const cleanup of this.#cleanups) cleanup();
    for (const input of this.#open) input.stop(ResetCode.CANCELLED);
    return true;
  }
}
