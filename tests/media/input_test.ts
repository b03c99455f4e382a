import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import {
  hasOwnLayout,
  MediaError,
  memoryBytes,
  openMovie,
  pipeBytes,
  PROMPT,
  spanOf,
} from "../../lib/media/mod.ts";
import { testWith } from "../support/programs.ts";
import { DEMO, H264, piped, remux, source, Studio } from "./support.ts";

const HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=0:keyint=15:pools=none";

/** For each clip, the codecs of its catalog, and the other containers that it is copied to. */
const FILES: Record<string, [options: string, codecs: RegExp, ...copies: string[]]> = {
  "B-frames": [
    `${H264} -bf 2 in.mp4`,
    /^avc1\.64\w+,mp4a\.40\.2$/,
    "-movflags faststart a.mp4",
    "a.mkv",
    "a.ts",
  ],
  "HEVC and a data track, as from a phone": [
    `${HEVC} -tag:v hvc1 -timecode 01:00:00:00 in.mov`,
    /^hvc1\.1\.\S+,mp4a\.40\.2$/,
    "a.mkv",
    "a.ts",
  ],
  "AAC Main at 96 kHz, and no video": ["-vn -ar 96000 -profile:a aac_main in.mov", /^mp4a\.40\.1$/],
  "VP9 and Opus": [
    "-c:v libvpx-vp9 -deadline realtime -c:a libopus in.mp4",
    /^vp09\.00\.\d\d\.08.*,opus$/,
    "a.webm",
  ],
  "VP8": ["-c:v libvpx -deadline realtime -an in.webm", /^vp8$/],
  "AV1": ["-c:v libaom-av1 -cpu-used 8 -usage realtime -an in.mp4", /^av01\.0\.\d\dM\.08/, "a.webm"],
};

testWith(["ffmpeg"], "every frame is kept, from a file or a pipe of each container", async (test) => {
  for (const [name, [options, codecs, ...copies]] of Object.entries(FILES)) {
    await test.step(name, async () => {
      using studio = new Studio();
      const input = await studio.make(`${source()} ${options}`);
      const expected = await studio.hashes(input);
      assert.equal(expected.video.length, options.includes("-vn") ? 0 : 30);
      const original = options.split(" ").at(-1)!;
      const ts = copies.filter((copy) => copy.endsWith("ts")).length;
      if (copies.length > 0) {
        await studio.ffmpeg(`-i ${original} ${copies.map((copy) => `-c copy ${copy}`).join(" ")}`);
      }
      for (const file of [original, ...copies.map((copy) => copy.split(" ").at(-1)!)]) {
        const bytes = await Deno.readFile(studio.path(file));
        const [read, streamed] = [await remux(memoryBytes(bytes)), await remux(piped(bytes))];
        assert.match(read.catalog.map(({ codec }) => codec).join(), codecs, file);
        assert.deepEqual(read.skipped, file === "in.mov" && ts ? ["track 3 (tmcd)"] : []);
        assert.deepEqual(await studio.hashes(read.mp4), expected, file);
        for (const kind of ["video", "audio"]) {
          const essence = ({ time, delay, key, data }) => [time, delay, key, Buffer.from(data)];
          assert.deepEqual(streamed.of(kind).map(essence), read.of(kind).map(essence), file);
        }
        for (const [at, { time, delay }] of read.of("video").entries()) {
          assert.ok(delay >= 0 && time > (read.of("video")[at - 1]?.time ?? -1), `${file}: frame ${at}`);
        }
        assert.equal(read.catalog[0].framerate, expected.video.length > 0 ? 30 : undefined, file);
      }
    });
  }
});

const FRAGMENTED = {
  "every.mp4": PROMPT.mp4,
  "listed.mp4": "-movflags frag_keyframe",
  "absolute.mp4": "-movflags frag_keyframe+empty_moov+delay_moov",
  "separate.mp4": "-movflags cmaf+separate_moof -frag_duration 200000",
};

testWith(
  ["ffmpeg"],
  "a fragmented MP4 gives single frames, and from a file in the order of time",
  async () => {
    using studio = new Studio();
    const expected = await studio.hashes(await studio.make(`${source(2)} ${H264} in.mp4`));
    await studio.ffmpeg(
      `-i in.mp4 ${Object.entries(FRAGMENTED).map(([file, how]) => `-c copy ${how} ${file}`).join(" ")}`,
    );
    for (const file of Object.keys(FRAGMENTED)) {
      const bytes = await Deno.readFile(studio.path(file));
      assert.deepEqual(await studio.hashes((await remux(piped(bytes))).mp4), expected, file);
      const { all, live } = await remux(memoryBytes(bytes));
      const starts = all.map((frame) => spanOf(frame).start);
      assert.deepEqual(starts, starts.toSorted((a, b) => a - b), file);
      assert.deepEqual([live, all.length], [false, expected.video.length + expected.audio.length]);
    }
  },
);

