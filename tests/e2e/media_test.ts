import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { memoryBytes, openMovie } from "../../lib/media/mod.ts";
import { fragments, H264, source, Studio } from "../media/support.ts";
import { serve, Sluice, sluice } from "../support/cli.ts";
import { findProgram, testWith } from "../support/programs.ts";

testWith(["ffmpeg", "ffprobe"], "frames from pub to sub hash the same as the source's", async () => {
  using studio = new Studio();
  const input = await studio.make(`${source(1.5)} -c:v libx264 -g 30 in.mp4`);
  await using relay = await serve();
  await using sub = new Sluice(["sub", relay.https, "film"]);
  await sub.stderr.until(/waiting for a publisher/);
  const pub = await sluice(["pub", relay.moqt, "film", studio.path("in.mp4")]);
  assert.deepEqual(pub, { code: 0, stdout: "", stderr: "" });
  assert.equal((await sub.exited).code, 0);
  const expected = await studio.hashes(input);
  assert.equal(expected.video.length, 45);
  assert.deepEqual(await studio.hashes(sub.stdout.bytes), expected);

  await Deno.writeFile(studio.path("out.mp4"), sub.stdout.bytes);
  const { stdout, stderr } = await new Deno.Command(findProgram("ffprobe")!, {
    args: ["-v", "warning", "-show_entries", "stream=codec_name", "-of", "csv=p=0", studio.path("out.mp4")],
  }).output();
  assert.deepEqual([stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)), ["h264\naac\n", ""]);
});

testWith(["ffmpeg"], "pub warns once of long fragments, and of a pipe that is not paced", async () => {
  using studio = new Studio();
  const input = await studio.ffmpeg(
    `${source(12)} ${H264} -g 30 -f mp4 -movflags frag_keyframe+empty_moov -`,
  );
  await using relay = await serve();
  const { code, stderr } = await sluice(["pub", relay.moqt, "film"], input);
  assert.match(
    stderr,
    /^sluice: a fragment is 10\d\d ms long.*frag_every_frame.*\nsluice: .*faster.*-re.*\n$/,
  );
  assert.equal(code, 0);
});

Deno.test("a container that is not read is refused with the command that works", async () => {
  await using relay = await serve();
  const { code, stderr } = await sluice(["pub", relay.moqt, "film"], "FLV\x01\x05\0\0\0\x09");
  assert.match(stderr, /^sluice: .*it is FLV.* ffmpeg -re -i INPUT -map .* -f mp4 .*\| sluice pub.*\n$/);
  assert.equal(code, 2);
});

Deno.test("a late subscriber of the demo starts on a keyframe, and a closed pipe ends it quietly", async () => {
  await using demo = new Sluice(["demo", "--listen", "localhost:0", "--http", "localhost:0"]);
  const [, page, url] = await demo.stdout.until(/Open (\S+)\n.* (moqt:\S+)\. /);
  assert.match(await (await fetch(page!)).text(), /<sluice-player/);
  await using sub = new Sluice(["sub", url!, "demo"]);
  await fragments(sub, 80);
  await sub.stdout.close();
  const { code, stderr } = await sub.exited;
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  for await (const { track, key } of (await openMovie(memoryBytes(sub.stdout.bytes))).frames()) {
    if (track.format.kind !== "video") continue;
    assert.ok(key);
    break;
  }
  assert.equal((await demo.kill("SIGINT")).code, 0);
});

Deno.test("the container parsers are not among the modules that every command loads", async () => {
  const main = new URL("../../main.ts", import.meta.url);
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", fileURLToPath(main)],
  })
    .output();
  const { modules } = JSON.parse(new TextDecoder().decode(stdout));
  const loaded = new Set([main.href]);
  for (const name of loaded) {
    const module = modules.find(({ specifier }: { specifier: string }) => specifier === name);
    for (const { code, isDynamic } of module?.dependencies ?? []) {
      if (code && !isDynamic) loaded.add(code.specifier);
    }
  }
  assert.match([...loaded].join(), /commander/);
  assert.doesNotMatch([...loaded].join(), /mediabunny|lib\/media/);
});
