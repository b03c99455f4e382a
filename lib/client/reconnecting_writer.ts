import type { Client } from "./client.ts";
import type { DeliveryError } from "./delivery_error.ts";
import type { NamespaceText } from "../wire/mod.ts";
import type { ReconnectingClient } from "./reconnecting_client.ts";
import type { TrackWriter } from "./track_writer.ts";

/** Bytes of the present Group that are kept for a new session. Past that, the session starts at the next Group. */
const REPLAY_BYTES = 64 * 2 ** 20;

/** What an Object counts as besides its payload, so that empty ones are bounded too. */
const OBJECT_BYTES = 128;

/** A track for {@linkcode publishReconnecting}. */
export interface PublishedTrack {
  readonly name: string;
  readonly priority?: number;
}

/** Publishes the tracks, in this order, and announces their namespace, on every session of the ReconnectingClient. */
export async function publishReconnecting(
  reconnecting: ReconnectingClient,
  namespace: NamespaceText,
  tracks: readonly PublishedTrack[],
): Promise<ReconnectingWriter[]> {
  const writers = tracks.map((track) => new ReconnectingWriter(namespace, track));
  await reconnecting.follow(async (client) => {
    await Promise.all(writers.map((writer) => writer.join(client)));
    await client.announce(namespace);
  });
  return writers;
}

/**
 * A track that is written to every open session with the same Group and Object IDs, so that a relay can tell
 * copies. A new session gets the present Group from its start, and an old one is left with no End of Track.
 */
export class ReconnectingWriter {
  readonly #namespace: NamespaceText;
  readonly #track: PublishedTrack;
  readonly #writers = new Map<Client, { readonly writer: TrackWriter; inStep: boolean }>();
  readonly #failed = Promise.withResolvers<DeliveryError>();
  #error?: DeliveryError;
  #group = Date.now();
  #replay: Uint8Array[] = [];
  #bytes = 0;
  #ended = false;
  #joined = Promise.withResolvers<void>();

  constructor(namespace: NamespaceText, track: PublishedTrack) {
    this.#namespace = namespace;
    this.#track = track;
  }

  /** Resolves once a relay has refused part of the track. What a session that is being replaced loses does not count. */
  get failed(): Promise<DeliveryError> {
    return this.#failed.promise;
  }

  /** Publishes the track on one more session. */
  async join(client: Client): Promise<void> {
    const { name, priority } = this.#track;
    const writer = await client.publish(this.#namespace, name, { priority });
    writer.failed.then((error) => this.#note(client, error));
    writer.nextGroup(this.#group);
    for (const payload of this.#replay) writer.write(payload);
    this.#writers.set(client, { writer, inStep: this.#bytes <= REPLAY_BYTES });
    this.#joined.resolve();
    this.#joined = Promise.withResolvers();
    if (this.#ended) await writer.end().catch((error) => this.#note(client, error));
  }

  /** Adds an Object to the present Group. It never waits, even while there is no session. */
  write(payload: Uint8Array): void {
    for (const { writer, inStep } of this.#openWriters().values()) if (inStep) writer.write(payload);
    this.#bytes += payload.length + OBJECT_BYTES;
    if (this.#bytes <= REPLAY_BYTES) this.#replay.push(payload);
    else this.#replay.length = 0;
  }

  /** Ends the present Group, unless it is empty. */
  nextGroup(): void {
    if (this.#bytes === 0) return;
    this.#group++;
    this.#replay = [];
    this.#bytes = 0;
    for (const each of this.#openWriters().values()) {
      each.writer.nextGroup(this.#group);
      each.inStep = true;
    }
  }

  /** Resolves once there is a session, and every connection has taken what was written. Rejects once `failed`. */
  async ready(): Promise<void> {
    do {
      if (this.#openWriters().size === 0) await this.#joined.promise;
      for (const [client, { writer }] of this.#openWriters()) {
        await writer.ready().catch((error) => this.#note(client, error));
      }
      if (this.#error) throw this.#error;
    } while (this.#openWriters().size === 0);
  }

  /** As {@linkcode Client.demand}, on every session. */
  async demand(): Promise<void> {
    for (const [client, { writer }] of this.#openWriters()) await client.demand(writer);
  }

  /** Ends the track on every session. Rejects once `failed`. */
  async end(): Promise<void> {
    this.#ended = true;
    await Promise.all(
      [...this.#writers].map(([client, { writer }]) =>
        writer.end().catch((error) => this.#note(client, error))
      ),
    );
    if (this.#error) throw this.#error;
  }

  #note(client: Client, error: DeliveryError): void {
    if (client.isOpen && !client.goingAway) this.#failed.resolve(this.#error ??= error);
  }

  #openWriters(): ReadonlyMap<Client, { readonly writer: TrackWriter; inStep: boolean }> {
    for (const client of this.#writers.keys()) if (!client.isOpen) this.#writers.delete(client);
    return this.#writers;
  }
}
