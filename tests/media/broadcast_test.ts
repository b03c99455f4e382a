import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { SessionSeries } from "../../lib/client/mod.ts";
import * as media from "../../lib/media/mod.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { rigTest } from "../support/rig.ts";
import { DEMO } from "./support.ts";

const movie = await media.openMovie(media.memoryBytes(await Deno.readFile(DEMO)));
const all = await Array.fromAsync(movie.frames());
const video = movie.tracks[0]!;
const frames = all.filter(({ track }) => track === video);

rigTest("a broadcast has a catalog, a Group per keyframe, and audio at the higher priority", async (rig) => {
  const { clock } = rig;
  const reconnecting = new SessionSeries(await rig.client(), {
    clock,
    url: new URL("moqt://relay.test"),
  });
  const broadcast = await clock.run(media.Broadcast.open(reconnecting, { namespace: "a", ...movie, clock }));
  const viewer = await rig.client();
  const read = ["catalog", "video", "audio"].map(async (name) =>
    Array.fromAsync(await viewer.subscribe("a", name, { start: "current-group", ordered: true }))
  );
  await rig.settle();
  await clock.run((async () => {
    for await (const frame of media.paced(movie.frames(), clock)) broadcast.write(frame);
    await broadcast.end();
  })());
  const [catalog, pictures, sound] = await clock.run(Promise.all(read));
  const tracks = await media.readCatalog(catalog![0]!.payload);
  assert.deepEqual(tracks.map(({ name, format }) => `${name} ${format.config.codec}`), [
    "video avc1.64001e",
    "audio mp4a.40.2",
  ]);
  assert.deepEqual(pictures!.map(({ object }) => object), frames.map((_, at) => at % 30));
  assert.equal(new Set(sound!.map(({ group }) => group)).size, 2);
  assert.ok(sound![0]!.priority < pictures![0]!.priority);
});

Deno.test("a looped file is paced by the clock, with no seam and no drift between its tracks", async () => {
  const clock = new VirtualClock();
  const ends = new Map<media.MediaTrack, number>();
  const origin = media.spanOf(all[0]!).start;
  await clock.run((async () => {
    for await (const frame of media.paced(media.looped(movie), clock)) {
      const { start, end } = media.spanOf(frame);
      assert.ok(Math.abs(start - (ends.get(frame.track) ?? start)) < 1e-6, `a seam at ${start} s`);
      assert.ok(Math.abs(start - origin - clock.now() / 1000) < 0.05, `${start} s came at ${clock.now()} ms`);
      ends.set(frame.track, end);
      if (start > 40) break;
    }
  })());
  assert.ok(Math.min(...ends.values()) > 39.9);
});

rigTest(
  "renditions share the IDs of Groups that begin together, and the catalog follows their rates",
  async (rig) => {
    const { clock } = rig;
    const reconnecting = new SessionSeries(await rig.client(), { clock, url: new URL("moqt://relay.test") });
    const tracks = [1, 2].map((bitrate) => ({ ...video, format: { ...video.format, bitrate } }));
    const broadcast = await clock.run(media.Broadcast.open(reconnecting, { namespace: "a", tracks, clock }));
    const viewer = await rig.client();
    const read = ["catalog", "video", "video2"].map(async (name) =>
      Array.fromAsync(await viewer.subscribe("a", name, { start: "current-group", ordered: true }))
    );
    await rig.settle();
    // The first has a key frame of its own at a change of scene.
    const keys = [[0, 1, 2, 4], [0, 2, 4]];
    const seconds = [0, 1, 2, 3, 4, 5, 6].flatMap((second) =>
      tracks.map((track, at) => ({
        ...frames[0]!,
        track,
        time: second * track.timescale,
        key: keys[at]!.includes(second),
        data: new Uint8Array(at === 0 ? 500 : 100),
      }))
    );
    await clock.run((async () => {
      for await (const frame of media.paced(ReadableStream.from(seconds), clock)) broadcast.write(frame);
      await broadcast.end();
    })());
    const [catalogs, first, second] = await clock.run(Promise.all(read));
    const groups = (objects) => objects.map(({ group }) => group - first![0]!.group);
    assert.deepEqual([groups(first), groups(second)], [[0, 1, 2, 2, 3, 3, 3], [0, 0, 2, 2, 3, 3, 3]]);
    const latest = catalogs!.at(-1)!.payload;
    assert.deepEqual(JSON.parse(Buffer.from(latest).toString()).tracks.map(({ bitrate }) => bitrate), [
      4000,
      800,
    ]);
    assert.deepEqual((await media.readCatalog(latest)).map(({ name }) => name), ["video"]);
  },
);

Deno.test("a catalog that cannot be used is refused with the reason", async () => {
  const read = (text: string) => media.readCatalog(Buffer.from(text));
  await assert.rejects(read("hello"), /not MSF's JSON/);
  await assert.rejects(read('{"tracks":[{"name":"v","packaging":"loc"}]}'), /no track of CMAF/);
  await assert.rejects(read('{"tracks":[{"name":"v","packaging":"cmaf"}]}'), /the header of v: it is empty/);
});

Deno.test("a catalog of a version that is not known is not read", async () => {
  const read = (version) =>
    media.readCatalog(new TextEncoder().encode(JSON.stringify({ version, tracks: [] })));
  await assert.rejects(read("draft-07"), /its version is not one of/);
  for (const version of [1, "1", "draft-01", undefined]) {
    await assert.rejects(read(version), /lists no track/);
  }
});
