/** The relays that an input needs. */

import { generateKey } from "../../../lib/auth/mod.ts";
import { FLAGS, serve, type Served, sourceWith } from "../../../tests/support/cli.ts";
import { programIn } from "../contenders.ts";
import type { Input } from "./input.ts";
import { STEADY } from "./steady.ts";

const LIFETIME = 180_000;

/** An edge learns a loopback origin's fingerprint from the TCP port that has the number of its UDP port. */
function onePort(): string[] {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return ["--listen", "--http"].flatMap((flag) => [flag, `localhost:${listener.addr.port}`]);
}

/** Starts the relay to be measured and any origin, from this checkout or another, for as long as `stack` lives. */
export async function startRelays(
  stack: AsyncDisposableStack,
  { bounds, flags: own = [], setting }: Input,
  checkout?: string,
): Promise<{ relay: Served; origin?: Served }> {
  const folder = stack.adopt(await Deno.makeTempDir(), (folder) => Deno.remove(folder, { recursive: true }));
  let program = checkout === undefined ? sourceWith(FLAGS) : programIn(checkout);
  let origin: Served | undefined;
  const flags = [...own];
  if (bounds) flags.push("--cache-size", `${bounds.cache}B`, "--max-queued-bytes", `${bounds.queue}B`);
  if (setting === "locked") {
    await Deno.writeTextFile(`${folder}/key.jwk`, JSON.stringify(await generateKey()));
    flags.push("--auth-key", `${folder}/key.jwk`, "--public-publish", STEADY, "--public-subscribe", STEADY);
  } else if (setting === "edge") {
    origin = stack.use(await serve(onePort(), { program, lifetime: LIFETIME }));
    flags.push("--upstream", origin.moqt);
  } else if (setting === "unread-log") {
    // A named pipe that is opened for both reading and writing needs no reader.
    program = ["sh", "-c", 'mkfifo "$0" && exec "$@" 2<>"$0"', `${folder}/log`, ...program];
  }
  return { relay: stack.use(await serve(flags, { program, lifetime: LIFETIME })), origin };
}
