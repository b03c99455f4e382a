import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { connect } from "../../lib/mod.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay, startRelay } from "../support/relay.ts";

/** What a program prints that has `startRelay` and `connect`. It must end by itself. */
async function outputOf(program, flags = []) {
  const path = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "--allow-net", "--allow-read", "--allow-env", "--config", path("deno.json"), ...flags, "-"],
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const source = `import { connect, startRelay } from ${
    JSON.stringify(new URL("../../lib/mod.ts", import.meta.url))
  };`;
  await new Blob([source, program]).stream().pipeTo(child.stdin);
  const { success, stdout } = await child.output();
  assert.ok(success);
  return new TextDecoder().decode(stdout).trim();
}

Deno.test("A relay starts again at once on its ports, ten times over, and a second one is refused", async () => {
  let relay = await localRelay();
  const { quic, https, port, httpPort } = relay;
  const options = {
    listen: { hostname: "localhost", port },
    http: { hostname: "localhost", port: httpPort },
  };
  for (let round = 0; round < 10; round++) {
    await relay.close();
    relay = await startRelay(options);
    await assert.rejects(
      startRelay({ ...options, http: false }),
      /UDP localhost:\d+: the port is already in use/,
    );
    const client = await connect(round === 5 ? https : quic, { fingerprint: relay.fingerprint });
    await assertFlows(client, client);
  }
  await relay.close();
});

Deno.test("A start that fails on its TCP port leaves its UDP port for the next", async () => {
  await using holder = await localRelay();
  const first = await localRelay({ http: false });
  const listen = { hostname: "127.0.0.1", port: first.port };
  await first.close();
  await assert.rejects(startRelay({ listen, http: { ...listen, port: holder.httpPort } }), /on TCP/);
  await using relay = await startRelay({ listen, http: false });
  assert.ok((await connect(`moqt://127.0.0.1:${listen.port}`, { fingerprint: relay.fingerprint })).isOpen);
});

Deno.test("A collection harms no restarted relay, the process ends by itself, and a missing flag is named", async () => {
  const output = await outputOf(
    `
    const listen = { hostname: "localhost", port: 0 };
    for (let round = 0; round < 3; round++) {
      await using relay = await startRelay({ listen, http: false });
      listen.port = relay.port;
      gc();
      await (await connect("moqt://localhost:" + relay.port, { fingerprint: relay.fingerprint })).announce("room");
    }
    delete Deno.QuicEndpoint;
    await startRelay({ listen }).catch(({ message }) => console.log(message));
  `,
    ["--v8-flags=--expose-gc"],
  );
  assert.match(output, /--unstable-net, or "unstable": \["net"\]/);
});
