import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { readSettings } from "../../lib/cli/configuration.ts";
import { generateKey } from "../../lib/auth/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { serve, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const check = (folder, args, env = {}) => new Sluice(["check", ...args], { cwd: folder.path, env }).finish();

async function read(text) {
  using folder = folderWith({ "sluice.toml": text });
  const config = folder.at("sluice.toml");
  return await readSettings({ config }).catch(({ faults }) =>
    faults.map((fault) => fault.replace(`${config}: `, ""))
  );
}

Deno.test("flags override variables, which override the file, which overrides the defaults", async (t) => {
  using folder = folderWith({ "a.toml": 'cache_size = "2MiB"', "b.toml": 'cache_size = "5MiB"' });
  const file = { SLUICE_CONFIG: folder.at("a.toml") };
  const variable = { ...file, SLUICE_CACHE_SIZE: "3MiB" };
  const cases = [
    ["the file", [], { ...file, SLUICE_CACHE_SIZE: "" }, 2],
    ["the variable", [], variable, 3],
    ["the flag", ["--cache-size", "4MiB"], variable, 4],
    ["the file that the flag names", ["--config", folder.at("b.toml")], file, 5],
  ];
  for (const [name, flags, env, mebibytes] of cases) {
    await t.step(name, async () => {
      await using relay = await serve(flags, { env });
      assert.equal((await (await fetch(`${relay.http}/api/relay`)).json()).cache.size, mebibytes * 2 ** 20);
    });
  }
});

Deno.test("a file gives the same settings however it is saved and spelt", async () => {
  const clean = await read(
    'cache_age = "90s"\nmax_sessions = 2000\ndrafts = [18, 22]\nlog_level = "warning"',
  );
  const { cacheAge, maxSessions, drafts, logLevel, drainTimeout } = clean;
  assert.deepEqual([cacheAge, maxSessions, drafts, logLevel, drainTimeout], [
    9e4,
    2000,
    [18, 22],
    "warning",
    1e4,
  ]);
  const typed = "\uFEFFcache-age='1.5 min'\r\n\r\nmax-sessions = \"2_000\" # all\r\n" +
    'drafts = "18, 22"\r\nlog_level = "WARN"\r\n';
  assert.deepEqual(await read(typed), clean);
});

Deno.test("each fault of a file has a line that names its key and the cure", async () => {
  const cases = {
    'cache_sise = "2MiB"\nlisten = 4443': [
      /^cache_sise: .*did you mean cache_size/,
      /^listen: write HOST:PORT/,
    ],
    "drain_timeout = 10": [/^drain_timeout: .*needs a unit/],
    'cache_age = "2s"\ncache-age = "3s"': [/^cache-age: it is given twice/],
    'engine = "quiche"': [/^engine: write deno or quinn$/],
    'profile = ["3g"]': [/^profile: it takes one value/],
    "cert = true": [/^cert: write its FILE in quotes/],
    'drain_uri = "relay:4443"': [/^drain_uri: write moqt:/],
    "max_sessions = 1.5": [/^max_sessions: write a whole number/],
    "drafts = []": [/at least one draft/],
    'key = "key.pem"': [/--cert and --key/],
    'public_subscribe = "demo"': [/need --auth-key/],
    "\nlisten = localhost": [/^line 2, column \d+: not valid TOML/],
  };
  for (const [text, patterns] of Object.entries(cases)) {
    const faults = await read(text);
    assert.equal(faults.length, patterns.length, text);
    patterns.forEach((pattern, index) => assert.match(faults[index], pattern));
  }
});

Deno.test("paths in a file are relative to that file, and check reads what they name", async () => {
  const { cert, key } = await selfSignedCertificate();
  using folder = folderWith({
    "etc/sluice.toml": 'cert = "tls/cert.pem"\nkey = "tls/key.pem"\nauth_key = "../key.jwk"\n' +
      'profile = "plan.toml"\nadmin_token_file = "admin"',
    "etc/tls/cert.pem": cert,
    "etc/tls/key.pem": key,
    "etc/plan.toml": '[[class]]\nname = "all"',
    "etc/admin": "secret\r\n",
    "key.jwk": JSON.stringify(await generateKey()),
  });
  assert.deepEqual(await check(folder, ["etc/sluice.toml"]), {
    code: 0,
    stdout: "etc/sluice.toml is a valid configuration\n",
    stderr: "",
  });

  const weak = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey;
  folder.write("etc/tls/key.pem", weak.export({ type: "pkcs8", format: "pem" }));
  folder.write("etc/plan.toml", "discipline = 1");
  folder.write("key.jwk", "");
  folder.write("etc/admin", "two words");
  const { code, stderr } = await check(folder, ["etc/sluice.toml"]);
  assert.match(
    stderr,
    /^.*key.pem .*2048.*\n.*plan.toml: discipline.*\n.*key.jwk.*JSON.*\n.*admin must.*\n$/,
  );
  assert.equal(code, 2);
});

Deno.test("check names a faulty variable, and warns of one that is no setting", async () => {
  using folder = folderWith();
  const { code, stderr } = await check(folder, [], { SLUICE_CACHE_AGE: "5m", SLUICE_PORT: "1" });
  assert.match(stderr, /^sluice: SLUICE_PORT is not a setting.*\nsluice: SLUICE_CACHE_AGE: .*ambiguous.*\n$/);
  assert.equal(code, 2);
});

Deno.test("check does not take settings under a heading, or a file of comments, for a profile", async () => {
  using folder = folderWith({ "a.toml": '[serve]\nlisten = "localhost:1"', "b.toml": '# cache_age = "5s"' });
  assert.match((await check(folder, ["a.toml"])).stderr, /serve: no such setting: the file has no tables/);
  assert.match((await check(folder, ["b.toml"])).stdout, /sets nothing/);
});
