/** The page's end of the audio thread. It outlasts broadcasts, since a browser lets it start only after a gesture. */

import type { Playhead } from "../playhead.ts";
import type { Piece } from "./tape.ts";
import type { SpeakerMessage } from "./worklet.ts";

/** How quickly a change of volume takes effect, in seconds. */
const VOLUME_LAG = 0.02;

/** How much of each new reading of the audio clock is believed, since it is read in coarse steps. */
const SMOOTHING = 0.05;

/** A reading that is this many milliseconds off is a real jump of that clock, as after a suspension. */
const CLOCK_JUMP_MS = 60;

/** The browser's last reading of the output is never older than this. */
const MAX_READING_AGE_MS = 200;

/**
 * Firefox on Linux can deadlock its tab when it is asked for the output's latency, which `getOutputTimestamp` does too.
 * There the latency is taken to be what it reports for PulseAudio, in seconds.
 */
const ASSUMED_LATENCY = /Linux.*Firefox\//.test(navigator.userAgent) ? 0.04 : undefined;

/** Plays pieces of sound in stereo, each when the playhead reaches it. */
export class Speaker {
  readonly #context = new AudioContext({ latencyHint: "interactive" });
  readonly #gain = new GainNode(this.#context, { gain: 0 });
  #node?: AudioWorkletNode;
  /** The page's time at which the audio clock's 0 is heard. */
  #epoch = NaN;

  /** @param changed Called when `blocked` may have changed. */
  constructor(base: URL, changed: () => void) {
    this.#gain.connect(this.#context.destination);
    this.#context.onstatechange = changed;
    this.#context.audioWorklet.addModule(new URL("player/speaker.js", base)).then(() => {
      if (this.#context.state === "closed") return;
      this.#node = new AudioWorkletNode(this.#context, "sluice-speaker", {
        numberOfInputs: 0,
        outputChannelCount: [2],
      });
      this.#node.connect(this.#gain);
    }, reportError);
  }

  /** Whether the browser waits for a gesture before it lets the page make a sound. */
  get blocked(): boolean {
    return this.#context.state !== "running";
  }

  /** Milliseconds from a piece's being handed over to its being heard, at the least. */
  get latency(): number {
    const lag = this.#epoch + 1000 * this.#context.currentTime - performance.now();
    return this.blocked || !(lag > 0) ? 0 : lag;
  }

  set volume(volume: number) {
    this.#gain.gain.setTargetAtTime(volume, this.#context.currentTime, VOLUME_LAG);
  }

  /** Works only in a gesture, or after one. */
  unblock(): void {
    this.#context.resume().catch(() => {});
  }

  add(piece: Piece, playhead: Playhead): void {
    if (this.blocked) return;
    const now = performance.now();
    const epoch = this.#readEpoch(now);
    this.#epoch = Math.abs(epoch - this.#epoch) < CLOCK_JUMP_MS
      ? this.#epoch + SMOOTHING * (epoch - this.#epoch)
      : epoch;
    this.#post({ origin: ((playhead.at(now) ?? NaN) - now + this.#epoch) / 1000 });
    this.#post(piece, piece.planes.map(({ buffer }) => buffer));
  }

  /** Drops what has not been played. */
  clear(): void {
    this.#post(null);
  }

  close(): void {
    this.#context.close();
  }

  #readEpoch(now: number): number {
    if (ASSUMED_LATENCY) return now - 1000 * (this.#context.currentTime - ASSUMED_LATENCY);
    const { currentTime, outputLatency = 0 } = this.#context;
    const { contextTime = 0, performanceTime = 0 } = this.#context.getOutputTimestamp();
    // WebKit's pair of times does not belong together.
    const isTrue = performanceTime > 0 && Math.abs(now - performanceTime) < MAX_READING_AGE_MS;
    return isTrue ? performanceTime - 1000 * contextTime : now - 1000 * (currentTime - outputLatency);
  }

  #post(message: SpeakerMessage, transfer: Transferable[] = []): void {
    this.#node?.port.postMessage(message, transfer);
  }
}
