import assert from "node:assert/strict";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import {
  done,
  NONE,
  OK,
  propertiesOf,
  publish,
  sessionTest,
  subscribe,
  subscribeOk,
  TRACK,
  update,
} from "./harness.ts";

const ANNOUNCE = { kind: "PUBLISH_NAMESPACE", prefix: ["a"] };
const HUGE = propertiesOf({ type: 1, value: new Uint8Array(65_528) });

sessionTest("a request that comes before SETUP waits for it", { setup: null }, async (rig) => {
  await rig.bidi(subscribe());
  assert.equal(rig.requests.length, 0);
  await rig.uni({ kind: "SETUP" });
  assert.equal(rig.requests.length, 1);
});

sessionTest("only the reserved namespaces that the draft names are refused", {}, async (rig) => {
  for (const [index, first] of [".", ".session"].entries()) {
    const stream = await rig.bidi({ ...subscribe(2 * index), track: { namespace: [first], name: "" } });
    assert.deepEqual([stream.messages[0].error.code, stream.end], [RequestCode.DOES_NOT_EXIST, "fin"]);
  }
  await rig.bidi({ ...ANNOUNCE, id: 4, prefix: [".other"], params: {} });
  assert.deepEqual(rig.requests.map(({ message }) => message.prefix), [[".other"]]);
});

sessionTest("after GOAWAY requests are refused, and the session ends at its timeout", {
  closes: [SessionCode.GOAWAY_TIMEOUT, /GOAWAY/],
}, async (rig) => {
  assert.throws(() => rig.session.sendGoAway({ uri: "x".repeat(9000) }), RangeError);
  rig.session.sendGoAway({ timeout: 1000 });
  rig.session.sendGoAway();
  assert.equal((await rig.bidi(subscribe())).messages[0].error.code, RequestCode.GOING_AWAY);
  assert.deepEqual(rig.unis[0].kinds, ["SETUP", "GOAWAY"]);
  await rig.tick(1000);
});

sessionTest("a subscriber's FIN is no cancel, and its STOP_SENDING after FIN is", {}, async (rig) => {
  const { stream, ends } = await rig.serve();
  stream.fin();
  await rig.tick(20_000);
  assert.deepEqual(ends, []);
  stream.receive.stop(1);
  await rig.tick(600);
  assert.deepEqual(ends.map(({ how }) => how), ["cancelled"]);
});

sessionTest("a reset with STOP_SENDING ends a request once", {}, async (rig) => {
  const { stream, ends } = await rig.serve();
  stream.send.reset(1);
  stream.receive.stop(1);
  await rig.tick(600);
  assert.deepEqual(ends.map(({ how }) => how), ["cancelled"]);
});

sessionTest("FIN in place of an answer fails the request", {}, async (rig) => {
  const { stream, heard } = await rig.receive([]);
  stream.fin();
  await rig.tick();
  assert.deepEqual(heard, ["refused: the peer finished the request"]);
  assert.equal(rig.session.router.unanswered, 0);
});

sessionTest("an answer too long to send fails only its request", {}, async (rig) => {
  const { stream, ends } = await rig.serve({ largest: { group: 2 ** 40, object: 0 } }, HUGE);
  assert.deepEqual([stream.kinds, stream.end], [["REQUEST_ERROR"], "fin"]);
  assert.deepEqual(ends.map(({ message }) => message), ["SUBSCRIBE_OK is over 65535 bytes"]);
});

sessionTest("a request too long to send fails without opening a stream", {}, async (rig) => {
  const request = rig.session.request({ ...publish(), properties: HUGE });
  const cause = await rig.clock.run(new Promise((end) => request.listener = { end }));
  await rig.tick();
  assert.match(cause.message, /PUBLISH is over/);
  assert.equal(rig.bidis.length, 0);
});

sessionTest("updates that come before the OK are answered after it, in order", {}, async (rig) => {
  const stream = await rig.bidi(subscribe(), update(2), update(4));
  const [request] = rig.requests;
  request.accept(subscribeOk());
  request.listener = { update: ({ id }) => request.answerUpdate({ expires: id }) };
  await rig.tick();
  request.answerUpdate({ expires: 99 });
  await rig.tick();
  assert.deepEqual(stream.messages.map(({ params }) => params.expires), [undefined, 2, 4]);
});

sessionTest("an update ahead of PUBLISH's OK is answered once that has come", {}, async (rig) => {
  const { stream } = await rig.ask({ kind: "PUBLISH", track: TRACK, alias: 0, properties: NONE }, update(0));
  assert.deepEqual(stream.kinds, ["PUBLISH"]);
  stream.write(OK);
  await rig.tick();
  assert.deepEqual(stream.kinds, ["PUBLISH", "REQUEST_OK"]);
});

sessionTest(
  "updates keep within the peer's MAX_REQUEST_UPDATES",
  { setup: { maxRequestUpdates: 2 } },
  async (rig) => {
    const { receiver, stream } = await rig.receive();
    for (const priority of [1, 2, 3]) receiver.update({ priority });
    const sent = () => stream.messages.slice(1).map(({ params }) => params.priority);
    await rig.tick();
    assert.deepEqual(sent(), [1, 2]);
    stream.write(OK);
    await rig.tick();
    assert.deepEqual(sent(), [1, 2, 3]);
  },
);

for (
  const [how, end] of Object.entries({
    "the responder's FIN": ({ stream }) => stream.fin(),
    "a reset": ({ stream }) => stream.send.reset(1),
    "our cancel": ({ request }) => request.cancel(),
  })
) {
  sessionTest(`updates before and after ${how} each fail once`, {}, async (rig) => {
    const asked = await rig.ask(ANNOUNCE, OK);
    const failed = [];
    asked.request.update({}, (answer) => failed.push(answer instanceof Error));
    end(asked);
    await rig.tick();
    asked.request.update({}, (answer) => failed.push(answer instanceof Error));
    await rig.tick();
    assert.deepEqual(failed, [true, true]);
  });
}

sessionTest("a request that gets no stream credit fails after 10 s", { maxStreams: 1 }, async (rig) => {
  await rig.ask(ANNOUNCE, OK);
  const { ends } = await rig.ask(ANNOUNCE);
  await rig.tick(9000);
  assert.deepEqual(ends, []);
  await rig.tick(2000);
  assert.deepEqual(ends.map(({ code }) => code), [RequestCode.TIMEOUT]);
});

sessionTest("a peer that leaves its half of a finished request open is stopped", {}, async (rig) => {
  const { stream } = await rig.receive([subscribeOk(), done(0)]);
  assert.deepEqual([stream.end, stream.stopped], ["fin", undefined]);
  await rig.tick(11_000);
  assert.equal(stream.stopped, 1);
});

const fault = () => {
  throw new Error("a fault in the listener");
};

sessionTest("a listener that throws as its session ends does not reach the event loop", {
  closes: [0, /bye/],
}, async (rig) => {
  const { request } = await rig.ask(ANNOUNCE, OK);
  request.listener = { end: fault };
  rig.session.close(0, "bye");
});

sessionTest("a callback that throws ends its own session, and not the call that set it off", {
  closes: [SessionCode.INTERNAL_ERROR, /internal/],
}, async (rig) => {
  const { request } = await rig.ask(ANNOUNCE, OK);
  request.update({}, fault);
  assert.doesNotThrow(() => request.cancel());
});
