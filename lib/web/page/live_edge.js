// @ts-check
/** Keeps a playhead close to the newest media, and carries it over the holes that shedding leaves. */

import { WEBKIT } from "./engine.js";

/** Seconds of media to keep in hand. */
const CUSHION = 0.3;

/** With more than this to spare, playback speeds up; with more than that, it jumps. */
const [HURRY, JUMP] = [0.6, 1.5];

/** What is spare is the least that was in hand over this many looks, so that long fragments cause no jumps. */
const LOOKS = 20;

/** A playhead this close to the end of its media has stopped. */
const BRINK = 0.1;

/** A seek aims this far into a range, since the browser rounds the time. */
const INSIDE = 0.001;

/**
 * Whether it is paused with a frame in hand. Without one, autoplay has not begun: the playhead may be where only
 * one track has started. `played` does not tell, since Chromium counts the first position as played.
 * @param {HTMLVideoElement} video
 */
export function atRest(video) {
  return video.paused && video.readyState >= video.HAVE_CURRENT_DATA;
}

/** Steers one video element. */
export class LiveEdge {
  #video;
  /** @type {number[]} */
  #inHand = [];
  /** Where decoding last began. Audio plays on through a hole in the video, so the playhead does not tell. */
  #landed = 0;

  /** @param {HTMLVideoElement} video */
  constructor(video) {
    this.#video = video;
    video.addEventListener("seeking", () => {
      this.#landed = video.currentTime;
      this.#inHand = [];
    });
    video.addEventListener("emptied", () => this.#landed = 0);
  }

  /** To be called about ten times a second. */
  steer() {
    const video = this.#video;
    const { buffered, currentTime: now } = video;
    const ranges = Array.from({ length: buffered.length }, (_, index) => (
      { start: buffered.start(index), end: buffered.end(index) }
    )).filter(({ end }) => end > this.#landed);
    const [present, next] = ranges;
    const newest = ranges.at(-1);
    if (!present || !newest || atRest(video)) return;

    const ahead = present.start > now ? present : now > present.end - BRINK ? next : undefined;
    if (ahead) {
      video.currentTime = Math.max(ahead.start + INSIDE, Math.min(now, ahead.end - CUSHION));
      return;
    }
    this.#inHand = [...this.#inHand.slice(1 - LOOKS), newest.end - now];
    const spare = this.#inHand.length === LOOKS ? Math.min(...this.#inHand) : 0;
    if (spare > JUMP) video.currentTime = Math.max(newest.start + INSIDE, now + spare - CUSHION);
    // WebKitGTK pauses to change its speed, and may stay paused.
    else if (spare > HURRY && !WEBKIT) video.playbackRate = 1.1;
    else if (newest.end - now < HURRY - BRINK) video.playbackRate = 1;
  }
}
