/** Dialling relays whose certificates openssl made, and a relay that has only IPv6. */

import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { folderWith } from "../support/folder.ts";
import { testWith } from "../support/programs.ts";
import { certificate, SCHEMES, serve, serveWebSockets } from "./loopback.ts";

const CURE = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:localhost"];

async function openssl(flags) {
  using folder = folderWith({});
  const files = ["-keyout", folder.at("key"), "-out", folder.at("cert")];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  const args = ["req", "-x509", ...key, "-subj", "/CN=localhost", ...files, ...flags];
  assert.ok((await new Deno.Command("openssl", { args }).output()).success);
  const cert = await Deno.readTextFile(folder.at("cert"));
  const sha256 = new X509Certificate(cert).fingerprint256;
  return { cert, key: await Deno.readTextFile(folder.at("key")), sha256 };
}

testWith(
  ["openssl"],
  "A stock certificate of openssl's is refused with two cures, and both work",
  async () => {
    const [stock, cured] = [await openssl([]), await openssl(CURE)];
    await using before = serve({ certificate: stock });
    await using after = serve({ certificate: cured });
    for (const scheme of SCHEMES) {
      await assert.rejects(
        before.dial(scheme, { fingerprint: undefined, ca: stock.cert }),
        /marked CA:TRUE.*--fingerprint HEX.* -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST$/,
      );
      await before.dial(scheme, { fingerprint: stock.sha256 });
      await after.dial(scheme, { fingerprint: undefined, ca: cured.cert });
    }
  },
);

testWith(["openssl"], "A trusted certificate for another name is refused for that", async () => {
  const named = await openssl(CURE);
  await using quic = serve({ certificate: named });
  await using tcp = await serveWebSockets("wss", { certificate: named });
  for (const [site, scheme] of [[quic, "moqt"], [quic, "https"], [tcp, "wss"]]) {
    await assert.rejects(
      site.dial(scheme, { host: "127.0.0.1", fingerprint: undefined, ca: named.cert }),
      /no subjectAltName for this host/,
    );
  }
});

Deno.test("`localhost` reaches a relay that has only ::1, and learns its fingerprint", async () => {
  await using http = Deno.serve(
    { hostname: "::1", port: 0, onListen() {} },
    () => new Response(certificate.sha256),
  );
  await using site = serve({ hostname: "::1", port: http.addr.port });
  for (const scheme of SCHEMES) {
    assert.equal((await site.dial(scheme, { fingerprint: undefined })).remoteHost, "::1");
  }
});
