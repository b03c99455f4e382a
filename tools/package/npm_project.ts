/** A Vite project outside the checkout, into which npm has installed the tarball. */

import { folderWith } from "../../tests/support/folder.ts";
import { run } from "./run.ts";
import { buildTarball } from "./tarball.ts";

const TOOLS = ["vite@8.4.6", "typescript@7.1.2"];

/** Each line fails the type check if the package's types allow what follows it. */
const HIDDEN = `
import { connect, TrackWriter } from "@sluice/moqt/client";
const client = await connect("https://localhost", { reconnect: true });
// @ts-expect-error
client.session.leave();
// @ts-expect-error
(await client.publish("a", "b")).join;
// @ts-expect-error
(await client.subscribe("a", "b")).start;
// @ts-expect-error
client instanceof TrackWriter;
// @ts-expect-error
await connect("https://localhost", { tokn: "" });
`;

const compilerOptions = {
  strict: true,
  noEmit: true,
  target: "es2022",
  module: "nodenext",
  lib: ["es2022", "dom"],
  types: [],
  rewriteRelativeImportExtensions: true,
};

/** Makes the project. `exercise.html` runs `npm_project/exercise.ts`, and `index.html` imports the whole client. */
export async function npmProject(): Promise<ReturnType<typeof folderWith>> {
  const page = (module: string) =>
    `<!doctype html><link rel="icon" href="data:,">
    <script type="module">import * as app from "${module}"; globalThis.app = app;</script>`;
  const project = folderWith({
    "package.json": JSON.stringify({ private: true, type: "module" }),
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "index.html": page("@sluice/moqt/client"),
    "exercise.html": page("./exercise.ts"),
    "exercise.ts": await Deno.readTextFile(new URL("npm_project/exercise.ts", import.meta.url)),
    "hidden.ts": HIDDEN,
    "vite.config.js": `export default {
      build: { manifest: "manifest.json", rolldownOptions: { input: ["index.html", "exercise.html"] } },
    };`,
  });
  try {
    const tarball = await buildTarball(project.path);
    await run(["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", tarball, ...TOOLS], {
      cwd: project.path,
    });
    return project;
  } catch (error) {
    project[Symbol.dispose]();
    throw error;
  }
}
