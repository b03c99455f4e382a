import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { writeChunk } from "../../lib/media/cmaf.ts";
import * as media from "../../lib/media/mod.ts";
import { varints } from "../../lib/transport/varints.ts";
import { testWith } from "../support/programs.ts";
import { DEMO, H264, remux, source, Studio } from "./support.ts";

const demo = await remux(media.memoryBytes(await Deno.readFile(DEMO)));

/** A recording of these tracks, and a way to give it frames as their Objects. */
async function record(tracks: readonly media.MediaTrack[]) {
  const offers = await media.readCatalog(media.writeCatalog(media.nameTracks(tracks)));
  const recording = new media.Recording(offers, assert.fail);
  const parts: Uint8Array[] = [];
  return {
    restart: () => offers.forEach((offer) => recording.restart(offer)),
    async add(frame: media.Frame, group: number, object: number) {
      const offer = offers[tracks.indexOf(frame.track)]!;
      parts.push(...await recording.add(offer, { group, object, payload: writeChunk(frame, 1, 1) }));
    },
    finish: async () => Buffer.concat([...parts, ...await recording.flush()]),
  };
}

Deno.test("a recording begins on a key frame, waits for the next after a gap, and never goes back", async () => {
  const frames = demo.of("video");
  const { add, restart, finish } = await record([frames[0]!.track]);
  for (const at of [5, 0, 1, 1, 3, 4, 30, 31]) await add(frames[at]!, Math.floor(at / 30), at % 30);
  restart();
  await add(frames[0]!, 0, 0);
  const written = (await remux(media.memoryBytes(await finish()))).all;
  assert.deepEqual(
    written.map(({ data }) => data.length),
    [0, 1, 30, 31, 0].map((at) => frames[at]!.data.length),
  );
  assert.deepEqual(written.map((frame) => Math.round(30 * media.spanOf(frame).start)), [0, 1, 30, 31, 32]);
});

Deno.test("a recording begins at 0 two hours into a broadcast, and stays in step when the times start over", async () => {
  const { add, finish } = await record(demo.tracks);
  for (const [group, seconds] of [7200, 0].entries()) {
    for (const frame of demo.all) {
      const time = frame.time + seconds * frame.track.timescale;
      await add({ ...frame, time }, group, demo.of(frame.track.format.kind).indexOf(frame));
    }
  }
  const written = await remux(media.memoryBytes(await finish()));
  assert.equal(written.all.length, 2 * demo.all.length);
  assert.equal(written.all[0]!.time, 0);
  assert.ok(media.spanOf(written.all.at(-1)!).end < 4.1);
  const [picture, sound] = ["video", "audio"].map((kind) =>
    media.spanOf(written.of(kind)[demo.of(kind).length]!).start - media.spanOf(demo.of(kind)[0]!).start
  );
  assert.ok(Math.abs(picture! - sound!) < 0.011, `${picture} s and ${sound} s`);
});

testWith(
  ["ffmpeg"],
  "a recording that joins an open GOP of HEVC lacks only the pictures that lead it",
  async () => {
    using studio = new Studio();
    const params = "open-gop=1:keyint=15:scenecut=0:b-adapt=0:log-level=0:pools=none";
    const input = await studio.make(
      `${source()} -an -c:v libx265 -preset ultrafast -x265-params ${params} in.mp4`,
    );
    const { all, tracks } = await remux(media.memoryBytes(input));
    const joined = all.slice(all.findIndex(({ key }, at) => key && at > 0));
    assert.ok(joined[1]!.time + joined[1]!.delay < joined[0]!.time + joined[0]!.delay, "the GOP is open");
    const { add, finish } = await record(tracks);
    for (const [at, frame] of joined.entries()) await add(frame, 0, at);
    assert.deepEqual(
      (await studio.hashes(await finish())).video,
      (await studio.hashes(input)).video.slice(15),
    );
  },
);

