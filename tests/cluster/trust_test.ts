/** Passwords, certificates and tokens between relays and with their directory, on real sockets. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { generateKey, parseKeys, signToken } from "../../lib/auth/mod.ts";
import { parseProfile } from "../../lib/shape/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { RequestCode } from "../../lib/wire/mod.ts";
import { serve, sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { scrape } from "../support/metrics.ts";
import { testWith } from "../support/programs.ts";
import { freePort, startRedis } from "../support/redis.ts";
import { assertSteady, CERTIFICATE, Clients, inTouch, nodesOf, relayWith, together, until } from "./real.ts";

const JWK = await generateKey();
const KEYS = await parseKeys(JSON.stringify(JWK));
const PUBLIC_KEY = JSON.stringify({ ...JWK, d: undefined });
const sign = (claims) => signToken(claims, KEYS);
const PLAN = parseProfile(
  '[[bucket]]\nname = "plan"\nrate = "1Mbit/s"\n[[class]]\nname = "all"\nbucket = "plan"',
);

const sessionsOf = async ({ http }) => await (await fetch(`${http}/api/sessions`)).json();

testWith(
  ["redis-server"],
  "three nodes with a password, and tokens that none of them can sign",
  async (t) => {
    await using redis = await startRedis({ password: "p@ss/w%rd #1" });
    const start = () => relayWith({ cluster: `${redis.url}/3`, authKey: PUBLIC_KEY, certificate: undefined });
    await using a = await start(), b = await start(), c = await start();
    const nodes = [a, b, c];
    const token = await sign({ publish: [""], subscribe: [""] });
    const terms = ({ fingerprint }) => ({ fingerprint, token });
    await using clients = new Clients();

    await t.step("a subscriber on any node reaches a publisher on any other, over one link", async () => {
      const counters = await Promise.all(
        nodes.map((node, at) => clients.count(node.quic, `${at}`, terms(node))),
      );
      await Promise.all(
        nodes.flatMap((node) =>
          counters.map(async (counter, at) =>
            assertSteady(await clients.watch(node.https, `${at}`, terms(node)), counter)
          )
        ),
      );
      for (const { http } of nodes) assert.equal((await scrape(http)).sluice_links, 2);
    });

    await t.step("a namespace is withdrawn on all three when its only publisher leaves", async () => {
      const watchers = await Promise.all(nodes.map((node) => clients.discover(node.quic, terms(node))));
      const publisher = await clients.at(b.quic, terms(b));
      await publisher.announce("x/y");
      await until(() => watchers.every((told) => told.length > 0));
      await publisher.close();
      await until(() => watchers.every((told) => told.length > 1));
      assert.deepEqual(watchers, Array(3).fill(["+x/y", "-x/y"]));
    });

    await t.step("a link gives a client nothing that its token does not", async () => {
      const client = await clients.at(a.quic, { ...terms(a), token: await sign({ subscribe: ["other"] }) });
      await assert.rejects(client.subscribe("demo", "1"), { code: RequestCode.UNAUTHORIZED });
      const posing = clients.at(`${a.quic}?sluice-node=guess`, terms(a));
      const { reason } = await posing.then(({ closed }) => closed, ({ message }) => ({ reason: message }));
      assert.match(reason, /not this node's pass/);
    });

    await t.step("another database is another cluster", async () => {
      await using other = await relayWith({ cluster: redis.url });
      assert.deepEqual([await nodesOf(other), await nodesOf(a)], [1, 3]);
    });
  },
);

testWith(["redis-server"], "a directory that will not have a node", async (t) => {
  const user = ["--user", "mute", "on", ">secret", "~*", "resetchannels", "+@all"];
  await using redis = await startRedis({ password: "secret", flags: user });
  await using secure = await startRedis({ certificate: CERTIFICATE });
  await using sharded = await startRedis({
    flags: ["--cluster-enabled", "yes", "--cluster-port", `${freePort()}`],
  });
  await using bare = await startRedis({
    flags: ["--rename-command", "select", "", "--rename-command", "auth", ""],
  });
  const host = `127.0.0.1:${redis.port}`;
  const refuses = (cluster, pattern) => () =>
    assert.rejects(relayWith({ cluster }).then((r) => r.close()), pattern);
  const run = (url) => sluice(["--listen", "localhost:0", "--http", "localhost:0", "--cluster", url]);
  await together(t, {
    "a wrong password is one line that does not show it": async () => {
      const { code, stdout, stderr } = await run(`redis://:hunter2@${host}`);
      assert.deepEqual([code, stdout], [1, ""]);
      assert.match(stderr, new RegExp(`^.*the directory at ${host} refuses this node: WRONGPASS.*\n$`));
      assert.doesNotMatch(stderr, /hunter/);
    },
    "a password that a URL cannot hold as typed is explained and not shown": async () => {
      const { code, stderr } = await run(`redis://:hunter%@${host}`);
      assert.deepEqual([code, /in the password as %25/.test(stderr), /hunter/.test(stderr)], [
        2,
        true,
        false,
      ]);
    },
    "a missing password is named": refuses(`redis://${host}`, /refuses this node: NOAUTH/),
    "a database that the server lacks is named": refuses(
      `${redis.url}/99`,
      /refuses this node: ERR DB index/,
    ),
    "a server in cluster mode has no database 1": refuses(
      `${sharded.url}/1`,
      /refuses this node: ERR SELECT is not allowed in cluster mode/,
    ),
    "a server without SELECT is named": refuses(
      `${bare.url}/1`,
      /refuses this node: ERR unknown command .select/,
    ),
    "a server without AUTH is named": refuses(
      `redis://:hunter2@127.0.0.1:${bare.port}`,
      /refuses this node: ERR unknown command .auth.$/,
    ),
    "a node whose database is refused after it has started stays out of database 0": async () => {
      const port = freePort();
      await using stray = await relayWith({ cluster: `redis://127.0.0.1:${port}/99` });
      await using late = await startRedis({ port });
      await using other = await relayWith({ cluster: late.url });
      await sleep(3000);
      assert.deepEqual([await nodesOf(other), await nodesOf(stray), await inTouch(stray)], [1, 1, false]);
    },
    "a user who may not publish is named": refuses(
      `redis://mute:secret@${host}`,
      /refuses this node: NOPERM/,
    ),
    "rediss:// trusts the certificate of --ca, and no stranger's": async () => {
      using folder = folderWith({ ca: `${(await selfSignedCertificate()).cert}\n${CERTIFICATE.cert}` });
      await using first = await serve(["--cluster", secure.url, "--ca", folder.at("ca")]);
      await using second = await relayWith({ cluster: `rediss://localhost:${secure.port}` });
      await using wary = await relayWith({ cluster: secure.url, ca: undefined });
      await until(async () => await nodesOf(first) === 2);
      assert.deepEqual([await inTouch(second), await inTouch(wary)], [true, false]);
    },
  });
});

Deno.test("an edge with a token in its upstream URL", async (t) => {
  const publisher = { token: await sign({ publish: ["demo", "hidden"] }) };
  const linked = (scheme, { claims = {}, trustedRelays = [], profile }) => async () => {
    await using origin = await relayWith({
      authKey: PUBLIC_KEY,
      profile: { ...PLAN, name: "plan" },
      trustedRelays,
    });
    const jwt = await sign({ subscribe: ["demo"], ...claims });
    await using edge = await relayWith({ upstream: `${scheme}://localhost:${origin.port}?jwt=${jwt}` });
    await using clients = new Clients();
    const counter = await clients.count(origin.quic, "video", publisher);
    for (const url of [edge.quic, edge.https]) await assertSteady(await clients.watch(url, "video"), counter);
    const announcer = await clients.at(origin.quic, publisher);
    for (const namespace of ["hidden", "demo/x"]) await announcer.announce(namespace);
    const told = await clients.discover(edge.quic);
    await until(() => told.length > 0);
    assert.deepEqual(told, ["+demo/x"]);
    const links = (await sessionsOf(origin)).filter(({ implementation }) => /relay/.test(implementation));
    assert.deepEqual(links.map((link) => [link.profile, link.subscriptions]), [[profile, 1]]);
  };
  await together(
    t,
    Object.fromEntries(["moqt", "https"].flatMap((scheme) =>
      Object.entries({
        [`is shaped like any client over ${scheme}`]: linked(scheme, { profile: "plan" }),
        [`is not shaped over ${scheme} when its token says so`]: linked(scheme, {
          claims: { profile: "reliable" },
          profile: "reliable",
        }),
        [`is not shaped over ${scheme} from a trusted address`]: linked(scheme, {
          trustedRelays: ["127.0.0.1", "::1"],
          profile: "reliable",
        }),
        [`refuses subscribers when upstream refuses it over ${scheme}`]: async () => {
          await using origin = await relayWith({ authKey: PUBLIC_KEY, trustedRelays: ["127.0.0.1", "::1"] });
          await using edge = await relayWith({ upstream: `${scheme}://localhost:${origin.port}?jwt=wrong` });
          await using clients = new Clients();
          await clients.count(origin.quic, "video", publisher);
          await assert.rejects(clients.watch(edge.quic, "video"), { code: RequestCode.INTERNAL_ERROR });
        },
      })
    )),
  );
});
