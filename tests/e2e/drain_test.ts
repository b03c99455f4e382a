import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { SessionCode } from "../../lib/wire/mod.ts";
import { serve, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

Deno.test("SIGTERM fails the health check, refuses newcomers, and at the timeout exits 0", async () => {
  await using relay = await serve(["--drain-timeout", "1.5s"]);
  const trust = { fingerprint: relay.fingerprint };
  const clients = [await connect(relay.moqt, trust), await connect(relay.https, trust)];
  const exited = relay.kill("SIGTERM");
  assert.deepEqual(await Promise.all(clients.map(({ goAway }) => goAway)), ["", ""]);
  const health = await fetch(`${relay.http}/healthz`);
  assert.deepEqual([health.status, (await health.text()).includes("draining")], [503, true]);
  await assert.rejects(connect(relay.moqt, trust), /refused/);
  for (const { closed } of clients) assert.equal((await closed).code, SessionCode.GOAWAY_TIMEOUT);
  assert.equal((await exited).code, 0);
});

Deno.test("pub and sub move to the relay that a drain names and lose no line, and it exits early", async () => {
  const { cert, key, sha256 } = await selfSignedCertificate();
  using folder = folderWith({ cert, key, "sluice.toml": 'drain_timeout = "1h"' });
  const tls = ["--cert", folder.at("cert"), "--key", folder.at("key")];
  await using first = await serve([...tls, "--config", folder.at("sluice.toml")]);
  await using second = await serve(tls);
  // The successor's address is often known only once it runs.
  folder.write("sluice.toml", `drain_timeout = "1h"\ndrain_uri = "${second.moqt}"`);

  const place = ["demo", "--track", "chat", "--fingerprint", sha256];
  await using sub = new Sluice(["sub", `${first.https}/room`, ...place]);
  await using pub = new Sluice(["pub", `${first.moqt}/room`, ...place]);
  let sent = "";
  let count = 0;
  const send = () => {
    sent += `${++count}\n`;
    return pub.write(`${count}\n`);
  };
  await send();
  await Promise.all([sub.stdout.until(/1\n/), first.stderr.until(/Reloaded the configuration/)]);
  let drained;
  first.kill("SIGTERM").then((outcome) => drained = outcome);
  while (!drained) await Promise.all([send(), sleep(5)]);
  await send();

  assert.equal(drained.code, 0);
  assert.equal(drained.stderr.match(/ended: NO_ERROR from the peer;/g).length, 2);
  assert.equal((await pub.finish()).code, 0);
  const { code, stdout } = await sub.exited;
  assert.deepEqual([code, stdout], [0, sent]);
  assert.match(second.stderr.text, /opened: webtransport/);
});