testWith(["ffmpeg"], "a frame leaves a pipe before any byte of the next has come", async () => {
  using studio = new Studio();
  const outputs = Object.entries(PROMPT).map(([name, how]) => `-an ${H264} -tune zerolatency ${how} ${name}`);
  await studio.ffmpeg(`${source(2)} ${outputs.join(" ")}`);
  const [mp4, matroska, mpegts] = Object.keys(PROMPT).map((name) =>
    Buffer.from(Deno.readFileSync(studio.path(name)))
  );
  const starts = (bytes: Buffer, mark: RegExp) =>
    [...bytes.toString("latin1").matchAll(mark)].map(({ index }) => index);
  const clusters = starts(matroska, /.C\xb6u/g);
  // As a browser's recorder writes it: the size of each cluster is unknown.
  const unsized = Buffer.from(matroska);
  for (const at of clusters) {
    const length = Math.clz32(unsized[at + 4]) - 23;
    unsized.fill(0xff, at + 4, at + 4 + length)[at + 4] = 0xff >> length - 1;
  }
  const cases: [Buffer, number[]][] = [
    [mp4, starts(mp4, /moof/g).map((at) => at - 4)],
    [matroska, clusters],
    [unsized, clusters],
    [mpegts, starts(mpegts, /GA\0/g).filter((at) => at % 188 === 0)],
  ];
  for (const [bytes, frames] of cases) {
    assert.equal(frames.length, 60);
    const movie = await openMovie(pipeBytes(async function* () {
      yield bytes.subarray(0, frames[50]);
      throw new Error("it asked for more");
    }()));
    const reader = movie.frames()[Symbol.asyncIterator]();
    for (let count = 0; count < 50; count++) assert.equal((await reader.next()).done, false);
  }
});

testWith(["ffmpeg"], "sound has even times, though ffmpeg misdates it or Matroska rounds it", async () => {
  using studio = new Studio();
  await studio.ffmpeg(`${source(2)} -c:v libx264 ${PROMPT.mp4} a.mp4 -vn -c:a aac a.mkv`);
  for (const file of ["a.mp4", "a.mkv"]) {
    const sound = (await remux(piped(await Deno.readFile(studio.path(file))))).of("audio");
    assert.deepEqual(
      new Set(sound.slice(1).map(({ time }, at) => time - sound[at]!.time)),
      new Set([1024]),
      file,
    );
  }
});

testWith(["ffmpeg"], "MPEG-TS may begin anywhere, wrap its clock, lose bytes and start over", async () => {
  using studio = new Studio();
  const input = await studio.make(`${source(2)} ${H264} -c:a aac -bf 0 -output_ts_offset 95441.5 in.ts`);
  const steps = async (...parts: Uint8Array[]) => {
    const video = (await remux(piped(Buffer.concat(parts)))).of("video");
    assert.ok(video[0]!.key);
    return video.slice(1).map((frame, at) =>
      Math.round(30 * (spanOf(frame).start - spanOf(video[at]!).start))
    );
  };
  assert.deepEqual(await steps(input), Array(59).fill(1));
  assert.deepEqual(await steps(input.subarray(2000)), Array(44).fill(1));
  // A camcorder puts a time before each packet.
  const stamped = Array.from(
    { length: input.length / 188 },
    (_, at) => [Buffer.alloc(4), input.subarray(188 * at, 188 * at + 188)],
  );
  assert.deepEqual(await steps(...stamped.flat()), Array(59).fill(1));
  assert.deepEqual(
    await steps(input.subarray(0, 188 * 100), Buffer.alloc(77), input.subarray(188 * 100)),
    Array(59).fill(1),
  );
  const twice = await steps(input, input);
  assert.equal(twice.length, 119);
  assert.ok(twice.every((step) => step >= 1 && step <= 3), String(twice));
});

testWith(["ffmpeg"], "an edit list keeps sound in step, and what it cuts off is left out", async () => {
  using studio = new Studio();
  const input = Buffer.from(await studio.make(`${source(3)} ${H264} -bf 0 in.mp4`));
  // Both tracks are cut to the second from 1.2 s on, as an editor does without encoding again.
  for (const [at, rate] of [[input.indexOf("elst"), 15360], [input.lastIndexOf("elst"), 48000]] as const) {
    input.writeUInt32BE(1000, at + 12);
    input.writeUInt32BE(input.readUInt32BE(at + 16) + 1.2 * rate, at + 16);
  }
  const { of, mp4 } = await remux(memoryBytes(input));
  const whole = await studio.hashes(await Deno.readFile(studio.path("in.mp4")));
  const cut = await studio.hashes(mp4);
  assert.deepEqual(cut.video, whole.video.slice(30, 66));
  assert.ok(cut.audio.length < 1.4 * 48000 / 1024);
  // The first packet of the source is the encoder's priming.
  const sound = (whole.audio.indexOf(cut.audio[0]) - 1) * 1024 / 48000;
  const apart = spanOf(of("video")[0]!).start - spanOf(of("audio")[0]!).start;
  assert.ok(Math.abs(apart - (1 - sound)) < 1e-3, `${apart} s apart`);
});

