import assert from "node:assert/strict";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { yieldTurn } from "../../lib/event_loop.ts";
import { limitsOf } from "../../lib/limits.ts";
import { Meter } from "../../lib/meter.ts";
import { connect } from "../../lib/mod.ts";
import { concat, varints } from "../../lib/transport/varints.ts";
import { WebSocketConnection } from "../../lib/transport/websocket/connection.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { localRelay } from "../support/relay.ts";
import { serveWebSockets, utf8 } from "../transport/loopback.ts";

const PARAMETERS = Uint8Array.fromHex("ff5153300d0a0d0a00");
const ping = (sequence) => concat(Uint8Array.fromHex("f48c67529ef8c7bd"), varints(sequence));

/** One byte on the client's first unidirectional stream. */
const TINY_FRAME = Uint8Array.of(0x0a, 2, 1, 0x78);

/** A server's connection whose peer is the test. */
function standIn(limits = {}) {
  const socket = {
    unsent: 0,
    full: false,
    pings: 0,
    listen: (listener) => socket.listener = listener,
    send: (bytes) => socket.unsent += bytes.length,
    ping: () => socket.pings++,
    close: () => queueMicrotask(() => socket.listener.closed("")),
  };
  const [clock, meter] = [new VirtualClock(), new Meter()];
  const connection = new WebSocketConnection(socket, {
    ...{ isServer: true, subprotocol: "qmux-02.moqt-22", scheme: "ws", remoteHost: "::1", path: "/" },
    ...{ clock, meter, limits: limitsOf(limits) },
  });
  return { socket, clock, meter, connection, peer: socket.listener };
}

const FLOODS = {
  "QMux pings": (peer, index) => peer.message(ping(index)),
  "WebSocket pings": (peer) => peer.wasted(),
  "pongs that answer nothing": (peer) => peer.pong(new Uint8Array(8)),
  "empty messages": (peer) => peer.message(new Uint8Array(0)),
  "padding": (peer) => peer.message(new Uint8Array(10)),
  "empty STREAM frames": (peer) => peer.message(Uint8Array.of(0x0a, 2, 0)),
  "MAX_DATA frames": (peer) => peer.message(Uint8Array.of(0x10, 1)),
};

for (const [name, move] of Object.entries(FLOODS)) {
  Deno.test(`Ten thousand ${name} close a WebSocket for waste`, async () => {
    const { peer, connection, meter } = standIn({ wasteRate: 100 });
    peer.message(PARAMETERS);
    for (let index = 0; index < 10_000; index++) move(peer, index);
    assert.deepEqual(await connection.closed, { reason: "too many useless messages", local: true });
    assert.equal(meter.refusals.get("wasteRate"), 1);
  });
}

Deno.test("A peer that does not read the answers to its pings is closed", async () => {
  const { peer, connection, socket, meter } = standIn({ unreadBytes: 1000 });
  peer.message(PARAMETERS);
  for (let index = 0; index < 10_000; index++) peer.message(ping(index));
  assert.equal((await connection.closed).reason, "it does not read");
  assert.ok(socket.unsent < 3000 && meter.refusals.get("unreadBytes") === 1);
});

Deno.test("Messages that come faster than they are read close the connection", async () => {
  const { peer, connection } = standIn({ pendingBytes: 100_000 });
  peer.message(PARAMETERS);
  for (let index = 0; index < 10_000; index++) peer.message(TINY_FRAME);
  assert.match((await connection.closed).reason, /faster than they can be read/);
});

Deno.test("Tiny frames that nobody reads are bounded in number, within the stream's window", async () => {
  const { peer, connection } = standIn();
  peer.message(PARAMETERS);
  const record = concat(...Array(4000).fill(TINY_FRAME));
  for (let index = 0; index < 60; index++) peer.message(record);
  assert.match((await connection.closed).reason, /too many small frames/);
});

Deno.test("A record of thousands of frames is read over several turns", async () => {
  const { peer, connection } = standIn();
  peer.message(PARAMETERS);
  peer.message(concat(...Array(4000).fill(TINY_FRAME)));
  const stream = await connection.acceptUni();
  let [read, readAtTurn] = [0, undefined];
  yieldTurn().then(() => readAtTurn = read);
  while (read < 4000) read += (await stream.read()).length;
  assert.ok(readAtTurn <= 128, `${readAtTurn} frames in one turn`);
  connection.close(0, "");
  await connection.closed;
});

Deno.test("Records that are malformed or out of turn close the connection", async () => {
  const cases = [
    [[TINY_FRAME], /parameters must come first/],
    [[PARAMETERS, PARAMETERS], /only once/],
    [[PARAMETERS, Uint8Array.of(0x0a, 2, 9, 1)], /malformed/],
    [[PARAMETERS, Uint8Array.of(0x3f)], /malformed/],
    [[PARAMETERS, Uint8Array.of(0x40)], /malformed/],
  ];
  for (const [records, reason] of cases) {
    const { peer, connection } = standIn();
    for (const record of records) peer.message(record);
    assert.match((await connection.closed).reason, reason);
  }
});

Deno.test("A violation that the library finds is the reason for closing, and is not printed", async () => {
  const { error } = console;
  const printed = [];
  console.error = (text) => printed.push(text);
  try {
    const { peer, connection } = standIn();
    for (const record of [PARAMETERS, ping(1), ping(1)]) peer.message(record);
    assert.match((await connection.closed).reason, /must strictly increase/);
    console.error("something else");
  } finally {
    console.error = error;
  }
  assert.deepEqual(printed, ["something else"]);
});

