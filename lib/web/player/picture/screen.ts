/** Decoding and painting, which are `@moq/watch`'s. It is given tracks in memory and the player's clock. */

import { type Broadcast, Net, Signals, Sync, Video } from "@moq/watch";
import type { Programme } from "../catalog.ts";
import type { Playhead } from "../playhead.ts";

/** A frame that is further ahead than this is of a timeline that has been left, and is not waited for. */
const MAX_WAIT_MS = 5000;

/** How often a waiting frame looks at the playhead, which may jump. */
const LOOK_MS = 100;

/** A frame is handed over this early, since it is painted at the next refresh and seen at the one after. */
const PAINT_MS = 20;

/** What a {@linkcode Screen} shows, and where. */
export interface ScreenOptions {
  readonly canvas: HTMLCanvasElement;
  readonly programme: Programme;
  readonly playhead: Playhead;
  /** Fills a rendition's track, from now until the track is closed. */
  supply(name: string, track: Net.Track.Producer): void;
}

/** The library's own clock anchors on the quickest frame ever, and its sound does not follow it. */
class PlayheadSync extends Sync {
  readonly #playhead: Playhead;

  constructor(playhead: Playhead) {
    super({ latency: Net.Time.Milli(MAX_WAIT_MS) });
    this.#playhead = playhead;
  }

  override received(): void {}

  override async wait(timestamp: number): Promise<void> {
    // A hidden page's timers may be a second or a minute apart, and a decoder stalls while its frames are held.
    while (!document.hidden) {
      const early = timestamp - PAINT_MS - (this.#playhead.at(performance.now()) ?? timestamp);
      if (early < 2 || early > MAX_WAIT_MS) return;
      await new Promise((resolve) => setTimeout(resolve, Math.min(early, LOOK_MS)));
    }
  }
}

/** Shows one rendition, and changes to another once that has caught up. */
export class Screen {
  /** When a new frame was last due to be shown. */
  shownAt = -Infinity;
  readonly #target = new Signals.Signal<Video.Target | undefined>(undefined);
  readonly #parts: { close(): void }[];
  readonly #decoder: Video.Decoder;

  constructor(name: string, { canvas, programme, playhead, supply }: ScreenOptions) {
    const renditions = Object.fromEntries(programme.renditions.map(({ name, config }) => [name, config]));
    const tracks = {
      track: (name: string) => ({
        subscribe() {
          const track = new Net.Track.Producer(name).accept();
          const subscriber = track.subscribe();
          subscriber.closed.then(() => track.close());
          supply(name, track);
          return subscriber;
        },
      }),
    };
    // These are all the members of a Broadcast that the video classes use.
    const broadcast = {
      out: {
        catalog: new Signals.Signal({
          video: { renditions, rotation: programme.rotation, flip: programme.flip },
        }),
      },
      relativeBroadcast: () => tracks,
    } as unknown as Broadcast;
    this.#target.set({ name });
    const sync = new PlayheadSync(playhead);
    const source = new Video.Source({
      broadcast,
      target: this.#target,
      supported: () => Promise.resolve(true),
    });
    const decoder = this.#decoder = new Video.Decoder(source, sync, { enabled: true });
    this.#parts = [decoder, source, sync];
    decoder.out.frame.subscribe((frame) => {
      if (!frame) return;
      // Without a frame the renderer paints black, over the picture that was there before a pause or a restart.
      if (this.shownAt === -Infinity) {
        this.#parts.unshift(new Video.Renderer(decoder, { canvas, visible: "always" }));
      }
      this.shownAt = performance.now();
    });
  }

  /** The timestamp of the frame that is shown, in milliseconds. */
  get timestamp(): number | undefined {
    return this.#decoder.out.timestamp.peek();
  }

  show(name: string): void {
    this.#target.set({ name });
  }

  close(): void {
    for (const part of this.#parts) part.close();
  }
}
