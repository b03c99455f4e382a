import assert from "node:assert/strict";
import { ClosedError, selfSignedCertificate } from "../../lib/transport/mod.ts";
import {
  certificate,
  pair,
  readAll,
  readText,
  SCHEMES,
  serve,
  sleep,
  spawnChild,
  writeAll,
} from "./loopback.ts";

function hasIPv6() {
  try {
    Deno.listenDatagram({ transport: "udp", hostname: "::1", port: 0 }).close();
    return true;
  } catch {
    return false;
  }
}

async function assertCarries(from, to) {
  await writeAll(await from.openUni(0), "alive");
  assert.equal(await readText(await to.acceptUni()), "alive");
}

Deno.test("Localhost is one port on both loopback addresses", { ignore: !hasIPv6() }, async () => {
  await using site = serve();
  for (const scheme of SCHEMES) {
    for (const [host, address] of [["127.0.0.1", "127.0.0.1"], ["[::1]", "::1"]]) {
      await site.dial(scheme, { host });
      assert.equal((await site.accept()).remoteHost, address);
    }
  }
});

Deno.test("Localhost is served on a machine without IPv6", async () => {
  const { QuicEndpoint } = Deno;
  Deno.QuicEndpoint = function (options) {
    if (options.hostname.includes(":")) throw new Deno.errors.AddrNotAvailable("no IPv6");
    return new QuicEndpoint(options);
  };
  try {
    await using link = await pair("moqt");
    await assertCarries(link.client, link.server);
  } finally {
    Deno.QuicEndpoint = QuicEndpoint;
  }
});

Deno.test("A port that is busy on either loopback address gives one line", () => {
  for (const hostname of hasIPv6() ? ["127.0.0.1", "::1"] : ["127.0.0.1"]) {
    const socket = Deno.listenDatagram({ transport: "udp", hostname, port: 0 });
    const { port } = socket.addr;
    assert.throws(() => serve({ port }), {
      message: `cannot listen on UDP localhost:${port}: the port is already in use`,
    });
    socket.close();
  }
});

Deno.test("The server's order of protocols decides", async () => {
  await using site = serve();
  for (const scheme of SCHEMES) {
    const client = await site.dial(scheme, { protocols: ["moqt-99", "moqt-20", "moqt-21"] });
    assert.deepEqual([client.protocol, (await site.accept()).protocol], ["moqt-21", "moqt-21"]);
  }
});

Deno.test("A wrong ALPN and stalled handshakes do not hold up the next client", async () => {
  await using site = serve();
  await assert.rejects(site.connectQuic("smtp"));

  // Passes on the client's packets and none of the server's.
  const oneWay = Deno.listenDatagram({ transport: "udp", hostname: "127.0.0.1", port: 0 });
  const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1" });
  const stalled = assert.rejects(site.connectQuic("moqt-22", { port: oneWay.addr.port, endpoint }));
  for (;;) {
    const [packet, from] = await oneWay.receive();
    if (from.port === site.listener.port) break;
    await oneWay.send(packet, { transport: "udp", hostname: "127.0.0.1", port: site.listener.port });
  }
  const mute = await site.connectQuic("h3");

  // A dial gives up sooner than either stalled handshake would.
  for (const scheme of SCHEMES) await assertCarries(await site.dial(scheme), await site.accept());
  mute.close();
  endpoint.close();
  oneWay.close();
  await stalled;
});

Deno.test("A killed peer is noticed and fails all that waits, while a silent one stays", async () => {
  await Promise.all(SCHEMES.map(async (scheme) => {
    await using link = await pair(scheme);
    const child = spawnChild("victim", link.url(scheme), certificate.sha256);
    const victim = await link.accept();
    const uni = await victim.acceptUni();
    const bidi = await victim.acceptBidi();
    child.kill("SIGKILL");
    await child.output();

    bidi.send.onStop(() => assert.fail("a lost connection is no STOP_SENDING"));
    const finished = await victim.openUni(0);
    const flood = new Uint8Array(4 << 20);
    const failures = [readAll(uni), readAll(bidi.receive), bidi.send.write(flood), finished.write(flood)];
    finished.finish();
    const receipt = victim.receipt?.();
    await Promise.all(failures.map((failure) => assert.rejects(failure, ClosedError)));
    assert.deepEqual(await victim.closed, { reason: "timed out", local: false });
    assert.equal(await victim.acceptUni(), null);
    assert.ok(!await receipt);

    // The other pair fell silent before the victim did.
    await sleep(200);
    await assertCarries(link.client, link.server);
  }));
});

Deno.test("A new certificate is shown to new clients and keeps the old ones", async () => {
  for (const scheme of SCHEMES) {
    await using link = await pair(scheme);
    const next = await selfSignedCertificate();
    link.listener.setCertificate(next);
    assert.throws(() => link.listener.setCertificate({ ...next, key: "" }), /cannot use the certificate/);
    await assert.rejects(link.dial(scheme), /does not match the fingerprint/);
    await assertCarries(await link.dial(scheme, { fingerprint: next.sha256 }), await link.accept());
    await assertCarries(link.client, link.server);
  }
});

Deno.test("Closing the listener keeps the close code just sent and closes the rest", async () => {
  for (const scheme of SCHEMES) {
    await using link = await pair(scheme);
    const other = await link.dial(scheme);
    await link.accept();
    link.server.close(0x10, "drained");
    link.listener.close();
    assert.deepEqual(await link.client.closed, { code: 0x10, reason: "drained", local: false });
    assert.deepEqual(await other.closed, { code: 0, reason: "the server is shutting down", local: false });
  }
});

Deno.test("A handler that throws loses only its own connection", async () => {
  let calls = 0;
  await using site = serve({ onConnection: () => assert.ok(calls++ > 0) });
  assert.equal((await (await site.dial("moqt")).closed).code, 1);
  assert.ok(await (await site.dial("https")).receipt());
});
