import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { writeFragment, writeHeader } from "../../lib/media/boxes.ts";
import { type Bytes, MediaError, memoryBytes, openMovie, pipeBytes } from "../../lib/media/mod.ts";
import { testWith } from "../support/programs.ts";
import { DEMO, EVERY_FRAME, H264, source, Studio } from "./support.ts";

function piped(data: Uint8Array): Bytes {
  return pipeBytes(async function* () {
    for (let at = 0; at < data.length; at += 333) yield data.subarray(at, at + 333);
  }());
}

/** Reads an MP4, and writes it again as a subscriber would. */
async function remux(bytes: Bytes) {
  const movie = await openMovie(bytes);
  const fragments = await Array.fromAsync(movie.fragments());
  const parts = fragments.map((each, at) =>
    writeFragment(each, movie.tracks.indexOf(each.track) + 1, at + 1)
  );
  const samples = (kind: string) => fragments.flatMap((each) => each.track.kind === kind ? each.samples : []);
  return { ...movie, samples, mp4: Buffer.concat([writeHeader(movie.tracks), ...parts]) };
}

const FILES: Record<string, [options: string, codecs: RegExp]> = {
  "B-frames, and the index at the end": [`${H264} -bf 2 in.mp4`, /^avc1\.64\w+,mp4a\.40\.2$/],
  "no audio, and the index first": [`${H264} -an -movflags faststart in.mp4`, /^avc1\.\w+$/],
  "no video": ["-vn in.m4a", /^mp4a\.40\.2$/],
  "a phone's MOV with a data track": [`${H264} -timecode 01:00:00:00 in.mov`, /^avc1\.\w+,mp4a\.40\.2$/],
  "a MOV at 96 kHz": ["-vn -ar 96000 in.mov", /^mp4a\.40\.2$/],
  "VP9 and Opus": ["-c:v libvpx-vp9 -deadline realtime -c:a libopus in.mp4", /^vp09\.00\.\d\d\.08.*,opus$/],
  "AV1": ["-c:v libaom-av1 -cpu-used 8 -usage realtime -an in.mp4", /^av01\.0\.\d\dM\.08/],
};

const PIPES = [
  EVERY_FRAME,
  "-f mp4 -movflags frag_keyframe",
  "-f mp4 -movflags frag_keyframe+empty_moov",
  "-f mp4 -movflags cmaf+separate_moof -frag_duration 200000",
];

testWith(["ffmpeg"], "every frame of an MP4 is kept", async (test) => {
  using studio = new Studio();
  for (const [name, [options, codecs]] of Object.entries(FILES)) {
    await test.step(`from a file with ${name}`, async () => {
      const input = await studio.make(`${source()} ${options}`);
      const { mp4, tracks, skipped } = await remux(memoryBytes(input));
      assert.match(tracks.map(({ codec }) => codec).join(), codecs);
      assert.deepEqual(skipped, options.includes("timecode") ? ["track 3 (tmcd)"] : []);
      const expected = await studio.hashes(input);
      assert.equal(expected.video.length, options.includes("-vn") ? 0 : 30);
      assert.deepEqual(await studio.hashes(mp4), expected);
    });
  }
  const expected = await studio.hashes(await studio.make(`${source(2)} ${H264} in.mp4`));
  for (const options of PIPES) {
    await test.step(`from a pipe with ${options}`, async () => {
      const { mp4 } = await remux(piped(await studio.ffmpeg(`-i in.mp4 -c copy ${options} -`)));
      assert.deepEqual(await studio.hashes(mp4), expected);
    });
  }
});

testWith(["ffmpeg"], "sound that ffmpeg misdates with frag_every_frame has even times again", async () => {
  using studio = new Studio();
  const { samples } = await remux(piped(await studio.ffmpeg(`${source(2)} -c:v libx264 ${EVERY_FRAME} -`)));
  const steps = samples("audio").slice(1).map(({ time }, at) => time - samples("audio")[at]!.time);
  assert.deepEqual(new Set(steps), new Set([1024]));
});

testWith(["ffmpeg"], "an edit list keeps sound in step, and what it cuts off is left out", async () => {
  using studio = new Studio();
  const input = Buffer.from(await studio.make(`${source(3)} ${H264} -bf 0 in.mp4`));
  // Both tracks are cut to the second from 1.2 s on, as an editor does without encoding again.
  for (const [at, rate] of [[input.indexOf("elst"), 15360], [input.lastIndexOf("elst"), 48000]] as const) {
    input.writeUInt32BE(1000, at + 12);
    input.writeUInt32BE(input.readUInt32BE(at + 16) + 1.2 * rate, at + 16);
  }
  const { samples, mp4 } = await remux(memoryBytes(input));
  const whole = await studio.hashes(await Deno.readFile(studio.path("in.mp4")));
  const cut = await studio.hashes(mp4);
  assert.deepEqual(cut.video, whole.video.slice(30, 66));
  assert.ok(cut.audio.length < 1.4 * 48000 / 1024);
  // The first packet of the source is the encoder's priming.
  const sound = (whole.audio.indexOf(cut.audio[0]) - 1) * 1024 / 48000;
  const apart = samples("video")[0]!.time / 15360 - samples("audio")[0]!.time / 48000;
  assert.ok(Math.abs(apart - (1 - sound)) < 1e-3, `${apart} s apart`);
});

