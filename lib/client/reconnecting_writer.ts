import { ClosedError } from "../transport/connection.ts";
import { add, type Id, type Location, type NamespaceText } from "../wire/mod.ts";
import { checkInteger } from "./checks.ts";
import type { Client } from "./client.ts";
import { DeliveryError } from "./delivery_error.ts";
import { firstGroupOf } from "./first_group.ts";
import type { PublishOptions } from "./publisher.ts";
import { RecentObjects } from "./recent_objects.ts";
import type { SessionSeries } from "./session_series.ts";
import type { TrackWriter, WriteOptions } from "./track_writer.ts";

/** Bytes of Objects that are kept for a new session. Past that, the session starts with the next Object. */
const REPLAY_BYTES = 64 * 2 ** 20;

/** What an Object counts as besides its payload, so that empty ones are bounded too. */
const OBJECT_BYTES = 128;

/** A track that is published on every session. */
export interface PublishedTrack extends PublishOptions {
  readonly name: string;
}

/** A call that is made again on a new session: a write, a number of datagrams that are not sent again, or a new Group. */
type Step =
  | { readonly payload: Uint8Array; readonly options?: WriteOptions }
  | { skipped: number }
  | { readonly group: Id };

/** Publishes the tracks, in this order, and announces their namespace, on every session. */
export async function publishReconnecting(
  sessions: SessionSeries,
  namespace: NamespaceText,
  tracks: readonly PublishedTrack[],
): Promise<ReconnectingWriter[]> {
  const writers = tracks.map((track) => new ReconnectingWriter(sessions, namespace, track));
  await sessions.follow(async (client) => {
    await Promise.all(writers.map((writer) => writer.join(client)));
    await client.announce(namespace);
  });
  return writers;
}

/**
 * A track that is written to every open session with the same Group and Object IDs, so that a relay can tell copies. A new
 * session gets the Group that was under way from its start, and unless the client is `live`, all that was written
 * while there was no session, up to 64 MiB. Such a client also serves its last 20 s or 8 MiB to FETCH on the new
 * session, so that a reliable subscriber can have what went to a connection that was already dead.
 */
export class ReconnectingWriter {
  readonly #sessions: SessionSeries;
  readonly #namespace: NamespaceText;
  readonly #track: PublishedTrack;
  readonly #writers = new Map<Client, TrackWriter>();
  readonly #failed = Promise.withResolvers<DeliveryError>();
  readonly #stop = new AbortController();
  #error?: DeliveryError;
  #group: Id;
  #object = 0;
  /** The Group in which `#replay` begins. */
  #replayGroup: Id;
  #replay: Step[] = [];
  /** The last Object of the track. */
  #last?: Location;
  #bytes = 0;
  /** Stands in for a store, unless the track has one or the client is `live`. */
  #recent?: RecentObjects;
  #ended = false;
  #ending?: Promise<void>;
  /** Whether `start` made it. One of `publishReconnecting` belongs to a command, whose exit must not wait for a session. */
  #started = false;
  #maxDatagramSize = 0;
  #joined = Promise.withResolvers<void>();

  /**
   * @internal
   * @ignore
   */
  constructor(sessions: SessionSeries, namespace: NamespaceText, track: PublishedTrack) {
    this.#sessions = sessions;
    this.#namespace = namespace;
    this.#track = track;
    this.#group = this.#replayGroup = firstGroupOf(track);
    this.#last = track.store?.largest;
  }

  /** Resolves once a relay has refused the track or part of it. What a session that is being replaced loses does not count. */
  get failed(): Promise<DeliveryError> {
    return this.#failed.promise;
  }

