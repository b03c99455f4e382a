/** A port on quinn: who gets a handshake, packets that are no QUIC, and what is left after the end. */

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { bindListener } from "../../lib/transport/listener.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { bindQuinnPort } from "../../lib/transport/quinn/port.ts";
import { udpSocketsOn } from "../../lib/transport/shared_port.ts";
import { captureLog, certificate, pair, readText, serve, sleep, writeAll } from "../transport/loopback.ts";
import { isInitial, isRetry, tapTo, udpSocket } from "./tap.ts";

/**
 * Begins a handshake from an address and never finishes it. The client hears a Retry only if it `answers`.
 * Resolves with whether the last packet that it drew was a Retry, the server's flight or a refusal.
 */
async function knock(stack, site, { from, answers = false }) {
  const tap = stack.use(await tapTo(site.listener.port, from));
  const endpoint = stack.adopt(new Deno.QuicEndpoint({ hostname: "127.0.0.1" }), (own) => own.close());
  site.connectQuic("moqt-22", { port: tap.port, endpoint }).catch(() => {});
  return await new Promise((resolve) => {
    tap.down = (packet, pass) => {
      if (isRetry(packet)) return answers ? pass(packet) : resolve("retry");
      // An acknowledgement of half a ClientHello is as small as a refusal, but the flight follows it at once.
      if (packet.length >= 1000) resolve("flight");
      else if (isInitial(packet)) sleep(500).then(() => resolve("refusal")).then(() => pass(packet));
    };
  });
}

Deno.test("An address over its share of the handshakes must prove itself, and is then held to a share", async () => {
  await using site = serve({ limits: { handshakes: 8 } });
  using stack = new DisposableStack();
  const outcomes = [];
  for (const answers of [false, false, false, true, true, true]) {
    outcomes.push(await knock(stack, site, { from: "127.0.0.2", answers }));
  }
  assert.deepEqual(outcomes, ["flight", "flight", "retry", "flight", "flight", "refusal"]);
  assert.equal((await site.dial("https")).protocol, "moqt-22");
});

Deno.test("Clients that never answer, from however many addresses, keep nobody out", async () => {
  await using site = serve({ limits: { handshakes: 8 } });
  using stack = new DisposableStack();
  const outcomes = [];
  for (let host = 1; host <= 12; host++) outcomes.push(await knock(stack, site, { from: `127.0.0.${host}` }));
  assert.deepEqual(outcomes, [...Array(4).fill("flight"), ...Array(8).fill("retry")]);
  for (const scheme of ["moqt", "https"]) {
    assert.equal((await site.dial(scheme, { host: "127.0.0.1" })).protocol, "moqt-22");
  }
});

Deno.test("A client that names stronger key exchanges than it has sent a key for connects in one round trip", async () => {
  await using site = serve();
  using tap = await tapTo(site.listener.port);
  tap.down = (packet, pass) => {
    tap.up = () => {};
    pass(packet);
  };
  const conn = await site.connectQuic("moqt-22", { port: tap.port });
  assert.equal(conn.protocol, "moqt-22");
  conn.close();
});

Deno.test("A handshake that a client keeps alive is given up, and its place is free again", async () => {
  using log = captureLog("debug");
  await using site = serve({ hostname: "127.0.0.1", limits: { handshakes: 1 } });
  using stack = new DisposableStack();
  // This client hears nothing, and its repeated ClientHello holds off the idle timeout.
  assert.equal(await knock(stack, site, { from: "127.0.0.2", answers: true }), "flight");
  await assert.rejects(site.dial("moqt", { host: "127.0.0.1" }));
  const causes = () => log.records.flatMap(({ properties }) => properties.cause ?? []);
  for (let waits = 0; waits < 300 && causes().length === 0; waits++) await sleep(100);
  assert.deepEqual(causes(), ["it took too long"]);
  assert.equal((await site.dial("moqt", { host: "127.0.0.1" })).protocol, "moqt-22");
});

