import assert from "node:assert/strict";
import { join } from "node:path";
import { connect } from "../../lib/mod.ts";
import { serve, sluice } from "../support/cli.ts";

const LOOPBACK = ["--listen", "localhost:0", "--http", "localhost:0"];

function profileFile(text: string): Disposable & { path: string } {
  const folder = Deno.makeTempDirSync();
  const path = join(folder, "plan.toml");
  Deno.writeTextFileSync(path, text);
  return { path, [Symbol.dispose]: () => Deno.removeSync(folder, { recursive: true }) };
}

Deno.test("check accepts a profile saved on Windows", async () => {
  using file = profileFile('\uFEFF[[class]]\r\nname = "all"\r\n');
  const { code, stdout, stderr } = await sluice(["check", file.path]);
  assert.deepEqual([code, stderr], [0, ""]);
  assert.match(stdout, /valid profile .*classes: all/);
});

Deno.test("check and serve exit with 2 and a line for each fault", async () => {
  using file = profileFile('[[class]]\nname = "all"\nweight = 0\ndelay = "2m"\n');
  for (const args of [["check"], [...LOOPBACK, "--profile"]]) {
    assert.deepEqual(await sluice([...args, file.path]), {
      code: 2,
      stdout: "",
      stderr: `sluice: ${file.path}: class["all"].weight: must be more than zero\n` +
        `sluice: ${file.path}: class["all"].delay: "2m" is ambiguous: write 2ms or 2min\n`,
    });
  }
});

Deno.test("an unknown profile, congestion controller or file is refused with what would do", async () => {
  const refusals: [string[], RegExp][] = [
    [[...LOOPBACK, "--profile", "fast"], /--profile: .*default, reliable, audio-first/],
    [[...LOOPBACK, "--congestion", "reno"], /--congestion: write cubic or bbr/],
    [["check", "absent.toml"], /cannot read absent.toml/],
  ];
  for (const [args, message] of refusals) {
    const { code, stderr } = await sluice(args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

Deno.test("a profile's bucket paces a subscriber over QUIC", async () => {
  using file = profileFile(`queue.overflow = "reliable"
    bucket = [{ name = "link", rate = "100kB/s", burst = "10kB" }]
    class = [{ name = "all", bucket = "link" }]`);
  await using relay = await serve(["--profile", file.path, "--congestion", "bbr"]);
  await using clients = new AsyncDisposableStack();
  const dial = async () =>
    clients.adopt(await connect(relay.moqt, { fingerprint: relay.fingerprint }), (client) => client.close());
  const writer = await (await dial()).publish("demo", "data");
  const reader = await (await dial()).subscribe("demo", "data");
  const began = performance.now();
  for (let count = 0; count < 6; count++) writer.write(new Uint8Array(10_000));
  let received = 0;
  for await (const _ of reader) if (++received === 6) break;
  assert.equal(received, 6);
  assert.ok(performance.now() - began > 450);
});
