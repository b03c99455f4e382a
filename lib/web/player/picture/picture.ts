/** The picture of a broadcast: which rendition is received, and its way to the screen. */

import type { Client } from "../../../client/api.ts";
import type { NamespaceText } from "../../../wire/mod.ts";
import { Adaptation, type Health } from "../adaptation.ts";
import type { Programme } from "../catalog.ts";
import type { Playhead } from "../playhead.ts";
import { Screen } from "./screen.ts";
import { VideoFeed } from "./video_feed.ts";

/** The subscriber's priority of the lowest rendition. Each higher one goes later, and sound goes before all. */
const PRIORITY = 100;

/** A decoder that is fed for this long and shows nothing has failed, or waits for timestamps that will not come. */
const STUCK_MS = 2000;

/** A rendition that the screen has not been asking for over this time has lost its decoder. */
const ABANDONED_MS = 1000;

/** Timestamps that go back by this much are of another encoder. */
const REWIND_MS = 1000;

/** A decoder that is this far behind what it has been fed is too slow, and skips ahead. It is judged once in `every`. */
const OVERLOAD = { behind: 3000, every: 10_000 } as const;

/** How long the quickest arrival counts as the live edge of a broadcast without sound. */
const EDGE_MS = 10_000;

/** Options of {@linkcode Picture}. */
export interface PictureOptions {
  readonly namespace: NamespaceText;
  readonly programme: Programme;
  readonly canvas: HTMLCanvasElement;
  readonly playhead: Playhead;
  /** The name of the rendition to begin with. By default the highest. */
  readonly first?: string;
}

/** Receives and shows video, whatever becomes of the sound. */
export class Picture {
  readonly #options: PictureOptions;
  readonly #adaptation: Adaptation;
  /** The feeds that the screen has asked for. During a change there are two. */
  readonly #feeds = new Map<VideoFeed, number>();
  #screen: Screen;
  #trial?: VideoFeed;
  #client?: Client;
  #level: number;
  /** Since when frames have been passed on and none shown. */
  #fedSince?: number;
  #screenSince = 0;
  /** When the wanted rendition last had a feed, or the screen was made. */
  #suppliedAt = 0;
  #edge = { transit: Infinity, at: 0 };

  constructor(options: PictureOptions) {
    const { renditions } = options.programme;
    const first = renditions.findIndex(({ name }) => name === options.first);
    this.#options = options;
    this.#level = first < 0 ? renditions.length - 1 : first;
    this.#adaptation = new Adaptation(renditions.length, { level: this.#level, now: performance.now() });
    this.#screen = this.#newScreen();
  }

  /** The name of the rendition that is wanted. */
  get rendition(): string {
    return this.#options.programme.renditions[this.#level]!.name;
  }

  /** When a new frame was last shown. */
  get shownAt(): number {
    return this.#screen.shownAt;
  }

  /** The timestamp of that frame. */
  get timestamp(): number | undefined {
    return this.#screen.timestamp;
  }

  attach(client: Client): void {
    this.#client = client;
    for (const feed of [...this.#feeds.keys(), this.#trial]) feed?.attach(client);
  }

  /** Must be called a few times a second, with the newest timestamp of the sound if that is being received. */
  review(now: number, sound: number | undefined): void {
    const feed = [...this.#feeds].findLast(([, level]) => level === this.#level)?.[0];
    if (!feed) {
      // At a decoder's error `@moq/watch` closes the track, and never asks for it again.
      if (now - this.#suppliedAt > ABANDONED_MS) this.#restart();
      return;
    }
    this.#suppliedAt = now;
    // Measured against the sound, a publisher's pause is not taken for a slow link.
    const edge = sound ?? (this.#edge.transit === Infinity ? undefined : now - this.#edge.transit);
    const healthOf = (feed: VideoFeed): Health => ({
      cut: feed.takeCut(),
      behind: edge === undefined ? undefined : edge - (feed.newest ?? -Infinity),
    });
    const overloaded = now - this.#screenSince > OVERLOAD.every && now - this.shownAt < STUCK_MS &&
      feed.newest! - this.timestamp! > OVERLOAD.behind;
    const health = healthOf(feed);
    this.#adaptation.review(
      now,
      { ...health, cut: health.cut || overloaded },
      this.#trial && healthOf(this.#trial),
    );
    this.#follow();
    if (overloaded || this.#hasFailed(now, feed)) this.#restart();
  }

  close(): void {
    this.#screen.close();
    for (const feed of [...this.#feeds.keys(), this.#trial]) feed?.close();
  }

  #follow(): void {
    const { level, trying } = this.#adaptation;
    const { namespace, programme } = this.#options;
    if (trying && !this.#trial) {
      this.#trial = new VideoFeed(programme.renditions[level + 1]!, {
        namespace,
        priority: PRIORITY + level + 1,
      });
      if (this.#client) this.#trial.attach(this.#client);
    } else if (!trying) {
      this.#trial?.close();
      this.#trial = undefined;
    }
    if (level === this.#level) return;
    this.#level = level;
    // The screen would keep a higher rendition until the lower has caught up, which the link has no room for.
    for (const [feed, its] of this.#feeds) if (its > level) feed.close();
    this.#screen.show(this.rendition);
  }

  /** Whether the decoder takes frames and shows none of them, which `@moq/watch` does not recover from. */
  #hasFailed(now: number, feed: VideoFeed): boolean {
    if (this.#fedSince === undefined || this.shownAt > this.#fedSince) {
      this.#fedSince = feed.passedAt > this.shownAt ? now : undefined;
    }
    const stuck = this.#fedSince !== undefined && feed.passedAt - this.#fedSince > STUCK_MS;
    const rewound = this.#feeds.size === 1 && this.timestamp! - feed.newest! > REWIND_MS;
    return stuck || rewound;
  }

  #restart(): void {
    this.#screen.close();
    this.#screen = this.#newScreen();
    this.#fedSince = undefined;
    this.#edge.transit = Infinity;
  }

  #newScreen(): Screen {
    const { namespace, programme, playhead } = this.#options;
    this.#screenSince = this.#suppliedAt = performance.now();
    return new Screen(this.rendition, {
      ...this.#options,
      supply: (name, track) => {
        const level = programme.renditions.findIndex((each) => each.name === name);
        const feed = new VideoFeed(programme.renditions[level]!, {
          namespace,
          track,
          priority: PRIORITY + level,
          arrived: (timestamp) => {
            const now = performance.now();
            playhead.arrived("video", timestamp, { now });
            const transit = now - timestamp;
            if (transit <= this.#edge.transit || now - this.#edge.at > EDGE_MS) {
              this.#edge = { transit, at: now };
            }
          },
        });
        this.#feeds.set(feed, level);
        if (this.#client) feed.attach(this.#client);
        track.closed.then(() => {
          feed.close();
          this.#feeds.delete(feed);
        });
      },
    });
  }
}
