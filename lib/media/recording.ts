import { Buffer } from "node:buffer";
import type { ReceivedObject } from "../client/mod.ts";
import { compare, type Location, successor } from "../wire/mod.ts";
import { toTrack, writeChunk, writeHeader } from "./cmaf.ts";
import { type Format, type Frame, MediaError, type MediaTrack, type Offer, type Packet } from "./model.ts";
import { needsKeyFrame } from "./samples.ts";
import { Timeline } from "./timeline.ts";

/** The frames of each track that the MP4 waits for, which show how far pictures are reordered. */
const OPENING_FRAMES = 8;

/** The seconds of one track after which the MP4 begins without waiting for the others. */
const LONGEST_OPENING = 5;

/** How far a track has been received. */
interface Progress {
  /** The last Object that was taken, unless the track has started over since. */
  last?: Location;
  restarted?: boolean;
}

/** Whether one MP4 track can hold both formats. Codecs that have no description tell their picture size in the stream. */
export function isSameFormat(a: Format, b: Format): boolean {
  const essence = (format: Format) =>
    [
      format.config.codec.slice(0, 3),
      Buffer.from(format.config.description as Uint8Array ?? []).toString("hex"),
      format.kind === "audio" && [format.config.sampleRate, format.config.numberOfChannels],
    ].join();
  return essence(a) === essence(b);
}

/** Tracks of a broadcast as one fragmented MP4, which begins at 0. When the publisher's times go back, the MP4's go on. */
export class Recording {
  readonly #offers: readonly Offer[];
  readonly #progress: Progress[];
  readonly #notify: (text: string) => void;
  /** The packets that wait for the MP4 to begin. */
  readonly #opening: Packet[] = [];
  readonly #ids = new Map<MediaTrack, number>();
  #timeline?: Timeline;
  #sequence = 0;
  /** The calls so far, which take turns so that the MP4's parts come out in order. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(offers: readonly Offer[], notify: (text: string) => void) {
    this.#offers = offers;
    this.#progress = offers.map(() => ({}));
    this.#notify = notify;
  }

  /** Whether it has no frame yet. */
  get isEmpty(): boolean {
    return this.#sequence === 0;
  }

  /** The track's next Objects are a new publisher's, and may have lower IDs. */
  restart(offer: Offer): void {
    this.#progress[this.#offers.indexOf(offer)] = { restarted: true };
  }

  /** The parts of the MP4 that the Object completes. It is left out if it is late, or needs a frame that is missing. */
  add(offer: Offer, object: Pick<ReceivedObject, "group" | "object" | "payload">): Promise<Uint8Array[]> {
    return this.#inTurn(async () => {
      const track = this.#offers.indexOf(offer);
      const { last, restarted } = this.#progress[track]!;
      if (last && compare(object, last) <= 0) return [];
      const unpacked = await offer.unpack(object).catch((error) => {
        if (!(error instanceof MediaError)) throw error;
        throw new MediaError(`Object ${object.group}:${object.object} of ${offer.name}: ${error.message}`);
      });
      const follows = last && compare(successor(last), object) === 0;
      if (!follows && !unpacked[0]?.key) return [];
      this.#progress[track] = { last: { group: object.group, object: object.object } };
      const packets = unpacked.map((packet, at) => ({ ...packet, track, restart: restarted && at === 0 }));
      if (this.#timeline) return this.#write(packets.flatMap((packet) => this.#timeline!.place(packet)));
      for (const packet of packets) this.#opening.push(packet);
      return this.#canBegin() ? await this.#begin() : [];
    });
  }

  /** The parts of the MP4 that were still waiting. */
  flush(): Promise<Uint8Array[]> {
    return this.#inTurn(async () => {
      const parts = !this.#timeline && this.#opening.length > 0 ? await this.#begin() : [];
      return [...parts, ...this.#write(this.#timeline?.flush() ?? [])];
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  #canBegin(): boolean {
    const lists = this.#offers.map((_, at) => this.#opening.filter(({ track }) => track === at));
    return lists.every(({ length }) => length >= OPENING_FRAMES) ||
      lists.some((list) => list.length > 0 && Math.abs(list.at(-1)!.time - list[0]!.time) >= LONGEST_OPENING);
  }

  async #begin(): Promise<Uint8Array[]> {
    const opening = this.#opening.splice(0);
    const tracks = new Map<number, MediaTrack>();
    for (const [at, { name, format }] of this.#offers.entries()) {
      const keyFrame = opening.find(({ track }) => track === at)?.data;
      if (keyFrame || !needsKeyFrame(format)) tracks.set(at, await toTrack(format, keyFrame));
      else this.#notify(`leaving out ${name}, which has sent no frame`);
    }
    for (const track of tracks.values()) this.#ids.set(track, this.#ids.size + 1);
    const header = await writeHeader([...tracks.values()].map(({ format }) => format));
    const timeline = this.#timeline = new Timeline(tracks, { opening, fromZero: true, patient: true });
    return [header, ...this.#write(opening.flatMap((packet) => timeline.place(packet)))];
  }

  #write(frames: readonly Frame[]): Uint8Array[] {
    return frames.map((frame) => writeChunk(frame, this.#ids.get(frame.track)!, ++this.#sequence));
  }
}
