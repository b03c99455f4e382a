/** `/player/speaker.js`: plays a Tape on the audio thread, so that a busy page does not break the sound. */

import { type Piece, Tape } from "./tape.ts";

declare const sampleRate: number;
declare const currentTime: number;
declare const AudioWorkletProcessor: new () => { readonly port: MessagePort };
declare function registerProcessor(name: string, processor: unknown): void;

/** What the page sends: sound, the timestamp to play at the audio clock's 0, or `null` to forget both. */
export type SpeakerMessage = Piece | { readonly origin: number } | null;

registerProcessor(
  "sluice-speaker",
  class extends AudioWorkletProcessor {
    #tape = new Tape(sampleRate);
    #origin = NaN;

    constructor() {
      super();
      this.port.onmessage = ({ data }: MessageEvent<SpeakerMessage>) => {
        if (!data) [this.#tape, this.#origin] = [new Tape(sampleRate), NaN];
        else if ("origin" in data) this.#origin = data.origin;
        else this.#tape.add(data);
      };
    }

    process(_inputs: Float32Array[][], [output]: Float32Array[][]): boolean {
      this.#tape.play(output!, this.#origin + currentTime);
      return true;
    }
  },
);
