import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { serve } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const planOf = (name) => `[[class]]\nname = "${name}"`;

/** A publisher and a subscriber that never reconnect. */
async function converse(relay, stack) {
  const dial = async (url) =>
    stack.adopt(await connect(url, { fingerprint: relay.fingerprint }), (client) => client.close());
  const writer = await (await dial(relay.moqt)).publish("demo", "chat");
  const objects = (await (await dial(relay.https)).subscribe("demo", "chat"))[Symbol.asyncIterator]();
  let count = 0;
  return async function assertFlowing() {
    writer.write(Uint8Array.of(++count));
    assert.deepEqual([...(await objects.next()).value.payload], [count]);
  };
}

/** Makes a change, and waits for the relay to log `pattern` after it. */
async function logged(relay, pattern, change) {
  const seen = relay.stderr.text.length;
  await change();
  await relay.stderr.until(new RegExp(`^[^]{${seen}}[^]*${pattern.source}`));
}

const hangUp = (relay) => void relay.kill("SIGHUP");

Deno.test("a certificate is replaced on QUIC and HTTPS while sessions stay up", async (t) => {
  const [first, second, third] = await Promise.all([0, 1, 2].map(() => selfSignedCertificate()));
  const expired = await selfSignedCertificate({ now: new Date(2020, 1) });
  using folder = folderWith();
  const save = (place, { cert, key }) => {
    folder.write(`${place}/cert.pem`, cert);
    folder.write(`${place}/key.pem`, key);
  };
  // Deno links files only with every permission.
  const link = async (place) => {
    const args = ["-sfn", place, "live"];
    assert.ok((await new Deno.Command("ln", { args, cwd: folder.path }).output()).success);
  };
  save("one", first);
  save("two", third);
  await link("one");
  const flags = ["--cert", "live/cert.pem", "--key", "live/key.pem", "--https", "localhost:0"];
  await using relay = await serve(flags, { cwd: folder.path });
  await using stack = new AsyncDisposableStack();
  const [, site] = await relay.stdout.until(/HTTPS +(\S+)\n/);
  const assertFlowing = await converse(relay, stack);
  const assertShows = async ({ cert, sha256 }) => {
    await (await connect(relay.moqt, { fingerprint: sha256 })).close();
    const client = stack.use(Deno.createHttpClient({ caCerts: [cert] }));
    assert.equal(await (await fetch(`${site}/certificate.sha256`, { client })).text(), sha256);
    await assertFlowing();
  };
  await assertShows(first);

  await t.step("when its files are written over", async () => {
    await logged(relay, /Reloaded the certificate/, () => save("one", second));
    await assertShows(second);
  });
  await t.step("not when the key is another's, or it has expired", async () => {
    await logged(relay, /Kept the certificate as before: .*does not match/, () => {
      save("one", { cert: first.cert, key: second.key });
    });
    await logged(relay, /Kept the certificate as before: .*expired at 2020/, () => save("one", expired));
    await assertShows(second);
  });
  await t.step("when a symbolic link is swapped", async () => {
    await logged(relay, /Reloaded the certificate/, () => link("two"));
    await assertShows(third);
  });
});

Deno.test("the profile, the admin token and the configuration are reloaded while sessions stay up", async (t) => {
  const configure = (...lines) =>
    folder.write("sluice.toml", ['admin_token_file = "admin"', ...lines].join("\n"));
  using folder = folderWith({ "plan.toml": planOf("old"), admin: "one\n" });
  configure('profile = "plan.toml"');
  await using relay = await serve(["--config", folder.at("sluice.toml")]);
  await using stack = new AsyncDisposableStack();
  const assertFlowing = await converse(relay, stack);
  const sessions = async (token) => {
    const response = await fetch(`${relay.http}/api/sessions`, {
      headers: { authorization: `Bearer ${token}` },
    });
    return response.ok ? await response.json() : (await response.body.cancel(), response.status);
  };
  const assertSentAs = async (name, objects) => {
    await assertFlowing();
    const { classes } = (await sessions("two"))[1];
    assert.equal(classes.find((each) => each.name === name)?.delivered.objects, objects);
  };

  await t.step("when they change", async () => {
    await logged(relay, /Reloaded the admin token/, () => {
      folder.write("plan.toml", planOf("new"));
      folder.write("admin", "two\n");
    });
    assert.equal(await sessions("one"), 401);
    await assertSentAs("new", 1);
  });
  await t.step("on SIGHUP, though nothing changed", async () => {
    const all = /Reloaded the configuration.*\n.*Reloaded the profile.*\n.*Reloaded the admin token/;
    await logged(relay, all, () => hangUp(relay));
    await assertSentAs("new", 2);
  });
  await t.step("not when they are broken or gone", async () => {
    await logged(
      relay,
      /Kept the configuration.*\n.*Kept the profile.*weight.*\n.*Kept the admin token/,
      () => {
        configure("profile = ");
        folder.write("plan.toml", `${planOf("broken")}\nweight = 0`);
        Deno.removeSync(folder.at("admin"));
        hangUp(relay);
      },
    );
    await assertSentAs("new", 3);
  });
  await t.step("when the configuration names another profile, shipped ones too", async () => {
    await logged(relay, /Reloaded the profile/, () => configure('profile = "reliable"'));
    await logged(relay, /The new cache_age needs a restart[^]*Reloaded the profile/, () => {
      configure('profile = "default"', 'cache_age = "9s"');
    });
    assert.deepEqual((await sessions("two")).map(({ profile }) => profile), ["default", "default"]);
    await assertFlowing();
  });
});
