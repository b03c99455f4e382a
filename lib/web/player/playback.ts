/** One programme as it plays: its sound and its picture, which share nothing but the playhead. */

import { Video } from "@moq/watch";
import type { Client } from "../../client/api.ts";
import type { NamespaceText } from "../../wire/mod.ts";
import type { Language, Programme, Rendition } from "./catalog.ts";
import { chunkReader } from "./frames.ts";
import { Picture } from "./picture/picture.ts";
import { Playhead } from "./playhead.ts";
import { decoderConfigOf, Sound } from "./sound/sound.ts";
import type { Speaker } from "./sound/speaker.ts";
import type { State } from "./status.ts";

/** Sound or picture that has brought nothing for this long counts as stopped. */
const STILL_MS = 1000;

/** A picture that is this far behind the playhead is not live. */
const BEHIND_MS = 2000;

/** What a {@linkcode Playback} plays on. */
export interface Stage {
  readonly namespace: NamespaceText;
  readonly canvas: HTMLCanvasElement;
  readonly speaker: Speaker;
  /** The rendition to begin with. */
  readonly first?: string;
}

/** The part of a programme that this browser can decode. */
export async function playable(programme: Programme): Promise<Programme> {
  const filter = async <T extends Rendition | Language>(
    tracks: readonly T[],
    test: (track: T) => Promise<boolean | undefined>,
  ) => {
    const judge = async (track: T) => {
      // This throws at a container or a header that cannot be read, before the library is given it.
      chunkReader(track.config);
      return await test(track);
    };
    const verdicts = await Promise.all(tracks.map((track) => judge(track).catch(() => false)));
    return tracks.filter((_, index) => verdicts[index]);
  };
  const [renditions, languages] = await Promise.all([
    filter(programme.renditions, ({ config }) => Video.Decoder.supported(config)),
    filter(
      programme.languages,
      async (language) => (await AudioDecoder.isConfigSupported(decoderConfigOf(language))).supported,
    ),
  ]);
  return { ...programme, renditions, languages };
}

/** Plays until it is closed. */
export class Playback {
  readonly #stage: Stage;
  readonly #playhead = new Playhead();
  #programme?: Programme;
  #picture?: Picture;
  #sound?: Sound;
  #client?: Client;
  #begun = false;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  get rendition(): string | undefined {
    return this.#picture?.rendition;
  }

  get buffer(): number {
    return this.#playhead.buffer;
  }

  /** Plays this programme in this language. The sound or the picture goes on if its own tracks have not changed. */
  select(programme: Programme, language: Language | undefined): void {
    const playhead = this.#playhead;
    const videoOf = (programme?: Programme) =>
      JSON.stringify({ ...programme, languages: undefined }, withoutBitrate);
    if (videoOf(programme) !== videoOf(this.#programme)) {
      const first = this.rendition ?? this.#stage.first;
      this.#picture?.close();
      this.#picture = programme.renditions[0] && new Picture({ ...this.#stage, programme, playhead, first });
      if (this.#client) this.#picture?.attach(this.#client);
    }
    this.#programme = programme;
    if (JSON.stringify(language, withoutBitrate) === JSON.stringify(this.#sound?.language, withoutBitrate)) {
      return;
    }
    this.#sound?.close();
    this.#sound = language && new Sound(language, { ...this.#stage, playhead });
    if (this.#client) this.#sound?.attach(this.#client);
  }

  /** Receives from this session from now on. */
  attach(client: Client): void {
    if (client === this.#client) return;
    this.#client = client;
    this.#sound?.attach(client);
    this.#picture?.attach(client);
  }

  /** Must be called a few times a second. It tells how the playing goes. */
  review(now: number): State {
    const [sound, picture] = [this.#sound, this.#picture];
    picture?.review(now, sound?.newest);
    const sounds = !!sound && now - sound.decodedAt < STILL_MS;
    const moves = !!picture && now - picture.shownAt < STILL_MS;
    this.#begun ||= moves || (sounds && (!picture || now - this.#playhead.beganAt > STILL_MS));
    if (!this.#begun) return "connecting";
    if (moves) return this.#playhead.lateness(now, picture.timestamp) > BEHIND_MS ? "behind" : "live";
    return !sounds ? "stalled" : picture ? "frozen" : "live";
  }

  close(): void {
    this.#picture?.close();
    this.#sound?.close();
    this.#stage.speaker.clear();
  }
}

/** A publisher may revise its estimate of a bitrate at any time. */
function withoutBitrate(key: string, value: unknown): unknown {
  return key === "bitrate" ? undefined : value;
}
