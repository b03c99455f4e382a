import assert from "node:assert/strict";
import { TrackReceiver } from "../../lib/session/mod.ts";
import { RequestError, SessionCode } from "../../lib/wire/mod.ts";
import {
  done,
  goAway,
  OK,
  openRig,
  propertiesOf,
  publish,
  recorder,
  sessionTest,
  subgroup,
  subscribe,
  subscribeOk,
  TRACK,
  update,
} from "./harness.ts";

const ANNOUNCE = { kind: "PUBLISH_NAMESPACE", prefix: ["a"] };
const WATCH = { kind: "SUBSCRIBE_NAMESPACE", prefix: ["a"] };
const news = (kind, ...suffix) => ({ kind, suffix });
const redirect = (uri) => ({
  kind: "REQUEST_ERROR",
  error: new RequestError(0x34, "", { redirect: { uri, track: TRACK } }),
});
const takeTracks = (rig) =>
  rig.handle = (request) => TrackReceiver.published(rig.session, request, recorder()).start();
const inTurn = (...steps) => async (rig) => {
  for (const step of steps) await step(rig);
};

const BAD_SETUPS = [
  ["PATH from a server", "INVALID_PATH", /PATH.*server/, { role: "client", setup: { path: "/" } }],
  ["AUTHORITY from a server", "INVALID_AUTHORITY", /AUTHORITY.*server/, {
    role: "client",
    setup: { authority: "a" },
  }],
  ["PATH over WebTransport", "INVALID_PATH", /WebTransport/, { path: "/", setup: { path: "/" } }],
  ["AUTHORITY over WebTransport", "INVALID_AUTHORITY", /WebTransport/, {
    path: "/",
    setup: { authority: "a" },
  }],
  ["a malformed PATH", "MALFORMED_PATH", /PATH/, { setup: { path: "/a b" } }],
  ["a malformed AUTHORITY", "MALFORMED_AUTHORITY", /AUTHORITY/, { setup: { authority: "a b" } }],
  ["a token alias", "PROTOCOL_VIOLATION", /token alias/, { setup: { tokens: [{ use: "alias", alias: 1 }] } }],
];

for (const [what, code, reason, options] of BAD_SETUPS) {
  sessionTest(
    `a SETUP with ${what} closes with ${code}`,
    { ...options, closes: [SessionCode[code], reason] },
    (rig) => {
      assert.match(rig.failure.message, reason);
    },
  );
}

sessionTest("a peer that sends no SETUP is closed after 10 s", {
  setup: null,
  closes: [SessionCode.CONTROL_MESSAGE_TIMEOUT, /no SETUP/],
}, async (rig) => {
  await rig.tick(9900);
  assert.equal(rig.closed, undefined);
  await rig.tick(200);
});

