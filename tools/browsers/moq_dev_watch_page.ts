/** A page with moq-dev's stock `<moq-watch>`. It runs in the browser. */

import MoqWatch from "@moq/watch/element";

/** What the player has done so far. */
export interface Progress {
  /** The video frames that it has decoded. */
  readonly frames: number;
  /** The milliseconds for which its audio output was not silent. */
  readonly sound: number;
}

const SAMPLE_MS = 50;
const SILENCE = 0.001;

let player: MoqWatch | undefined;
let sound = 0;

/** Adds the player to the page. Without `fallback` it cannot use WebSocket, even if WebTransport is slow to open. */
export function start(attributes: Record<string, string>, fallback: boolean): void {
  player = new MoqWatch();
  player.connection.websocket = { enabled: fallback };
  for (const [name, value] of Object.entries(attributes)) player.setAttribute(name, value);
  player.append(document.createElement("canvas"));
  document.body.append(player);
  listen(player);
}

export function progress(): Progress {
  return { frames: player?.video.out.stats.peek()?.frameCount ?? 0, sound };
}

/** Samples what leaves the player's audio worklet, since its own counts tell only of bytes received. */
function listen({ audio }: MoqWatch): void {
  const taps = new WeakMap<AudioNode, AnalyserNode>();
  setInterval(() => {
    const root = audio.out.root.peek();
    if (!root) return;
    if (!taps.has(root)) taps.set(root, root.context.createAnalyser());
    const tap = taps.get(root)!;
    // The player disconnects everything from its root when the volume changes.
    root.connect(tap);
    const samples = new Float32Array(tap.fftSize);
    tap.getFloatTimeDomainData(samples);
    if (samples.some((sample) => Math.abs(sample) > SILENCE)) sound += SAMPLE_MS;
  }, SAMPLE_MS);
}
