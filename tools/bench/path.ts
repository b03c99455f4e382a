/** A slow link in front of a relay, in a process of its own so that the load does not disturb its timing. */

import { fileURLToPath } from "node:url";
import { Capture, type Served } from "../../tests/support/cli.ts";
import type { PathConditions } from "./lane.ts";

/** The relay's URLs by way of the path. */
export interface Path extends AsyncDisposable {
  readonly moqt: string;
  readonly https: string;
}

/** Starts the forwarder, which clients reach at the loopback address `front`. */
export async function pathTo(
  relay: Pick<Served, "moqt">,
  conditions: PathConditions,
  front = { hostname: "127.0.0.1", port: 0 },
): Promise<Path> {
  const script = fileURLToPath(new URL("./path_process.ts", import.meta.url));
  const plan = { relayPort: Number(new URL(relay.moqt).port), conditions, front };
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", `--allow-net=127.0.0.1,${front.hostname}`, script, JSON.stringify(plan)],
    env: { NO_COLOR: "1" },
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const [, port] = await new Capture(child.stdout).until(/(\d+)\n/);
  return {
    moqt: `moqt://${front.hostname}:${port}/`,
    https: `https://${front.hostname}:${port}/`,
    async [Symbol.asyncDispose]() {
      await child.stdin.close();
      await child.status;
    },
  };
}