/** What begins each frame of H.264 in Annex B. */
const DELIMITER = "\0\0\0\x01\x09";

const json = (value: unknown) => Buffer.from(JSON.stringify(value));

testWith(["ffmpeg"], "a hang broadcast is recorded, with its video in Annex B", async () => {
  using studio = new Studio();
  const input = await studio.make(
    `${source()} ${H264} -tune zerolatency -x264-params aud=1 -c:a libopus in.mkv`,
  );
  const stream = Buffer.from(await studio.ffmpeg("-i in.mkv -an -c copy -f h264 -")).toString("latin1");
  const units = stream.split(new RegExp(`(?=${DELIMITER})`)).map((unit) => Buffer.from(unit, "latin1"));
  const { all, of } = await remux(media.memoryBytes(input));
  const catalog = new media.HangCatalog();
  const audio = { renditions: { "audio/data": { codec: "opus", sampleRate: 48000, numberOfChannels: 1 } } };
  assert.equal((await catalog.read({ object: 0, payload: json({ audio }) })).length, 1);
  const picture = (codedWidth: number) => ({ codec: "avc1.640028", codedWidth, codedHeight: 64 });
  const video = { renditions: { "video/sd": picture(48), "video/hd": picture(96) } };
  const offers = await catalog.read({ object: 1, payload: json({ video }) });
  assert.deepEqual(offers.map(({ name }) => name), ["video/hd", "audio/data"]);

  const recording = new media.Recording(offers, assert.fail);
  const parts: Uint8Array[] = [];
  for (const frame of all) {
    const { kind } = frame.track.format;
    const at = of(kind).indexOf(frame);
    const payload = Buffer.concat([
      varints(Math.round(1e6 * (500 + media.spanOf(frame).start))),
      kind === "video" ? units[at]! : frame.data,
    ]);
    const place = kind === "video"
      ? { group: Math.floor(at / 15), object: at % 15 }
      : { group: at, object: 0 };
    parts.push(...await recording.add(offers[kind === "video" ? 0 : 1]!, { ...place, payload }));
  }
  const mp4 = Buffer.concat([...parts, ...await recording.flush()]);
  assert.deepEqual(await studio.hashes(mp4), await studio.hashes(input));
  assert.ok(media.spanOf((await remux(media.memoryBytes(mp4))).all.at(-1)!).end < 1.1);
});

Deno.test("a hang broadcast of AAC is recorded, with the description from its catalog", async () => {
  const sound = demo.of("audio");
  const config = sound[0]!.track.format.config;
  const description = Buffer.from(config.description as Uint8Array).toString("hex");
  const payload = json({ audio: { renditions: { "audio/data": { ...config, description } } } });
  const offers = await new media.HangCatalog().read({ object: 0, payload });
  const recording = new media.Recording(offers, assert.fail);
  const parts: Uint8Array[] = [];
  for (const [group, frame] of sound.entries()) {
    const payload = Buffer.concat([varints(Math.round(1e6 * media.spanOf(frame).start)), frame.data]);
    parts.push(...await recording.add(offers[0]!, { group, object: 0, payload }));
  }
  const { all, tracks } = await remux(
    media.memoryBytes(Buffer.concat([...parts, ...await recording.flush()])),
  );
  assert.deepEqual(tracks[0]!.format.config, config);
  assert.deepEqual(
    all.map(({ time, data }) => [time, Buffer.from(data)]),
    sound.map(({ data }, at) => [1024 * at, Buffer.from(data)]),
  );
});

Deno.test("a hang catalog that cannot be used is refused with the reason", async () => {
  const read = (value: unknown) => new media.HangCatalog().read({ object: 0, payload: json(value) });
  await assert.rejects(read({ video: 1 }), /not hang's JSON/);
  const renditions = { v: { codec: "vp8", container: { kind: "loc" } } };
  await assert.rejects(read({ video: { renditions } }), /cannot record v: it is vp8 in the loc container/);
});
