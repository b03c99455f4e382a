import assert from "node:assert/strict";
import { connect } from "../../lib/client/mod.ts";
import { serve, sluice } from "../support/cli.ts";

async function agreedDraft(url, { fingerprint }, drafts) {
  const client = await connect(url, { fingerprint, drafts });
  await client.close();
  return client.draft;
}

Deno.test("the newest draft in common wins, in whatever order the drafts are listed", async () => {
  await using full = await serve();
  await using narrow = await serve(["--drafts", "20,22"]);
  for (const transport of ["moqt", "https"]) {
    assert.equal(await agreedDraft(full[transport], full), 23);
    assert.equal(await agreedDraft(full[transport], full, [20, 22, 21]), 22);
    assert.equal(await agreedDraft(full[transport], full, [18, 19]), 19);
    assert.equal(await agreedDraft(full[transport], full, [18]), 18);
    assert.equal(await agreedDraft(narrow[transport], narrow), 22);
    assert.equal(await agreedDraft(narrow[transport], narrow, [23, 21, 20]), 20);
  }
});

Deno.test("--drafts narrows what the relay offers", async () => {
  await using relay = await serve(["--drafts", "20-21"]);
  for (const url of [relay.moqt, relay.https]) assert.equal(await agreedDraft(url, relay), 21);
});

Deno.test("--drafts narrows what a client command offers", async () => {
  await using relay = await serve();
  for (const [url, drafts, agreed] of [[relay.moqt, "20,21", 21], [relay.https, "moqt-20", 20]]) {
    const { code } = await sluice(["pub", url, "a", "--track", "t", "--drafts", drafts]);
    assert.equal(code, 0);
    await relay.stderr.until(new RegExp(`(draft|moqt)[ -]${agreed}\\b`));
  }
});

Deno.test("a bad list of drafts is refused in one line", async () => {
  const track = ["moqt://localhost:1", "a", "--track", "t"];
  const cases = [
    [
      ["serve", "--listen", "localhost:0", "--http", "localhost:0"],
      "14",
      /choose from the drafts 18, 19, .*22, 23/,
    ],
    [["pub", ...track], "22-20", /write numbers or ranges/],
    [["sub", ...track], "", /write numbers or ranges/],
    [["fetch", ...track], "22,99", /choose from the drafts/],
  ];
  await Promise.all(cases.map(async ([command, list, message]) => {
    const { code, stdout, stderr } = await sluice([...command, "--drafts", list]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /^sluice: --drafts: .*\n$/);
    assert.match(stderr, message);
  }));
});

Deno.test("a client with no draft in common is refused, and the relay logs what it knows of both", async () => {
  await using relay = await serve(["--drafts", "20,21"]);
  for (const url of [relay.moqt, relay.https]) {
    const { code, stderr } = await sluice(["sub", url, "a", "--track", "t", "--drafts", "22-23"]);
    assert.equal(code, 1);
    assert.match(stderr, /^sluice: .*no protocol in common: the server speaks none of moqt-23, moqt-22.*\n$/);
    assert.equal(await agreedDraft(url, relay), 21);
  }
  await relay.stderr.until(/Refused raw QUIC from a client: it offers none of .*moqt-21.*moqt-20/);
  await relay.stderr.until(/Refused WebTransport .* offers .*moqt-23.*moqt-22.* speaks .*moqt-21.*moqt-20/);
});

Deno.test("a draft-18 client joins a track and can subscribe again as soon as it has cancelled", async () => {
  await using relay = await serve();
  const options = { fingerprint: relay.fingerprint, drafts: [18] };
  const [publisher, subscriber] = [await connect(relay.moqt, options), await connect(relay.https, options)];
  const writer = await publisher.publish("news", "wire", { firstGroup: 2n ** 60n, onDemand: true });
  await publisher.announce("news");
  writer.write(Uint8Array.of(1));
  const heard = [];
  for (let turn = 0; turn < 2; turn++) {
    for await (
      const { group, payload } of await subscriber.subscribe("news", "wire", { start: "current-group" })
    ) {
      heard.push([group, ...payload]);
      break;
    }
  }
  await Promise.all([publisher.close(), subscriber.close()]);
  assert.deepEqual(heard, Array(2).fill([2n ** 60n, 1]));
});

Deno.test("fetch works over WebTransport, from a publisher on another draft", async () => {
  await using relay = await serve();
  const client = await connect(relay.moqt, { fingerprint: relay.fingerprint, drafts: [20] });
  const writer = await client.publish("news", "wire", { firstGroup: 0, onDemand: true });
  await client.announce("news");
  for (const line of ["a", "b", "c"]) {
    writer.nextGroup();
    writer.write(new TextEncoder().encode(line));
  }
  const outcome = await sluice([
    "fetch",
    relay.https,
    "news",
    "--track",
    "wire",
    "--from",
    "1",
    "--locations",
  ]);
  await client.close();
  assert.deepEqual(outcome, { code: 0, stdout: "1:0\tb\n2:0\tc\n", stderr: "" });
});
