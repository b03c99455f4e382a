/** The bridge for @moq/net 0.1 over WebSocket. The client's side is bytes written out by hand. */

import assert from "node:assert/strict";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { negotiate } from "../../lib/transport/websocket/handshake.ts";
import { protocolIn } from "../../lib/transport/websocket/protocols.ts";
import { DoneCode, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { authTest, sign } from "../auth/support.ts";
import { memoryLink } from "../support/network/link.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { consume, Output } from "../support/scripted_streams.ts";

const hex = (text) => Uint8Array.fromHex(text.replaceAll(" ", ""));
const utf8 = (text) => new TextEncoder().encode(text).toHex();

/** A control message in hexadecimal. */
const message = (type, body) =>
  `${type}${hex(body).length.toString(16).padStart(4, "0")}${hex(body).toHex()}`;

const DRAFT_14 = "c0000000ff00000e";
const setup = (name = "moq-lite-js", version = DRAFT_14) =>
  message(
    "20",
    `02 c0000000ff0dad02 ${version} 02 02 8000a455 07 0${name.length.toString(16)} ${utf8(name)}`,
  );
const SERVER_SETUP = message("21", `${DRAFT_14} 01 02 bfffffff`);
const LIVE = `01 04 ${utf8("live")}`;
const ANNOUNCE = message("06", `00 ${LIVE} 00`);
const SUBSCRIBE_OK = message("04", "01 4100 00 02 00 00");

/** Connects a client, which sends these messages. */
async function connect(rig, messages, options = {}) {
  const { client, server } = memoryLink(rig.clock, { protocol: "moqt-14", ...options });
  Object.assign(server, { path: options.path });
  const opened = rig.admit ? rig.admit(server) : rig.hub.open(server).then((session) => {
    if (session) rig.hub.attach(session, { profile: UNSHAPED });
    return session;
  });
  const stream = client.openBidi(0);
  const control = new Output(stream.then(({ send }) => send));
  const heard = [];
  const parse = (input) =>
    input.take((r) => heard.push(message(r.bytes(1).toHex(), r.bytes(r.u16()).toHex())));
  if (!options.deaf) stream.then(({ receive }) => consume(receive, parse));
  const peer = {
    client,
    control,
    opened,
    closed: undefined,
    /** The relay's messages since the last call. */
    heard: () => heard.splice(0),
    send: (...texts) => rig.settled(control.write(hex(texts.join("")))),
    data: (text) => new Output(client.openUni(0)).write(hex(text)),
    [Symbol.dispose]: () => client.close(0, ""),
  };
  client.closed.then((info) => peer.closed = info);
  await peer.send(...messages);
  return peer;
}

/** A client that has announced `live` and accepted the relay's SUBSCRIBE, with the alias 256. */
async function watched(rig, options?) {
  const publisher = await connect(rig, [setup(), ANNOUNCE], options);
  assert.deepEqual(publisher.heard(), [SERVER_SETUP, message("07", "00")]);
  const viewer = await rig.subscriber();
  assert.deepEqual(publisher.heard(), [message("03", `01 ${LIVE} 05 ${utf8("video")} 80 00 01 02 00`)]);
  await publisher.send(SUBSCRIBE_OK);
  return Object.assign(publisher, { viewer });
}

for (const slice of [1, Infinity]) {
  rigTest(`A publisher at draft 14 reaches a viewer at 22, in slices of ${slice} bytes`, async (rig) => {
    using publisher = await watched(rig, { slice });
    const payload = "ab".repeat(200);
    publisher.data(`18 4100 c000000100000002 07  00 40c8 ${payload}  00 00 00  4040 01 cd`).fin();
    await rig.settle();
    const [{ header, objects }] = publisher.viewer.streams;
    assert.deepEqual([header.group, header.priority, header.first], [2 ** 32 + 2, 7, true]);
    assert.deepEqual(
      objects.slice(0, 3).map(({ id, body }) => [id, body.payload.toHex()]),
      [[0, payload], [1, ""], [66, "cd"]],
    );
    assert.equal((await publisher.opened).draft, 14);

    await publisher.send(message("0b", "01 40c8 00 00"));
    await rig.settle(5000);
    assert.equal(publisher.viewer.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
    assert.equal(publisher.closed, undefined);
  });
}

rigTest("The last viewer's leaving sends UNSUBSCRIBE, and what crosses it is harmless", async (rig) => {
  using publisher = await watched(rig);
  publisher.viewer.cancel();
  await rig.settle(1000);
  assert.deepEqual(publisher.heard(), [message("0a", "01")]);
  publisher.data("18 4100 00 00 00 01 aa").fin();
  await publisher.send(message("0b", "01 40c8 00 00"));
  assert.equal(publisher.closed, undefined);
});

rigTest("A lost connection at draft 14 does not pass for the end of its track", async (rig) => {
  using publisher = await watched(rig);
  publisher.client.close(1, "");
  await rig.settle(10_000);
  assert.notEqual(publisher.viewer.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
});

rigTest("A refusal and a withdrawn namespace at draft 14 reach viewers", async (rig) => {
  using publisher = await connect(rig, [setup(), ANNOUNCE]);
  const discovery = await rig.settled(rig.peer().discover(""));
  const viewer = await rig.subscriber();
  await publisher.send(message("05", "01 4194 02 6e6f"));
  assert.equal(viewer.refusal, RequestCode.DOES_NOT_EXIST);
  await publisher.send(message("09", LIVE));
  assert.deepEqual(discovery.kinds, ["REQUEST_OK", "NAMESPACE", "NAMESPACE_DONE"]);
});

rigTest(
  "At draft 14 subscribing and FETCH are refused, as is a namespace that the relay refuses",
  async (rig) => {
    using publisher = await connect(rig, [setup()]);
    publisher.heard();
    await publisher.send(message("11", "00 00 00"), message("03", `02 ${LIVE} 01 61 80 02 01 02 00`));
    await publisher.send(message("06", `04 01 08 ${utf8(".session")} 00`), message("06", `06 ${LIVE} 00`));
    // Each is shown by its type, its Request ID and its code.
    assert.deepEqual(publisher.heard().map((text) => text.slice(0, 2) + text.slice(6, 10)), [
      "130003",
      "050203",
      "080400",
      "0706",
    ]);
    const fetch = await rig.settled(rig.peer().fetch(TRACK));
    assert.deepEqual([fetch.kinds, publisher.heard(), publisher.closed], [["REQUEST_ERROR"], [], undefined]);
  },
);

rigTest("At draft 14 a ping is the transport's receipt, and GOAWAY reaches the peer", async (rig) => {
  using publisher = await connect(rig, [setup()], { receipts: true, delay: 5 });
  const session = await publisher.opened;
  const start = rig.clock.now();
  assert.equal(await rig.clock.run(session.ping()), true);
  assert.ok(rig.clock.now() - start >= 10);
  await rig.settled(session.sendGoAway({ uri: "a" }));
  assert.deepEqual(publisher.heard(), [SERVER_SETUP, message("10", "01 61")]);
});

rigTest("Draft 14 is refused to any other implementation, and no other version is served", async (rig) => {
  for (const greeting of [setup("other"), setup("sluice"), setup("moq-lite-js", "c0000000ff00000f")]) {
    using peer = await connect(rig, [greeting, ANNOUNCE]);
    assert.match(peer.closed.reason, /no MoQT draft in common/);
    assert.deepEqual([peer.heard(), rig.hub.peers.size], [[], 0]);
  }
});

rigTest("Bad input at draft 14 closes that session with PROTOCOL_VIOLATION", async (rig) => {
  const faults = [
    (peer) => peer.send(setup()),
    (peer) => peer.send(message("16", "00")),
    (peer) => peer.send(message("06", "02 01 09 61")),
    (peer) => peer.send(SUBSCRIBE_OK),
    (peer) => peer.control.fin(),
    (peer) => peer.control.reset(),
    (peer) => peer.data("05 00"),
    (peer) => peer.data("19 4100 00 00"),
    (peer) => peer.data("18 41").fin(),
    (peer) => peer.data("18 4100 00 00 00 40").fin(),
    (peer) => peer.data("18 4100 00 00 00 05 aa").fin(),
    (peer) => peer.client.sendDatagram(hex("00")),
    async (peer) => (await peer.client.openBidi(0)).send.write(hex("00")).catch(() => {}),
  ];
  for (const fault of faults) {
    using publisher = await watched(rig);
    fault(publisher);
    await rig.settle(10_000);
    assert.equal(publisher.closed?.code, SessionCode.PROTOCOL_VIOLATION, String(fault));
  }
  using early = await connect(rig, [ANNOUNCE]);
  assert.equal(early.closed.code, SessionCode.PROTOCOL_VIOLATION);
});

rigTest("No damaged byte at draft 14 is taken for a fault of the relay's", async (rig) => {
  const control = [setup(), ANNOUNCE, SUBSCRIBE_OK, message("0b", "01 40c8 00 00"), message("09", LIVE)];
  const parts = [...control.slice(0, 3), "18 4100 00 07 00 02 aabb 00 00 03", ...control.slice(3)].map(hex);
  for (const [part, bytes] of parts.entries()) {
    for (const [at, value] of [...bytes.keys()].flatMap((at) => [[at, 0x00], [at, 0x41], [at, 0xff]])) {
      const texts = parts.with(part, bytes.with(at, value)).map((each) => each.toHex());
      using publisher = await connect(rig, texts.slice(0, 2));
      const { peer: viewer } = await rig.subscriber();
      await publisher.send(texts[2]);
      await rig.settled(publisher.data(texts[3]).fin());
      await publisher.send(...texts.slice(4));
      assert.notEqual(publisher.closed?.code, SessionCode.INTERNAL_ERROR, texts[part]);
      assert.equal(viewer.closed, undefined);
      viewer.close();
    }
  }
});

rigTest("A session's limits hold at draft 14", async (rig) => {
  const ending = async (messages, options?) => {
    using peer = await connect(rig, messages, options);
    await rig.settle(15_000);
    return peer.closed?.reason ?? "open";
  };
  const name = (index) => `01 01 ${(0x30 + index).toString(16)}`;
  const announce = (index) => message("06", `00 ${name(index)} 00`);
  assert.match(await ending([]), /no SETUP came in time/);
  assert.match(await ending([setup(), "06 0010 00"]), /half sent/);
  assert.match(await ending([setup(), ...Array(600).fill(message("0b", "01"))]), /useless/);
  assert.match(
    await ending([setup(), ...Array.from({ length: 9 }, (_, i) => announce(i))]),
    /over 8 requests/,
  );
  const refused = Array(100).fill(message("11", "00"));
  assert.match(await ending([setup(), ...refused], { deaf: true, streamWindow: 1000 }), /does not read/);

  using steady = await connect(rig, [setup()]);
  for (let round = 0; round < 20; round++) {
    await steady.send(announce(0)), await steady.send(message("09", name(0)));
  }
  assert.equal(steady.closed, undefined);
}, { limits: { streams: 8, wasteRate: 20, unreadBytes: 2000 } });

authTest("At draft 14 the token in the URL decides what may be published, and for how long", async (rig) => {
  const path = `/?jwt=${await sign({ publish: "live", until: 60 })}`;
  using publisher = await connect(rig, [setup(), ANNOUNCE, message("06", "02 01 01 61 00")], { path });
  const unauthorized = /^08....0201/;
  assert.deepEqual(publisher.heard().slice(1).map((text) => text.replace(unauthorized, "no ").slice(0, 2)), [
    "07",
    "no",
  ]);
  await rig.reach(70_000);
  assert.equal(publisher.closed.code, SessionCode.EXPIRED_AUTH_TOKEN);

  using stranger = await connect(rig, [setup(), ANNOUNCE]);
  assert.match(stranger.heard().at(-1), /^08....0001/);
});

Deno.test("A WebSocket is granted draft 14 only if it names no protocol and the relay serves draft 18 or 19", () => {
  const BARE = "qmux-01, qmux-00, webtransport";
  const outcome = (subprotocols, protocols) => {
    const answer = negotiate({ peer: "::1", subprotocols }, { protocols });
    return answer.status ?? protocolIn(answer);
  };
  assert.equal(outcome(BARE, ["moqt-22", "moqt-18"]), "moqt-14");
  assert.equal(outcome(BARE, ["moqt-22"]), 406);
  assert.equal(outcome("qmux-00, webtransport", ["moqt-18"]), 406);
  assert.equal(outcome(`qmux-01.moqt-18, ${BARE}`, ["moqt-18"]), "moqt-18");
  assert.equal(outcome(`qmux-01.moqt-18, ${BARE}`, ["moqt-19"]), 406);
  assert.equal(outcome("qmux-01.moqt-14", ["moqt-18"]), 406);
});
