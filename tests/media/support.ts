/** Clips made by ffmpeg, and what it decodes from them. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { writeChunk, writeHeader } from "../../lib/media/cmaf.ts";
import { type Bytes, nameTracks, openMovie, pipeBytes, writeCatalog } from "../../lib/media/mod.ts";
import type { Sluice } from "../support/cli.ts";
import { findProgram } from "../support/programs.ts";

export const DEMO = new URL("../../lib/media/demo.mp4", import.meta.url);
export const H264 = "-c:v libx264 -preset veryfast -g 15";

/** A test picture at 30 frames a second, and a tone. */
export function source(seconds = 1) {
  return `-f lavfi -i testsrc2=s=96x64:r=30:d=${seconds} -f lavfi -i sine=r=48000:d=${seconds}`;
}

/** Waits until `sub` has written this many more fragments. */
export function fragments({ stdout }: Sluice, count: number) {
  const total = stdout.text.split("mdat").length - 1 + count;
  return stdout.until(new RegExp(`^(?:(?:(?!mdat).)*mdat){${total}}`, "s"));
}

/** A temporary folder in which ffmpeg runs. */
export class Studio implements Disposable {
  readonly #folder = Deno.makeTempDirSync();

  path(name: string) {
    return join(this.#folder, name);
  }

  /** Runs ffmpeg, which must have no error to report, and gives its output. */
  async ffmpeg(words: string) {
    const { stdout, stderr } = await new Deno.Command(findProgram("ffmpeg")!, {
      args: `-y -nostdin -v error ${words}`.split(/\s+/),
      cwd: this.#folder,
    }).output();
    assert.equal(Buffer.from(stderr).toString(), "", words);
    return stdout;
  }

  /** Runs ffmpeg, and reads the file that its last word names. */
  async make(words: string) {
    await this.ffmpeg(words);
    return await Deno.readFile(this.path(words.split(" ").at(-1)!));
  }

  /** The MD5 of each decoded picture, and of each packet of sound. */
  async hashes(mp4: Uint8Array) {
    await Deno.writeFile(this.path("hashed.mp4"), mp4);
    const table = await this.ffmpeg(
      "-err_detect explode -i hashed.mp4 -c:a copy -vsync passthrough -f framemd5 -",
    );
    const text = Buffer.from(table).toString();
    const of = (kind: string) => {
      const stream = text.match(`#media_type (\\d): ${kind}`)?.[1];
      return [...text.matchAll(new RegExp(`^${stream},.*?(\\w{32})`, "gm"))].map(([, hash]) => hash);
    };
    return { video: of("video"), audio: of("audio") };
  }

  [Symbol.dispose]() {
    Deno.removeSync(this.#folder, { recursive: true });
  }
}

/** The bytes as a pipe gives them. */
export function piped(data: Uint8Array): Bytes {
  return pipeBytes(async function* () {
    for (let at = 0; at < data.length; at += 333) yield data.subarray(at, at + 333);
  }());
}

/** Reads media, and writes it again as one fragmented MP4. */
export async function remux(bytes: Bytes) {
  const movie = await openMovie(bytes);
  const frames = await Array.fromAsync(movie.frames());
  const header = await writeHeader(movie.tracks.map(({ format }) => format));
  const parts = frames.map((each, at) => writeChunk(each, movie.tracks.indexOf(each.track) + 1, at + 1));
  return {
    ...movie,
    all: frames,
    of: (kind: string) => frames.filter(({ track }) => track.format.kind === kind),
    catalog: JSON.parse(Buffer.from(writeCatalog(nameTracks(movie.tracks))).toString()).tracks,
    mp4: Buffer.concat([header, ...parts]),
  };
}
