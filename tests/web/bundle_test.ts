import assert from "node:assert/strict";
import { pageRoutes } from "../../lib/web/mod.ts";
import { Capture } from "../support/cli.ts";

Deno.test("a bundle of main.ts serves every file of the page from another folder, reading no file", async () => {
  await using stack = new AsyncDisposableStack();
  const folder = stack.adopt(await Deno.makeTempDir(), (path) => Deno.remove(path, { recursive: true }));
  const bundled = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--output", `${folder}/sluice.js`, "main.ts"],
    cwd: new URL("../../", import.meta.url),
  }).output();
  assert.ok(bundled.success, new TextDecoder().decode(bundled.stderr));

  const relay = new Deno.Command(Deno.execPath(), {
    args: "run --unstable-net --allow-net --allow-env sluice.js --listen 127.0.0.1:0 --http 127.0.0.1:0"
      .split(" "),
    cwd: folder,
    env: { NO_COLOR: "1" },
    stdin: "null",
    stdout: "piped",
  }).spawn();
  const stdout = new Capture(relay.stdout);
  stack.defer(() => stdout.done);
  stack.use(relay);
  const [origin] = await stdout.until(/http:\S+(?=\s)/);
  for (const { path, handle } of pageRoutes()) {
    const url = new URL(path, origin);
    const [served, source] = await Promise.all([fetch(url), handle(new Request(url), {})]);
    assert.ok(await served.text() === await source.text(), path);
  }
});
