/** What a thread loads it holds for good, so whatever is added to these lists costs memory in every relay. */

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { WORKER_ENTRY } from "../../lib/relay/workers/entry.ts";
import { FLAGS, Sluice, sourceWith } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));

const OBSERVED = [...FLAGS, "--allow-sys", "--preload", pathOf("loaded_scripts.ts")];

const IN_EVERY_THREAD = [
  "@logtape/logtape",
  "@moq/qmux",
  "@moq/web-socket-stream",
  "@remix-run/node-fetch-server",
  "ipaddr.js",
  "sorted-btree",
  "structured-headers",
  "ws",
];

/** The npm packages that a program has loaded, and its own files by their paths in lib/. */
async function loadedBy(program, args = []) {
  const { stdout, stderr, code } = await new Sluice(args, { program }).finish();
  assert.equal(code, 0, stderr);
  const urls = JSON.parse(stdout);
  const lib = new URL("../../lib/", import.meta.url).href;
  const packages = urls.flatMap((url) => /\/npm\/[^/]+\/((?:@[^/]+\/)?[^/]+)\/\d/.exec(url)?.[1] ?? []);
  const files = urls.filter((url) => url.startsWith(lib)).map((url) => url.slice(lib.length));
  assert.ok(files.includes("hub/hub.ts"));
  return { packages: new Set(packages), files };
}

Deno.test("an idle relay loads only the libraries and the parts that it uses", async () => {
  const ports = ["--listen", "localhost:0", "--http", "localhost:0"];
  const { packages, files } = await loadedBy(sourceWith(OBSERVED), ports);
  const forSettings = ["@zod/mini", "commander", "fastest-levenshtein", "smol-toml", "zod"];
  assert.deepEqual(packages, new Set([...IN_EVERY_THREAD, ...forSettings]));
  const unused = /^(bench|client|media|cli\/client|cli\/commands(?!\/serve))\/|^cluster\/redis/;
  assert.deepEqual(files.filter((file) => unused.test(file)), []);
});

Deno.test("a Worker loads nothing for settings, keys, pages or Redis", async () => {
  using folder = folderWith();
  await Deno.writeTextFile(folder.at("worker.js"), `import ${JSON.stringify(WORKER_ENTRY)}; console.log();`);
  const config = ["--config", pathOf("../../deno.json")];
  const program = [Deno.execPath(), "run", "--quiet", ...config, ...OBSERVED, folder.at("worker.js")];
  const { packages, files } = await loadedBy(program);
  assert.deepEqual(packages, new Set([...IN_EVERY_THREAD, "birpc"]));
  const unused = /^(bench|cli|client|media)\/|^(auth\/key|cluster\/redis|shape\/shipped|web\/assets)/;
  assert.deepEqual(files.filter((file) => unused.test(file)), []);
});
