import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { startRelay } from "../../lib/mod.ts";
import { shippedProfile } from "../../lib/shape/mod.ts";
import { serve } from "../../tests/support/cli.ts";
import { testWith } from "../../tests/support/programs.ts";
import { chromium } from "../browsers/launchers/mod.ts";
import { npmProject } from "./npm_project.ts";
import { run } from "./run.ts";
import { sizesOf } from "./sizes.ts";

/** The most that a page may load before it subscribes over WebTransport. */
const FIRST_LOAD_BYTES = 150_000;

const expected = (transport: string, room: string) => ({
  transport,
  announced: [room],
  fetched: ["stored"],
  live: Array.from({ length: 200 }, (_, count) => count),
  refused: true,
});

function serveFiles(folder: string): Deno.HttpServer<Deno.NetAddr> {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    const type = pathname.endsWith(".js") ? "text/javascript" : "text/html";
    return new Response(await Deno.readFile(folder + pathname), { headers: { "content-type": type } });
  });
}

testWith(["npm", "node", "chromium"], "the npm package serves a project that installs it", async (test) => {
  using project = await npmProject();
  const cwd = project.path;
  const tool = (name: string, ...args: string[]) =>
    run([project.at(`node_modules/.bin/${name}`), ...args], { cwd });
  await using relay = await serve(["--profile", "reliable"], { lifetime: 300_000 });
  const socket = relay.http.replace("http", "ws");

  await test.step("its types check, and hide what is internal", async () => {
    await tool("tsc", "--noEmit", "false", "--outDir", "compiled");
    const declarations = readFileSync(project.at("node_modules/@sluice/moqt/declarations.d.ts"), "utf8");
    assert.doesNotMatch(
      declarations,
      /^import |@internal|^(declare class|interface) (Session|Hub|Connection)\b/m,
    );
  });

  await test.step("its browser build imports two libraries, and holds no parser of profiles", () => {
    const folder = project.at("node_modules/@sluice/moqt/browser");
    const code = readdirSync(folder).map((name) => readFileSync(`${folder}/${name}`, "utf8")).join("\n");
    const imported = code.matchAll(/(?:^import |\bfrom |\bimport\()"([^."][^"]*)"/gm).map(([, name]) => name);
    assert.deepEqual(new Set(imported), new Set(["@moq/qmux", "sorted-btree"]));
    const sources = [...code.matchAll(/^\/\/ (\S+\.[cm]?[jt]s(?:on)?)$/gm)].map(([, path]) => path!);
    assert(sources.includes("lib/client/client.ts"));
    assert.deepEqual(
      sources.filter((path) => !/^(lib|tools)\//.test(path) || /parse_profile|schema/.test(path)),
      [],
    );
  });

  await test.step("Vite builds it, and a subscriber's page stays small", async () => {
    await tool("vite", "build");
    const sizes = sizesOf(project.at("dist"));
    console.table(sizes);
    assert(sizes.first.minified < FIRST_LOAD_BYTES, `${sizes.first.minified} bytes`);
  });

  await test.step("that build runs in Chromium on both transports", async () => {
    await using site = serveFiles(project.at("dist"));
    await using browser = await chromium.launch();
    await browser.open(`http://localhost:${site.addr.port}/exercise.html`);
    for (const [transport, url] of Object.entries({ webtransport: relay.https, websocket: socket })) {
      const seen = await browser.evaluate(`app.exercise("${url}", "${transport}")`);
      assert.deepEqual(seen, expected(transport, transport));
    }
  });

  const onNode = (code: string) =>
    run(["node", "--input-type=module", "--eval", `import * as app from "./compiled/exercise.js"; ${code}`], {
      cwd,
    });

  await test.step("Node uses it over WebSocket, and then exits", async () => {
    const seen = await onNode(`console.log(JSON.stringify(await app.exercise("${socket}", "node")))`);
    assert.deepEqual(JSON.parse(seen), expected("websocket", "node"));
  });

  await test.step("Node takes an https:// URL to the relay's TLS port", async () => {
    await using secure = await relayWithTls();
    const seen = await onNode(`console.log(JSON.stringify(await app.exercise("${secure.url}", "tls")))`);
    assert.deepEqual(JSON.parse(seen), expected("websocket", "tls"));
  });

  await test.step("it prints warnings to the console", async () => {
    const printed = await onNode(`console.warn = console.log; await app.failStore("${socket}", "broken")`);
    assert.match(printed, /^sluice: a track's store failed: Error: the disk is gone$/m);
  });
});

async function relayWithTls(): Promise<AsyncDisposable & { url: string }> {
  const any = { hostname: "127.0.0.1", port: 0 };
  const relay = await startRelay({
    listen: any,
    http: false,
    https: any,
    profile: shippedProfile("reliable"),
  });
  return { url: `https://127.0.0.1:${relay.httpsPort}`, [Symbol.asyncDispose]: () => relay.close() };
}
