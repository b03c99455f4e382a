import assert from "node:assert/strict";
import { connect, generateAuthKey, OptionError, parseProfile, startRelay } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { localRelay } from "../support/relay.ts";

const [{ cert, key, sha256 }, other] = [await selfSignedCertificate(), await selfSignedCertificate()];
const authKey = await generateAuthKey();

const faulty = (pattern) => (error) => {
  assert.ok(error instanceof OptionError && error instanceof RangeError, error);
  assert.match(error.message, pattern);
  assert.doesNotMatch(error.message, /secret/);
  return true;
};

Deno.test("A wrong option is refused by name, and no message repeats a secret", async () => {
  const expired = await selfSignedCertificate({ now: new Date(2020, 1) });
  for (
    const [options, pattern] of [
      [{ authkey: "secret" }, /^unknown key "authkey": did you mean authKey\?$/],
      [{ authkey: undefined }, /did you mean authKey/],
      [{ limits: { session: 5 } }, /^limits: unknown key "session": did you mean sessions\?$/],
      [{ cache: { maximum: 5 } }, /^cache: unknown key "maximum": the keys are size, age$/],
      [{ listen: { host: "localhost", port: 0 } }, /listen\.hostname: .*\nlisten: unknown key "host"/],
      [{ listen: "localhost:0" }, /^listen: write an address such as/],
      [{ http: { hostname: "localhost", port: 70_000 } }, /^http\.port: it must be from 0 to 65535$/],
      [{ limits: { sessions: NaN, streams: 1.5 } }, /^limits\.sessions: .*\nlimits\.streams: .* whole/],
      [{ limits: { objectSize: 9, unfinishedBytes: 8 } }, /^limits\.unfinishedBytes: /],
      [{ cache: { size: "1GiB" } }, /^cache\.size: it must be bytes/],
      [{ fetchTimeout: -1 }, /^fetchTimeout: /],
      [{ drafts: [7] }, /^drafts: choose from/],
      [{ congestion: "reno" }, /^congestion: write cubic or bbr$/],
      [{ engine: "quiche" }, /^engine: write deno or quinn$/],
      [{ profile: "4g" }, /^profile: no profile is named "4g"/],
      [{ plans: [{ name: "gold" }] }, /^plans\[0\]: it must be a profile/],
      [{ clientProfiles: "3g" }, /^clientProfiles: it must be a list$/],
      [{ origins: ["example.com"] }, /^origins\[0\]: write each origin in full/],
      [{ trustedProxies: ["proxy"] }, /^trustedProxies\[0\]: write IP addresses/],
      [{ standby: ["live/*"] }, /^standby\[0\]: a prefix covers/],
      [{ upstream: "ftp://localhost/?jwt=secret" }, /^upstream: write moqt:/],
      [{ cluster: "http://:secret@localhost" }, /^cluster: write redis:/],
      [{ advertise: "moqt://localhost:1" }, /^advertise: it needs `cluster`$/],
      [{ cluster: "redis://localhost:1" }, /^cluster: .* needs `advertise`$/],
      [{ authKey: "secret" }, /^authKey: it is not valid JSON/],
      [{ authKey: null }, /^authKey: it must be a JWK/],
      [{ authKey, authorize: () => true }, /^authorize: it takes the place of `authKey`/],
      [{ authorize: true }, /^authorize: it must be a function$/],
      [{ public: { subscribe: ["live"] } }, /^public: it needs `authKey`/],
      [{ adminToken: "" }, /^adminToken: /],
      [{ ca: "ca.pem" }, /^ca: it must be PEM/],
      [{ certificate: { cert: key, key: cert } }, /^certificate: cert holds a private key/],
      [{ certificate: { cert, key: other.key } }, /^certificate: key does not match/],
      [{ certificate: { cert: expired.cert, key: expired.key } }, /^certificate: it expired at 2020/],
    ]
  ) await assert.rejects(startRelay({ listen: false, ...options }), faulty(pattern));
});

Deno.test("Options may be undefined, and below what the command line allows", async () => {
  await using relay = await localRelay({
    ...{ authKey: undefined, https: undefined, profile: undefined, upstream: undefined, certificate: other },
    cache: { size: undefined, age: 5 },
    limits: { sessions: Infinity, requests: undefined, tokenCache: 0 },
    public: { publish: undefined, subscribe: [] },
    origins: ["https://example.com/", "capacitor://localhost"],
  });
  assert.equal((await (await fetch(`${relay.http}/api/relay`)).json()).cache.size, 256 * 2 ** 20);
  assert.deepEqual([relay.selfSigned, relay.fingerprint], [true, other.sha256]);
  assert.ok((await connect(relay.quic)).isOpen);
});

Deno.test("A profile may be a name and a certificate PEM text, at the start and later", async () => {
  await using relay = await localRelay({ profile: "3g", certificate: { cert, key } });
  assert.deepEqual([relay.fingerprint, relay.selfSigned], [sha256, false]);
  await (await connect(relay.quic, { ca: cert })).announce("room");
  assert.equal(relay.sessions()[0].view().profile, "3g");
  await relay.update({ profile: "dsl", certificate: { cert: other.cert, key: other.key } });
  assert.deepEqual([relay.sessions()[0].view().profile, relay.fingerprint], ["dsl", other.sha256]);
  await relay.update({ profile: parseProfile("", { name: "mine" }) });
  assert.equal(relay.sessions()[0].view().profile, "mine");
});

Deno.test("A wrong update or drain changes nothing", async () => {
  await using relay = await localRelay();
  await assert.rejects(relay.update({ admintoken: "secret" }), faulty(/did you mean adminToken/));
  await assert.rejects(relay.update({ adminToken: "secret", profile: "4g" }), faulty(/^profile: /));
  await assert.rejects(relay.update({ limits: {} }), faulty(/^limits: it cannot be changed/));
  await assert.rejects(relay.update({ authKey }), faulty(/^authKey: an open relay/));
  await assert.rejects(relay.drain({ timeOut: 1 }), faulty(/did you mean timeout/));
  await assert.rejects(relay.drain({ timeout: -1, uri: "next" }), faulty(/^timeout: .*\nuri: /));
  for (const path of ["healthz", "api/sessions"]) {
    assert.equal((await fetch(`${relay.http}/${path}`, { method: "HEAD" })).status, 200);
  }
});