const VIOLATIONS = {
  PROTOCOL_VIOLATION: [
    ["a second control stream", /second control/, (rig) => rig.uni({ kind: "SETUP" })],
    ["a second SETUP", /SETUP is out of place/, (rig) => rig.control.write({ kind: "SETUP" })],
    ["FIN on the control stream", /control stream was closed/, (rig) => rig.control.fin()],
    ["a reset of the control stream", /control stream was closed/, (rig) => rig.control.send.reset(1)],
    [
      "STOP_SENDING on the control stream",
      /control stream was closed/,
      inTurn((rig) => rig.unis[0].receive.stop(1), (rig) => rig.tick(600)),
    ],
    ["a request on the control stream", /SUBSCRIBE is out of place/, (rig) => rig.control.write(subscribe())],
    ["an unknown stream type", /stream type 0x6/, (rig) => rig.uni([6])],
    ["an unknown control message", /message type 0x3f/, (rig) => rig.control.write([0x3f, 0, 0])],
    ["an unknown message on a request", /message type 0x3f/, (rig) => rig.bidi(subscribe(), [0x3f, 0, 0])],
    [
      "an unknown datagram type",
      /datagram type 0x10/,
      (rig) => rig.raw.sendDatagram(Uint8Array.of(0x10, 0, 0)),
    ],
    ["a request stream that begins with an answer", /begins with REQUEST_OK/, (rig) => rig.bidi(OK)],
    [
      "a request's parameter out of scope",
      /EXPIRES.*SUBSCRIBE/,
      (rig) => rig.bidi(subscribe(0, { expires: 1 })),
    ],
    [
      "an update's parameter out of scope",
      /GROUP_ORDER/,
      (rig) => rig.bidi(subscribe(), update(2, { descending: true })),
    ],
    [
      "an answer's parameter out of scope",
      /FORWARD/,
      (rig) => rig.receive([{ ...subscribeOk(), params: { forward: true } }]),
    ],
    [
      "a notice's parameter out of scope",
      /EXPIRES/,
      (rig) => rig.receive([subscribeOk(), { kind: "PUBLISH_STATE_NOTIFY", params: { expires: 1 } }]),
    ],
    [
      "a second SUBSCRIBE_OK",
      /SUBSCRIBE_OK is out of place/,
      (rig) => rig.receive([subscribeOk(), subscribeOk()]),
    ],
    ["a second REQUEST_OK", /answers nothing/, (rig) => rig.ask(ANNOUNCE, OK, OK)],
    ["an answer from the requester", /answers nothing/, (rig) => rig.bidi(subscribe(), OK)],
    ["the wrong kind of answer", /does not answer SUBSCRIBE/, (rig) => rig.receive([OK])],
    [
      "an update of TRACK_STATUS",
      /out of place on TRACK_STATUS/,
      (rig) => rig.bidi({ ...subscribe(), kind: "TRACK_STATUS" }, update(2)),
    ],
    [
      "an update from SUBSCRIBE's responder",
      /REQUEST_UPDATE is out of place/,
      (rig) => rig.receive([subscribeOk(), update(0)]),
    ],
    [
      "PUBLISH_DONE from a subscriber",
      /PUBLISH_DONE is out of place/,
      (rig) => rig.bidi(subscribe(), done(0)),
    ],
    [
      "a second PUBLISH_DONE",
      /PUBLISH_DONE is out of place/,
      (rig) => rig.receive([subscribeOk(), done(1), done(1)]),
    ],
    [
      "Track Properties in PUBLISH_NAMESPACE's OK",
      /Track Properties/,
      (rig) => rig.ask(ANNOUNCE, { ...OK, properties: propertiesOf({ type: 4, value: 1 }) }),
    ],
    ["FIN inside a message", /ends inside a request/, async (rig) => (await rig.bidi([3, 0, 9, 0])).fin()],
    [
      "FIN inside a subgroup header",
      /ends inside its header/,
      async (rig) => (await rig.uni([0x30, 7])).fin(),
    ],
    [
      "FIN inside an Object",
      /inside an Object/,
      inTurn((rig) => rig.receive(), async (rig) => (await rig.uni([0x30, 7, 0, 0, 5, 1])).fin()),
    ],
    ["a second GOAWAY", /second GOAWAY/, (rig) => rig.control.write(goAway(), goAway())],
    ["a second GOAWAY on a request", /second GOAWAY/, (rig) => rig.bidi(subscribe(), goAway(), goAway())],
    ["a client's GOAWAY with a URI", /GOAWAY with a URI/, (rig) => rig.control.write(goAway("moqt://a"))],
    ["a client's Redirect with a URI", /Redirect with a URI/, (rig) => rig.receive([redirect("moqt://a")])],
    ["a namespace's Redirect to a track", /Redirect names a track/, (rig) => rig.ask(WATCH, redirect(""))],
    [
      "NAMESPACE_DONE before NAMESPACE",
      /before its NAMESPACE/,
      (rig) => rig.ask(WATCH, OK, news("NAMESPACE", "b"), news("NAMESPACE_DONE", "c")),
    ],
    [
      "a suffix that makes 33 fields",
      /more than 32 fields/,
      (rig) => rig.ask(WATCH, OK, news("NAMESPACE", ..."x".repeat(32))),
    ],
  ],
  INVALID_REQUEST_ID: [
    ["a Request ID of the wrong parity", /parity/, (rig) => rig.bidi(subscribe(1))],
    [
      "a Request ID used twice",
      /4 is used twice/,
      inTurn((rig) => rig.bidi(subscribe(4)), (rig) => rig.bidi(subscribe(4))),
    ],
    ["an update with its request's ID", /0 is used twice/, (rig) => rig.bidi(subscribe(), update(0))],
  ],
  DUPLICATE_TRACK_ALIAS: [
    [
      "one alias in two PUBLISHes",
      /Alias 7/,
      inTurn(takeTracks, (rig) => rig.bidi(publish()), (rig) => rig.bidi(publish(2, "u"))),
    ],
    [
      "one alias in PUBLISH and SUBSCRIBE_OK",
      /Alias 7/,
      inTurn(takeTracks, (rig) => rig.bidi(publish(0, "u")), (rig) => rig.receive()),
    ],
  ],
  TOO_MANY_REQUEST_UPDATES: [
    [
      "a 65th unanswered update",
      /too many/,
      (rig) => rig.bidi(subscribe(), ...Array.from({ length: 65 }, (_, n) => update(2 * n + 2))),
    ],
  ],
};

