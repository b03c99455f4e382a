/** Projects outside the checkout that use it through `links`. */

import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import examples from "../../examples/deno.json" with { type: "json" };
import { Sluice } from "../../tests/support/cli.ts";
import { folderWith } from "../../tests/support/folder.ts";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** A project's folder, which is removed when it goes out of scope. */
export type Project = ReturnType<typeof folderWith>;

/** A project of these files, whose deno.json holds nothing but the link. */
export function linkedProject(files: Record<string, string>): Project {
  return folderWith({ "deno.json": JSON.stringify({ links: [ROOT] }), ...files });
}

/** A copy of `examples/`. */
export function copyOfExamples(): Project {
  const project = folderWith();
  cpSync(`${ROOT}examples`, project.path, { recursive: true, filter: (path) => !path.endsWith(".jsonl") });
  project.write("deno.json", JSON.stringify({ ...examples, links: [ROOT] }));
  return project;
}

/** Starts the command of one of the examples' tasks. `deno task` would leave it running when it is killed. */
export function startExample(
  project: Project,
  task: keyof typeof examples.tasks,
  { port = 0, args = [] }: { port?: number; args?: string[] },
): Sluice {
  const program = [Deno.execPath(), ...examples.tasks[task].split(" ").slice(1)];
  return new Sluice(args, { program, cwd: project.path, env: { PORT: String(port) }, lifetime: 180_000 });
}
