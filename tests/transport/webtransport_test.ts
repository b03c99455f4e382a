import assert from "node:assert/strict";
import { QuicConnection } from "../../lib/transport/quic/connection.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { connectWebTransport } from "../../lib/transport/webtransport/client.ts";
import { concat } from "../../lib/transport/varints.ts";
import { FrameReader } from "../../lib/transport/webtransport/frames.ts";
import { headers, Http3, readHeaders, readSettings } from "../../lib/transport/webtransport/http3.ts";
import { Receipts } from "../../lib/transport/webtransport/receipts.ts";
import { acceptWebTransport } from "../../lib/transport/webtransport/server.ts";
import {
  captureLog,
  hex,
  pair,
  PROTOCOLS,
  rawPair,
  readAll,
  readText,
  serve,
  sleep,
  spawnChild,
  utf8,
} from "./loopback.ts";

const CONNECT = {
  ":method": "CONNECT",
  ":protocol": "webtransport-h3",
  ":scheme": "https",
  ":authority": "localhost",
  ":path": "/",
  "wt-available-protocols": '"moqt-20";q=1, "moqt-21"',
};

async function sendUni(quic, bytes) {
  const stream = await quic.openUni(0);
  await stream.write(bytes);
  return stream;
}

/** A client that has sent empty SETTINGS and does nothing by itself. */
async function bareClient(site) {
  const quic = new QuicConnection(await site.connectQuic("h3"));
  await sendUni(quic, hex("00 0400"));
  return quic;
}

async function request(quic, fields, stream) {
  stream ??= await quic.openBidi(0);
  await stream.send.write(concat(hex("2101ff"), headers(fields)));
  const frames = new FrameReader(stream.receive);
  return Object.fromEntries(await readHeaders(frames, await frames.varint()));
}

Deno.test("Requests that cannot be a session get an HTTP error, and the connection goes on", async () => {
  await using site = serve();
  const quic = await bareClient(site);
  const status = async (fields) => (await request(quic, { ...CONNECT, ...fields }))[":status"];
  assert.equal(await status({ ":method": "GET" }), "404");
  assert.equal(await status({ ":protocol": "websocket" }), "404");
  assert.equal(await status({ ":path": "" }), "400");
  for (const offer of ['"chat"', "moqt-22", '"moqt-22", 7', '"moqt-22']) {
    assert.equal(await status({ "wt-available-protocols": offer }), "406");
  }
  assert.deepEqual(await request(quic, CONNECT), { ":status": "200", "wt-protocol": '"moqt-21"' });
  assert.equal(await status({}), "429");

  // The session is named by its CONNECT stream, the eighth.
  const session = await site.accept();
  quic.sendDatagram(hex("00 01"));
  quic.sendDatagram(hex("07 02"));
  assert.deepEqual(await session.readDatagram(), hex("02"));
  (await sendUni(quic, hex("4054 00 01"))).finish();
  (await sendUni(quic, hex("4054 1c 02"))).finish();
  assert.deepEqual(await readAll(await session.acceptUni()), hex("02"));
  quic.close(0x100, "");
  assert.equal((await session.closed).code, undefined);
});

Deno.test("A refusal for want of a protocol is logged with both lists, as properties", async () => {
  using log = captureLog();
  await using site = serve();
  await assert.rejects(site.dial("https", { protocols: ["{peer}"] }));
  const [{ level, properties }] = log.records;
  assert.deepEqual([level, properties.offered, properties.supported], ["warning", ["{peer}"], PROTOCOLS]);
});

/** Sends a CONNECT for `path` that lists no protocol. */
async function requestWithoutOffer(site, path) {
  const { "wt-available-protocols": _, ...fields } = CONNECT;
  return await request(await bareClient(site), { ...fields, ":path": path });
}

Deno.test("A client that offers no protocol gets the draft in its URL, or else 22, and is told none", async () => {
  await using site = serve({ protocols: ["moqt-23", ...PROTOCOLS] });
  const cases = [["/", "moqt-22"], ["/a?jwt=x&draft=20", "moqt-20"], ["/a&draft=20?redraft=21", "moqt-22"]];
  for (const [path, protocol] of cases) {
    assert.deepEqual(await requestWithoutOffer(site, path), { ":status": "200" });
    const session = await site.accept();
    assert.deepEqual([session.protocol, session.path], [protocol, path]);
  }
  await request(await bareClient(site), { ...CONNECT, "wt-available-protocols": "" });
  assert.equal((await site.accept()).protocol, "moqt-22");
});

Deno.test("The draft in the URL counts for nothing beside an offer", async () => {
  await using site = serve();
  const quic = await bareClient(site);
  const fields = { ...CONNECT, ":path": "/?draft=22" };
  assert.equal((await request(quic, { ...fields, "wt-available-protocols": '"chat"' }))[":status"], "406");
  assert.equal((await request(quic, fields))["wt-protocol"], '"moqt-21"');
});

Deno.test("A client that offers no protocol is refused a draft that is not served, and the log says what to do", async () => {
  using log = captureLog();
  await using site = serve({ protocols: ["moqt-20"] });
  const cases = [["", "moqt-22"], ["&draft=21", "moqt-21"], ["&draft=new", "moqt-new"], ["&draft=", "moqt-"]];
  for (const [query, offered] of cases) {
    assert.deepEqual(await requestWithoutOffer(site, `/?jwt=secret${query}`), { ":status": "406" });
    const { level, message, properties } = log.records.pop();
    assert.deepEqual([level, properties.offered, properties.supported], ["warning", [offered], ["moqt-20"]]);
    assert.match(message.join(""), /offers no protocol.*\?draft=NUMBER/);
    assert.doesNotMatch(message.join(""), /secret/);
  }
});

