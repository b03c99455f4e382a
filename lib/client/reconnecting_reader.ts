import { sleep, within } from "../clock.ts";
import { hasRestarted } from "../hub/track/restart.ts";
import type { TrackEnd } from "../session/mod.ts";
import {
  compare,
  DoneCode,
  type Location,
  type NamespaceText,
  type Pair,
  predecessor,
  RequestCode,
  RequestError,
  successor,
} from "../wire/mod.ts";
import { checkPriority } from "./checks.ts";
import type { Client } from "./client.ts";
import { DeliveryError } from "./delivery_error.ts";
import type { Gap } from "./gaps/mod.ts";
import { SessionGaps } from "./gaps/session_gaps.ts";
import type { SessionSeries } from "./session_series.ts";
import { endedEarly, isComplete } from "./track_end.ts";
import type { ReceivedObject, TrackReader } from "./track_reader.ts";

/** How long a new session waits for a subscription before the old one is given up without it. */
const FIRST_TRY_MS = 5000;

/** The pause between two tries of a subscription on one session. */
const RETRY_MS = 500;

/** The refusals that may not be repeated. */
const PASSING_REFUSALS: readonly number[] = [
  RequestCode.DOES_NOT_EXIST,
  RequestCode.TIMEOUT,
  RequestCode.EXCESSIVE_LOAD,
  RequestCode.INTERNAL_ERROR,
];

/** What `update` has changed. */
type Changes = Parameters<TrackReader["update"]>[0];

/** A track for a {@linkcode ReconnectingReader}. */
export interface SubscribedTrack {
  readonly namespace: NamespaceText;
  readonly name: string;
  /**
   * Subscribes to it on one session, in order. Once `placed`, the reader knows where to go on, and the subscription must
   * begin with the current Group.
   */
  readonly subscribe: (
    client: Client,
    onGap: (gap: Gap) => void,
    state: { readonly placed: boolean; readonly paused?: boolean },
  ) => Promise<TrackReader>;
  /** The last Location that is not owed to the first subscription, for a later one to go on from if that brings nothing. */
  readonly before?: (first: TrackReader) => Location | undefined;
  /** Whether it begins paused. */
  readonly paused?: boolean;
  /** Whether the iteration throws if the subscription ends before the track does. */
  readonly reliable?: boolean;
  /** Told of what no session brought. If it throws for a gap between two sessions, so does the iteration. */
  readonly onGap?: (gap: Gap) => void;
}

/** The subscription on one session. */
interface SessionReader {
  readonly client: Client;
  readonly reader: TrackReader;
  /** The next Object, or nothing once the subscription has ended. */
  readonly next: () => Promise<ReceivedObject | void>;
  /** The first Object, which is read early to learn where the subscription begins. */
  readonly first: Promise<ReceivedObject | void>;
  readonly gaps: SessionGaps;
  /** Whether it began paused, so that it is owed nothing from before its first Object. */
  readonly paused: boolean;
  begins?: Location;
  /** Whether it has brought the end of the track. */
  finished?: boolean;
}

/**
 * A subscription that goes on from session to session, and gives each Object once. The old session is read until it reaches
 * what the new one has. If it ends short of that, the rest is fetched.
 */
export class ReconnectingReader implements AsyncIterable<ReceivedObject> {
  readonly #sessions: SessionSeries;
  readonly #track: SubscribedTrack;
  readonly #readers: SessionReader[] = [];
  readonly #stop = new AbortController();
  readonly #ended = Promise.withResolvers<TrackEnd>();
  /** The subscriptions that have not been cancelled. */
  readonly #open = new Set<TrackReader>();
  #started?: Promise<void>;
  #first?: TrackReader;
  #changes?: Changes;
  #arrival?: () => void;
  #before?: Location;
  #last?: Location;
  #refusal?: Error;
  #iterated = false;
  #end: TrackEnd = { code: DoneCode.GOING_AWAY, reason: "no new session" };

  /**
   * @internal
   * @ignore
   */
  constructor(sessions: SessionSeries, track: SubscribedTrack) {
    this.#sessions = sessions;
    this.#track = track;
  }

