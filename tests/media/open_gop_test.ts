import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { writeChunk } from "../../lib/media/cmaf.ts";
import { memoryBytes, openMovie } from "../../lib/media/mod.ts";
import { testWith } from "../support/programs.ts";
import { source, Studio } from "./support.ts";

/** Each file's settings of x264, beside open GOPs. */
const SETTINGS = {
  "usual.mp4": "",
  "cavlc.mkv": ":cabac=0:slices=3:direct=temporal:b-pyramid=strict:cqm=jvt",
  "interlaced.ts": ":interlaced=1:bff=1:ref=6:bframes=5:b-adapt=0",
};

testWith(
  ["ffmpeg"],
  "open GOPs of H.264 are closed, so that each key frame decodes alone to the same pixels",
  async () => {
    using studio = new Studio();
    const outputs = Object.entries(SETTINGS).map(([file, settings]) =>
      `-an -vf fade=in:0:90 -c:v libx264 -x264-params open-gop=1:keyint=30:scenecut=0${settings} ${file}`
    );
    await studio.ffmpeg(`${source(3)} ${outputs.join(" ")}`);
    for (const file of Object.keys(SETTINGS)) {
      const input = await Deno.readFile(studio.path(file));
      const outcomes: string[] = [];
      const movie = await openMovie(memoryBytes(input), { onOpenGop: (outcome) => outcomes.push(outcome) });
      const frames = await Array.fromAsync(movie.frames());
      assert.deepEqual(outcomes, ["closed", "closed"], file);
      assert.ok(frames.length >= 80 && frames.length < 90, `${file} has ${frames.length} frames`);
      const { video: original } = await studio.hashes(input);
      const places = frames.map(({ time, delay, track }) =>
        Math.round(30 * (time + delay) / track.timescale)
      );
      for (const from of [0, frames.findIndex(({ key }, at) => key && at > 0)]) {
        const chunks = frames.slice(from).map((frame, at) => writeChunk(frame, 1, at + 1));
        const { video } = await studio.hashes(Buffer.concat([movie.tracks[0]!.header, ...chunks]));
        const expected = places.slice(from).sort((a, b) => a - b).map((place) =>
          original[place - places[0]!]
        );
        assert.deepEqual(video, expected, `${file} from frame ${from}`);
      }
    }
  },
);
