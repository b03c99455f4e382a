import assert from "node:assert/strict";
import { publicRoutes, router } from "../../lib/web/mod.ts";

const status = { fingerprint: "first" };
const handler = router(publicRoutes(status));
const ask = async (path: string, method = "GET") =>
  await handler(new Request(`http://localhost${path}`, { method }));

Deno.test("the fingerprint is the present one, for any origin, and never cached", async () => {
  assert.equal(await (await ask("/certificate.sha256")).text(), "first");
  status.fingerprint = "renewed";
  const response = await ask("/certificate.sha256?fresh=1");
  assert.equal(await response.text(), "renewed");
  assert.equal(response.headers.get("access-control-allow-origin"), "*");
  assert.equal(response.headers.get("cache-control"), "no-store");
});

Deno.test("an unknown path is 404, and a wrong method 405 with the right ones", async () => {
  assert.equal((await ask("/healthz", "HEAD")).status, 200);
  assert.equal((await ask("/healthz/more")).status, 404);
  const response = await ask("/healthz", "POST");
  assert.deepEqual([response.status, response.headers.get("allow")], [405, "GET, HEAD"]);
});
