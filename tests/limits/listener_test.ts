import assert from "node:assert/strict";
import { Meter } from "../../lib/meter.ts";
import { QuicConnection } from "../../lib/transport/quic/connection.ts";
import { ErrorCode, FrameType } from "../../lib/transport/webtransport/codes.ts";
import { concat, varints } from "../../lib/transport/varints.ts";
import { FrameReader } from "../../lib/transport/webtransport/frames.ts";
import { headers, readHeaders } from "../../lib/transport/webtransport/http3.ts";
import { hex, serve } from "../transport/loopback.ts";
import { assertRefusals } from "./support.ts";

const CONNECT = {
  ":method": "CONNECT",
  ":protocol": "webtransport",
  ":scheme": "https",
  ":authority": "localhost",
  ":path": "/",
  "wt-available-protocols": '"moqt-22"',
};

/** An HTTP/3 connection on which both ends have sent SETTINGS. */
async function http3(site) {
  const quic = new QuicConnection(await site.connectQuic("h3"));
  await (await quic.openUni(0)).write(hex("00 0400"));
  await quic.acceptUni();
  return quic;
}

/** The status of the answer to these bytes, or the code that the connection is closed with. */
async function answer(quic, bytes) {
  const { send, receive } = await quic.openBidi(0);
  await send.write(bytes);
  const frames = new FrameReader(receive);
  try {
    return (await readHeaders(frames, await frames.varint())).get(":status");
  } catch {
    return (await quic.closed).code;
  } finally {
    quic.close(0, "");
  }
}

Deno.test("one handshake too many is refused, until another is done", async () => {
  const meter = new Meter();
  await using site = serve({ meter, limits: { handshakes: 2 } });
  const [first, second] = [await http3(site), await http3(site)];
  await assert.rejects(site.connectQuic("moqt-22"), /refused/);
  assertRefusals(meter, { handshakes: 1 });
  assert.equal(await answer(first, headers(CONNECT)), "200");
  assert.equal((await site.dial("moqt", { host: "127.0.0.1" })).protocol, "moqt-22");
  second.close(0, "");
});

Deno.test("headers may decode to their limit, and one byte more, even if only declared, is too many", async () => {
  const meter = new Meter();
  await using site = serve({ meter, limits: { headerSize: 1000 } });
  // RFC 9114 counts 32 bytes for each field.
  const used = Object.entries(CONNECT).flat().join("").length + 32 * 6;
  const padded = (size) => headers({ ...CONNECT, ":path": "/" + "x".repeat(size - used) });
  assert.equal(await answer(await http3(site), padded(1000)), "200");
  assert.equal(await answer(await http3(site), padded(1001)), ErrorCode.excessiveLoad);
  assert.equal(await answer(await http3(site), varints(FrameType.headers, 1001)), ErrorCode.excessiveLoad);
  assertRefusals(meter, { headerSize: 2 });
});

Deno.test("QUIC gives a client as many streams of each kind as the limit says", async () => {
  await using site = serve({ limits: { streams: 5 } });
  const conn = await site.connectQuic("moqt-22");
  await site.accept();
  const held = [];
  for (const open of [() => conn.createUnidirectionalStream(), () => conn.createBidirectionalStream()]) {
    for (let count = 0; count < 5; count++) held.push(await open());
    await assert.rejects(open(), RangeError);
  }
  conn.close();
});

Deno.test("a page may connect from a listed origin alone, and a client that is no page always", async () => {
  const meter = new Meter();
  await using site = serve({ meter, origins: ["https://example.com"] });
  const from = async (origin) =>
    answer(await http3(site), headers(origin ? { ...CONNECT, origin } : CONNECT));
  assert.deepEqual([await from("https://example.com"), await from(undefined)], ["200", "200"]);
  for (
    const origin of ["http://example.com", "https://example.com:8443", "https://example.com.test", "null"]
  ) {
    assert.equal(await from(origin), "403", origin);
  }
  assertRefusals(meter, { origin: 4 });
});

for (
  const [cause, limits] of [["handshakes", { handshakes: 8 }], ["sessionsPerAddress", {
    sessionsPerAddress: 2,
  }]]
) {
  Deno.test(`an address's idle HTTP/3 connections give way to newer ones, by its limit on ${cause}`, async () => {
    const meter = new Meter();
    await using site = serve({ meter, limits });
    const idle = [];
    for (let count = 0; count < 10; count++) idle.push(await http3(site));
    for (const quic of idle.slice(0, 8)) assert.equal((await quic.closed).code, ErrorCode.excessiveLoad);
    assertRefusals(meter, { [cause]: 8 });
    for (const quic of idle.slice(8)) assert.equal(await answer(quic, headers(CONNECT)), "200");
  });
}

for (
  const [what, cause, count, bytes] of [
    ["WebTransport streams", "pendingBytes", 11, concat(hex("4041 00"), new Uint8Array(10_000))],
    ["half-sent requests", "pendingBytes", 65, hex("01 10 00")],
    ["requests that are refused", "wasteRate", 40, headers({ ":method": "GET" })],
  ]
) {
  Deno.test(`too many ${what} before CONNECT close the connection`, async () => {
    const meter = new Meter();
    await using site = serve({ meter, limits: { pendingBytes: 100_000, wasteRate: 1 } });
    const quic = await http3(site);
    const send = async () => (await quic.openBidi(0)).send.write(bytes);
    for (let sent = 0; sent < count; sent++) await send().catch(() => {});
    assert.equal((await quic.closed).code, ErrorCode.excessiveLoad);
    assertRefusals(meter, { [cause]: 1 });
  });
}

Deno.test("requests cannot pile up behind SETTINGS that never come", async () => {
  await using site = serve();
  const quic = new QuicConnection(await site.connectQuic("h3"));
  for (let sent = 0; sent < 3; sent++) await (await quic.openBidi(0)).send.write(headers(CONNECT));
  assert.equal((await quic.closed).code, ErrorCode.excessiveLoad);
});
