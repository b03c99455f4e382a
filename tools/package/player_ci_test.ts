import assert from "node:assert/strict";
import { delimiter, dirname } from "node:path";
import { FLAGS, sourceWith } from "../../tests/support/cli.ts";
import { folderWith } from "../../tests/support/folder.ts";
import { testWith } from "../../tests/support/programs.ts";
import { freePort } from "../browsers/ports.ts";
import { copyOfExamples } from "./linked_project.ts";

/** Runs the example's script, with this checkout as `sluice`. */
async function runCi(maxStallMs: number) {
  using project = copyOfExamples();
  using out = folderWith();
  const command = sourceWith(FLAGS).map((word) => `'${word}'`).join(" ");
  project.write("bin/sluice", `#!/bin/sh\nexec ${command} "$@"\n`);
  Deno.chmodSync(project.at("bin/sluice"), 0o755);
  const { code, stdout, stderr } = await new Deno.Command(project.at("ci/run.sh"), {
    env: {
      PATH: [project.at("bin"), dirname(Deno.execPath()), Deno.env.get("PATH")].join(delimiter),
      PORT: String(freePort()),
      OUT: out.path,
      MAX_STALL_MS: String(maxStallMs),
    },
    signal: AbortSignal.timeout(180_000),
  }).output();
  const text = new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
  const [verdict] = /^\{.*\}$/m.exec(text) ?? assert.fail(text);
  return { code, ...JSON.parse(verdict) };
}

testWith(
  ["curl", "jq"],
  "the player's CI passes a player within its budget, and fails one beyond it",
  async () => {
    const within = await runCi(5000);
    assert.deepEqual([within.code, within.pass], [0, true]);
    assert(within.lost > 0 && within.frames > 50 && within.longestStall > 500, JSON.stringify(within));
    const beyond = await runCi(300);
    assert.deepEqual([beyond.code, beyond.pass], [1, false]);
  },
);