  /** The track's Largest Object when the subscription began, if it had one. */
  get largest(): Location | undefined {
    return this.#first?.largest;
  }

  /** The Track Properties. */
  get properties(): readonly Pair[] {
    return this.#first?.properties ?? [];
  }

  /** Settles with the reason once the iteration has ended, or the subscription has been cancelled. */
  get ended(): Promise<TrackEnd> {
    return this.#ended.promise;
  }

  /** Pauses, resumes or changes the priority, on later sessions too. Rejects with a RequestError if the relay refuses. */
  async update(changes: { readonly paused?: boolean; readonly priority?: number }): Promise<void> {
    const { paused = this.#changes?.paused, priority = this.#changes?.priority } = changes;
    this.#changes = { paused, priority: checkPriority(priority) };
    const client = this.#sessions.client;
    await [...this.#open].at(-1)?.update(changes).catch((error) => {
      if (!this.#sessions.isEnding(client)) throw error;
    });
  }

  /** Ends the subscription. */
  cancel(): void {
    if (this.#stop.signal.aborted) return;
    this.#end = { code: DoneCode.TRACK_ENDED, reason: "cancelled" };
    this.#close();
  }

  /**
   * Subscribes, unless that has been done. Rejects with a RequestError if the relay refuses.
   * @internal
   * @ignore
   */
  start(): Promise<void> {
    return this.#started ??= this.#sessions.follow((client) => this.#subscribe(client), this.#stop.signal)
      .catch((error) => {
        this.#close();
        throw error;
      });
  }

  /**
   * As `start`, but it waits for a session that accepts the subscription. A later session is kept though the track has no
   * publisher there, and is asked again until it has.
   * @internal
   * @ignore
   */
  async establish(): Promise<void> {
    const { signal } = this.#stop;
    const later = async (client: Client) => {
      // The session that is being left stays open for the first try, but not for those that follow.
      const attempt = this.#subscribe(client);
      this.#insist(client, attempt);
      await within(this.#sessions.clock, FIRST_TRY_MS, attempt.catch(() => {}));
    };
    await (this.#started = this.#sessions.establish(
      { first: (client) => this.#subscribe(client), later },
      signal,
    ));
    this.#sessions.onEnd(() => this.#iterated || this.#ended.resolve(this.#end), signal);
  }

  /** The Objects. Leaving the loop cancels the subscription. It throws if a later session refuses it for good. */
  async *[Symbol.asyncIterator](): AsyncGenerator<ReceivedObject, void> {
    this.#iterated = true;
    try {
      await this.start();
      for (let current, broken = false; (current = await this.#nextReader());) {
        if (broken) this.#noteRestart(await current.first);
        yield* this.#read(current);
        if (this.#stop.signal.aborted) return;
        this.#last ??= this.#before;
        this.#before = undefined;
        broken = !current.client.goingAway;
        if (this.#readers[0]?.begins) continue;
        this.#end = await current.reader.ended;
        if (isFinished(this.#end)) return;
        if (this.#sessions.isEnding(current.client)) continue;
        if (isComplete(this.#end)) return;
        break;
      }
      if (this.#refusal) throw this.#refusal;
      if (this.#track.reliable && !this.#stop.signal.aborted && !this.#sessions.isStopped) {
        throw endedEarly(this.#end);
      }
    } finally {
      this.#close();
    }
  }

  #close(): void {
    this.#stop.abort();
    for (const reader of this.#open) reader.cancel();
    this.#ended.resolve(this.#end);
    this.#arrival?.();
  }

  async #subscribe(client: Client): Promise<void> {
    const gaps = new SessionGaps(this.#track.onGap);
    const placed = (this.#last ?? this.#before) !== undefined;
    const paused = this.#changes?.paused ?? this.#track.paused;
    const reader = await this.#track.subscribe(client, (gap) => gaps.add(gap), { placed, paused });
    if (this.#stop.signal.aborted) return reader.cancel();
    if (!this.#first) this.#before = this.#track.before?.(reader);
    this.#first ??= reader;
    this.#open.add(reader);
    reader.ended.then(() => this.#open.delete(reader));
    if (this.#changes) reader.update(this.#changes).catch(() => {});
    this.#add({ client, reader, gaps, paused: !!paused });
  }

  /** After a relay's restart a subscriber may be back before the publisher is. */
  async #insist(client: Client, attempt: Promise<void>): Promise<void> {
    const { signal } = this.#stop;
    for (let error; (error = await attempt.then(() => undefined, (error) => error));) {
      if (this.#sessions.isEnding(client)) return;
      if (!PASSING_REFUSALS.includes(error.code)) {
        this.#refusal = error;
        return this.#arrival?.();
      }
      await sleep(this.#sessions.clock, RETRY_MS, signal);
      if (signal.aborted) return;
      attempt = this.#subscribe(client);
    }
  }

  #add(subscription: Omit<SessionReader, "next" | "first">): void {
    const { client, reader } = subscription;
    const objects = reader[Symbol.asyncIterator]();
    const next = () =>
      objects.next().then(({ value }) => value, (error) => {
        // `end` tells why a reliable subscription ended early, and the next session fetches what this one could not.
        const mendable = error instanceof DeliveryError &&
          (!error.gap || this.#sessions.isEnding(client));
        if (!mendable) throw error;
      });
    const current: SessionReader = { ...subscription, next, first: next() };
    reader.ended.then((end) => current.finished = isFinished(end));
    // The iteration meets any error when it comes to this session.
    current.first.then((object) => current.begins = object ?? undefined, () => {});
    this.#readers.push(current);
    this.#arrival?.();
  }

  async #nextReader(): Promise<SessionReader | undefined> {
    while (this.#readers.length === 0) {
      if (this.#refusal || this.#stop.signal.aborted || this.#sessions.isOver) return undefined;
      await Promise.race([new Promise<void>((resolve) => this.#arrival = resolve), this.#sessions.next()]);
    }
    return this.#readers.shift();
  }

  /** A publisher that restarted with the relay may count its Groups from the start again. */
  #noteRestart(first: Location | void): void {
    if (first && this.#last && hasRestarted(first.group, this.#last.group)) this.#last = undefined;
  }

  /** One session's Objects that are new, until its subscription ends or the next session's can take over. */
  async *#read(current: SessionReader): AsyncGenerator<ReceivedObject, void> {
    try {
      let object = await current.first;
      if (object && this.#last && !current.paused && compare(successor(this.#last), object) < 0) {
        if (!(yield* this.#between(current, this.#last, object))) return;
      }
      const had = this.#last;
      current.gaps.takeOver(had);
      for (; object; object = await current.next()) {
        if (had && compare(object, had) <= 0) continue;
        if (!this.#last || compare(object, this.#last) > 0) this.#last = object;
        yield object;
        const begins = this.#readers[0]?.begins;
        if (!begins || compare(this.#last, begins) < 0) continue;
        for (const gap of current.reader.handOver(this.#last)) current.gaps.add(gap);
        return;
      }
    } finally {
      current.reader.cancel();
    }
  }

  /** Fetches what lies between two Locations. Returns false if the session is ending and leaves that to the next. */
  async *#between(
    current: SessionReader,
    last: Location,
    first: Location,
  ): AsyncGenerator<ReceivedObject, boolean> {
    const { client } = current;
    const { namespace, name, onGap } = this.#track;
    const to = predecessor(first);
    let start = successor(last);
    try {
      for await (const item of await client.fetch(namespace, name, { from: start, to })) {
        const end = { group: item.group, object: item.object };
        if ("payload" in item) yield this.#last = item;
        else onGap?.({ start, end, certain: false });
        start = successor(end);
      }
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      if (this.#sessions.isEnding(client) && !current.finished) return false;
      if (compare(start, to) <= 0) onGap?.({ start, end: to, certain: false });
    }
    return true;
  }
}

/** Whether the publisher has ended the track, and no session would bring more of it. */
function isFinished({ code, reason, lost }: TrackEnd): boolean {
  return code === DoneCode.TRACK_ENDED && !reason && !lost;
}
