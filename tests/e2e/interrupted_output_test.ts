import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { FLAGS, sourceWith } from "../support/cli.ts";
import { startRelay } from "../support/relay.ts";

/** More than a pipe holds. */
const SIZE = 300_000;

Deno.test("sub finishes the Object that it is writing when it is interrupted", async () => {
  const anyPort = { hostname: "127.0.0.1", port: 0 };
  await using relay = await startRelay({ listen: anyPort, http: anyPort });
  const url = `ws://127.0.0.1:${relay.httpPort}`;
  const client = await connect(url);
  (await client.publish("a", "b")).write(new Uint8Array(SIZE));
  const left = new Promise((resolve) => relay.on("session.close", resolve));

  const [program, ...args] = [...sourceWith(FLAGS), "sub", url, "a", "--track", "b"];
  const sub = new Deno.Command(program, { args, stdin: "null", stdout: "piped" }).spawn();
  let bytes = 0;
  for await (const chunk of sub.stdout) {
    if (bytes === 0) {
      sub.kill("SIGINT");
      await left;
      await sleep(100);
    }
    bytes += chunk.length;
  }
  assert.deepEqual([(await sub.status).code, bytes], [0, SIZE + 1]);
  await client.close();
});
