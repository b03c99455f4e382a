import assert from "node:assert/strict";
import { dial, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { certificate, PROTOCOLS, SCHEMES, serve, spawnChild, writeAll } from "./loopback.ts";

/** A listener, and an HTTP server on the TCP port of the same number. */
async function serveBoth(handler) {
  for (;;) {
    const http = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
    try {
      return { http, site: serve({ port: http.addr.port }) };
    } catch {
      await http.shutdown();
    }
  }
}

function silentPort() {
  const socket = Deno.listenDatagram({ transport: "udp", hostname: "127.0.0.1", port: 0 });
  return { port: socket.addr.port, [Symbol.dispose]: () => socket.close() };
}

Deno.test("A fingerprint may have colons and capitals, and a CA may stand in for it", async () => {
  await using site = serve();
  for (const scheme of SCHEMES) {
    await site.dial(scheme, { fingerprint: certificate.sha256.toUpperCase().match(/../g).join(":") });
    for (const host of ["localhost", "127.0.0.1"]) {
      await site.dial(scheme, { host, fingerprint: undefined, ca: `\ufeff${certificate.cert}` });
    }
  }
});

Deno.test("A local relay's fingerprint is fetched from its own port", async () => {
  let answer = () => new Response(`${certificate.sha256}\n`);
  const paths = new Set();
  const both = await serveBoth((request) => (paths.add(new URL(request.url).pathname), answer()));
  await using _http = both.http;
  await using site = both.site;
  const unpinned = (scheme) => site.dial(scheme, { fingerprint: undefined });
  for (const scheme of SCHEMES) await unpinned(scheme);
  assert.deepEqual([...paths], ["/certificate.sha256"]);

  answer = () => new Response("0".repeat(64));
  await assert.rejects(unpinned("moqt"), /not the one named at \/certificate.sha256/);
  for (answer of [() => new Response(certificate.sha256, { status: 404 }), () => new Response("<html>")]) {
    await assert.rejects(
      unpinned("moqt"),
      /not trusted \(UnknownIssuer\): pass --ca FILE or --fingerprint HEX$/,
    );
  }
});

Deno.test("Each refusal is one line that names its cause and hides the token", async () => {
  await using site = serve();
  const stranger = await selfSignedCertificate();
  const cases = [
    [{ protocols: ["moqt-1", "moqt-2"] }, /no protocol in common: the server speaks none of moqt-1, moqt-2/],
    [{ fingerprint: stranger.sha256 }, /does not match the fingerprint/],
    [{ fingerprint: "abc" }, /not a SHA-256/],
    [{ fingerprint: undefined, ca: stranger.cert }, /not trusted .* --ca FILE or --fingerprint HEX/],
    [{ fingerprint: undefined, ca: "text" }, /no PEM certificate/],
  ];
  for (const scheme of SCHEMES) {
    for (const [options, cause] of cases) {
      const { message } = await site.dial(scheme, options).then(assert.fail, (error) => error);
      assert.match(message, /^cannot connect to localhost:\d+: .+$/);
      assert.match(message, cause);
      assert.doesNotMatch(message, /secret/);
    }
  }
  await assert.rejects(site.dial("http"), /use moqt:\/\/, https:\/\/, ws:\/\/ or wss:\/\//);
});

Deno.test("An expired certificate is refused even when it is pinned", async () => {
  const old = await selfSignedCertificate({ now: new Date(Date.now() - 30 * 86_400_000) });
  await using site = serve({ certificate: old });
  await assert.rejects(site.dial("moqt", { fingerprint: old.sha256 }), /its certificate has expired$/);
});

Deno.test("Dialling gives up on a silent port and on a server that never answers CONNECT", async () => {
  using silent = silentPort();
  const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1" });
  const mute = endpoint.listen({ ...certificate, alpnProtocols: ["h3"] }).accept();
  const options = { protocols: PROTOCOLS, fingerprint: certificate.sha256 };
  await Promise.all([
    assert.rejects(dial(new URL(`moqt://127.0.0.1:${silent.port}`), options), /nothing is listening there/),
    assert.rejects(dial(new URL(`https://127.0.0.1:${endpoint.addr.port}`), options), /did not answer/),
  ]);
  await (await mute).closed;
  endpoint.close();
});

Deno.test("Dialling stops with the reason of its signal", async () => {
  using silent = silentPort();
  const url = new URL(`moqt://127.0.0.1:${silent.port}`);
  const options = { protocols: PROTOCOLS, fingerprint: certificate.sha256 };
  await assert.rejects(dial(url, { ...options, signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(dial(url, { ...options, signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
});

Deno.test("The second address is tried when the first is silent", async ({ step }) => {
  using silent = silentPort();
  let site;
  try {
    site = serve({ hostname: "::1", port: silent.port });
  } catch {
    return void await step({ name: "needs IPv6", ignore: true, fn() {} });
  }
  await using _ = site;
  assert.equal((await site.dial("https")).remoteHost, "::1");
});

Deno.test("A client's process ends after a close, and its code arrives", async () => {
  await Promise.all(SCHEMES.flatMap((scheme) =>
    ["leaver", "quitter"].map(async (role) => {
      await using site = serve();
      const child = spawnChild(role, site.url(scheme), certificate.sha256);
      const connection = await site.accept();
      await writeAll(await connection.openUni(0), "go");
      assert.deepEqual(
        await connection.closed,
        { code: 9, reason: "done", local: false },
        `${scheme} ${role}`,
      );
      assert.equal((await child.output()).code, 0);
    })
  ));
});
