import assert from "node:assert/strict";
import { connect } from "../../../lib/mod.ts";
import { selfSignedCertificate } from "../../../lib/transport/mod.ts";
import { FLAGS, serve, Sluice, sourceWith } from "../../support/cli.ts";
import { assertFlows } from "../../support/embedding.ts";
import { scrape, total } from "../../support/metrics.ts";
import { startRelay } from "../../support/relay.ts";
import { clientOn, threadTest, twoThreads, until } from "./support.ts";

const ANY_PORT = { hostname: "127.0.0.1", port: 0 };

threadTest("every transport reaches every thread, and a track crosses between them", async () => {
  await using relay = await twoThreads({ workers: 3 });
  const urls = [relay.quic, relay.https, relay.ws];
  for (const [index, url] of urls.entries()) {
    const clients = await Promise.all([0, 1, 2].map((thread) => clientOn(relay, thread, { url })));
    for (const [thread, client] of clients.entries()) {
      await assertFlows(client, clients[(thread + 1) % 3], `room${index}/${thread}`);
    }
  }
  assert.equal(new Set(relay.sessions().map(({ id }) => id)).size, 9);
});

threadTest("a second relay is refused the ports, and gets them once the first has closed", async () => {
  await using first = await twoThreads();
  const address = { hostname: "localhost", port: first.port };
  for (const workers of [1, 2]) {
    await assert.rejects(startRelay({ workers, listen: address, http: false }), /UDP .* in use/);
    await assert.rejects(startRelay({ workers, listen: ANY_PORT, http: address }), /TCP .* in use/);
  }
  await first.close();
  for (const workers of [2, 1]) {
    await using next = await twoThreads({ workers, listen: address, http: address });
    await Promise.all(Array.from({ length: 12 }, () => connect(next.quic)));
    await until(() => next.sessions().length === 12);
  }
});

threadTest("the limits on sessions hold for all threads together", async () => {
  for (const limit of ["sessions", "sessionsPerAddress"]) {
    await using relay = await twoThreads({ listen: ANY_PORT, limits: { [limit]: 5 } });
    const dial = () => connect(`moqt://127.0.0.1:${relay.port}`, { fingerprint: relay.fingerprint });
    const crowd = () =>
      Promise.allSettled(Array.from({ length: 20 }, () => dial().then((each) => each.announce("a"))));
    const admitted = async () => (await crowd()).filter(({ status }) => status === "fulfilled").length;
    assert.equal(await admitted(), 5);
    assert.equal(total(await scrape(relay.http), "sluice_refusals_total"), 15);
    for (const session of relay.sessions().slice(3)) session.close();
    await until(async () => await admitted() > 0 && relay.sessions().length === 5);
    assert.equal(await admitted(), 0);
  }
});

threadTest("a new certificate is shown by every thread, on QUIC and on TLS", async () => {
  await using relay = await twoThreads({ https: ANY_PORT });
  const certificate = await selfSignedCertificate();
  await relay.update({ certificate });
  assert.equal(relay.fingerprint, certificate.sha256);
  for (const url of [relay.quic, `wss://127.0.0.1:${relay.httpsPort}/live`]) {
    for (const thread of [0, 1]) await clientOn(relay, thread, { url });
  }
});

threadTest("without FFI, more than one worker is a clear error and auto is one", async () => {
  const program = sourceWith(FLAGS.filter((flag) => flag !== "--allow-ffi"));
  await using refused = new Sluice(["--workers", "2", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"], {
    program,
  });
  const { code, stderr } = await refused.exited;
  assert.equal(code, 2);
  assert.match(stderr, /^sluice: --workers: .*Linux.*--allow-ffi\n$/);
  await using relay = await serve(["--workers", "auto", "--engine", "deno"], { program });
  assert.equal(total(await scrape(relay.http), "sluice_threads"), 1);
});
