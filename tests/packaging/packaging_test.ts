import assert from "node:assert/strict";
import { fileURLToPath, pathToFileURL } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { builtLibrary, libraryName } from "../../lib/transport/quinn/library_file.ts";
import { ENGINE, FLAGS, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { testWith } from "../support/programs.ts";
import { trial } from "./trial.ts";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));

async function run(cwd, ...program) {
  const { code, stdout, stderr } = await new Sluice([], { program, cwd }).finish();
  assert.equal(code, 0, stderr);
  return stdout;
}

/** Clones a repository that holds the working tree, so that what is not yet committed is tested too. */
async function cloneInto(folder) {
  const origin = folder.at("origin.git");
  const git = ["git", "--git-dir", origin, "--work-tree", ROOT];
  await run(folder.path, "git", "init", "--bare", origin);
  await run(ROOT, ...git, "add", "--all");
  const author = ["-c", "user.name=Sluice", "-c", "user.email=sluice@localhost"];
  await run(ROOT, ...git, ...author, "commit", "--no-verify", "--no-gpg-sign", "--message", "Snapshot");
  await run(folder.path, "git", "clone", pathToFileURL(origin).href, "clone");
  return folder.at("clone");
}

testWith(["git"], "a fresh clone can be installed and bundled", async (t) => {
  using folder = folderWith();
  const clone = await cloneInto(folder);
  const hasEngine = ENGINE === "quinn";
  if (hasEngine) {
    await Deno.mkdir(`${clone}/dist`);
    await Deno.copyFile(builtLibrary(), `${clone}/dist/${libraryName()}`);
  }
  await run(clone, Deno.execPath(), "task", "install", "--root", folder.at("root"));
  await run(clone, Deno.execPath(), "task", "bundle");
  assert.equal(await run(clone, "git", "status", "--porcelain"), "");

  await t.step(
    "the installed command works from another folder",
    () => trial([folder.at("root/bin/sluice")], { hasEngine }),
  );

  await Deno.rename(`${clone}/dist/sluice.js`, folder.at("sluice.js"));
  await Deno.remove(clone, { recursive: true });
  await t.step("the bundle works with the clone deleted and no package cached", () => {
    return trial(["env", `DENO_DIR=${folder.at("cache")}`, folder.at("sluice.js")], { hasEngine });
  });
});

Deno.test("without cargo, the task that builds the engine says what to install", async () => {
  const task = [Deno.execPath(), ...project.tasks.engine.split(" ").slice(1)];
  const { code, stderr } = await new Sluice([], { program: task, cwd: ROOT, env: { PATH: "" } }).finish();
  assert.equal(code, 1);
  assert.match(stderr, /^The quinn engine is built with cargo, .*Install Rust.*\n$/);
});

Deno.test("the library has the name that cargo gives it on each system", () => {
  assert.deepEqual(
    ["linux", "darwin", "windows"].map(libraryName),
    ["libsluice_quinn.so", "libsluice_quinn.dylib", "sluice_quinn.dll"],
  );
});

Deno.test("every way of running Sluice gives Deno the same permissions and V8 flags", async () => {
  const [shebang] = (await Deno.readTextFile(`${ROOT}main.ts`)).split("\n");
  const { sluice, install, compile } = project.tasks;
  for (const line of [shebang, sluice, install, compile.split("&&")[1]]) {
    assert.deepEqual(line.match(/--(allow|v8)-\S+/g), FLAGS, line);
  }
});