Deno.test("Both roles advertise WebTransport drafts 2 and 7, with one session, and no later draft", async () => {
  const expected = new Map([[0x06, 16384], [0x08, 1], [0x33, 1], [0x2b603742, 1], [0xc671706a, 1]]);
  const settingsFrom = async (conn) => {
    const frames = new FrameReader(await new QuicConnection(conn).acceptUni());
    assert.equal(await frames.varint(), 0);
    return await readSettings(frames);
  };
  await using site = serve();
  assert.deepEqual(await settingsFrom(await site.connectQuic("h3")), expected);
  using raw = await rawPair("h3");
  new Http3(new QuicConnection(raw.client));
  assert.deepEqual(await settingsFrom(raw.server), expected);
});

Deno.test("Streams that overtake the CONNECT are kept, and empty or cut ones block nothing", async () => {
  await using site = serve();
  const quic = await bareClient(site);
  const connect = await quic.openBidi(0);
  await quic.openUni(0);
  await quic.openBidi(0);
  (await sendUni(quic, hex("40"))).finish();
  const slow = await sendUni(quic, hex("40"));
  (await sendUni(quic, concat(hex("4054 00"), utf8("early")))).finish();
  const bidi = await quic.openBidi(0);
  await bidi.send.write(concat(hex("4041 00"), utf8("also early")));
  bidi.send.finish();
  await sleep(30);

  await request(quic, CONNECT, connect);
  const session = await site.accept();
  assert.equal(await readText(await session.acceptUni()), "early");
  assert.equal(await readText((await session.acceptBidi()).receive), "also early");
  await slow.write(concat(hex("54 00"), utf8("late")));
  slow.finish();
  assert.equal(await readText(await session.acceptUni()), "late");

  connect.send.finish();
  assert.deepEqual(await session.closed, { code: 0, reason: "", local: false });
});

Deno.test("Malformed HTTP/3 closes the connection with the code for it", async () => {
  await using site = serve();
  const cases = [
    ["bidi", "01 80010000", 0x107],
    ["bidi", "01 03 000080", 0x200],
    ["bidi", "00 01 00", 0x105],
    ["uni", "00 0700", 0x10a],
    ["uni", "00 0401 33", 0x106],
  ];
  for (const [kind, bytes, code] of cases) {
    const quic = new QuicConnection(await site.connectQuic("h3"));
    await (kind === "uni" ? await quic.openUni(0) : (await quic.openBidi(0)).send).write(hex(bytes));
    assert.equal((await quic.closed).code, code);
  }
});

Deno.test("A connection that opens no session is closed after ten seconds", async () => {
  using raw = await rawPair("h3");
  const clock = new VirtualClock();
  assert.equal(
    await clock.run(acceptWebTransport(new QuicConnection(raw.server), { protocols: PROTOCOLS, clock })),
    null,
  );
  assert.equal(clock.now(), 10_000);
  assert.equal((await raw.client.closed).closeCode, 0x10d);
});

Deno.test("A close that the peer ignores still ends the connection", async () => {
  await using site = serve();
  const quic = await bareClient(site);
  await request(quic, CONNECT);
  const session = await site.accept();
  session.close(2, "go away");
  assert.deepEqual(await quic.closed, { code: 0x100, reason: "go away", local: false });
  assert.deepEqual(await session.closed, { code: 2, reason: "go away", local: true });
});

Deno.test("The client passes over interim responses and accepts only a protocol that it offered", async () => {
  const cases = [
    [[{ ":status": "103" }, { ":status": "200", "wt-protocol": '"moqt-21"' }], /^moqt-21$/],
    [[{ ":status": "200", "wt-protocol": '"chat"' }], /no protocol in common/],
    [[{ ":status": "200" }], /no protocol in common/],
    [[{ ":status": "403" }], /HTTP status 403/],
  ];
  for (const [responses, outcome] of cases) {
    using raw = await rawPair("h3");
    new Http3(new QuicConnection(raw.server), {
      headerSize: 16384,
      request: ({ stream }) => stream.send.write(concat(...responses.map(headers))),
    });
    const session = connectWebTransport(new QuicConnection(raw.client), {
      url: new URL("https://localhost"),
      protocols: PROTOCOLS,
    });
    assert.match(await session.then(({ protocol }) => protocol, ({ message }) => message), outcome);
  }
});

Deno.test("Both roles answer receipts, which use up no stream credit", async () => {
  await using link = await pair("https", { limits: { streams: 4 } });
  for (const end of [link.client, link.server]) {
    assert.deepEqual(
      await Promise.all(Array.from({ length: 30 }, () => end.receipt())),
      Array(30).fill(true),
    );
  }
  const pending = link.server.receipt();
  link.server.close(0, "");
  assert.deepEqual([await pending, await link.server.receipt()], [false, false]);
});

Deno.test("An unanswered receipt is looked for ever less often, and ends after ten seconds", async () => {
  using raw = await rawPair();
  const clock = new VirtualClock();
  let looks = 0;
  const counting = { now: () => clock.now(), after: (ms, callback) => (looks++, clock.after(ms, callback)) };
  const receipt = new Receipts(counting).ask(new QuicConnection(raw.server));
  const stream = await new QuicConnection(raw.client).acceptUni();
  assert.equal(await clock.run(receipt), false);
  assert.deepEqual([Math.round(clock.now()), clock.pending], [10_000, 0]);
  assert.ok(looks < 150, `${looks} looks`);
  assert.deepEqual(await readAll(stream), hex("21"));
});

Deno.test("Without Deno's internals there is one warning, and receipts still work", async () => {
  const { stdout } = await spawnChild("withoutInternals").output();
  assert.deepEqual(JSON.parse(new TextDecoder().decode(stdout)), { answers: [true, true], log: ["warning"] });
});
