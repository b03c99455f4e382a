// Runs before the player, and measures what leaves it: the samples that reach the speakers, and the frames that are painted.
// Times are milliseconds since 1970.

const TAP = `registerProcessor("tap", class extends AudioWorkletProcessor {
  blocks = [];
  process([[samples = []]]) {
    let [peak, crossings] = [0, 0];
    for (let i = 0; i < samples.length; i++) {
      peak = Math.max(peak, Math.abs(samples[i]));
      if (i > 0 && samples[i - 1] < 0 !== samples[i] < 0) crossings++;
    }
    if (this.blocks.push([currentTime, peak, crossings * sampleRate / 254]) === 32) this.port.postMessage(this.blocks.splice(0));
    return true;
  }
})`;

/** The live encoder's bar code: this many cells across the top of the picture. */
const CELLS = 20;

const probe = globalThis.probe = { blocks: [], frames: [], statuses: [], errors: [] };
const epochOf = (time) => performance.timeOrigin + time;

addEventListener("error", ({ message }) => probe.errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => probe.errors.push(String(reason?.stack ?? reason)));
document.addEventListener(
  "statuschange",
  ({ target }) => probe.statuses.push({ at: Date.now(), ...target.status }),
  true,
);

// Either of these can deadlock Firefox's tab, but seldom. Here a use of them fails every time.
const isFirefox = navigator.userAgent.includes("Firefox/");
for (const name of isFirefox ? ["outputLatency", "getOutputTimestamp"] : []) {
  Object.defineProperty(AudioContext.prototype, name, {
    get() {
      throw new Error(`${name} was used in Firefox`);
    },
  });
}

const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target, ...rest) {
  if (target instanceof AudioDestinationNode) tap(this);
  return connect.call(this, target, ...rest);
};

async function tap(node) {
  const { context } = node;
  await context.audioWorklet.addModule(URL.createObjectURL(new Blob([TAP], { type: "text/javascript" })));
  const tap = new AudioWorkletNode(context, "tap");
  connect.call(connect.call(node, tap), context.destination);
  tap.port.onmessage = ({ data }) => {
    const { contextTime, performanceTime } = isFirefox ? {} : context.getOutputTimestamp();
    // WebKit's pair of times does not belong together.
    const origin = Math.abs(performance.now() - performanceTime) < 200
      ? performanceTime - 1000 * contextTime
      : performance.now() - 1000 * context.currentTime;
    for (const [time, peak, pitch] of data) {
      probe.blocks.push({ at: epochOf(origin + 1000 * time), peak, pitch });
    }
  };
}

const strip = new OffscreenCanvas(CELLS, 1).getContext("2d", { willReadFrequently: true });
const drawImage = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (frame, ...rest) {
  drawImage.call(this, frame, ...rest);
  if (!(frame instanceof VideoFrame) || probe.frames.at(-1)?.timestamp === frame.timestamp) return;
  const painted = { at: epochOf(performance.now()), timestamp: frame.timestamp, width: frame.displayWidth };
  probe.frames.push(painted);
  if (!probe.readsCode) return;
  strip.drawImage(this.canvas, 0, 4, this.canvas.width, 4, 0, 0, CELLS, 1);
  const { data } = strip.getImageData(0, 0, CELLS, 1);
  painted.code = Array.from({ length: CELLS }, (_, cell) => data[4 * cell] > 128 ? 2 ** cell : 0).reduce((
    a,
    b,
  ) => a + b);
};
