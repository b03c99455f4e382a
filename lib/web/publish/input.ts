/// <reference lib="dom" />
/** The choice of a picture or of a sound, and the track that it gives. */

import { element } from "../page/dom.js";
import { type Device, Fault, whyEnded, whyNotCaptured } from "./faults.ts";

/** The values of the choices that are not a device's ID. */
const [NONE, SCREEN, ANY] = ["none", "screen", "any"];

const CAMERA = { width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 30, max: 30 } };
const DISPLAY = { width: { max: 1920 }, height: { max: 1080 }, frameRate: { ideal: 15, max: 15 } };
const MICROPHONE = { channelCount: { ideal: 1 } };

/** Told what becomes of an {@linkcode Input}'s track. */
export interface InputListener {
  changed(): void;
  /** The device has stopped by itself. */
  ended(why: string): void;
}

/** A `<select>` of devices. Nothing is captured until `open` is called. */
export class Input {
  track?: MediaStreamTrack;
  readonly #select: HTMLSelectElement;
  readonly #isVideo: boolean;
  readonly #listener: InputListener;
  /** The request that is under way or has been granted, and the choice that it is for. */
  #request?: { readonly choice: string; readonly done: Promise<void> };

  /** The element's ID is `video` or `audio`. */
  constructor(select: HTMLSelectElement, listener: InputListener) {
    [this.#select, this.#isVideo, this.#listener] = [select, select.id === "video", listener];
    this.#offer([]);
    this.#list();
    navigator.mediaDevices.addEventListener("devicechange", () => this.#list());
  }

  get device(): Device {
    return !this.#isVideo ? "microphone" : this.#select.value === SCREEN ? "screen" : "camera";
  }

  /** Whether something is chosen that has yet to be captured. */
  get isPending(): boolean {
    return this.#select.value !== NONE && !this.track;
  }

  /** Captures what is chosen, in place of anything else. Rejects with a Fault. */
  open(): Promise<void> {
    const choice = this.#select.value;
    if (this.#request?.choice !== choice) {
      // A phone cannot open one camera while it has another.
      this.#release();
      const request = this.#request = {
        choice,
        done: this.#capture(choice).then((track) => {
          if (request === this.#request) this.#hold(track);
          else track?.stop();
        }, (error) => {
          if (request !== this.#request) return;
          this.#request = undefined;
          throw new Fault(whyNotCaptured(error, this.device));
        }) as Promise<void>,
      };
    }
    return this.#request.done;
  }

  async #capture(choice: string): Promise<MediaStreamTrack | undefined> {
    if (choice === NONE) return undefined;
    const { mediaDevices } = navigator;
    const deviceId = choice === ANY ? undefined : { exact: choice };
    const stream = choice === SCREEN
      ? await mediaDevices.getDisplayMedia({ video: DISPLAY })
      : await mediaDevices.getUserMedia(
        this.#isVideo ? { video: { ...CAMERA, deviceId } } : { audio: { ...MICROPHONE, deviceId } },
      );
    return stream.getTracks()[0];
  }

  #hold(track: MediaStreamTrack | undefined): void {
    const { device } = this;
    this.track = track;
    track?.addEventListener("ended", () => {
      if (track !== this.track) return;
      this.#release();
      this.#listener.ended(whyEnded(device));
    });
    this.#listener.changed();
    // A browser names its devices only once one has been granted.
    this.#list();
  }

  #release(): void {
    this.track?.stop();
    this.track = this.#request = undefined;
    this.#listener.changed();
  }

  async #list(): Promise<void> {
    const devices = await navigator.mediaDevices.enumerateDevices().catch(() => []);
    const wanted = this.#isVideo ? "videoinput" : "audioinput";
    this.#offer(
      devices.filter(({ kind, deviceId, label }) => kind === wanted && label && deviceId !== "default"),
    );
  }

  #offer(devices: readonly MediaDeviceInfo[]): void {
    const chosen = this.#select.value;
    const choices = [
      [ANY, this.#isVideo ? "Default camera" : "Default microphone"],
      ...devices.map(({ deviceId, label }) => [deviceId, label]),
      ...this.#isVideo && "getDisplayMedia" in navigator.mediaDevices
        ? [[SCREEN, "A screen or a window"]]
        : [],
      [NONE, this.#isVideo ? "No picture" : "No sound"],
    ];
    this.#select.replaceChildren(
      ...choices.map(([value, text]) => element("option", { value, text, selected: value === chosen })),
    );
  }
}
