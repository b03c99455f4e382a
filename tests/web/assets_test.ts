import assert from "node:assert/strict";
import { pageRoutes, router } from "../../lib/web/mod.ts";

const handle = router(pageRoutes());
const get = (path, headers = {}) => handle(new Request(`http://localhost${path}`, { headers }));

Deno.test("every file of the page is served as it is, and so is everything that the page links to", async () => {
  const folder = new URL("../../lib/web/page/", import.meta.url);
  for (const { name } of Deno.readDirSync(folder)) {
    const response = await get(name === "index.html" ? "/" : `/page/${name}`);
    assert.equal(await response.text(), Deno.readTextFileSync(new URL(name, folder)), name);
  }
  const pages = await Promise.all(["/", "/publish"].map(async (path) => await (await get(path)).text()));
  const links = [...pages.join().matchAll(/(?:src|href)="(.*?)"/g)];
  assert.ok(links.length > 0);
  const routes = pageRoutes().map(({ path }) => path);
  for (const [, path] of links) assert.ok(routes.includes(path), path);
});

Deno.test("only /watch may be framed", async () => {
  const framed = async (path) =>
    !/frame-ancestors 'none'/.test((await get(path)).headers.get("content-security-policy"));
  assert.deepEqual(await Promise.all(["/", "/publish", "/watch"].map(framed)), [false, false, true]);
});

Deno.test("the page may run the relay's scripts alone, and a file that is held is not sent again", async () => {
  const { headers } = await get("/");
  assert.match(headers.get("content-security-policy"), /^default-src 'none'; script-src 'self';/);
  const held = { "if-none-match": headers.get("etag") };
  assert.deepEqual([(await get("/", held)).status, (await get("/page/main.js", held)).status], [304, 200]);
});
