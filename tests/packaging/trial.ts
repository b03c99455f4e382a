/** Tries a packaged Sluice on loopback, from an empty folder. `deno task compile` runs it on the binary. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { connect } from "../../lib/client/mod.ts";
import type { SessionView } from "../../lib/hub/mod.ts";
import { builtLibrary } from "../../lib/transport/quinn/library_file.ts";
import { VERSION } from "../../lib/version.ts";
import { pageRoutes } from "../../lib/web/mod.ts";
import { type RunOptions, serve, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { scrape } from "../support/metrics.ts";

/** Rejects unless `program` relays a track, also between threads, and carries the profiles, the page, the metrics and the demo's clip. */
export async function trial(program: string[], { hasEngine }: { hasEngine: boolean }): Promise<void> {
  using folder = folderWith();
  const options = { program, cwd: folder.path };
  const version = await new Sluice(["--version"], options).finish();
  assert.equal(version.stdout, `${VERSION}\n`, `${program[0]} is not Sluice ${VERSION}. ${version.stderr}`);

  await using relay = await serve(["--profile", "reliable"], options);
  const place = [relay.https, "demo", "--track", "chat", "--fingerprint", relay.fingerprint];
  await using sub = new Sluice(["sub", ...place], options);
  await using pub = new Sluice(["pub", ...place], options);
  await pub.write("one\n");
  await sub.stdout.until(/one\n/);
  await pub.write("two\n");
  assert.equal((await pub.finish()).code, 0);
  assert.equal((await sub.exited).stdout, "one\ntwo\n");

  assert.ok((await scrape(relay.http)).sluice_sent_objects_total! >= 2);
  for (const { path, handle } of pageRoutes()) {
    const url = new URL(path, relay.http);
    const [served, source] = await Promise.all([fetch(url), handle(new Request(url), {})]);
    // The short names that the minifier picks for a script depend on where its sources are.
    const [got, wanted] = [await served.text(), await source.text()].map((text) =>
      path.endsWith(".js") ? text.replace(/(?<![\w$])[A-Za-z_$][\w$]{0,2}(?![\w$])/g, "_") : text
    );
    assert.ok(served.ok && got === wanted, path);
  }
  assert.equal((await relay.kill("SIGTERM")).code, 0);

  if (Deno.build.os === "linux") await tryWorkers(options);

  await (hasEngine ? tryEngine : tryWithoutEngine)(options);

  await using demo = new Sluice(["demo", "--listen", "localhost:0", "--http", "localhost:0"], options);
  await demo.stdout.until(/The broadcast "demo" is on/);
}

/** A library that has to be unpacked must be gone from the temporary folder once the relay runs. */
async function tryEngine(options: RunOptions): Promise<void> {
  using temporary = folderWith();
  await using relay = await serve(["--engine", "quinn"], { ...options, env: { TMPDIR: temporary.path } });
  assert.deepEqual([...Deno.readDirSync(temporary.path)], []);
  const client = await connect(relay.moqt, { fingerprint: relay.fingerprint });
  await client.announce("demo");
  const [session]: SessionView[] = await (await fetch(new URL("/api/sessions", relay.http))).json();
  assert.ok(session!.network!.sentPackets > 0);
  await client.close();
}

async function tryWithoutEngine(options: RunOptions): Promise<void> {
  const { code, stderr } = await new Sluice(["--engine", "quinn", "--workers", "auto"], options).finish();
  assert.equal(code, 2);
  assert.match(stderr, /^sluice: --engine: quinn has not been built: run `deno task engine` in .*\n$/);
}

/** Adds subscribers until each thread has one by each transport, so that the track crosses threads wherever its publisher is. */
async function tryWorkers(options: RunOptions): Promise<void> {
  await using relay = await serve(["--workers", "2"], options);
  await using clients = new AsyncDisposableStack();
  const dial = async (url: string) =>
    clients.adopt(await connect(url, { fingerprint: relay.fingerprint }), (client) => client.close());
  const writer = await (await dial(relay.moqt)).publish("demo", "chat");
  const threadsWith = async (kind: string) => {
    const sessions: SessionView[] = await (await fetch(new URL("/api/sessions", relay.http))).json();
    return new Set(sessions.filter(({ transport }) => transport === kind).map(({ thread }) => thread)).size;
  };
  const readers = [];
  const urls = { webtransport: relay.https, websocket: relay.http.replace("http", "ws") };
  for (const [kind, url] of Object.entries(urls)) {
    while (await threadsWith(kind) < 2) {
      assert.ok(readers.length < 60, `one thread gets all sessions by ${kind}`);
      readers.push(await (await dial(url)).subscribe("demo", "chat"));
    }
  }
  writer.write(Uint8Array.of(7));
  await writer.end();
  for (const reader of readers) {
    assert.deepEqual(await Array.fromAsync(reader, ({ payload }) => [...payload]), [[7]]);
  }
  await clients.disposeAsync();
  assert.equal((await relay.kill("SIGTERM")).code, 0);
}

if (import.meta.main) {
  const program = resolve(Deno.args[0]!);
  await trial([program], { hasEngine: existsSync(builtLibrary()) });
  console.log(`${program} works`);
}
