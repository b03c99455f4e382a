import assert from "node:assert/strict";
import { serveHttp } from "../../lib/web/mod.ts";

const hello = () => new Response("hello");

function hasIpv6(): boolean {
  try {
    Deno.listen({ hostname: "::1", port: 0 }).close();
    return true;
  } catch {
    return false;
  }
}

Deno.test("localhost is served on both loopback addresses", async () => {
  const server = await serveHttp({ hostname: "localhost", port: 0 }, hello);
  try {
    for (const host of hasIpv6() ? ["127.0.0.1", "[::1]"] : ["127.0.0.1"]) {
      assert.equal(await (await fetch(`http://${host}:${server.port}/`)).text(), "hello");
    }
  } finally {
    await server.close();
  }
});

Deno.test("closing does not wait for a client that has sent half a request", async () => {
  const server = await serveHttp({ hostname: "127.0.0.1", port: 0 }, hello);
  using client = await Deno.connect({ hostname: "127.0.0.1", port: server.port });
  await client.write(new TextEncoder().encode("GET / HTTP/1.1\r\nHo"));
  await (await fetch(`http://127.0.0.1:${server.port}/`)).text();
  await server.close();
});

Deno.test("a request for another protocol, or with a Host that makes no URL, gets an answer", async () => {
  const server = await serveHttp({ hostname: "127.0.0.1", port: 0 }, hello, { upgrade: () => assert.fail() });
  const cases = [["Host: x\r\nConnection: Upgrade\r\nUpgrade: h2c", 200], ["Host: [<", 400]];
  for (const [headers, status] of cases) {
    using client = await Deno.connect({ hostname: "127.0.0.1", port: server.port });
    await client.write(new TextEncoder().encode(`GET / HTTP/1.1\r\n${headers}\r\n\r\n`));
    const { value } = await client.readable.getReader().read();
    assert.match(new TextDecoder().decode(value), new RegExp(`^HTTP/1.1 ${status}`));
  }
  await server.close();
});
