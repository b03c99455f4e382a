/** All that the player does, without its controls. */

import type { Client } from "../../client/api.ts";
import type { Language, Programme } from "./catalog.ts";
import { playable, Playback } from "./playback.ts";
import type { Speaker } from "./sound/speaker.ts";
import { type Condition, type Status, WHY } from "./status.ts";
import { type Station, Tuner } from "./tuner.ts";

const REVIEW_MS = 200;

/** Options of {@linkcode Receiver}. */
export interface ReceiverOptions {
  readonly canvas: HTMLCanvasElement;
  readonly speaker: Speaker;
  /** Called when `status` or `languages` may have changed. */
  changed(): void;
}

/** Plays one broadcast, through its restarts and those of the relay. */
export class Receiver {
  readonly #options: ReceiverOptions;
  readonly #timer = setInterval(() => this.#review(), REVIEW_MS);
  #station: Station;
  #tuner: Tuner;
  #source?: { readonly programme: Programme; readonly client: Client; readonly lacking?: string };
  #playback?: Playback;
  #condition = WHY.connecting;
  /** Counts the tuner's news, so that a slow check of codecs cannot undo what came after it. */
  #news = 0;
  #rendition?: string;
  #language = "";
  #paused = false;

  constructor(station: Station, options: ReceiverOptions) {
    this.#options = options;
    this.#station = station;
    this.#tuner = this.#tune();
  }

  get status(): Status {
    const { client, lacking } = this.#source ?? {};
    const playback = this.#playback;
    return {
      message: lacking,
      ...this.#paused && this.#source ? { state: "paused" } : this.#condition,
      transport: client?.transport,
      draft: client?.draft,
      rendition: playback?.rendition,
      buffer: playback && Math.round(playback.buffer),
    };
  }

  /** The audio tracks that can be played. */
  get languages(): readonly Language[] {
    return this.#source?.programme.languages ?? [];
  }

  /** The one of them that is chosen. */
  get language(): Language | undefined {
    const { languages } = this;
    const wanted = this.#language.toLowerCase();
    return languages.find(({ name, lang }) => name === this.#language || lang?.toLowerCase() === wanted) ??
      languages[0];
  }

  /** Whether there is a picture to show. */
  get hasPicture(): boolean {
    return this.#source?.programme.renditions.length !== 0;
  }

  /** Applies the viewer's wishes. A language is a track's name or its tag. */
  set({ paused, language }: { paused: boolean; language: string }): void {
    [this.#paused, this.#language] = [paused, language];
    this.#apply();
  }

  /** Opens a new session, as with a new token. What is playing moves to it without a break. */
  reconnect(station: Station): void {
    this.#tuner.close({ linger: true });
    this.#station = station;
    if (this.#condition.state === "error") this.#condition = WHY.connecting;
    this.#tuner = this.#tune();
  }

  close(): void {
    this.#news++;
    clearInterval(this.#timer);
    this.#tuner.close();
    this.#playback?.close();
  }

  #tune(): Tuner {
    return new Tuner(this.#station, {
      found: (programme, client) => this.#found(programme, client),
      lost: (why) => this.#lost(why),
    });
  }

  async #found(offered: Programme, client: Client): Promise<void> {
    const news = ++this.#news;
    const programme = await playable(offered);
    if (news !== this.#news) return;
    const lacks = (kind: "renditions" | "languages") =>
      programme[kind].length > 0
        ? []
        : [...new Set(offered[kind].map(({ config }) => config.codec))].slice(0, 1);
    const codecs = [...lacks("renditions"), ...lacks("languages")];
    if (programme.renditions.length + programme.languages.length === 0) {
      return this.#lost(WHY.unsupported(codecs));
    }
    this.#source = { programme, client, lacking: codecs[0] && WHY.unsupported(codecs).message };
    this.#apply();
  }

  #lost(why: Condition): void {
    this.#news++;
    this.#source = undefined;
    this.#condition = why;
    this.#apply();
  }

  /** A pause receives nothing, so that playing again begins at the live edge. */
  #apply(): void {
    const source = this.#source;
    if (source && !this.#paused) {
      if (!this.#playback) this.#condition = WHY.connecting;
      this.#playback ??= new Playback({
        ...this.#options,
        namespace: this.#station.namespace,
        first: this.#rendition,
      });
      this.#playback.select(source.programme, this.language);
      this.#playback.attach(source.client);
    } else {
      this.#rendition = this.#playback?.rendition ?? this.#rendition;
      this.#playback?.close();
      this.#playback = undefined;
    }
    this.#options.changed();
  }

  #review(): void {
    if (!this.#playback) return;
    this.#condition = { state: this.#playback.review(performance.now()) };
    this.#options.changed();
  }
}
