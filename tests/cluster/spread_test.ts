import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { Sluice } from "../support/cli.ts";
import { findProgram } from "../support/programs.ts";

// Debian keeps nft and ip off an ordinary user's PATH.
const PATH = [Deno.env.get("PATH"), "/usr/sbin", "/sbin"].join(delimiter);

/** It does without the documented rule, so that a mistake in that fails the test and does not skip it. */
const PROBE = `nsenter --net=/proc/self/ns/net unshare --net true &&
  ip link add name a type veth peer name b && ip address add fd00::1/64 dev a &&
  nft 'table inet t { chain c { type nat hook prerouting priority 0; fib daddr type local jhash ip saddr mod 2 == 0 redirect; }; }'`;

function obstacle(): string | undefined {
  if (Deno.build.os !== "linux") return "needs Linux";
  const missing = ["unshare", "redis-server"].find((program) => !findProgram(program));
  if (missing) return `needs ${missing}`;
  const { status, stderr } = spawnSync("unshare", ["-rn", "sh", "-c", PROBE], {
    env: { PATH },
    encoding: "utf8",
  });
  return status === 0 ? undefined : `needs a network namespace with nftables: ${stderr.split("\n")[0]}`;
}

const reason = obstacle();

Deno.test({
  name: `The documented nftables rule spreads one port over three nodes${reason ? ` (${reason})` : ""}`,
  ignore: reason !== undefined,
  async fn() {
    const steps = fileURLToPath(new URL("./spread_steps.ts", import.meta.url));
    await using run = new Sluice([steps], {
      program: ["unshare", "-rn", Deno.execPath(), "run", "--allow-all", "--no-check"],
      env: { PATH },
      lifetime: 120_000,
    });
    const { code, stdout, stderr } = await run.finish();
    assert.equal(code, 0, stdout + stderr);
  },
});