Deno.test("A port that closes refuses the clients that still wait to be accepted", async () => {
  using stack = new DisposableStack();
  const failed = Promise.withResolvers();
  const listener = bindListener({
    hostname: "127.0.0.1",
    port: 0,
    certificate,
    engine: bindQuinnPort,
    protocols: ["moqt-22"],
    meter: { refuse: failed.resolve },
  });
  // Clients of another protocol leave no connection behind for the close to wait for.
  const options = { hostname: "127.0.0.1", port: listener.port, alpnProtocols: ["other"] };
  const outcomes = Array.from({ length: 30 }, () => {
    const endpoint = stack.adopt(new Deno.QuicEndpoint({ hostname: "127.0.0.1" }), (own) => own.close());
    return Deno.connectQuic({ ...options, endpoint }).catch(({ message }) => message);
  });
  // Their packets wait in the socket, so that all are read at once.
  await sleep(500);
  listener.open();
  assert.equal(await failed.promise, "draft");
  await listener.close();
  // A client whose packet had not been read by then hears nothing, so not all are waited for.
  await Promise.any(outcomes.map(async (cause) => assert.match(await cause, /refused/)));
});

Deno.test("Ten thousand damaged packets end no connection and keep no client out", async () => {
  await using site = serve();
  using tap = await tapTo(site.listener.port);
  const samples = [];
  tap.up = (packet, pass) => (samples.push({ packet, pass }), pass(packet));
  const conn = await site.connectQuic("moqt-22", { port: tap.port });
  const server = await site.accept();
  assert.ok(await server.receipt());
  tap.up = (packet, pass) => pass(packet);

  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const damages = await fc.sample(fc.tuple(fc.nat(), edits, fc.nat(3000)), { seed: 1, numRuns: 10_000 });
  for (const [index, [choice, changes, length]] of [...damages].entries()) {
    const { packet, pass } = samples[choice % samples.length];
    const bytes = Uint8Array.from(packet).subarray(0, length + 1);
    // Most changes fall in the header, since any other only fails to decrypt.
    for (const [at, value] of changes) bytes[at % Math.min(bytes.length, at % 2 ? 50 : Infinity)] = value;
    pass(bytes);
    if (index % 50 === 0) await sleep(1);
  }
  assert.ok(await server.receipt());
  const client = await site.dial("https");
  await writeAll(await client.openUni(0), "served");
  assert.equal(await readText(await (await site.accept()).acceptUni()), "served");
  conn.close();
});

Deno.test("After a close the port is free for any program", async () => {
  let port;
  {
    await using link = await pair("https");
    port = link.listener.port;
  }
  (await udpSocket("127.0.0.1", port)).close();
});

// Test files that run in parallel share a process, so the count needs one of its own.
Deno.test("Restarts leave no descriptor", { ignore: Deno.build.os !== "linux" }, async () => {
  const args = ["run", "--allow-all", "--no-check", import.meta.resolve("./restarts.ts")];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  assert.equal(new TextDecoder().decode(stdout), "0\n");
});

Deno.test(
  "A Worker that is ended gives up its part of a shared port",
  { ignore: Deno.build.os !== "linux" },
  async () => {
    await using site = serve({ hostname: "127.0.0.1" });
    const { port } = site.listener;
    const worker = new Worker(import.meta.resolve("./joining_thread.ts"), { type: "module" });
    worker.postMessage({ shared: site.listener.share(), certificate });
    await new Promise((resolve) => worker.onmessage = resolve);
    assert.equal(udpSocketsOn(port), 2);
    worker.terminate();
    while (udpSocketsOn(port) > 1) await sleep(20);
    for (let i = 0; i < 8; i++) {
      assert.equal(
        (await site.dial("moqt", { host: "127.0.0.1" })).protocol,
        "moqt-22",
      );
    }
  },
);

Deno.test("A certificate that cannot be used is refused in one line, and the old one stays", async () => {
  await using site = serve();
  const { key } = await selfSignedCertificate();
  for (const damage of [{ key }, { key: "" }, { cert: "no PEM" }]) {
    assert.throws(() => site.listener.setCertificate({ ...certificate, ...damage }), {
      message: /^cannot use the certificate: .+$/,
    });
  }
  assert.equal((await site.dial("moqt")).protocol, "moqt-22");
});
