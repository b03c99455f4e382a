import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { serve } from "../../tests/support/cli.ts";
import { linkedProject } from "./linked_project.ts";
import { run } from "./run.ts";

const FLAG = /QUIC needs the flag --unstable-net, or "unstable": \["net"\] in deno\.json/;

/** Runs a program with no unstable flag, in a project that has only the link. */
async function runLinked(program: string): Promise<string> {
  using project = linkedProject({ "main.ts": program });
  return await run([Deno.execPath(), "run", "--check", "--allow-all", "main.ts"], { cwd: project.path });
}

for (const entry of ["@sluice/moqt", "@sluice/moqt/client"]) {
  Deno.test(`with no flag, ${entry} connects over WebSocket and names the flag that QUIC needs`, async () => {
    await using relay = await serve([], { lifetime: 180_000 });
    const printed = await runLinked(`
      import { connect } from "${entry}";
      const client = await connect("${relay.http.replace("http", "ws")}");
      console.log(client.transport);
      await client.close();
      await connect("${relay.moqt}").catch((error) => console.log(error.message));
      await connect("${relay.https}").catch((error) => console.log(error.message));
    `);
    const [transport, overQuic, overWebTransport] = printed.split("\n");
    assert.equal(transport, "websocket");
    assert.match(overQuic!, FLAG);
    assert.match(overWebTransport!, FLAG);
  });
}

Deno.test("with no flag, a linked relay names the one that UDP needs, and serves its page without UDP", async () => {
  const printed = await runLinked(`
    import { startRelay } from "@sluice/moqt";
    const any = { hostname: "127.0.0.1", port: 0 };
    await startRelay({ listen: any, http: any }).catch((error) => console.log(error.message));
    await using relay = await startRelay({ listen: false, http: any });
    for (const path of ["/", "/page/uplot.js", "/page/main.js"]) {
      const response = await fetch("http://127.0.0.1:" + relay.httpPort + path);
      console.log(response.status, (await response.text()).length > 1000);
    }
  `);
  const [message, ...answers] = printed.trim().split("\n");
  assert.match(message!, FLAG);
  assert.deepEqual(answers, Array(3).fill("200 true"));
});

Deno.test("deno publish accepts the package, which holds the library and no more", async () => {
  const root = new URL("../../", import.meta.url);
  const { success, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["publish", "--dry-run", "--allow-dirty"],
    cwd: fileURLToPath(root),
    env: { NO_COLOR: "1" },
  }).output();
  const printed = new TextDecoder().decode(stderr);
  assert(success, printed);
  const files = printed.matchAll(/^ +(file:\S+) \(/gm).map(([, url]) => url!.slice(root.href.length))
    .toArray();
  assert(files.includes("lib/mod.ts") && files.includes("profiles/default.toml"));
  assert.deepEqual(
    files.filter((file) => !/^(lib\/(?!cli\/)|profiles\/|deno\.json$|LICENSE$|README\.md$)/.test(file)),
    [],
  );
});
