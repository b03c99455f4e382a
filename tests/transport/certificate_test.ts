import assert from "node:assert/strict";
import { createPrivateKey, X509Certificate } from "node:crypto";
import { join } from "node:path";
import { loadCertificate, renewCertificate, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { certificate, serve } from "./loopback.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const other = selfSignedCertificate();

/** Loads from files with these contents. Errors name the files without their folder. */
async function load(cert, key) {
  const folder = await Deno.makeTempDir();
  try {
    for (const [name, text] of [["cert.pem", cert], ["key.pem", key]]) {
      if (text !== undefined) await Deno.writeTextFile(join(folder, name), text);
    }
    return await loadCertificate(join(folder, "cert.pem"), join(folder, "key.pem"));
  } catch (error) {
    throw new Error(error.message.replaceAll(join(folder, "/"), ""));
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** A renewal whose wall time the test sets. */
function renewal(current, apply = () => {}) {
  const clock = new VirtualClock();
  const state = { clock, wall: Date.now(), applied: [] };
  let onApply;
  state.timer = renewCertificate(current, (next) => {
    onApply?.();
    apply();
    state.applied.push(next);
  }, { clock, hosts: ["relay.test"], now: () => new Date(state.wall) });
  state.nextAttempt = () => Promise.all([new Promise((resolve) => onApply = resolve), clock.advance(HOUR)]);
  return state;
}

Deno.test("A self-signed certificate is one that a browser can pin", () => {
  const now = new Date("2030-05-01T00:00:00Z");
  const made = selfSignedCertificate({ hosts: ["relay.test", "192.0.2.7", "localhost"], now });
  const leaf = new X509Certificate(made.cert);
  assert.equal(leaf.publicKey.export({ format: "jwk" }).crv, "P-256");
  assert.ok(new Date(leaf.validFrom) < now);
  assert.ok(made.expires - new Date(leaf.validFrom) < 14 * DAY);
  assert.deepEqual(made.expires, new Date(leaf.validTo));
  assert.equal(made.sha256, leaf.fingerprint256.replaceAll(":", "").toLowerCase());
  assert.match(
    leaf.subjectAltName,
    /^DNS:localhost, IP.*127\.0\.0\.1, IP.*:1, DNS:relay\.test, IP.*192\.0\.2\.7$/,
  );
  assert.equal(made.selfSigned, true);
});

Deno.test("A self-signed certificate is signed by its own key, whatever its names and year", () => {
  const hosts = ["[2001:db8::7]", ...Array.from({ length: 30 }, (_, index) => `relay-${index}.example.test`)];
  const made = selfSignedCertificate({ hosts, now: new Date("2049-12-25T00:00:00.5Z") });
  const leaf = new X509Certificate(made.cert);
  assert.ok(leaf.verify(leaf.publicKey) && leaf.checkPrivateKey(createPrivateKey(made.key)));
  assert.deepEqual([leaf.subject, leaf.issuer, leaf.ca], ["CN=Sluice", "CN=Sluice", false]);
  assert.deepEqual(new Date(leaf.validFrom), new Date("2049-12-24T23:00:00Z"));
  assert.deepEqual(made.expires, new Date("2050-01-07T00:00:00Z"));
  assert.match(leaf.subjectAltName, /IP Address:2001:db8:[0:]*:7, .*DNS:relay-29\.example\.test$/i);
  assert.notEqual(leaf.serialNumber, new X509Certificate(other.cert).serialNumber);
});

Deno.test("PEM files load with a byte-order mark, CRLF, a chain, an older key form or both in one", async () => {
  const { cert, key, sha256, expires } = certificate;
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const sec1 = createPrivateKey(key).export({ type: "sec1", format: "pem" });
  for (const files of [[windows(cert), windows(key)], [cert + other.cert, sec1], [key + cert, key + cert]]) {
    const loaded = await load(...files);
    assert.deepEqual([loaded.sha256, loaded.expires, loaded.selfSigned], [sha256, expires, false]);
    await using site = serve({ certificate: loaded });
    await site.dial("moqt");
  }
});

Deno.test("Each bad file gives one line with its name and the cause", async () => {
  const { cert, key } = certificate;
  const damage = (pem) => pem.replace(/\n.{20}/, "\nAAAA");
  const cases = [
    [undefined, key, /^cannot read the certificate file cert.pem: .+$/],
    [cert, undefined, /^cannot read the key file key.pem: .+$/],
    ["text", key, /^the certificate file cert.pem holds no PEM certificate$/],
    [cert, "", /^the key file key.pem holds no PEM private key$/],
    [key, cert, /^the certificate file cert.pem holds a private key: are the two files swapped\?$/],
    [cert, cert, /^the key file key.pem holds a certificate and no key$/],
    [cert, key.replaceAll("PRIVATE", "ENCRYPTED PRIVATE"), /^the key file key.pem is encrypted.+$/],
    [cert, key.replace("\n", "\nProc-Type: 4,ENCRYPTED\n"), /^the key file key.pem is encrypted.+$/],
    [damage(cert), key, /^the certificate file cert.pem holds a damaged certificate$/],
    [cert, damage(key), /^the key file key.pem holds a key that is damaged.+$/],
    [cert, other.key, /^the key file key.pem does not match the first certificate in cert.pem$/],
  ];
  for (const [certText, keyText, message] of cases) {
    await assert.rejects(load(certText, keyText), { message });
  }
});

Deno.test("A self-signed certificate is renewed days before it expires, again and again", async () => {
  const state = renewal(certificate);
  let current = certificate;
  for (let round = 1; round <= 3; round++) {
    state.wall = current.expires - 4 * DAY;
    await state.clock.advance(5 * HOUR);
    state.wall = current.expires - 2 * DAY;
    await state.nextAttempt();
    assert.equal(state.applied.length, round);
    current = state.applied.at(-1);
    assert.ok(current.expires - state.wall > 12 * DAY);
    assert.match(new X509Certificate(current.cert).subjectAltName, /relay\.test/);
  }
  state.timer.cancel();
  assert.equal(state.clock.pending, 0);
});

Deno.test("Renewal follows a jump of the wall clock, either way, within an hour", async () => {
  for (const jump of [60 * DAY, -60 * DAY]) {
    const state = renewal(certificate);
    state.wall += jump;
    await state.nextAttempt();
    assert.ok(Math.abs(state.applied[0].expires - state.wall - 13 * DAY) < HOUR);
  }
});

Deno.test("A renewal that fails is tried again", async () => {
  let calls = 0;
  const state = renewal(certificate, () => assert.ok(calls++ > 0));
  state.wall += 12 * DAY;
  await state.nextAttempt();
  await state.nextAttempt();
  assert.equal(state.applied.length, 1);
});

Deno.test("A renewal that is cancelled applies nothing more", async () => {
  const state = renewal(certificate);
  await state.clock.advance(HOUR);
  state.wall += 12 * DAY;
  state.timer.cancel();
  await state.clock.advance(HOUR);
  assert.deepEqual([state.applied.length, state.clock.pending], [0, 0]);
});

Deno.test("A certificate from a file is never replaced", () => {
  assert.equal(renewal({ ...certificate, selfSigned: false }).clock.pending, 0);
});
