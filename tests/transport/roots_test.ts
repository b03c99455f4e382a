/** The commands trust the system's store, which `SSL_CERT_FILE` stands in for. */

import assert from "node:assert/strict";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { inTouch } from "../cluster/real.ts";
import { serve, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { testWith } from "../support/programs.ts";
import { startRedis } from "../support/redis.ts";

testWith(["redis-server"], "The commands trust the system's store", async (t) => {
  const [certificate, other] = [await selfSignedCertificate(), await selfSignedCertificate()];
  using folder = folderWith({ cert: certificate.cert, key: certificate.key, other: other.cert });
  const store = { SSL_CERT_FILE: folder.at("cert") };
  // With a CA of its own, a client does not ask a local relay for its fingerprint.
  const ca = ["--ca", folder.at("other")];
  await using redis = await startRedis({ certificate });
  const tls = ["--cert", folder.at("cert"), "--key", folder.at("key"), "--https", "localhost:0"];
  await using relay = await serve([...tls, ...ca, "--cluster", redis.url], { env: store });
  const [wss] = await relay.stdout.until(/wss:\S+(?=\n)/);
  const publish = async (url, flags, env) => {
    await using pub = new Sluice(["pub", url, "room", "--track", "chat", ...flags], { env });
    return await pub.finish();
  };

  await t.step("for rediss://, beside --ca", async () => assert.ok(await inTouch(relay)));

  await t.step("for QUIC and wss://, beside --ca", async () => {
    for (const url of [relay.moqt, wss]) {
      const { code, stderr } = await publish(url, ca, store);
      assert.equal(code, 0, stderr);
    }
  });

  await t.step("unless the user has chosen another", async () => {
    const { stderr } = await publish(relay.moqt, ca, { ...store, DENO_TLS_CA_STORE: "mozilla" });
    assert.match(stderr, /not trusted/);
  });

  await t.step("and do without one that cannot be read", async () => {
    const pin = ["--fingerprint", relay.fingerprint];
    const { code, stderr } = await publish(relay.moqt, pin, { SSL_CERT_FILE: folder.at("missing") });
    assert.equal(code, 0, stderr);
  });
});