testWith(["ffmpeg"], "what cannot be published is refused with options that cure it", async (test) => {
  using studio = new Studio();
  const cases: [string, RegExp][] = [
    ["-c:v libx265 -x265-params log-level=0 in.mp4", /^its video is hev1\S+, not H\.264, AV1 or VP9$/],
    [`${H264} -c:a libmp3lame in.mp4`, /^its audio is mp4a\.6b, not AAC or Opus$/],
    [`${H264} in.mkv`, /^it is Matroska or WebM, not MP4$/],
    [`${H264} in.mp4`, /^it is not fragmented/],
  ];
  for (const [options, message] of cases) {
    await test.step(options, async () => {
      const input = await studio.make(`${source(0.2)} ${options}`);
      const error = await remux(/fragmented/.test(message.source) ? piped(input) : memoryBytes(input))
        .then(() => assert.fail("it was taken"), (error: MediaError) => error);
      assert.match(error.message, message);
      const cured = await studio.ffmpeg(`-i ${options.split(" ").at(-1)} ${error.cure} ${EVERY_FRAME} -`);
      assert.equal((await remux(piped(cured))).samples("video").length, 6);
    });
  }
});

const clip = await Deno.readFile(DEMO);
const { mp4: fragmented } = await remux(memoryBytes(clip));

Deno.test("an input that is empty, text or cut short is called that", async () => {
  await assert.rejects(remux(piped(new Uint8Array())), { message: "it is empty" });
  await assert.rejects(remux(piped(Buffer.from("hello there\n"))), /add --track NAME/);
  await assert.rejects(remux(memoryBytes(clip.subarray(0, 100_000))), /cut short/);
  await assert.rejects(remux(piped(fragmented.subarray(0, -1))), /cut short/);
  await assert.rejects(remux(piped(Buffer.concat([fragmented, fragmented]))), /a second MP4/);
});

Deno.test("a damaged index or fragment is read, or refused with a MediaError", async () => {
  const moov = Buffer.from(clip).indexOf("moov");
  const places = [[clip, moov], [fragmented, 0]] as const;
  await fc.assert(
    fc.asyncProperty(fc.nat(1), fc.nat(2500), fc.nat(255), async (which, at, byte) => {
      const [original, start] = places[which]!;
      const damaged = Uint8Array.from(original);
      damaged[start + at] = byte;
      await remux(memoryBytes(damaged)).catch((error) => assert.ok(error instanceof MediaError, error));
    }),
    { seed: 1, numRuns: 100 },
  );
});

/** The clip, with an index that gives its sound this many samples of 4 bytes. */
function uniform(count: number) {
  const input = Buffer.from(clip);
  input.writeUInt32BE(4, input.lastIndexOf("stsz") + 8);
  input.writeUInt32BE(count, input.lastIndexOf("stsz") + 12);
  return input;
}

Deno.test("samples that share one size are counted before they are listed", async () => {
  const { samples } = await remux(memoryBytes(uniform(95)));
  assert.deepEqual(samples("audio").map(({ data }) => data.length), Array(95).fill(4));
  await assert.rejects(openMovie(memoryBytes(uniform(2 ** 32 - 1))), /its index is too long/);
  await assert.rejects(openMovie(memoryBytes(uniform(7_000_000))), /cut short/);
  const camera = uniform(3600 * 48_000);
  camera.write("twos", camera.lastIndexOf("mp4a"));
  await assert.rejects(openMovie(memoryBytes(camera)), /its audio is twos, not AAC or Opus/);
});

Deno.test("a file's tracks are described by their fullest second and their true channels", async () => {
  const { tracks: [video, audio], samples } = await remux(memoryBytes(clip));
  const bits = (from: number) =>
    samples("video").slice(from, from + 30).reduce((sum, { data }) => sum + 8 * data.length, 0);
  assert.deepEqual(video!.details, { bitrate: Math.max(bits(0), bits(30)), width: 640, height: 360 });
  assert.equal(audio!.details.channelConfig, "1");
});

Deno.test("a header that states no bitrate or sample rate still gives the fields that MSF requires", async () => {
  const input = Buffer.from(fragmented);
  input.write("free", input.indexOf("btrt"));
  input.write("free", input.indexOf("btrt"));
  input.writeUInt32BE(0, input.indexOf("mp4a") + 28);
  assert.deepEqual((await openMovie(piped(input))).tracks.map(({ details }) => details), [
    { bitrate: 691_200, width: 640, height: 360 },
    { bitrate: 64_000, samplerate: 48_000, channelConfig: "1" },
  ]);
});

Deno.test("the demo's clip is under 300 kB", () => assert.ok(clip.length < 300_000));
