import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { nameTracks, writeCatalog } from "../../../lib/media/catalog.ts";
import { toTrack, writeChunk } from "../../../lib/media/cmaf.ts";
import { memoryBytes, openMovie } from "../../../lib/media/input.ts";
import { Playhead } from "../../../lib/web/player/playhead.ts";

const { outputFiles } = await Deno.bundle({
  entrypoints: [`${import.meta.dirname}/parts.ts`],
  platform: "browser",
  write: false,
  external: ["@libav.js/*", "@kixelated/*"],
});
const script = URL.createObjectURL(new Blob([outputFiles[0].text()], { type: "text/javascript" }));
const { CATALOGS, chunkReader, Picture } = await import(script);

const VP8 = { kind: "video", config: { codec: "vp8", codedWidth: 160, codedHeight: 90 } };

/** What the player makes of the catalog that `sluice pub` writes for this format. */
async function programmeOf(format) {
  const catalog = writeCatalog(nameTracks([await toTrack(format)]));
  return CATALOGS.catalog(JSON.parse(new TextDecoder().decode(catalog)));
}

const { config } = (await programmeOf(VP8)).renditions[0];

/** A frame at this time, in ticks of which a second has 360,000. */
function chunk(time) {
  return writeChunk({ time, duration: 36_000, delay: 0, key: true, data: Uint8Array.of(1, 2, 3) }, 1, 1);
}

function box(type, ...contents) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), ...contents]);
  bytes.writeUInt32BE(bytes.length);
  return bytes;
}

/** A box whose length of 64 bits is 0. */
const ENDLESS = Buffer.from("\0\0\0\x01free\0\0\0\0\0\0\0\0", "latin1");

Deno.test("The demo's H.264 and AAC are read as they are published", async () => {
  const clip = await Deno.readFile(new URL("../../../lib/media/demo.mp4", import.meta.url));
  const movie = await openMovie(memoryBytes(clip));
  const catalog = JSON.parse(new TextDecoder().decode(writeCatalog(nameTracks(movie.tracks))));
  const { renditions: [video], languages: [audio] } = CATALOGS.catalog(catalog);
  const readers = { video: chunkReader(video.config), audio: chunkReader(audio.config) };
  const kinds = new Set();
  for await (const frame of movie.frames()) {
    const { kind } = frame.track.format;
    const [{ frames }] = readers[kind](writeChunk(frame, 1, 1));
    assert.deepEqual(frames.map(({ payload }) => payload), [new Uint8Array(frame.data)]);
    if (kinds.add(kind).size === 2) break;
  }
  assert.equal(kinds.size, 2);
});

Deno.test("Every chunk of an Object is read", () => {
  const chunks = chunkReader(config)(Buffer.concat([chunk(0), chunk(36_000)]));
  assert.deepEqual(chunks.map(({ frames }) => frames.map(({ timestamp }) => timestamp)), [[0], [100_000]]);
  assert.deepEqual(chunks.map(({ payload }) => payload), [chunk(0), chunk(36_000)]);
});

Deno.test("An Object that would use up the page's memory gives no frames", () => {
  const countless = box("trun", Buffer.from("00000000ffffffff", "hex"));
  for (const part of [countless, ENDLESS]) {
    assert.deepEqual(chunkReader(config)(Buffer.concat([box("moof", box("traf", part)), chunk(0)])), []);
  }
});

Deno.test("A frame whose timestamp WebCodecs would refuse is left out", () => {
  assert.deepEqual(chunkReader(config)(chunk(2 ** 60)), []);
});

Deno.test("A header that would be read for ever is refused, as is an unknown container", () => {
  const header = box("moov", box("stsd", Buffer.alloc(8), box("avc1", Buffer.alloc(78), ENDLESS)));
  const container = { kind: "cmaf", init: header.toString("base64") };
  assert.throws(() => chunkReader({ ...config, container }), /shorter than its header/);
  assert.throws(() => chunkReader({ ...config, container: { kind: "unknown" } }), /not known/);
});

Deno.test("A picture is turned and mirrored as it was published", async () => {
  for (const rotation of [0, 90, 180, 270]) {
    for (const flip of [false, true]) {
      const programme = await programmeOf({ ...VP8, rotation, flip });
      assert.deepEqual([programme.rotation, !!programme.flip], [rotation, flip]);
    }
  }
});

Deno.test("After a decoder's error the picture gets another decoder", async () => {
  const decoders = [];
  globalThis.VideoDecoder = class {
    constructor(callbacks) {
      decoders.push(callbacks);
    }
    configure() {}
    close() {}
  };
  const settle = () => new Promise((resolve) => setTimeout(resolve, 20));
  const programme = await programmeOf(VP8);
  const picture = new Picture({ namespace: ["cam"], programme, playhead: new Playhead() });
  try {
    await settle();
    picture.review(performance.now() + 2000);
    await settle();
    assert.equal(decoders.length, 1);
    decoders[0].error("a damaged frame");
    await settle();
    picture.review(performance.now() + 4000);
    await settle();
    assert.equal(decoders.length, 2);
  } finally {
    picture.close();
    delete globalThis.VideoDecoder;
    await settle();
  }
});
