/** Choosing an engine, as far as that needs no library. */

import assert from "node:assert/strict";
import { OptionError, startRelay } from "../../lib/mod.ts";
import { ENGINE, FLAGS, serve, Sluice, sourceWith } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const ANY_PORTS = ["--listen", "localhost:0", "--http", "localhost:0"];

Deno.test("a relay says which engine it runs, at its start and in the API", async () => {
  await using relay = await serve();
  await relay.stdout.until(new RegExp(`Engine +${ENGINE}\\n`));
  assert.equal((await (await fetch(`${relay.http}/api/relay`)).json()).engine, ENGINE);
});

Deno.test("a missing library is reported before any port is bound, and is not needed without UDP", async () => {
  using folder = folderWith();
  using busy = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const options = { engine: "quinn", engineLibrary: folder.at("absent.so") };
  await assert.rejects(
    startRelay({ ...options, listen: busy.addr, http: busy.addr, workers: "auto" }),
    new OptionError([`engine: there is no library at ${folder.at("absent.so")}`]),
  );
  await using relay = await startRelay({ ...options, listen: false });
  assert.equal(relay.port, 0);
});

Deno.test("check looks for the library that a configuration file names, beside that file", async () => {
  using folder = folderWith({ "a.toml": 'engine = "quinn"\nengine_library = "absent.so"' });
  const { code, stderr } = await new Sluice(["check", folder.at("a.toml")]).finish();
  assert.deepEqual([code, stderr], [
    2,
    `sluice: --engine: there is no library at ${folder.at("absent.so")}\n`,
  ]);
});

Deno.test("without FFI, serve and demo name the flag that quinn needs", async () => {
  const program = sourceWith(FLAGS.filter((flag) => flag !== "--allow-ffi"));
  for (const command of ["serve", "demo"]) {
    const { code, stderr } = await new Sluice([command, "--engine", "quinn", ...ANY_PORTS], { program })
      .finish();
    assert.equal(code, 2);
    assert.match(stderr, /^sluice: --engine: .*--allow-ffi\n$/);
  }
});
