/** Judges what `sluice sub` records. */

import assert from "node:assert/strict";
import { memoryBytes, spanOf } from "../../lib/media/mod.ts";
import { remux, Studio } from "../../tests/media/support.ts";
import type { Sluice } from "../../tests/support/cli.ts";
import { until } from "../browsers/until.ts";

/** Waits until `sub` has written this many frames of video. */
export async function recorded(sub: Sluice, frames: number): Promise<void> {
  const count = () => {
    const mp4 = sub.stdout.bytes.toString("latin1");
    const id = [...mp4.matchAll(/hdlr.{8}(vide|soun)/g)].findIndex(([, handler]) => handler === "vide") + 1;
    return mp4.split(`tfhd\0\x02\0\0\0\0\0${String.fromCharCode(id)}`).length - 1;
  };
  await until(
    () => Promise.resolve({ frames: count(), stderr: sub.stderr.text }),
    (seen) => seen.frames >= frames,
  );
}

/** Checks that an MP4 begins at 0, has these codecs, and is decoded by ffmpeg without a complaint. Gives its frames. */
export async function assertPlayable(mp4: Uint8Array, codecs: RegExp): ReturnType<typeof remux> {
  const movie = await remux(memoryBytes(mp4));
  const sorted = movie.tracks.toSorted((a, b) => b.format.kind.localeCompare(a.format.kind));
  assert.match(sorted.map(({ format }) => format.config.codec).join(), codecs);
  assert.ok(spanOf(movie.all[0]!).start < 0.001);
  using studio = new Studio();
  const { video, audio } = await studio.hashes(mp4);
  assert.deepEqual([video.length, audio.length], [movie.of("video").length, movie.of("audio").length]);
  assert.ok(audio.length > 0);
  await studio.ffmpeg("-i hashed.mp4 -vn -f null -");
  return movie;
}
