import { RequestEnded, type TrackEnd } from "../session/mod.ts";
import { add, compare, DoneCode, type Location, RequestError, successor } from "../wire/mod.ts";
import type { Client } from "./client.ts";
import type { NamespaceText } from "../wire/mod.ts";
import type { Roamer } from "./roamer.ts";
import type { ReceivedObject, TrackReader } from "./track_reader.ts";

/** A track that comes back this many Groups behind is a new one, as it is to the relay. */
const RESTART_GROUPS = 3;

/** A track for a {@linkcode RoamingReader}. */
export interface RoamingSubscription {
  readonly namespace: NamespaceText;
  readonly name: string;
  /** Subscribes to it on one session: in order, and from the start of the current Group. */
  readonly subscribe: (client: Client) => Promise<TrackReader>;
}

/** The subscription on one session. */
interface Leg {
  readonly client: Client;
  readonly reader: TrackReader;
  readonly objects: AsyncIterator<ReceivedObject, void>;
  /** Its first Object, which is read early to learn where it begins. */
  readonly first: Promise<ReceivedObject | void>;
  begins?: Location;
}

/**
 * A subscription that follows a Roamer, and gives each Object once. The old session is read until it reaches
 * what the new one has. If it ends short of that, the rest is fetched.
 */
export class RoamingReader implements AsyncIterable<ReceivedObject> {
  readonly #roamer: Roamer;
  readonly #track: RoamingSubscription;
  readonly #legs: Leg[] = [];
  #arrival?: () => void;
  #last?: Location;
  /** Why the subscription ended, once the iteration has. */
  end: TrackEnd = { code: DoneCode.GOING_AWAY, reason: "no new session" };

  constructor(roamer: Roamer, track: RoamingSubscription) {
    this.#roamer = roamer;
    this.#track = track;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ReceivedObject, void> {
    let over = false;
    const joined = this.#roamer.follow(async (client) => {
      if (!over) this.#add(client, await this.#track.subscribe(client));
    });
    try {
      await joined;
      for (let leg, broken = false; (leg = await this.#nextLeg());) {
        if (broken) this.#noteRestart(await leg.first);
        yield* this.#read(leg);
        broken = !leg.client.goingAway;
        if (this.#legs[0]?.begins) continue;
        const { code, reason, lost } = this.end = await leg.reader.ended;
        const finished = code === DoneCode.TRACK_ENDED && !reason && !lost;
        if (finished || !this.#roamer.leaves(leg.client)) return;
      }
    } finally {
      over = true;
      for (const { reader } of this.#legs) reader.cancel();
    }
  }

  #add(client: Client, reader: TrackReader): void {
    const objects = reader[Symbol.asyncIterator]();
    const leg: Leg = { client, reader, objects, first: objects.next().then(({ value }) => value) };
    leg.first.then((object) => leg.begins = object ?? undefined);
    this.#legs.push(leg);
    this.#arrival?.();
  }

  async #nextLeg(): Promise<Leg | undefined> {
    if (this.#legs.length === 0) {
      await Promise.race([new Promise<void>((resolve) => this.#arrival = resolve), this.#roamer.closed]);
    }
    return this.#legs.shift();
  }

  /** A publisher that restarted with the relay may count its Groups from the start again. */
  #noteRestart(first: Location | void): void {
    if (first && this.#last && add(first.group, RESTART_GROUPS) <= this.#last.group) this.#last = undefined;
  }

  /** The leg's Objects that are new, until it ends or the next can take over. */
  async *#read(leg: Leg): AsyncGenerator<ReceivedObject, void> {
    try {
      let object = await leg.first;
      if (object && this.#last && compare(successor(this.#last), object) < 0) {
        yield* this.#between(leg.client, this.#last, object);
      }
      const had = this.#last;
      for (; object; object = (await leg.objects.next()).value) {
        if (had && compare(object, had) <= 0) continue;
        if (!this.#last || compare(object, this.#last) > 0) this.#last = object;
        yield object;
        const begins = this.#legs[0]?.begins;
        if (begins && compare(this.#last, begins) >= 0) return;
      }
    } finally {
      leg.reader.cancel();
    }
  }

  async *#between(client: Client, last: Location, first: Location): AsyncGenerator<ReceivedObject, void> {
    const { namespace, name } = this.#track;
    try {
      for await (const object of await client.fetch(namespace, name, { from: successor(last), to: first })) {
        if ("payload" in object && compare(object, first) < 0) yield this.#last = object;
      }
    } catch (error) {
      // What the new relay cannot get is a gap like any other.
      if (!(error instanceof RequestError || error instanceof RequestEnded)) throw error;
    }
  }
}
