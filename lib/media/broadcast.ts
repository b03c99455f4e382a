import { publishReconnecting, type ReconnectingWriter, type SessionSeries } from "../client/mod.ts";
import type { Clock, Timer } from "../clock.ts";
import { CATALOG, type NamedTrack, nameTracks, writeCatalog } from "./catalog.ts";
import { writeChunk } from "./cmaf.ts";
import { type Frame, type MediaTrack, spanOf } from "./model.ts";
import { PeakMeter } from "./peak_meter.ts";

/** Lower goes first. */
const PRIORITY = { catalog: 0, audio: 64, video: 128 } as const;

/** The catalog is repeated, since a relay's cache keeps nothing for long. */
const CATALOG_MS = 5000;

/** How many seconds a Group of audio lasts: with no video, and at most while it waits for a keyframe. */
const AUDIO_GROUP = { alone: 1, longest: 10 } as const;

/** Key frames of two renditions are at the same time if they are closer than this many seconds. */
const SAME_TIME = 0.02;

/** How many key frames one rendition may be ahead of another. */
const KEPT_KEYS = 64;

/** The catalog's bitrates are revised once a track has exceeded its own by this factor. */
const OUTGROWN = 1.25;

/** Where and when to broadcast. */
export interface BroadcastOptions {
  /** By default the time, so that IDs go upwards across a restart. */
  readonly firstGroup?: number;
  readonly namespace: string;
  readonly tracks: readonly MediaTrack[];
  readonly clock: Clock;
}

interface TrackState {
  readonly writer: ReconnectingWriter;
  sequence: number;
  readonly meter: PeakMeter;
  /** For video, the ID of its present Group. */
  group: number;
  /** For audio, when its present Group began, in seconds of media. */
  began: number;
  /** How many keyframes there had been by then. */
  keyframes: number;
}

/** Media as CMSF: a catalog, and for each track a Group per keyframe and an Object per frame. */
export class Broadcast {
  readonly tracks: readonly NamedTrack[];
  /** The payload bytes of media so far. */
  bytes = 0;
  readonly #states = new Map<MediaTrack, TrackState>();
  /** The video track whose keyframes begin the Groups of audio too, so that a joiner gets both from one time. */
  readonly #leader?: MediaTrack;
  readonly #writers: readonly ReconnectingWriter[];
  readonly #firstGroup: number;
  /** The latest Groups of video, and when each is first shown, in seconds. */
  readonly #keys: { readonly time: number; readonly group: number }[] = [];
  #keyframes = 0;
  #timer?: Timer;
  #ended = false;

  private constructor(
    tracks: readonly NamedTrack[],
    writers: readonly ReconnectingWriter[],
    { clock, firstGroup }: { clock: Clock; firstGroup: number },
  ) {
    this.#firstGroup = firstGroup;
    this.tracks = tracks;
    this.#writers = writers;
    this.#leader = tracks.find(({ track }) => track.format.kind === "video")?.track;
    tracks.forEach(({ track }, at) =>
      this.#states.set(track, {
        writer: writers[at]!,
        meter: new PeakMeter(),
        sequence: 0,
        group: -1,
        began: -Infinity,
        keyframes: 0,
      })
    );
    const repeat = () => {
      this.#reviseBitrates();
      writers.at(-1)!.nextGroup();
      writers.at(-1)!.write(writeCatalog(tracks));
      this.#timer = clock.after(CATALOG_MS, repeat);
    };
    repeat();
  }

  /** Publishes the tracks and their catalog. */
  static async open(
    reconnecting: SessionSeries,
    { namespace, tracks, clock, firstGroup = Date.now() }: BroadcastOptions,
  ): Promise<Broadcast> {
    const named = nameTracks(tracks);
    const writers = await publishReconnecting(reconnecting, namespace, [
      ...named.map(({ name, track }) => ({ name, priority: PRIORITY[track.format.kind], firstGroup })),
      { name: CATALOG, priority: PRIORITY.catalog, firstGroup },
    ]);
    return new Broadcast(named, writers, { clock, firstGroup });
  }

  /** Resolves once the relay has refused part of a track, which `end` then rejects for. */
  get failed(): Promise<unknown> {
    return Promise.race(this.#writers.map((writer) => writer.failed));
  }

  /** Sends a frame as an Object. Each track must begin with a key frame. */
  write(frame: Frame): void {
    if (this.#ended) return;
    const state = this.#states.get(frame.track)!;
    const { start, end } = spanOf(frame);
    if (frame.track.format.kind === "audio") this.#groupSound(start, state);
    else if (frame.key) this.#groupPictures(frame, state);
    const payload = writeChunk(frame, 1, ++state.sequence);
    state.writer.write(payload);
    state.meter.add(start, end - start, frame.data.length);
    this.bytes += payload.length;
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

  /** Renditions give the same ID to Groups that begin at the same time, as CMSF asks (section 3.2). */
  #groupPictures({ track, time, delay, duration }: Frame, state: TrackState): void {
    const shown = (time + delay) / track.timescale;
    const near = Math.min(duration / track.timescale / 2, SAME_TIME);
    let key = this.#keys.find(({ time, group }) => group > state.group && Math.abs(time - shown) < near);
    if (!key) {
      key = { time: shown, group: (this.#keys.at(-1)?.group ?? this.#firstGroup - 1) + 1 };
      if (this.#keys.push(key) > KEPT_KEYS) this.#keys.shift();
    }
    state.writer.nextGroup(state.group = key.group);
    if (track === this.#leader) this.#keyframes++;
  }

  #groupSound(start: number, state: TrackState): void {
    const limit = this.#leader ? AUDIO_GROUP.longest : AUDIO_GROUP.alone;
    if (state.keyframes >= this.#keyframes && start - state.began < limit) return;
    state.writer.nextGroup();
    state.began = start;
    state.keyframes = Math.max(1, this.#keyframes);
  }

  /** The catalog changes seldom, since a player may start over for it, and for all tracks at once, so that their order holds. */
  #reviseBitrates(): void {
    const peaks = this.tracks.map(({ track }) => this.#states.get(track)!.meter.peak);
    if (!this.tracks.some(({ bitrate }, at) => peaks[at]! > bitrate * OUTGROWN)) return;
    this.tracks.forEach((named, at) => named.bitrate = Math.max(named.bitrate, peaks[at]!));
  }
}