testWith(["ffmpeg"], "renditions and languages are alternatives, and are described truly", async () => {
  using studio = new Studio();
  const options = `-map 0 -map 0 -map 1 -map 1 ${H264} -crf:v:0 45 -crf:v:1 10 -s:v:1 48x32 -c:a aac -ac:a:1 6
    -metadata:s:a:0 language=eng -metadata:s:a:1 language=ger -metadata:s:a:0 title=Commentary`;
  await studio.ffmpeg(`${source()} ${options} a.mkv`);
  await studio.ffmpeg(`-i a.mkv -map 0 -c copy ${PROMPT.mp4} a.mp4 -map 0 -c copy a.ts`);
  for (const file of ["a.mkv", "a.mp4", "a.ts"]) {
    const { catalog, all, tracks } = await remux(piped(await Deno.readFile(studio.path(file))));
    const field = (name: string) => catalog.map((track) => track[name]);
    assert.deepEqual(field("name"), ["video", "video2", "audio", "audio2"]);
    assert.deepEqual(field("altGroup"), [1, 1, 2, 2]);
    assert.deepEqual(field("width").slice(0, 2), [96, 48]);
    assert.deepEqual(field("lang").slice(2), ["en", "de"], file);
    assert.deepEqual(field("label").slice(2), [file === "a.ts" ? "English" : "Commentary", "German"], file);
    assert.deepEqual(field("channelConfig").slice(2), ["1", "6"]);
    assert.deepEqual(field("samplerate").slice(2), [48000, 48000]);
    // The smaller picture has the higher rate, and no header states either.
    const bits = tracks.map((each) =>
      all.reduce((sum, { track, data }) => sum + (track === each ? 8 * data.length : 0), 0)
    );
    assert.ok(catalog[1].bitrate > 2 * catalog[0].bitrate, file);
    assert.ok(Math.abs(catalog[1].bitrate / bits[1]! - 1) < 0.05, file);
  }
});

testWith(["ffmpeg"], "a rotation is kept, and a track of no frames and cover art are left out", async () => {
  using studio = new Studio();
  await studio.ffmpeg(`${source(0.2)} ${H264} in.mp4 -an -frames:v 1 cover.png`);
  await studio.ffmpeg(`-i in.mp4 -i cover.png -map 0 -c copy -metadata:s:v rotate=90 turned.mp4
    -map 0 -c copy -bsf:v noise=drop=1 -movflags frag_keyframe+empty_moov empty.mp4
    -map 0:a -map 1 -c copy -disposition:v attached_pic song.m4a -map 0:a -map 1 -c:a copy -c:v mjpeg song.mkv`);
  const read = async (file: string) => await remux(memoryBytes(await Deno.readFile(studio.path(file))));
  const turned = await read("turned.mp4");
  for (const { catalog: [video] } of [turned, await remux(piped(turned.mp4))]) {
    assert.deepEqual([video.rotation, video.width, video.displayWidth, video.altGroup], [
      270,
      96,
      64,
      undefined,
    ]);
  }
  for (const file of ["empty.mp4", "song.m4a", "song.mkv"]) {
    assert.deepEqual((await read(file)).catalog.map(({ name }) => name), ["audio"], file);
  }
  assert.deepEqual((await read("empty.mp4")).skipped, ["track 1 (avc, with no frames)"]);
});

