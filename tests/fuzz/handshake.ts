/** The server's side of the WebTransport handshake, with streams in any order and some of them spoilt. */

import assert from "node:assert/strict";
import { encodeClose } from "../../lib/transport/webtransport/capsules.ts";
import { ErrorCode, FrameType, Setting, StreamType } from "../../lib/transport/webtransport/codes.ts";
import { varints } from "../../lib/transport/varints.ts";
import { frame, FrameReader } from "../../lib/transport/webtransport/frames.ts";
import { headers, readHeaders } from "../../lib/transport/webtransport/http3.ts";
import { QuicConnection } from "../../lib/transport/quic/connection.ts";
import { acceptWebTransport } from "../../lib/transport/webtransport/server.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import type { Dice } from "./dice.ts";
import { join, mutate, split } from "./mutate.ts";
import { QuicDouble, type Script } from "./quic_double.ts";

const PROTOCOLS = ["moqt-22", "moqt-18"];
const ORIGIN = "https://page.test";

const CONNECT = {
  ":method": "CONNECT",
  ":protocol": "webtransport",
  ":scheme": "https",
  ":authority": "relay.test",
  ":path": "/a?b",
  origin: ORIGIN,
  "wt-available-protocols": '"moqt-18", "moqt-22"',
};

const ODD_VALUES = [
  "",
  "GET",
  "http",
  "*",
  "//",
  "/%",
  "null",
  "\0\n{é}",
  "moqt-22",
  '"moqt-9"',
  '("a" 1);b=:',
  "a".repeat(17_000),
];

const SETTINGS = join([
  varints(StreamType.control),
  frame(FrameType.settings, varints(Setting.webTransport, 1)),
]);

/** A CONNECT with some fields changed or left out. */
function oddRequest(dice: Dice): Uint8Array {
  const fields = new Map(Object.entries(CONNECT));
  for (const name of dice.some(2, () => dice.pick(Object.keys(CONNECT)))) {
    if (dice.chance(0.3)) fields.delete(name);
    else fields.set(name, dice.pick(ODD_VALUES));
  }
  const close = dice.maybe(() => encodeClose(dice.below(10), "bye"), 0.2);
  return join([headers(Object.fromEntries(fields)), ...close ? [close] : []]);
}

/** The status of the response, which must parse. */
async function statusOf(reply: Uint8Array[]): Promise<string | undefined> {
  const frames = new FrameReader({ read: () => Promise.resolve(reply.shift() ?? null) });
  return (await readHeaders(frames, await frames.varint()))?.get(":status");
}

/** A proper client gets its session. Any other gets at most one, on the server's terms, or is closed in time. */
export async function handshake(dice: Dice): Promise<void> {
  const [clock, quic, proper] = [new VirtualClock(), new QuicDouble(), dice.chance(0.15)];
  const options = { protocols: PROTOCOLS, origins: [ORIGIN], clock };
  const accepting = acceptWebTransport(new QuicConnection(quic as unknown as Deno.QuicConn), options);
  const script = (bytes: Uint8Array): Script => ({
    chunks: split(dice, !proper && dice.chance(0.2) ? mutate(dice, bytes) : bytes),
    end: proper ? "open" : dice.pick(["open", "open", "open", "fin", "reset"]),
  });
  const replies: Uint8Array[][] = [];
  const request = () => replies.push(quic.sendBidi(script(proper ? headers(CONNECT) : oddRequest(dice))));
  const settings = () => quic.sendUni(script(SETTINGS));
  const tagged = (type: number) => script(join([varints(type, dice.pick([0, 0, 4, 3])), dice.bytes(20)]));
  const oddMoves = [
    request,
    settings,
    () => quic.sendUni(tagged(dice.pick(Object.values(StreamType)))),
    () => quic.sendBidi(tagged(dice.pick(Object.values(FrameType)))),
    () => dice.chance(0.2) && quic.close({ closeCode: 0, reason: "" }),
  ];
  const moves = [request, settings, ...proper ? [] : dice.some(5, () => dice.pick(oddMoves))];
  while (moves.length > 0) {
    const move = moves.splice(dice.below(moves.length), 1)[0]!;
    for (let times = !proper && dice.chance(0.003) ? 1000 : 1; times > 0; times--) move();
    if (dice.chance()) await clock.advance(proper ? 1 : dice.pick([1, 1, 1, 6000]));
  }

  const session = await clock.run(accepting);
  await clock.advance(1);
  const granted = (await Promise.all(replies.map(statusOf))).filter((status) => status === "200").length;
  assert.ok(granted <= (session ? 1 : 0), "a CONNECT was granted that has no session");
  if (proper) assert.deepEqual([granted, session?.protocol, session?.path], [1, "moqt-22", "/a?b"]);
  if (session) {
    assert.ok(PROTOCOLS.includes(session.protocol) && session.path?.startsWith("/"));
    assert.equal(session.origin ?? ORIGIN, ORIGIN);
  } else assert.ok(quic.ending, "a connection without a session was left open");
  assert.notEqual(quic.ending?.closeCode, ErrorCode.internal);
  quic.close({ closeCode: 0, reason: "" });
  await clock.advance(1);
  assert.equal(clock.pending, 0);
}
