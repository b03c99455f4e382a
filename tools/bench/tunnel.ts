/** A slow link for TCP in front of a relay. It works only in a process that `inNamespace` has started. */

import { fileURLToPath } from "node:url";
import { type Served, Sluice } from "../../tests/support/cli.ts";
import type { PathConditions } from "./lane.ts";

const DEVICE = "link0";

/** The address that the relay must serve HTTP on. */
export const NEAR = "192.0.2.1";

/** What is sent to this address crosses the link and arrives at {@linkcode NEAR}. */
const FAR = "192.0.2.2";

/** Runs a script in a network namespace of its own, which has no way out, and gives the JSON that it prints. */
export async function inNamespace<T>(script: URL, args: readonly string[]): Promise<T> {
  const prepare = `ip link set lo up && ip address add ${NEAR}/32 dev lo && exec "$@"`;
  const { success, stdout } = await new Deno.Command("unshare", {
    args: [
      ...["--map-root-user", "--net", "sh", "-c", prepare, "sh"],
      ...[Deno.execPath(), "run", "--allow-all", fileURLToPath(script), ...args],
    ],
    stderr: "inherit",
  }).output();
  if (!success) throw new Error("the run failed: it needs user namespaces, /dev/net/tun and iproute2's ip");
  return JSON.parse(new TextDecoder().decode(stdout));
}

/** Starts the link for as long as `stack` lives, and gives the relay's `ws://` URL by way of it. */
export async function tunnelTo(
  stack: AsyncDisposableStack,
  { relay, conditions, controller }: { relay: Served; conditions: PathConditions; controller: string },
): Promise<string> {
  const relayPort = Number(new URL(relay.http).port);
  const script = fileURLToPath(new URL("./tunnel_process.ts", import.meta.url));
  const link = stack.use(
    new Sluice([JSON.stringify({ ...conditions, device: DEVICE, relayPort })], {
      program: [Deno.execPath(), "run", "--allow-ffi", script],
      lifetime: 180_000,
    }),
  );
  await link.stdout.until(/ready/).catch(async () => Promise.reject(new Error((await link.exited).stderr)));
  await ip("link", "set", DEVICE, "up");
  await ip("route", "add", FAR, "dev", DEVICE, "src", NEAR, "congctl", controller);
  return `ws://${FAR}:${relayPort}/`;
}

async function ip(...args: string[]): Promise<void> {
  const { success } = await new Deno.Command("ip", { args, stderr: "inherit" }).output();
  if (!success) throw new Error(`ip ${args.join(" ")} failed`);
}
