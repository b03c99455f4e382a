import assert from "node:assert/strict";
import { decodeJwt } from "jose";
import { publicHalf } from "../../lib/auth/mod.ts";
import { connect } from "../../lib/mod.ts";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { FLAGS, serve, Sluice, sluice, sourceWith } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { samplesIn } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";
import { JWK, OTHER_JWK, OTHER_KEYS, sign } from "./support.ts";

const asNotepadSaves = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

Deno.test("keygen, token and --auth-key work together, and no token is shown anywhere", async (t) => {
  using folder = folderWith({ "plans/gold.toml": 'discipline = "fifo"\n', "next.jwk": JSON.stringify(JWK) });
  const [key, trusted] = [folder.at("key.jwk"), folder.at("trusted.jwk")];
  const { stdout: made } = await sluice(["keygen"]);
  folder.write("key.jwk", asNotepadSaves(made));
  folder.write("trusted.jwk", made);
  const grants = ["--publish", "/room/", "--subscribe", "room", "--subscribe", "hall", "--path", "/live"];
  const [minted, halves, relay] = await Promise.all([
    sluice(["token", "--key", key, ...grants, "--profile", "gold", "--ttl", "10min"]),
    sluice(["keygen", "--public", key, folder.at("next.jwk")]),
    serve([
      "--auth-key",
      trusted,
      "--profile-dir",
      folder.at("plans"),
      "--public-subscribe",
      "room/free",
      "--log-level",
      "debug",
    ]),
  ]);
  await using _ = relay;
  assert.equal(minted.stderr, "");
  const token = minted.stdout.trim();
  const clients = [
    await connect(`${relay.https}/live?jwt=${token}`),
    await connect(`${relay.moqt}/live`, { token }),
  ];
  const get = async (path) => (await fetch(relay.http + path)).text();

  await t.step("the token holds what its flags say", () => {
    const { iat, exp, ...claims } = decodeJwt(token);
    assert.deepEqual(claims, {
      publish: ["room"],
      subscribe: ["room", "hall"],
      path: "/live",
      profile: "gold",
    });
    assert.ok([600, 601].includes(exp - iat));
  });

  await t.step("it grants its prefixes and its plan on both transports", async () => {
    for (const [index, client] of clients.entries()) {
      await client.publish("room/free", `track${index}`);
      await assert.rejects(client.announce("hall"), { code: RequestCode.UNAUTHORIZED });
    }
    assert.deepEqual(JSON.parse(await get("/api/sessions")).map(({ profile }) => profile), ["gold", "gold"]);
  });

  await t.step("a client without it gets only what is public", async () => {
    const client = await connect(`${relay.moqt}/live`);
    await client.status("room/free", "track0");
    await assert.rejects(client.status("room", "track0"), { code: RequestCode.UNAUTHORIZED });
    await client.close();
  });

  await t.step("neither it nor a bad one reaches the log, the metrics or the API", async () => {
    for (const url of [`${relay.https}/live?jwt=${token}x`, `${relay.moqt}/elsewhere?jwt=${token}`]) {
      await connect(url).then(({ closed }) => closed, () => {});
    }
    await relay.stderr.until(/for another path/);
    const pages = await Promise.all(["/metrics", "/api/sessions", "/api/tracks", "/api/broadcasts"].map(get));
    assert.equal(samplesIn(pages[0])['sluice_refusals_total{cause="unauthorized"}'], 5);
    assert.match(relay.stderr.text, /received SETUP/);
    const shown = [...pages, relay.stderr.text, relay.stdout.text].join();
    for (const part of [...token.split("."), JSON.parse(made).d]) assert.ok(!shown.includes(part));
    assert.ok(!shown.includes(new TextEncoder().encode(token).subarray(0, 8).join()));
  });

  await t.step("a set of public halves keeps its sessions, and a broken file changes nothing", async () => {
    assert.deepEqual(JSON.parse(halves.stdout), { keys: [publicHalf(JSON.parse(made)), publicHalf(JWK)] });
    assert.doesNotMatch(halves.stdout, /"d"/);
    folder.write("trusted.jwk", asNotepadSaves(halves.stdout));
    await relay.stderr.until(/Reloaded the keys/);
    clients.push(await connect(relay.moqt, { token: await sign({ publish: "" }) }));
    folder.write("trusted.jwk", "{");
    await relay.stderr.until(/not valid JSON/);
    for (const client of clients) await client.announce("room");
  });

  await t.step("taking the key out of the file ends its sessions and no others", async () => {
    folder.write("trusted.jwk", JSON.stringify(publicHalf(JWK)));
    for (const { closed } of clients.slice(0, 2)) assert.equal((await closed).code, SessionCode.UNAUTHORIZED);
    await clients[2].announce("hall");
    await clients[2].close();
  });
});

Deno.test("token refuses a public key and an empty prefix, and --auth-key a file that is no key", async () => {
  using folder = folderWith({
    half: JSON.stringify(publicHalf(JWK)),
    key: JSON.stringify(JWK),
    text: "hunter2",
  });
  const cases = [
    [["token", "--key", folder.at("half"), "--publish", "a"], /no private key/],
    [["token", "--key", folder.at("key"), "--publish", ""], /it is empty/],
    [["--listen", "localhost:0", "--http", "localhost:0", "--auth-key", folder.at("text")], /not valid JSON/],
  ];
  await Promise.all(cases.map(async ([args, cause]) => {
    const { code, stdout, stderr } = await sluice(args);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /hunter2/);
  }));
});

Deno.test("update swaps a running relay's keys, or rejects and keeps them", async () => {
  await using relay = await localRelay({ authKey: JSON.stringify({ keys: [JWK, OTHER_JWK] }) });
  const join = async (keys?) => connect(relay.quic, { token: await sign({ publish: "" }, keys) });
  const [leaving, staying] = [await join(), await join(OTHER_KEYS)];
  await assert.rejects(relay.update({ authKey: "{}" }), /no JWK/);
  await leaving.announce("a");
  await relay.update({ authKey: JSON.stringify(OTHER_JWK) });
  assert.equal((await leaving.closed).code, SessionCode.UNAUTHORIZED);
  await staying.announce("a");
  await staying.close();
});

const ISOLATED = ["unshare", "-rn"];
const canIsolate = await Promise.try(() => new Deno.Command("unshare", { args: ["-rn", "true"] }).output())
  .then(({ success }) => success, () => false);

Deno.test("only an open relay off loopback warns that it is open", { ignore: !canIsolate }, async () => {
  using folder = folderWith({ key: JSON.stringify(JWK) });
  const warns = async (host, flags = []) => {
    // In a network namespace of its own, nothing can reach it.
    const program = [...host === "localhost" ? [] : ISOLATED, ...sourceWith(FLAGS)];
    await using relay = new Sluice(["--listen", `${host}:0`, "--http", `${host}:0`, ...flags], { program });
    await relay.stdout.until(/Fingerprint/);
    return /open relay.*--auth-key/.test((await relay.kill("SIGINT")).stderr);
  };
  assert.deepEqual(
    await Promise.all([
      warns("0.0.0.0"),
      warns("0.0.0.0", ["--auth-key", folder.at("key")]),
      warns("localhost"),
    ]),
    [true, false, false],
  );
});
