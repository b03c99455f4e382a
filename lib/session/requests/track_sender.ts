import { type Timer, within } from "../../clock.ts";
import {
  type Datagram,
  encodeDatagram,
  type FullName,
  type Message,
  type Params,
  type RequestError,
  ResetCode,
  type TrackProperties,
  Writer,
  writeSubgroupHeader,
} from "../../wire/mod.ts";
import { finIsBelieved } from "../compat/endings.ts";
import { type FetchFields, FetchWriter } from "../streams/fetch_writer.ts";
import { listenerOf, type OutStream, type StreamOwner } from "../streams/out_stream.ts";
import type { Request, RequestListener } from "./request.ts";
import type { Session } from "../session.ts";
import { type SubgroupFields, SubgroupWriter } from "../streams/subgroup_writer.ts";
import type { TrackEnd } from "./track_receiver.ts";
import { STALL_MS } from "../watchdog.ts";

/** How long PUBLISH_DONE waits for a receipt from a peer that has never given one. */
const FIRST_RECEIPT_MS = 1000;

/** A peer that cancels a subscription also stops its streams, and the cancellation may come this much later. */
const CANCEL_LAG_MS = 750;

/** The publisher's end of a subscription, whether SUBSCRIBE or PUBLISH began it. */
export class TrackSender {
  readonly alias: number;
  /**
   * Called with the reason when the peer has refused an Object, has stopped a stream of a subscription that goes on,
   * or has fallen silent before it had read everything.
   */
  onRefusal?: (reason: string) => void;
  readonly #session: Session;
  readonly #request: Request<"SUBSCRIBE"> | Request<"PUBLISH">;
  readonly #unsettled = new Set<OutStream>();
  readonly #answer = Promise.withResolvers<RequestError | undefined>();
  /** Runs from a STOP_SENDING until it is clear that no cancellation follows. */
  #stopLag?: Timer;
  #streams = 0;
  #sentDatagrams = false;
  /** The FORWARD of the update that is being answered. */
  #forward?: boolean;
  #allSettled?: () => void;

  private constructor(session: Session, alias: number, request: Request<"SUBSCRIBE"> | Request<"PUBLISH">) {
    this.alias = alias;
    this.#session = session;
    this.#request = request;
    const stopHearing = session.context.refusals.listen(alias, (reason) => {
      this.onRefusal?.(`the peer refused an Object: ${reason}`);
    });
    // A notice may cross PUBLISH_DONE.
    request.over.then(() => request.peerDone).then(stopHearing);
  }

  /** Takes the peer's SUBSCRIBE, which `accept` or `refuse` then answers. */
  static subscribed(session: Session, request: Request<"SUBSCRIBE">): TrackSender {
    return new TrackSender(session, session.takeAlias(), request);
  }

  /** Sends PUBLISH. */
  static publish(
    session: Session,
    what: { track: FullName; params: Params; properties: TrackProperties },
  ): TrackSender {
    const alias = session.takeAlias();
    const request = session.request({ kind: "PUBLISH", alias, ...what });
    session.joins.add(request);
    return new TrackSender(session, alias, request);
  }

  /** The SUBSCRIBE or PUBLISH. */
  get message(): Message<"SUBSCRIBE" | "PUBLISH"> {
    return this.#request.message;
  }

  /** Whether PUBLISH_DONE has been sent, or the request has ended in another way. */
  get ended(): boolean {
    return this.#request.ended;
  }

  /** Whether the peer expects PUBLISH_DONE once the track has passed the end of its filter. */
  get endsWithFilter(): boolean {
    return this.#session.context.draft.behavior.endsWithFilter ?? false;
  }

  /** Whether the peer is a Sluice relay, which has subscribers of its own to tell of a loss. */
  get toRelay(): boolean {
    return this.#session.peerIsRelay;
  }

  /** Whether subgroup headers pass the END_OF_GROUP bit on. Otherwise a status has to stand for the bit. */
  get passesEndOfGroupBit(): boolean {
    return finIsBelieved(this.#session.context);
  }

  /** The round trip to the peer in milliseconds, or 0 where the transport does not tell. */
  get roundTrip(): number {
    return this.#session.connection.networkPath?.read().roundTrip ?? 0;
  }

  /** Settles with the peer's refusal of a PUBLISH, or with nothing once it accepts. */
  get answered(): Promise<RequestError | undefined> {
    return this.#answer.promise;
  }

  /** Resolves once the transport has given the request a stream. */
  get opened(): Promise<true> {
    return this.#request.opened;
  }

  set listener({ update, end, revoked }: Omit<RequestListener, "message">) {
    const revise = (message: Message<"REQUEST_UPDATE">) => {
      this.#forward = message.params.forward;
      if (update) update(message);
      else this.answerUpdate({});
    };
    this.#request.listener = {
      update: revise,
      revoked,
      message: (message) => {
        if (message.kind !== "REQUEST_OK") return;
        const { joins, context: { draft } } = this.#session;
        const { id, params: { largest } } = this.message;
        joins.established(id, largest);
        // The OK's parameters reach the listener as an update. No answer to that update is sent.
        if (draft.behavior.paramsInPublishOk) {
          revise({ kind: "REQUEST_UPDATE", id, params: { forward: true, ...message.params } });
        }
        this.#answer.resolve(undefined);
      },
      end: (cause) => {
        this.#stopLag?.cancel();
        this.#stopLag = undefined;
        this.#answer.resolve(cause);
        end?.(cause);
        this.#dropUnopened();
      },
    };
  }