testWith(["ffmpeg"], "what cannot be published is refused with options that cure it", async (test) => {
  using studio = new Studio();
  const SIDE = "-af aformat=channel_layouts=5.1(side)";
  const cases: [string, RegExp][] = [
    [
      "-s 97x65 -c:v mpeg2video in.ts",
      /^its video is MPEG-2, not H\.264.*, and its audio is MP2 or MP3, not AAC or Opus$/,
    ],
    [`${H264} ${SIDE} -c:a ac3 in.mkv`, /^its audio is ac3, not AAC or Opus$/],
    [`${H264} -c:a pcm_s16be in.mov`, /^its audio is pcm-s16be, not AAC or Opus$/],
    ["-s 97x65 -c:v ffv1 in.avi", /^it is AVI or WAV, not MP4, MOV, Matroska, WebM or MPEG-TS$/],
  ];
  await studio.ffmpeg(`${source(0.2)} ${cases.map(([options]) => options).join(" ")} -vn ${SIDE} side.m4a`);
  for (const [options, message] of cases) {
    await test.step(options, async () => {
      const file = options.split(" ").at(-1)!;
      const error = await remux(memoryBytes(await Deno.readFile(studio.path(file))))
        .then(() => assert.fail("it was taken"), (error: MediaError) => error);
      assert.match(error.message, message);
      const cured = await remux(
        piped(await studio.ffmpeg(`-i ${file} ${error.cure!.replaceAll("'", "")} ${PROMPT.mp4} -`)),
      );
      assert.ok(cured.of("video").length >= 6);
      assert.equal(cured.catalog[1].channelConfig, options.includes(SIDE) ? "6" : "1");
      assert.ok(!cured.tracks.some(hasOwnLayout));
    });
  }
  const side = await remux(memoryBytes(await Deno.readFile(studio.path("side.m4a"))));
  assert.deepEqual([hasOwnLayout(side.tracks[0]!), side.catalog[0].channelConfig], [true, "6"]);
});

const clip = await Deno.readFile(DEMO);
const { mp4: fragmented } = await remux(memoryBytes(clip));

Deno.test("an input that is empty, text, encrypted or cut short is called that", async () => {
  await assert.rejects(remux(piped(new Uint8Array())), { message: "it is empty" });
  await assert.rejects(remux(piped(Buffer.from("hello there\n"))), /add --track NAME/);
  await assert.rejects(remux(memoryBytes(clip.subarray(0, 100_000))), /cut short/);
  await assert.rejects(remux(piped(fragmented.subarray(0, -1))), /cut short/);
  await assert.rejects(remux(piped(Buffer.concat([fragmented, fragmented]))), /a second MP4/);
  const encrypted = Buffer.from(fragmented);
  encrypted.write("encv", encrypted.lastIndexOf("avc1", encrypted.indexOf("avcC")));
  await assert.rejects(remux(piped(encrypted)), { message: "it is encrypted" });
  const endless = Buffer.from(clip);
  endless.writeUInt32BE(2 ** 30, endless.indexOf("mdat") - 4);
  await assert.rejects(remux(piped(endless)), /not fragmented and is over 256 MiB/);
});

testWith(["ffmpeg"], "a cut or damaged input is read, or refused with a MediaError", async () => {
  using studio = new Studio();
  await studio.ffmpeg(`${source(0.2)} ${H264} -c:a aac in.mkv`);
  await studio.ffmpeg(
    `-i in.mkv -c copy -movflags faststart in.mp4 -c copy ${PROMPT.mp4} live.mp4 -c copy in.ts`,
  );
  const inputs = ["in.mkv", "in.mp4", "live.mp4", "in.ts"].map((file) =>
    Deno.readFileSync(studio.path(file))
  );
  for (const input of inputs) await assert.rejects(remux(memoryBytes(input.subarray(0, -400))), /cut short/);
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...inputs), fc.nat(2500), fc.nat(255), async (input, at, byte) => {
      await remux(memoryBytes(input.with(at, byte))).catch((error) =>
        assert.ok(error instanceof MediaError, error)
      );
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
  const { of } = await remux(memoryBytes(uniform(95)));
  assert.deepEqual(of("audio").map(({ data }) => data.length), Array(95).fill(4));
  await assert.rejects(openMovie(memoryBytes(uniform(2 ** 32 - 1))), /its index is too long/);
  await assert.rejects(openMovie(memoryBytes(uniform(7_000_000))), /cut short/);
  const camera = uniform(3600 * 48_000);
  camera.write("twos", camera.lastIndexOf("mp4a"));
  await assert.rejects(openMovie(memoryBytes(camera)), /its audio is pcm-s16be, not AAC or Opus/);
});

Deno.test("a file's tracks are described by their fullest second and their true channels", async () => {
  const { catalog: [video, audio], of } = await remux(memoryBytes(clip));
  const bits = (from: number) =>
    of("video").slice(from, from + 30).reduce((sum, { data }) => sum + 8 * data.length, 0);
  assert.deepEqual([video.bitrate, video.width, video.height], [Math.max(bits(0), bits(30)), 640, 360]);
  assert.equal(audio.channelConfig, "1");
});

Deno.test("a header that states no sample rate still gives the fields that MSF requires", async () => {
  const input = Buffer.from(fragmented);
  input.writeUInt32BE(0, input.indexOf("mp4a") + 28);
  const { catalog: [, audio] } = await remux(piped(input));
  assert.deepEqual([audio.samplerate, audio.channelConfig, audio.bitrate > 40_000], [48_000, "1", true]);
});

Deno.test("the demo's clip is under 300 kB", () => assert.ok(clip.length < 300_000));