Deno.test("A silent peer is pinged, and a receipt that it never answers resolves with false", async () => {
  const { connection, clock, socket } = standIn();
  let answered;
  connection.receipt().then((outcome) => answered = outcome);
  await clock.advance(9000);
  assert.ok(answered === undefined && socket.pings > 1);
  await clock.advance(2000);
  assert.equal(answered, false);
  connection.close(0, "");
  await connection.closed;
});

async function opened(relay) {
  const ws = new WebSocket(relay.ws, "qmux-02.moqt-22");
  await once(ws, "open");
  return ws;
}

Deno.test("A message that is too long, in too many fragments or text closes its socket alone", async () => {
  await using relay = await localRelay();
  const bystander = await connect(relay.ws);
  const fragments = (size) => (ws) => {
    for (let index = 0; index < 1000; index++) ws.send(new Uint8Array(size), { fin: false });
  };
  const cases = [
    [(ws) => ws.send(new Uint8Array(16_383)), 1009],
    [fragments(100), 1009],
    [fragments(1), 1008],
    [(ws) => ws.send("hello"), 1003],
  ];
  for (const [send, code] of cases) {
    const ws = await opened(relay);
    send(ws);
    assert.equal((await once(ws, "close"))[0], code);
  }
  await bystander.announce("room");
  await bystander.close();
});

Deno.test("A client has the time for SETUP at each step: its request, a later one, and QMux", async () => {
  await using relay = await localRelay({
    limits: { setupTime: 300 },
    https: { hostname: "localhost", port: 0 },
  });
  const halfSent = (port, text) => {
    const socket = connectTcp(port, "127.0.0.1").on("error", () => {}).resume();
    socket.write(text);
    return new Promise((resolve) => socket.on("close", resolve));
  };
  await Promise.all([
    halfSent(relay.httpPort, "GET / HTTP/1.1\r\nHo"),
    halfSent(relay.httpPort, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\nHo"),
    halfSent(relay.httpsPort, "\x16\x03"),
    once(await opened(relay), "close"),
  ]);
  assert.deepEqual(await (await fetch(`${relay.http}/api/sessions`)).json(), []);
});

Deno.test("Idle TCP connections give way to a client, and take only their address's share", async () => {
  await using relay = await localRelay({ limits: { handshakes: 20 } });
  const idle = new Set();
  for (let index = 0; index < 200; index++) {
    const socket = connectTcp(relay.httpPort, "127.0.0.1").on("error", () => {}).resume();
    idle.add(socket.on("close", () => idle.delete(socket)));
  }
  while (idle.size > 5) await sleep(5);
  const client = await connect(relay.ws.replace("localhost", "127.0.0.1"));
  assert.ok(client.isOpen);
  await client.close();
});

Deno.test("Thousands of transport parameters close the connection", async () => {
  const { peer, connection } = standIn();
  const unknown = concat(...Array(8000).fill(Uint8Array.of(0x1b, 0)));
  peer.message(concat(PARAMETERS.subarray(0, -1), varints(unknown.length), unknown));
  peer.message(Uint8Array.of(0x1d, 0, 0));
  assert.match((await connection.closed).reason, /parameters are too long/);
});

Deno.test("Request streams that get no credit are bounded in number, even once they are reset", async () => {
  const { peer, connection, meter } = standIn({ streams: 10 });
  peer.message(PARAMETERS);
  for (let index = 0; index < 3000; index++) {
    peer.message(concat(varints(0x0b, 4 * index, 1), Uint8Array.of(0x78)));
    const stream = await connection.acceptBidi();
    if (!stream) break;
    while (await stream.receive.read());
    stream.send.write(Uint8Array.of(1)).catch(() => {});
    await yieldTurn();
    stream.send.reset(0);
  }
  connection.close(0, "");
  assert.match((await connection.closed).reason, /too many streams wait for credit/);
  assert.equal(meter.refusals.get("unreadBytes"), 1);
});

Deno.test("A peer that ends its half of the socket and reads nothing does not hold up a close", async () => {
  await using site = await serveWebSockets("ws");
  using client = await Deno.connect({ hostname: "127.0.0.1", port: site.listener.port });
  await client.write(utf8([
    "GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13",
    `Sec-WebSocket-Key: ${"A".repeat(22)}==\r\nSec-WebSocket-Protocol: qmux-02.moqt-22\r\n\r\n`,
  ].join("\r\n")));
  const server = await site.accept();
  // One masked message, whose only transport parameter allows datagrams.
  const record = concat(PARAMETERS.subarray(0, -1), varints(4, 0x20, 2, 1500));
  await client.write(concat(Uint8Array.of(0x82, 0x80 | record.length, 0, 0, 0, 0), record));
  while (server.maxDatagramSize === 0) await sleep(1);
  for (let round = 0; round < 30; round++) {
    for (let index = 0; index < 200; index++) server.sendDatagram(new Uint8Array(1400));
    await sleep(1);
  }
  await client.closeWrite();
  await sleep(100);
  server.close(3, "done");
  assert.deepEqual(await server.closed, { code: 3, reason: "done", local: true });
});

Deno.test("Datagrams give way until a socket that stays full has drained", async () => {
  const { peer, connection, clock, socket } = standIn();
  peer.message(concat(PARAMETERS.subarray(0, -1), varints(4, 0x20, 2, 1500)));
  await yieldTurn();
  const isSent = async () => {
    const before = socket.unsent;
    connection.sendDatagram(new Uint8Array(100));
    await yieldTurn();
    return socket.unsent >= before + 100;
  };
  socket.full = true;
  assert.equal(await isSent(), true);
  await clock.advance(2000);
  assert.equal(await isSent(), false);
  socket.full = false;
  peer.drained();
  assert.equal(await isSent(), true);
  connection.close(0, "");
  await connection.closed;
});