for (const [code, cases] of Object.entries(VIOLATIONS)) {
  for (const [what, reason, act] of cases) {
    sessionTest(`${what} closes with ${code}`, { closes: [SessionCode[code], reason] }, act);
  }
}

sessionTest("a namespace may be withdrawn under the prefix that an update gave", {}, async (rig) => {
  const { request, stream, ends } = await rig.ask(WATCH, OK, news("NAMESPACE", "b", "c"));
  request.update({ prefix: ["a", "b"] });
  stream.write(OK, news("NAMESPACE_DONE", "c"));
  await rig.tick();
  assert.deepEqual(ends, []);
});

sessionTest("an alias is free for another track after PUBLISH_DONE", {}, async (rig) => {
  await rig.receive([subscribeOk(), done(5)]);
  const sink = recorder();
  rig.handle = (request) => TrackReceiver.published(rig.session, request, sink).start();
  await rig.bidi(publish(0, "u"));
  await rig.uni(subgroup());
  assert.deepEqual(sink.heard, ["established", "0/0"]);
});

sessionTest("padding and unknown Setup Options are ignored", { setup: null }, async (rig) => {
  // Option 0x9d, a grease value, twice.
  await rig.uni([0xaf, 0x00, 0, 7, 0x80, 0x9d, 1, 0xff, 0, 1, 0xff]);
  const padding = await rig.uni([0xf0, 0x13, 0x2b, 0x3e, 0x28], new Uint8Array(3_000_000));
  padding.fin();
  rig.raw.sendDatagram(Uint8Array.of(0xf0, 0x13, 0x2b, 0x3e, 0x29, 0, 0));
  await rig.bidi(subscribe());
  assert.equal(rig.requests.length, 1);
  assert.equal(padding.stopped, undefined);
});

Deno.test("random bytes on any stream give a protocol close at worst", async () => {
  let seed = 22;
  const random = (below) => (seed = seed * 48271 % 0x7fffffff) % below;
  const noise = () => Array.from({ length: 1 + random(24) }, () => random(random(3) ? 6 : 256));
  const framed = (
    body = noise(),
  ) => [[2, 3, 4, 5, 6, 7, 8, 0xb, 0xe, 0x10, 0x16, 0x1d, 0x22, 0x50][random(14)], 0, body.length, ...body];
  const targets = [
    (rig) => rig.control.write(framed()),
    (rig) => rig.uni(noise()),
    (rig) => rig.bidi(noise()),
    (rig) => rig.bidi(framed()),
    (rig) => rig.bidi(subscribe(), framed()),
    async (rig) => (await rig.receive([framed()])).stream,
    async (rig) => (await rig.receive([subscribeOk(), framed()])).stream,
    (rig) => rig.uni([0x10 | random(16) | random(4) << 5, 7], noise()),
    (rig) => void rig.raw.sendDatagram(Uint8Array.from([random(48), 7, ...noise()])),
  ];
  let closes = 0;
  for (let round = 0; round < 450; round++) {
    const rig = await openRig();
    await rig.receive();
    (await targets[round % targets.length](rig))?.fin();
    await rig.tick();
    assert.notEqual(rig.closed?.code, SessionCode.INTERNAL_ERROR, `round ${round}`);
    if (rig.closed) closes++;
  }
  assert.ok(closes > 200, `only ${closes} sessions closed`);
});
