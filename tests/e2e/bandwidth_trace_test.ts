import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { connect } from "../../lib/mod.ts";
import { serve, sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const TRACED = `queue.overflow = "reliable"
bucket = [{ name = "link", trace = "traces/link.csv" }]
class = [{ name = "all", bucket = "link" }]`;
const UNUSED = 'bucket = [{ name = "link", rate = "1Mbit/s" }]';

Deno.test("check shows a trace from beside the profile, warns, and takes a shipped name", async () => {
  using folder = folderWith({ "a.toml": TRACED, "traces/link.csv": "0s,2Mbps\n5s,0bps", "b.toml": UNUSED });
  const [traced, unused, shipped] = await Promise.all(
    [folder.at("a.toml"), folder.at("b.toml"), "3g"].map((file) => sluice(["check", file])),
  );
  assert.match(traced.stdout, /link with a trace of 10s that averages 1Mbit\/s/);
  assert.match(unused.stderr, /^sluice: warning: .*b.toml: bucket\["link"\]: no class uses it/);
  assert.match(unused.stdout, /, with 1 warning\n$/);
  assert.deepEqual([unused.code, shipped.code, shipped.stderr], [0, 0, ""]);
});

Deno.test("a file in UTF-16 is refused by that name", async () => {
  using folder = folderWith();
  const file = folder.at("wide");
  Deno.writeFileSync(file, Buffer.from(`\ufeff${UNUSED}`, "utf16le"));
  folder.write(
    "relay.toml",
    `profile = "wide"\nauth_key = "wide"\nadmin_token_file = "wide"\n`.replaceAll("wide", file),
  );
  const [own, named] = await Promise.all(
    [file, folder.at("relay.toml")].map((each) => sluice(["check", each])),
  );
  assert.equal(own.stderr, `sluice: cannot read ${file}: its encoding is UTF-16: save it as UTF-8\n`);
  assert.deepEqual([named.code, named.stderr.match(/UTF-16/g).length], [2, 3]);
});

Deno.test("?profile= picks only the plans that are named, and a changed trace reaches their sessions", async () => {
  using folder = folderWith({
    "tunnel.toml": TRACED,
    "traces/link.csv": "0s,0bps\n1h,1Mbps",
    "gold.toml": UNUSED,
    "3g.toml": "",
  });
  await using relay = await serve(["--profile-dir", folder.path, "--client-profiles", "all,tunnel"]);
  await relay.stderr.until(/profile .*gold.* has no effect.*no class uses it/);
  await using clients = new AsyncDisposableStack();
  const dial = async (query = "") =>
    clients.adopt(
      await connect(relay.moqt + query, { fingerprint: relay.fingerprint }),
      (client) => client.close(),
    );
  const writer = await (await dial()).publish("demo", "data");
  const refusal = await dial("?profile=gold").then((client) => client.closed, (error) => error);
  assert.match(refusal.reason ?? refusal.message, /may pick .*commute, tunnel$/);

  const reader = await (await dial("?profile=tunnel")).subscribe("demo", "data");
  for (let count = 0; count < 3; count++) writer.write(new Uint8Array(10_000));
  let received = 0;
  const all = (async () => {
    for await (const _ of reader) if (++received === 3) break;
  })();
  folder.write("traces/link.csv", "0,8\n");
  await relay.stderr.until(/Kept .*traces\/link.csv: line 1: .* has no unit/);
  assert.ok(received <= 1);
  folder.write("traces/link.csv", "0s,8Mbps\n");
  await all;
  assert.equal(received, 3);

  const refused = await fetch(`${relay.http}/api/sessions/1/profile`, { method: "PUT", body: TRACED });
  assert.deepEqual([refused.status, /cannot read files/.test(await refused.text())], [400, true]);
});
