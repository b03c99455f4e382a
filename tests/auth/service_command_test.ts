import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { connect, SessionCode } from "../../lib/mod.ts";
import { serve, Sluice } from "../support/cli.ts";
import { assertFlows } from "../support/embedding.ts";
import { samplesIn } from "../support/metrics.ts";
import { closeCodeOf } from "./support.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/auth/service.ts", import.meta.url));

Deno.test("`--auth-url` works with the example service, and its failure is logged without a secret", async () => {
  const program = [Deno.execPath(), "run", "--no-config", "--allow-net", "--allow-env", EXAMPLE];
  await using service = new Sluice([], { program, env: { PORT: "0" } });
  const [host] = await service.stderr.until(/127\.0\.0\.1:\d+/);
  await using relay = await serve([
    "--auth-url",
    `http://relay:url-secret@${host}/?key=query-secret`,
    "--log-level",
    "debug",
  ]);
  const [ann, bob] = [
    await connect(relay.moqt, { token: "ann-secret" }),
    await connect(`${relay.moqt}?jwt=bob-secret`),
  ];
  await assertFlows(ann, bob, "live/ann");
  assert.equal(await closeCodeOf(relay.moqt, { token: "cat-secret" }), SessionCode.UNAUTHORIZED);

  await service.kill("SIGKILL");
  assert.equal(await closeCodeOf(relay.moqt, { token: "ann-secret" }), SessionCode.INTERNAL_ERROR);
  await relay.stderr.until(/the auth service at http:\/\/127\.0\.0\.1:\d+\/ failed: .*onnect/);
  const metrics = await (await fetch(`${relay.http}/metrics`)).text();
  assert.equal(samplesIn(metrics)['sluice_refusals_total{cause="auth_unavailable"}'], 1);
  assert.doesNotMatch(relay.stderr.text + relay.stdout.text + metrics, /-secret/);
  await Promise.all([ann.close(), bob.close()]);
});
