/// <reference lib="dom" />
/** Shows how loud a microphone is, since a preview that played it would feed back. */

const REFRESH_MS = 80;

/** The meter is empty at this many decibels under full scale. */
const RANGE_DB = 60;

/** Drives a `<meter>` from one track at a time. */
export class Level {
  readonly #meter: HTMLMeterElement;
  #track?: MediaStreamTrack;
  #stop?: () => void;

  constructor(meter: HTMLMeterElement) {
    this.#meter = meter;
  }

  follow(track: MediaStreamTrack | undefined): void {
    if (track === this.#track) return;
    this.#stop?.();
    [this.#track, this.#stop] = [track, track && this.#measure(track)];
    this.#meter.hidden = !track;
  }

  #measure(track: MediaStreamTrack): () => void {
    const context = new AudioContext();
    const analyser = new AnalyserNode(context, { fftSize: 4096 });
    const source = context.createMediaStreamSource(new MediaStream([track]));
    source.connect(analyser);
    const samples = new Float32Array(analyser.fftSize);
    const timer = setInterval(() => {
      analyser.getFloatTimeDomainData(samples);
      const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
      this.#meter.value = Math.max(0, 1 + 20 * Math.log10(peak) / RANGE_DB);
    }, REFRESH_MS);
    return () => {
      clearInterval(timer);
      source.disconnect();
      context.close();
    };
  }
}
