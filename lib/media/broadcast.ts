import { publishReconnecting, type ReconnectingWriter, type SessionSeries } from "../client/mod.ts";
import type { Clock, Timer } from "../clock.ts";
import { writeFragment } from "./boxes.ts";
import { CATALOG, type NamedTrack, nameTracks, writeCatalog } from "./catalog.ts";
import { type Fragment, type MediaTrack, spanOf } from "./model.ts";

/** Lower goes first. */
const PRIORITY = { catalog: 0, audio: 64, video: 128 } as const;

/** The catalog is repeated, since a relay's cache keeps nothing for long. */
const CATALOG_MS = 5000;

/** How many seconds a Group of audio lasts: with no video, and at most while it waits for a keyframe. */
const AUDIO_GROUP = { alone: 1, longest: 10 } as const;

/** Where and when to broadcast. */
export interface BroadcastOptions {
  readonly namespace: string;
  readonly tracks: readonly MediaTrack[];
  readonly clock: Clock;
}

interface TrackState {
  readonly writer: ReconnectingWriter;
  sequence: number;
  /** When its present Group began, in seconds of media. */
  began?: number;
  /** How many keyframes there had been by then. */
  keyframes: number;
}

/** Media as CMSF: a catalog, and for each track a Group per keyframe and an Object per fragment. */
export class Broadcast {
  readonly tracks: readonly NamedTrack[];
  /** The payload bytes of media so far. */
  bytes = 0;
  readonly #states = new Map<MediaTrack, TrackState>();
  /** The video track whose keyframes begin the Groups of audio too, so that a joiner gets both from one time. */
  readonly #leader?: MediaTrack;
  readonly #writers: readonly ReconnectingWriter[];
  #keyframes = 0;
  #timer?: Timer;
  #ended = false;

  private constructor(tracks: readonly NamedTrack[], writers: readonly ReconnectingWriter[], clock: Clock) {
    this.tracks = tracks;
    this.#writers = writers;
    this.#leader = tracks.find(({ track }) => track.kind === "video")?.track;
    tracks.forEach(({ track }, at) =>
      this.#states.set(track, { writer: writers[at]!, sequence: 0, keyframes: 0 })
    );
    const catalog = writeCatalog(tracks);
    const repeat = () => {
      writers.at(-1)!.nextGroup();
      writers.at(-1)!.write(catalog);
      this.#timer = clock.after(CATALOG_MS, repeat);
    };
    repeat();
  }

  /** Publishes the tracks and their catalog. */
  static async open(
    reconnecting: SessionSeries,
    { namespace, tracks, clock }: BroadcastOptions,
  ): Promise<Broadcast> {
    const named = nameTracks(tracks);
    const writers = await publishReconnecting(reconnecting, namespace, [
      ...named.map(({ name, track }) => ({ name, priority: PRIORITY[track.kind] })),
      { name: CATALOG, priority: PRIORITY.catalog },
    ]);
    return new Broadcast(named, writers, clock);
  }

  /** Resolves once the relay has refused part of a track, which `end` then rejects for. */
  get failed(): Promise<unknown> {
    return Promise.race(this.#writers.map((writer) => writer.failed));
  }

  /** Sends a fragment, cut at each keyframe inside it. Video before the first keyframe is of no use to anyone. */
  write({ track, samples }: Fragment): void {
    let from = 0;
    for (let to = 1; to <= samples.length && !this.#ended; to++) {
      if (to < samples.length && !(track.kind === "video" && samples[to]!.key)) continue;
      this.#send({ track, samples: samples.slice(from, to) });
      from = to;
    }
  }

  /** Ends every track. */
  async end(): Promise<void> {
    this.#ended = true;
    this.#timer?.cancel();
    const endings = this.#writers.map((writer) => writer.end());
    // The other tracks are ended properly even if one has failed.
    await Promise.allSettled(endings);
    await Promise.all(endings);
  }

  #send(fragment: Fragment): void {
    const state = this.#states.get(fragment.track)!;
    if (this.#beginsGroup(fragment, state)) {
      if (fragment.track === this.#leader) this.#keyframes++;
      state.writer.nextGroup();
      state.began = spanOf(fragment).start;
      state.keyframes = Math.max(1, this.#keyframes);
    }
    if (state.began === undefined) return;
    const payload = writeFragment(fragment, 1, ++state.sequence);
    state.writer.write(payload);
    this.bytes += payload.length;
  }

  #beginsGroup(fragment: Fragment, { began = -Infinity, keyframes }: TrackState): boolean {
    if (fragment.track.kind === "video") return fragment.samples[0]!.key;
    const limit = this.#leader ? AUDIO_GROUP.longest : AUDIO_GROUP.alone;
    return keyframes < this.#keyframes || spanOf(fragment).start - began >= limit;
  }
}
