import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { SessionSeries } from "../../lib/client/mod.ts";
import { writeFragment } from "../../lib/media/boxes.ts";
import { readFragments } from "../../lib/media/fragments.ts";
import * as media from "../../lib/media/mod.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { rigTest } from "../support/rig.ts";
import { DEMO } from "./support.ts";

const movie = await media.openMovie(media.memoryBytes(await Deno.readFile(DEMO)));
const fragments = await Array.fromAsync(movie.fragments());
const video = movie.tracks[0]!;
const frames = fragments.filter(({ track }) => track === video);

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
    for await (const fragment of media.paced(movie.fragments(), clock)) broadcast.write(fragment);
    await broadcast.end();
  })());
  const [catalog, pictures, sound] = await clock.run(Promise.all(read));
  const tracks = await media.readCatalog(catalog![0]!.payload);
  assert.deepEqual(tracks.map(({ name, track }) => `${name} ${track.codec}`), [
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
  const origin = media.spanOf(fragments[0]!).start;
  await clock.run((async () => {
    for await (const fragment of media.paced(media.looped(movie), clock)) {
      const { start, end } = media.spanOf(fragment);
      assert.ok(Math.abs(start - (ends.get(fragment.track) ?? start)) < 1e-6, `a seam at ${start} s`);
      assert.ok(Math.abs(start - origin - clock.now() / 1000) < 0.05, `${start} s came at ${clock.now()} ms`);
      ends.set(fragment.track, end);
      if (start > 40) break;
    }
  })());
  assert.ok(Math.min(...ends.values()) > 39.9);
});

Deno.test("a recording begins on a keyframe, waits for the next after a gap, and never goes back", async () => {
  const recording = new media.Recording([video]);
  const add = async (at: number, group = Math.floor(at / 30)) =>
    (await recording.add(video, { group, object: at % 30, payload: writeFragment(frames[at]!, 1, 1) }))
      .length;
  const counts = [];
  for (const at of [5, 0, 1, 1, 3, 4, 30, 31]) counts.push(await add(at));
  assert.deepEqual(counts, [0, 1, 1, 0, 0, 0, 1, 1]);
  recording.restart(video);
  const [bytes] = await recording.add(video, {
    group: 0,
    object: 0,
    payload: writeFragment(frames[0]!, 1, 1),
  });
  const [spliced] = await Array.fromAsync(readFragments(media.memoryBytes(bytes!), [video]));
  // Each of the two readings adds the track's shift.
  assert.equal(spliced!.samples[0]!.time - 2 * video.shift, frames[32]!.samples[0]!.time);
});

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
