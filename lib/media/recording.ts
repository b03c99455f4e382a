import type { ReceivedObject } from "../client/mod.ts";
import { compare, type Location, successor } from "../wire/mod.ts";
import { writeFragment, writeHeader } from "./boxes.ts";
import { memoryBytes } from "./bytes.ts";
import { readFragments } from "./fragments.ts";
import { MediaError, type MediaTrack } from "./model.ts";

/** A step back of more seconds than this is no encoder's rounding. */
const RESTART = 0.25;

/** CMSF tracks as one fragmented MP4. */
export class Recording {
  readonly #tracks: readonly MediaTrack[];
  /** Each track's last Object that was written. */
  readonly #last = new Map<MediaTrack, Location & { readonly time: number }>();
  #sequence = 0;

  constructor(tracks: readonly MediaTrack[]) {
    this.#tracks = tracks;
  }

  /** What the MP4 begins with. */
  get header(): Uint8Array {
    return writeHeader(this.#tracks);
  }

  /** Whether it has no frame yet. */
  get isEmpty(): boolean {
    return this.#sequence === 0;
  }

  /** The Object's part of the MP4. It has none if it is late, or is video that needs a frame that is missing. */
  async add(
    track: MediaTrack,
    object: Pick<ReceivedObject, "group" | "object" | "payload">,
  ): Promise<Uint8Array[]> {
    const last = this.#last.get(track);
    if (last && compare(object, last) <= 0) return [];
    const fragments = await Array.fromAsync(readFragments(memoryBytes(object.payload), [track]))
      .catch((error) => {
        if (!(error instanceof MediaError)) throw error;
        throw new MediaError(
          `Object ${object.group}:${object.object} of the ${track.kind}: ${error.message}`,
        );
      });
    const follows = last && compare(successor(last), object) === 0;
    if (!follows && !fragments[0]?.samples[0]?.key) return [];
    const time = fragments[0]?.samples[0]?.time ?? last!.time;
    if (last && time < last.time - RESTART * track.timescale) {
      throw new MediaError("the broadcast has begun again, and one MP4 cannot go back in time");
    }
    this.#last.set(track, { group: object.group, object: object.object, time });
    const id = this.#tracks.indexOf(track) + 1;
    return fragments.map((fragment) => writeFragment(fragment, id, ++this.#sequence));
  }
}