  /** Sends SUBSCRIBE_OK. */
  accept(params: Params, properties: TrackProperties): void {
    this.#request.accept({
      kind: "SUBSCRIBE_OK",
      alias: this.alias,
      params: this.#legible(params),
      properties,
    });
    this.#session.joins.established(this.message.id, params.largest);
  }

  refuse(error: RequestError): void {
    this.#request.reject(error);
  }

  answerUpdate(answer: Params | RequestError): void {
    if (answer instanceof Error) return this.#request.answerUpdate(answer);
    this.#session.joins.updated(this.message.id, { forward: this.#forward, largest: answer.largest });
    this.#request.answerUpdate(this.#legible(answer));
  }

  subgroup(fields: SubgroupFields, owner: StreamOwner): SubgroupWriter {
    return new SubgroupWriter(this.#session.context, fields, {
      alias: this.alias,
      open: () => this.#open(owner),
    });
  }

  /** Tells a Sluice relay that the rest of a Subgroup is lost, by a stream that has only a header. */
  reportLoss({ group, subgroup, priority }: SubgroupFields, order: number): void {
    if (!this.toRelay || this.#request.ended) return;
    const flags = { hasProperties: false, first: false, endsGroup: false };
    const header = { alias: this.alias, group, subgroup, priority, ...flags };
    const stream: OutStream = this.#open({
      order: () => order,
      stalled: () => stream.reset(ResetCode.CANCELLED),
    });
    this.#session.context.observer?.subgroup("sent", header);
    stream.write(writeSubgroupHeader(new Writer(), header).finish());
    stream.finish();
  }

  /** Opens a fill fetch stream. */
  fill(fields: FetchFields, owner: StreamOwner): FetchWriter {
    return new FetchWriter(this.#session.context, this.#open(owner), fields);
  }

  /** Sends a datagram. Returns the bytes that it took, which are 0 if it does not fit the path. */
  datagram(datagram: Omit<Datagram, "alias">): number {
    const { connection, observer } = this.#session.context;
    const addressed = { ...datagram, alias: this.alias };
    const bytes = encodeDatagram(addressed);
    this.#sentDatagrams = true;
    if (!connection.sendDatagram(bytes)) return 0;
    observer?.datagram("sent", addressed);
    return bytes.length;
  }

  /**
   * Sends PUBLISH_DONE once the streams, which must all have been ended, have left: clients drop what is still
   * in flight when it comes. Resolves when the peer has closed its half too, or has had long enough.
   */
  async finish(end: TrackEnd): Promise<void> {
    const session = this.#session;
    const { clock } = session.context;
    if (this.#unsettled.size > 0) {
      await Promise.race([new Promise<void>((resolve) => this.#allSettled = resolve), this.#request.over]);
    }
    if (!this.#request.ended && (this.#streams > 0 || this.#sentDatagrams)) await this.#awaitReceipt();
    // A client may close its session next, and a relay would then drop whatever it has yet to read.
    const needsProof = this.toRelay && !session.isServer;
    if (needsProof) this.#request.stillAwaited = () => this.#isReading();
    this.abort(end);
    await (needsProof ? this.#request.peerDone : within(clock, STALL_MS, this.#request.peerDone));
  }

  /** Sends PUBLISH_DONE at once. Streams that have not opened never will. */
  abort({ code, reason }: TrackEnd): void {
    this.#dropUnopened();
    this.#reportStop();
    if (!this.#session.context.quirks.noPublishDone) {
      this.#request.send({ kind: "PUBLISH_DONE", code, reason, streams: this.#streams });
    }
    this.#request.finish();
    this.#answer.resolve(undefined);
  }

  /** Cancels a PUBLISH that is still waiting for a stream. */
  withdraw(): void {
    this.#dropUnopened();
    this.#request.cancel();
  }

  /** A client whose pings are answered has only a slow link, and what it has written is still on its way. */
  async #awaitReceipt(): Promise<void> {
    const session = this.#session;
    const ask = (ms: number) => within(session.clock, ms, session.receipt());
    if (await ask(session.givesReceipts ? STALL_MS : FIRST_RECEIPT_MS)) return;
    if (session.isServer || !(session.givesReceipts || this.toRelay)) return;
    while (!this.#request.ended && await session.ping() && !await ask(STALL_MS));
  }

  /** A Sluice relay ends its half once it has read everything or gets no further, so until then an answer means progress. */
  async #isReading(): Promise<boolean> {
    const answered = await Promise.race([this.#session.ping(), this.#request.peerDone.then(() => true)]);
    if (!answered) this.onRefusal?.("the peer stopped answering before it had read everything");
    return answered;
  }

  #reportStop(): void {
    if (!this.#stopLag) return;
    this.#stopLag.cancel();
    this.#stopLag = undefined;
    // Without resets, a cancellation begins with an update that pauses the subscription.
    if (this.#forward !== false) this.onRefusal?.("the peer stopped a stream before its end");
  }

  #dropUnopened(): void {
    for (const stream of this.#unsettled) if (!stream.isOpen) stream.reset(ResetCode.CANCELLED);
  }

  #legible(params: Params): Params {
    return this.#session.context.quirks.sizedLargest ? { ...params, largest: undefined } : params;
  }

  #open(owner: StreamOwner): OutStream {
    const { context } = this.#session;
    const stream: OutStream = this.#session.streams.open(owner.order(), {
      opened: () => this.#streams++,
      ...listenerOf(owner),
      stopped: () => {
        if (!this.#request.ended) this.#stopLag ??= context.after(CANCEL_LAG_MS, () => this.#reportStop());
        owner.stopped?.();
      },
      settled: () => {
        this.#unsettled.delete(stream);
        if (this.#unsettled.size === 0) this.#allSettled?.();
      },
    });
    this.#unsettled.add(stream);
    return stream;
  }
}
