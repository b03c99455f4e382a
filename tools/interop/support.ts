/** What the cases with native peers share. */

import { Buffer } from "node:buffer";
import { protocolsOf } from "../../lib/wire/mod.ts";
import { Capture } from "../../tests/support/cli.ts";

/** How long a case, and any process of it, may run. */
export const LIFETIME = { lifetime: 15_000 };

/** Every pair of a transport and a draft that both Sluice and the peer speak. */
export function combinations(peerDrafts, schemes = ["moqt", "https"]) {
  const drafts = peerDrafts.filter((draft) => protocolsOf().includes(`moqt-${draft}`));
  return drafts.flatMap((draft) => schemes.map((scheme) => ({ draft, scheme })));
}

/** A peer's process, for `await using`. Its environment is empty, so that nothing there can configure it. */
export function start(program, args) {
  const child = new Deno.Command(program, {
    args,
    clearEnv: true,
    env: { NO_COLOR: "1" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const stdin = child.stdin.getWriter();
  const [stdout, stderr] = [new Capture(child.stdout), new Capture(child.stderr)];
  const kill = () => {
    try {
      child.kill("SIGKILL");
    } catch {
      // It has exited.
    }
  };
  const deadline = setTimeout(kill, LIFETIME.lifetime);
  const exited = Promise.all([child.status, stdout.done, stderr.done]).finally(() => clearTimeout(deadline));
  return {
    stdout,
    stderr,
    exited,
    write: (text) => stdin.write(Buffer.from(text)),
    async [Symbol.asyncDispose]() {
      kill();
      await Promise.allSettled([exited, stdin.close()]);
    },
  };
}

/** What a program prints, or undefined if it fails. */
export async function outputOf(program, args) {
  await using peer = start(program, args);
  const [{ success }] = await peer.exited;
  return success ? peer.stdout.text.trim() : undefined;
}
