import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { dial, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { serve, sluice } from "../support/cli.ts";

Deno.test("serve answers its routes at the address that it prints, and exits 0 on SIGINT", async () => {
  await using relay = await serve(["--cache-size", "64 mib", "--cache-age", "1.5s"]);
  const ask = async (path: string, method = "GET") => {
    const response = await fetch(relay.http + path, { method });
    return [response.status, await response.text()];
  };
  assert.deepEqual(await ask("/healthz"), [200, "ok\n"]);
  assert.deepEqual(await ask("/certificate.sha256"), [200, relay.fingerprint]);
  assert.equal((await ask("/nothing"))[0], 404);
  assert.equal((await ask("/healthz", "DELETE"))[0], 405);
  const { code, stderr } = await relay.kill("SIGINT");
  assert.deepEqual([code, stderr.replace(/^.*UDP receive buffer.*\n/, "")], [0, ""]);
});

Deno.test("the log tells of sessions, with no query and no raw text of a peer's", async () => {
  await using relay = await serve(["--log-format", "text"]);
  const client = await connect(`${relay.https}/room?jwt=secret`);
  // A close may overtake the client's SETUP.
  await relay.stderr.until(/Session 1 opened/);
  await client.close();
  await relay.stderr.until(/Session 1 opened: webtransport, draft 23.*\n.*Session 1 ended: NO_ERROR/);
  const connection = await dial(new URL(relay.moqt), { protocols: ["moqt-22"] });
  await connection.acceptUni();
  connection.close(3, "forged\nline\x1b[2J");
  await relay.stderr.until(/PROTOCOL_VIOLATION from the peer \(forged\\nline\\u001b\[2J\)\n/);
  assert.doesNotMatch(relay.stderr.text, /secret/);
});

Deno.test("a certificate from files is trusted by --ca or by its --fingerprint, and by no other", async () => {
  const folder = await Deno.makeTempDir();
  await using _ = { [Symbol.asyncDispose]: () => Deno.remove(folder, { recursive: true }) };
  const { cert, key, sha256 } = await selfSignedCertificate();
  await Deno.writeTextFile(`${folder}/cert.pem`, cert);
  await Deno.writeTextFile(`${folder}/key.pem`, key);
  await using relay = await serve(["--cert", `${folder}/cert.pem`, "--key", `${folder}/key.pem`]);
  assert.equal(relay.fingerprint, sha256);
  const pub = (...trust: string[]) => sluice(["pub", relay.moqt, "demo", "--track", "chat", ...trust]);
  assert.equal((await pub("--ca", `${folder}/cert.pem`)).code, 0);
  assert.equal((await pub("--fingerprint", sha256)).code, 0);
  const { code, stderr } = await pub("--fingerprint", "0".repeat(64));
  assert.match(stderr, /^sluice: cannot connect .* does not match the fingerprint\n$/);
  assert.equal(code, 1);
});

Deno.test("a busy port fails with one line", async () => {
  await using relay = await serve();
  const [udp, tcp] = [new URL(relay.moqt).host, new URL(relay.http).host];
  for (
    const [listen, http, busy] of [[udp, "localhost:0", `UDP ${udp}`], ["localhost:0", tcp, `TCP ${tcp}`]]
  ) {
    assert.deepEqual(await sluice(["--listen", listen!, "--http", http!]), {
      code: 1,
      stdout: "",
      stderr: `sluice: cannot listen on ${busy}: the port is already in use\n`,
    });
  }
});
