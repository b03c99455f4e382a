import { hasRestarted } from "../hub/mod.ts";
import type { TrackEnd } from "../session/mod.ts";
import {
  compare,
  DoneCode,
  later,
  type Location,
  type NamespaceText,
  predecessor,
  RequestError,
  successor,
} from "../wire/mod.ts";
import type { Client } from "./client.ts";
import { DeliveryError } from "./delivery_error.ts";
import type { Gap } from "./gaps/mod.ts";
import type { ReconnectingClient } from "./reconnecting_client.ts";
import type { ReceivedObject, TrackReader } from "./track_reader.ts";

/** A track for a {@linkcode ReconnectingReader}. */
export interface SubscribedTrack {
  readonly namespace: NamespaceText;
  readonly name: string;
  /** Subscribes to it on one session: in order, and from the start of the current Group. */
  readonly subscribe: (client: Client, onGap: (gap: Gap) => void) => Promise<TrackReader>;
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
  begins?: Location;
}

/** The gaps of one session's subscription, less what the session before it delivered. */
class SessionGaps {
  readonly #report?: (gap: Gap) => void;
  /** Absent once the session is the one being read. */
  #waiting?: Gap[] = [];
  #had?: Location;

  constructor(report: ((gap: Gap) => void) | undefined) {
    this.#report = report;
  }

  add(gap: Gap): void {
    const had = this.#had;
    if (this.#waiting) this.#waiting.push(gap);
    else if (!had) this.#report?.(gap);
    else if (compare(gap.end, had) > 0) this.#report?.({ ...gap, start: later(gap.start, successor(had)) });
  }

  /** The session takes over after this Location. */
  takeOver(had: Location | undefined): void {
    const waiting = this.#waiting ?? [];
    [this.#had, this.#waiting] = [had, undefined];
    for (const gap of waiting) this.add(gap);
  }
}

/**
 * A subscription that follows a ReconnectingClient, and gives each Object once. The old session is read until it reaches
 * what the new one has. If it ends short of that, the rest is fetched.
 */
export class ReconnectingReader implements AsyncIterable<ReceivedObject> {
  readonly #reconnecting: ReconnectingClient;
  readonly #track: SubscribedTrack;
  readonly #readers: SessionReader[] = [];
  #arrival?: () => void;
  #last?: Location;
  /** Why the subscription ended, once the iteration has. */
  end: TrackEnd = { code: DoneCode.GOING_AWAY, reason: "no new session" };

  constructor(reconnecting: ReconnectingClient, track: SubscribedTrack) {
    this.#reconnecting = reconnecting;
    this.#track = track;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ReceivedObject, void> {
    let over = false;
    const joined = this.#reconnecting.follow(async (client) => {
      const gaps = new SessionGaps(this.#track.onGap);
      if (!over) this.#add(client, await this.#track.subscribe(client, (gap) => gaps.add(gap)), gaps);
    });
    try {
      await joined;
      for (let current, broken = false; (current = await this.#nextReader());) {
        if (broken) this.#noteRestart(await current.first);
        yield* this.#read(current);
        broken = !current.client.goingAway;
        if (this.#readers[0]?.begins) continue;
        const { code, reason, lost } = this.end = await current.reader.ended;
        const finished = code === DoneCode.TRACK_ENDED && !reason && !lost;
        if (finished || !this.#reconnecting.isEnding(current.client)) return;
      }
    } finally {
      over = true;
      for (const { reader } of this.#readers) reader.cancel();
    }
  }

  #add(client: Client, reader: TrackReader, gaps: SessionGaps): void {
    const objects = reader[Symbol.asyncIterator]();
    const next = () =>
      objects.next().then(({ value }) => value, (error) => {
        // `end` tells why a reliable subscription ended early, and the next session fetches what this one could not.
        const mendable = error instanceof DeliveryError &&
          (!error.gap || this.#reconnecting.isEnding(client));
        if (!mendable) throw error;
      });
    const current: SessionReader = { client, reader, next, gaps, first: next() };
    // The iteration meets any error when it comes to this session.
    current.first.then((object) => current.begins = object ?? undefined, () => {});
    this.#readers.push(current);
    this.#arrival?.();
  }

  async #nextReader(): Promise<SessionReader | undefined> {
    if (this.#readers.length === 0) {
      await Promise.race([
        new Promise<void>((resolve) => this.#arrival = resolve),
        this.#reconnecting.closed,
      ]);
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
      if (object && this.#last && compare(successor(this.#last), object) < 0) {
        yield* this.#between(current.client, this.#last, object);
      }
      const had = this.#last;
      current.gaps.takeOver(had);
      for (; object; object = await current.next()) {
        if (had && compare(object, had) <= 0) continue;
        if (!this.#last || compare(object, this.#last) > 0) this.#last = object;
        yield object;
        const begins = this.#readers[0]?.begins;
        if (begins && compare(this.#last, begins) >= 0) return;
      }
    } finally {
      current.reader.cancel();
    }
  }

  async *#between(client: Client, last: Location, first: Location): AsyncGenerator<ReceivedObject, void> {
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
      if (compare(start, to) <= 0) onGap?.({ start, end: to, certain: false });
    }
  }
}
