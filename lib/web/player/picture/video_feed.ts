/** One rendition as it arrives. */

import { Net } from "@moq/watch";
import type { ReceivedObject } from "../../../client/api.ts";
import type { Id, NamespaceText } from "../../../wire/mod.ts";
import type { Rendition } from "../catalog.ts";
import { Feed } from "../feed.ts";
import { chunkReader } from "../frames.ts";

/** A Group has lost its tail if the next begins this long after its last frame, and this many usual steps. */
const CUT_TAIL = { ms: 200, steps: 3 } as const;

/** Options of {@linkcode VideoFeed}. */
export interface VideoFeedOptions {
  readonly namespace: NamespaceText;
  readonly priority: number;
  /** Where its frames go. Without it the rendition is only tried, from its next Object on. */
  readonly track?: Net.Track.Producer;
  /** Told the timestamp of each live frame, in milliseconds. */
  arrived?(timestamp: number): void;
}

/** Passes on the frames that can be decoded: those of each Group up to its first hole. */
export class VideoFeed extends Feed {
  /** The newest timestamp that has arrived, in milliseconds. */
  newest?: number;
  /** When a frame was last passed on. */
  passedAt = -Infinity;
  readonly #options: VideoFeedOptions;
  readonly #read: ReturnType<typeof chunkReader>;
  #group?: { readonly id: Id; next: Id; whole: boolean };
  #output?: Net.Group.Producer;
  #cut = false;
  /** About the longest recent time from one frame to the next, within a Group. */
  #usualStep = 0;

  constructor({ name, config }: Rendition, options: VideoFeedOptions) {
    const { namespace, priority, track } = options;
    const start = track ? "current-group" : "next-object";
    super({
      namespace,
      name,
      priority,
      start,
      ordered: true,
      take: (object, live) => this.#take(object, live),
    });
    this.#options = options;
    this.#read = chunkReader(config);
  }

  /** Whether a Group has had a hole or lost its tail since the last call. */
  takeCut(): boolean {
    const cut = this.#cut;
    this.#cut = false;
    return cut;
  }

  #take({ group: id, object, payload }: ReceivedObject, live: boolean): void {
    const { track, arrived } = this.#options;
    if (track?.closed.peek() !== undefined) return;
    const chunks = this.#read(payload);
    const frames = chunks.flatMap(({ frames }) => frames);
    if (this.#group?.id !== id) {
      this.#output?.close();
      this.#output = object === 0 && frames.length > 0 ? track?.appendGroup() : undefined;
      this.#group = { id, next: this.#group ? 0 : object, whole: object === 0 };
    }
    const group = this.#group;
    if (object !== group.next) [this.#cut, group.whole] = [true, false];
    group.next = Number(object) + 1;
    if (frames.length === 0) return;
    this.#advance(frames.at(-1)!.timestamp / 1000, { beginsGroup: object === 0 && live });
    if (!group.whole) return;
    if (live) arrived?.(frames[0]!.timestamp / 1000);
    this.passedAt = performance.now();
    for (const { payload, frames } of chunks) {
      this.#output?.writeFrame({
        payload,
        timestamp: Net.Time.Timestamp.fromMicros(Math.max(0, frames[0]!.timestamp)),
      });
    }
  }

  /** A Group that has lost its tail has no hole in its IDs, but leaves one in time before the next. */
  #advance(timestamp: number, { beginsGroup }: { beginsGroup: boolean }): void {
    const step = Math.abs(timestamp - (this.newest ?? timestamp));
    if (!beginsGroup) this.#usualStep = Math.max(step, 0.9 * this.#usualStep);
    else if (this.#usualStep > 0 && step > CUT_TAIL.ms && step > CUT_TAIL.steps * this.#usualStep) {
      this.#cut = true;
    }
    this.newest = timestamp;
  }
}
