/** Checks that imports form no cycle and follow the layers, and that the protocol code uses no Deno API. */

import { existsSync, readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";

/** Each layer may import those listed for it, and whatever they may. */
const BELOW: Record<string, string[]> = {
  main: ["cli"],
  cli: ["relay"],
  relay: ["web", "cluster", "media", "bench", "trace"],
  trace: ["hub"],
  bench: ["client"],
  web: ["client"],
  cluster: ["client"],
  media: ["client"],
  client: ["hub", "auth"],
  hub: ["session", "shape"],
  auth: ["session"],
  session: ["wire", "transport"],
  shape: ["wire"],
  wire: ["shared"],
  transport: ["threads"],
  threads: ["shared"],
  shared: [],
};

/** These run in virtual time on the in-memory link. */
const WITHOUT_DENO = ["wire", "session", "shape", "hub"];

/** The files that each of our files imports, by path from the project's root. */
type Graph = Map<string, string[]>;

/** The part of a module's entry in `deno info --json` that matters here. */
interface Module {
  specifier: string;
  error?: string;
  dependencies?: { code?: { specifier?: string }; type?: { specifier?: string } }[];
}

const ROOT = pathToFileURL(`${Deno.cwd()}/`).href;

function layerOf(file: string): string {
  if (file === "main.ts") return "main";
  if (file === "lib/mod.ts") return "relay";
  const [top, folder, ...rest] = file.split("/");
  if (top !== "lib") return "outside";
  return rest.length > 0 ? folder! : "shared";
}

function mayImport(from: string, to: string): boolean {
  return from === to || (BELOW[from] ?? []).some((lower) => mayImport(lower, to));
}

function sourceFiles(): string[] {
  const library = readdirSync("lib", { recursive: true, encoding: "utf8" })
    .filter((name) => /\.[jt]sx?$/.test(name))
    .map((name) => `lib/${name.replaceAll("\\", "/")}`);
  return ["main.ts", ...library.sort()].filter((file) => existsSync(file));
}

async function readGraph(files: string[]): Promise<Graph> {
  // `deno info` takes one module, so it is given one that imports them all.
  const entry = files.map((file) => `import ${JSON.stringify(new URL(file, ROOT))};`).join("");
  const { success, stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", `data:application/typescript,${encodeURIComponent(entry)}`],
    stderr: "inherit",
  }).output();
  if (!success) throw new Error("deno info failed");

  const modules: Module[] = JSON.parse(new TextDecoder().decode(stdout)).modules;
  const ours = (url = "") => url.startsWith(ROOT) ? [decodeURIComponent(url.slice(ROOT.length))] : [];
  const graph: Graph = new Map();
  for (const { specifier, error, dependencies = [] } of modules) {
    if (error) throw new Error(error);
    const imports = dependencies.flatMap(({ code, type }) => [code, type])
      .flatMap((target) => ours(target?.specifier))
      .filter((file) => !/\.(json|toml)$/.test(file));
    for (const file of ours(specifier)) graph.set(file, [...new Set(imports)]);
  }
  return graph;
}

function* cycles(graph: Graph): Generator<string> {
  const seen = new Set<string>();
  function* visit(file: string, trail: string[]): Generator<string> {
    const start = trail.indexOf(file);
    if (start >= 0) yield `import cycle: ${[...trail.slice(start), file].join(" -> ")}`;
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of graph.get(file) ?? []) yield* visit(next, [...trail, file]);
  }
  for (const file of graph.keys()) yield* visit(file, []);
}

function* layerViolations(file: string, imports: string[]): Generator<string> {
  const layer = layerOf(file);
  if (!(layer in BELOW)) return yield `${file}: .ci/imports.ts has no layer named ${layer}`;
  for (const target of imports) {
    if (!mayImport(layer, layerOf(target))) yield `${file}: ${layer} may not import ${target}`;
  }
}

function* forbiddenUses(file: string): Generator<string> {
  const layer = layerOf(file);
  // Comments may speak of Deno. Strings are matched too, so that a "//" in one starts no comment.
  const code = Deno.readTextFileSync(file).replace(
    /"(?:\\.|[^"\\\n])*"|\/\/.*|\/\*[^]*?\*\//g,
    (text) => text.replace(/[^\n]/g, ""),
  );
  for (const [index, line] of code.split("\n").entries()) {
    const place = `${file}:${index + 1}`;
    if (WITHOUT_DENO.includes(layer) && /\bDeno\s*(\??\.|\[)/.test(line)) {
      yield `${place}: ${layer} may use no Deno API`;
    }
    if (layer !== "session" && /session[?!]?\.context\b/i.test(line)) {
      yield `${place}: only session/ may use a session's context`;
    }
  }
}

const files = sourceFiles();
const graph = await readGraph(files);
const problems = [
  ...cycles(graph),
  ...files.flatMap((file) => [...layerViolations(file, graph.get(file) ?? []), ...forbiddenUses(file)]),
];
for (const problem of problems) console.error(problem);
if (problems.length > 0) Deno.exit(1);
console.log(`Checked the imports of ${files.length} files`);
