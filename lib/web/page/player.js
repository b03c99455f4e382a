// @ts-check
/** Plays one broadcast with Shaka Player, and starts again whenever that stops. */

import { dial, Unplayable } from "./dial.js";
import { byId, show, write } from "./dom.js";
import { atRest, LiveEdge } from "./live_edge.js";
import { lendToShaka } from "./shaka_qmux.js";
import { DRAFT, safeName } from "./target.js";

/** @import { Link } from "./dial.js" */
/** @import { Target } from "./target.js" */

/**
 * As much of Shaka Player as is used here.
 * @typedef {EventTarget & {
 *   attach(video: HTMLVideoElement): Promise<void>,
 *   configure(settings: object): void,
 *   load(url: string, start: number, type: string): Promise<void>,
 *   seekRange(): { end: number },
 *   destroy(): Promise<void>,
 * }} Shaka
 */

const shaka = Reflect.get(globalThis, "shaka");

const TICK_MS = 100;
const RETRY_MS = 500;

/** Shaka reports neither a track's end nor a session's, so silence has to. `commute` stops for 3 s. */
const SILENCE_MS = 4500;

/** How long media may arrive without any of it being played. */
const STUCK_MS = 10_000;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The page's player. */
export class Player {
  #video = /** @type {HTMLVideoElement} */ (byId("video"));
  #edge = new LiveEdge(this.#video);
  #stop = new AbortController();
  /** The element serves one Shaka at a time. */
  #running = Promise.resolve();

  /** @param {Target | undefined} target Replaces whatever is playing. */
  play(target) {
    this.#stop.abort();
    const { signal } = this.#stop = new AbortController();
    show("video", !!target);
    show("caption", !!target);
    if (!target) return;
    write(byId("title"), safeName(target));
    report("Connecting");
    this.#running = this.#running.then(() => this.#persist(target, signal));
  }

  /**
   * @param {Target} target
   * @param {AbortSignal} signal
   */
  async #persist(target, signal) {
    const drafts = Object.values(shaka.config.MsfVersion).flatMap((name) => /\d+/.exec(name) ?? []);
    if (!drafts.includes(DRAFT)) return report(`draft= may be ${drafts.join(", ")}`);
    if (!("MediaSource" in globalThis || "ManagedMediaSource" in globalThis)) {
      return report("Nothing can play, because this browser has no Media Source Extensions.");
    }
    while (!signal.aborted) {
      /** @type {Shaka} */
      const player = new shaka.Player();
      const over = new AbortController();
      /** @type {Link | undefined} */
      let link;
      try {
        performance.mark("join");
        const opened = link = await dial(target, signal);
        await new Promise((resolve, reject) => {
          player.addEventListener("error", (event) => {
            const { detail } = /** @type {CustomEvent} */ (event);
            if (detail.severity === shaka.util.Error.Severity.CRITICAL) reject(detail);
          });
          this.#load(player, target, opened).catch(reject);
          this.#watch(player, opened, AbortSignal.any([signal, over.signal])).then(resolve, reject);
        });
      } catch (error) {
        if (!signal.aborted) {
          report(error instanceof Unplayable ? error.message : `Trying again: ${explain(error)}`);
        }
      }
      over.abort();
      await Promise.allSettled([player.destroy(), sleep(RETRY_MS)]);
      link?.session.close();
    }
  }

  /**
   * @param {Shaka} player
   * @param {Target} target
   * @param {Link} link
   */
  async #load(player, target, { session, url }) {
    await player.attach(this.#video);
    player.configure({
      manifest: {
        msf: { namespaces: [...target.fields], version: `draft-${DRAFT}` },
        // Shed video trails its audio, and must stay within reach.
        availabilityWindowOverride: 15,
      },
      streaming: { bufferBehind: 10, updateIntervalSeconds: 0.1, stallEnabled: false },
    });
    lendToShaka(session);
    // Only the keyframe that the current Group began with gives a picture at once, and 0 is clamped to that.
    await player.load(url, 0, "application/msf");
  }

  /**
   * Steers until it is stopped, and throws if playback is.
   * @param {Shaka} player
   * @param {Link} link
   * @param {AbortSignal} signal
   */
  async #watch(player, { transport }, signal) {
    const video = this.#video;
    const [arrivals, playhead] = [new Stillness(), new Stillness()];
    for (; !signal.aborted; await sleep(TICK_MS)) {
      const { end } = player.seekRange();
      const silent = arrivals.since(end);
      const stuck = playhead.since(atRest(video) ? NaN : video.currentTime);
      if (silent > (end > 0 ? SILENCE_MS : STUCK_MS)) throw new Error("nothing is arriving");
      if (stuck > STUCK_MS) throw new Error("what arrives cannot be played");
      this.#edge.steer();
      if (video.paused && !atRest(video)) continue;
      const size = video.videoWidth > 0 ? `${video.videoWidth}×${video.videoHeight} · ` : "";
      const behind = Math.max(0, end - video.currentTime).toFixed(1);
      const details = `${size}${transport} · draft ${DRAFT} · ${behind} s behind`;
      report(video.paused ? "Paused" : stuck > 1000 ? "Waiting for media" : "Live", details);
    }
  }
}

/** Times how long a value has stayed the same. */
class Stillness {
  #value = NaN;
  #changed = 0;

  /** @param {number} value NaN always counts as a change. */
  since(value) {
    if (value !== this.#value) [this.#value, this.#changed] = [value, performance.now()];
    return performance.now() - this.#changed;
  }
}

/** @param {string} state */
function report(state, details = "") {
  write(byId("state"), state);
  byId("state").classList.toggle("live", state === "Live");
  write(byId("playback"), details);
}

/** @param {unknown} error */
function explain(error) {
  const { code, data, message } = /** @type {{ code?: number, data?: unknown[], message: string }} */ (error);
  if (!data) return message;
  // The compiled Shaka gives an error a number and no words.
  const name = Object.keys(shaka.util.Error.Code).find((name) => shaka.util.Error.Code[name] === code);
  const causes = data.filter((cause) => typeof cause === "string" || cause instanceof Error);
  return causes.join(": ") || `${name ?? code}`.toLowerCase().replaceAll("_", " ");
}
