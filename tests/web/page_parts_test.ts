import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { claimsOf, maySubscribe } from "../../lib/web/page/claims.js";
import { commandFor } from "../../lib/web/page/command.js";
import { formatLoss, formatRoundTrip } from "../../lib/web/page/figures.js";
import { fromSafe, nameText, pathText } from "../../lib/web/page/names.js";

const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;

Deno.test("names are shown as text, but for what cannot be printed or is not UTF-8", () => {
  assert.deepEqual(
    ["my.2dcam", "Caf.c3.a9-hd", "a.2fb", "a.e2.80.ae.09", "a.ff"].map((safe) => fromSafe(safe)),
    ["my-cam", "Café/hd", "a%2Fb", "a%E2%80%AE%09", "a.ff"],
  );
  assert.equal(fromSafe("video.2fhd", { isTrack: true }), "video/hd");
  assert.equal(nameText(["日本", "👩‍🚀"]), "日本/👩‍🚀");
  assert.deepEqual(["/caf%C3%A9", "/%ff"].map(pathText), ["/café", "/%ff"]);
});

Deno.test("a short round trip has a decimal, and a small loss is told from none", () => {
  assert.deepEqual([0.26, 9.94, 9.96, 120.4].map(formatRoundTrip), ["0.3 ms", "9.9 ms", "10 ms", "120 ms"]);
  const loss = ([lostPackets, sentPackets]) => formatLoss({ sentPackets, lostPackets });
  assert.deepEqual([[0, 0], [0, 50], [1, 5000], [1, 40]].map(loss), ["0%", "0%", "<0.1%", "2.5%"]);
});

Deno.test("a token covers the broadcasts under its prefixes and on its path, and any other text has no claims", () => {
  const claims = claimsOf(jwt({ subscribe: ["Café/a", ["x/y"]], path: "my room" }));
  const covers = (path, ...fields) => maySubscribe(claims, { path, fields });
  assert.deepEqual(
    [
      covers("/my%20room", "Café", "a", "b"),
      covers("/my%20room", "x/y"),
      covers("/my%20room", "Café"),
      covers("/", "x/y"),
    ],
    [true, true, false, false],
  );
  for (const token of ["", "secret", "a.b.c", jwt(null), jwt({ sub: "a" }), jwt({ publish: 1 })]) {
    assert.equal(claimsOf(token), undefined, token);
  }
});

Deno.test("the empty page's command pins a fingerprint only where nothing else reaches the relay", () => {
  const usual = { port: 4443, selfSigned: true, websocket: true, tokens: false, fingerprint: "f0" };
  const tail = "demo lib/media/demo.mp4 --loop";
  const token = jwt({ publish: "-it's" });
  const cases = [
    ["http://localhost:4443", {}, {}, `moqt://localhost:4443 ${tail}`],
    ["http://[::1]:4443", {}, { path: "/room" }, `'moqt://[::1]:4443/room' ${tail}`],
    ["http://relay.test:80", {}, {}, `ws://relay.test ${tail}`],
    ["http://relay.test", { websocket: false }, {}, `moqt://relay.test:4443 ${tail} --fingerprint f0`],
    ["https://relay.test", {}, {}, `moqt://relay.test:4443 ${tail} --fingerprint f0`],
    ["https://relay.test", { selfSigned: false }, {}, `moqt://relay.test:4443 ${tail}`],
    ["https://relay.test", { selfSigned: false, port: 0 }, {}, `wss://relay.test ${tail}`],
    ["http://localhost:4443", { tokens: true }, {}, undefined],
    ["http://localhost:4443", { tokens: true }, { token: jwt({ subscribe: "" }) }, undefined],
    [
      "http://localhost:4443",
      { tokens: true },
      { token: "a&b" },
      `'moqt://localhost:4443/?jwt=a%26b' ${tail}`,
    ],
    [
      "http://localhost:4443",
      { tokens: true },
      { token },
      `'moqt://localhost:4443/?jwt=${token}' '/-it'\\''s' lib/media/demo.mp4 --loop`,
    ],
  ];
  for (const [page, relay, viewer, expected] of cases) {
    const command = commandFor({ ...usual, ...relay }, {
      page: new URL(page),
      path: "/",
      token: "",
      ...viewer,
    });
    assert.equal(command?.text, expected && `deno task sluice pub ${expected}`);
  }
});