  /** The most bytes that the payload and the Properties of a datagram are sure to have room for at present. */
  get maxDatagramSize(): number {
    const sizes = [...this.#openWriters().values()].map((writer) => writer.maxDatagramSize);
    return sizes.length > 0 ? this.#maxDatagramSize = Math.min(...sizes) : this.#maxDatagramSize;
  }

  /**
   * Publishes the track on the present session and on each later one. Rejects if the first refuses it.
   * @internal
   * @ignore
   */
  async start(): Promise<void> {
    const { clock, client: { live } } = this.#sessions;
    if (!live && !this.#track.store) {
      this.#recent = new RecentObjects(clock, { group: this.#group, object: 0 });
    }
    this.#started = true;
    const later = (client: Client) =>
      this.join(client).catch((error) => {
        if (!client.isOpen) throw error;
        this.#note(client, new DeliveryError(`a new session refused the track: ${error.message}`));
      });
    await this.#sessions.establish({ first: (client) => this.join(client), later }, this.#stop.signal);
  }

  /**
   * Publishes the track on one more session.
   * @internal
   * @ignore
   */
  async join(client: Client): Promise<void> {
    const { name, store = this.#recent, ...options } = this.#track;
    // An Object from before the replay may be far behind the track, and would pass for the sign of a restart.
    const largest = this.#last && this.#last.group < this.#replayGroup ? this.#last : undefined;
    const writer = await client.publish(this.#namespace, name, {
      ...options,
      firstGroup: this.#replayGroup,
      store: store && { largest, read: (range) => store.read(range) },
    });
    writer.failed.then((error) => this.#note(client, error));
    const overflowed = this.#bytes > REPLAY_BYTES;
    writer.nextGroup(overflowed ? this.#group : this.#replayGroup);
    if (overflowed && this.#object > 0) writer.resume(this.#object);
    for (const step of this.#replay) {
      if ("payload" in step) writer.write(step.payload, step.options);
      else if ("skipped" in step) writer.skip(step.skipped);
      else writer.nextGroup(step.group);
    }
    this.#writers.set(client, writer);
    this.#maxDatagramSize = writer.maxDatagramSize;
    this.#wake();
    writer.ready().then(() => client.isOpen && this.#trimReplay(), () => {});
    if (this.#ended) await writer.end().catch((error) => this.#note(client, error));
  }

  /** Adds an Object to the present Group and returns its Location. It never waits, even while there is no session. */
  write(payload: Uint8Array, options?: WriteOptions): Location {
    this.#checkOpen();
    if (!(payload instanceof Uint8Array)) throw new TypeError("a payload must be a Uint8Array");
    for (const writer of this.#openWriters().values()) writer.write(payload, options);
    const location = this.#last = { group: this.#group, object: this.#object++ };
    if (options?.subgroup === "datagram") {
      const last = this.#replay.at(-1);
      if (last && "skipped" in last) last.skipped++;
      else this.#keep({ skipped: 1 });
      this.#recent?.omit(location);
    } else {
      const copy = new Uint8Array(payload);
      const kept = options &&
        { ...options, properties: options.properties && structuredClone(options.properties) };
      this.#keep({ payload: copy, options: kept }, copy.length);
      this.#recent?.add({ ...location, ...kept, payload: copy });
    }
    return location;
  }

  /** Ends the present Group, unless it is empty and no `id` is given. The next has that ID, or the one that follows. */
  nextGroup(id?: Id): void {
    this.#checkOpen();
    const least = this.#object > 0 ? add(this.#group, 1) : this.#group;
    const group = checkInteger(id ?? least, "a Group ID");
    if (group < least) throw new RangeError("Group IDs must increase");
    if (group === this.#group) return;
    this.#group = group;
    this.#object = 0;
    const writers = this.#openWriters();
    for (const writer of writers.values()) writer.nextGroup(group);
    if (writers.size === 0 && !this.#sessions.client.live && this.#bytes <= REPLAY_BYTES) {
      return this.#keep({ group });
    }
    this.#beginReplay();
  }

  /** Resolves once there is a session, and every connection has taken what was written. Rejects once `failed`. */
  async ready(): Promise<void> {
    do {
      await this.#whenJoined();
      for (const [client, writer] of this.#openWriters()) {
        await writer.ready().catch((error) => this.#note(client, error));
      }
      if (this.#error) throw this.#error;
    } while (this.#openWriters().size === 0);
  }

  /** Resolves once the relay has taken the track's PUBLISH or subscribes to it, on every session. */
  async demand(): Promise<void> {
    for (const [client, writer] of this.#openWriters()) await client.demand(writer);
  }

  /** Ends the track on every session, after waiting for one if there is none. Rejects once `failed`. */
  end(): Promise<void> {
    this.#ended = true;
    return this.#ending ??= this.#end();
  }

  /** What a session is lost with before the relay has confirmed the end is sent again on the next. */
  async #end(): Promise<void> {
    for (let confirmed = false; !confirmed;) {
      if (this.#started) await this.#whenJoined();
      await Promise.all([...this.#writers].map(([client, writer]) =>
        writer.end().then(() => {
          confirmed = true;
          this.#stop.abort();
        }, (error) => {
          this.#writers.delete(client);
          this.#note(client, error);
        })
      ));
      if (this.#error || !this.#started) break;
    }
    this.#stop.abort();
    if (this.#error) throw this.#error;
  }

  async #whenJoined(): Promise<void> {
    while (this.#openWriters().size === 0 && !this.#error && !this.#stop.signal.aborted) {
      if (this.#sessions.isOver) this.#fail(new DeliveryError("the session has ended, and none will follow"));
      else await Promise.race([this.#joined.promise, this.#sessions.next()]);
    }
  }

  /** Forgets the Groups that a session has taken. Sent once more, they too would pass for a restart. */
  #trimReplay(): void {
    const at = this.#replay.findLastIndex((step) => "group" in step);
    if (at < 0) return;
    const steps = this.#replay.slice(at + 1);
    this.#beginReplay();
    for (const step of steps) this.#keep(step, "payload" in step ? step.payload.length : 0);
  }

  #beginReplay(): void {
    this.#replayGroup = this.#group;
    this.#replay = [];
    this.#bytes = 0;
  }

  #keep(step: Step, bytes = 0): void {
    this.#bytes += bytes + OBJECT_BYTES;
    if (this.#bytes <= REPLAY_BYTES) this.#replay.push(step);
    else this.#replay.length = 0;
  }

  #checkOpen(): void {
    if (this.#ended) throw new TypeError("the track has ended");
    if (this.#sessions.isOver) throw new ClosedError("the session has ended");
  }

  #note(client: Client, error: DeliveryError): void {
    if (client.isOpen && !client.goingAway) this.#fail(error);
  }

  #fail(error: DeliveryError): void {
    this.#failed.resolve(this.#error ??= error);
    this.#wake();
  }

  #wake(): void {
    this.#joined.resolve();
    this.#joined = Promise.withResolvers();
  }

  #openWriters(): ReadonlyMap<Client, TrackWriter> {
    for (const client of this.#writers.keys()) if (!client.isOpen) this.#writers.delete(client);
    return this.#writers;
  }
}
