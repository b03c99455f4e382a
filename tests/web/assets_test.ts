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
  const links = [...(await (await get("/")).text()).matchAll(/(?:src|href)="(.*?)"/g)];
  assert.ok(links.length > 0);
  for (const [, path] of links) assert.equal((await get(path)).status, 200, path);
});

Deno.test("every module that the QMux library imports is served, under a name that a browser can resolve", async () => {
  const paths = new Set(["/page/qmux/index.js"]);
  for (const path of paths) {
    const response = await get(path);
    assert.equal(response.status, 200, path);
    for (const [, name] of (await response.text()).matchAll(/^(?:import|export) .* from "(.*)";$/gm)) {
      assert.match(name, /^\.\/[\w-]+\.js$/);
      paths.add(`/page/qmux/${name.slice(2)}`);
    }
  }
  assert.ok(paths.has("/page/qmux/web-socket-stream.js"));
});

Deno.test("the page may run the relay's scripts alone, and a file that is held is not sent again", async () => {
  const { headers } = await get("/");
  assert.match(headers.get("content-security-policy"), /^default-src 'none'; script-src 'self';/);
  const held = { "if-none-match": headers.get("etag") };
  assert.deepEqual([(await get("/", held)).status, (await get("/page/main.js", held)).status], [304, 200]);
});
