import assert from "node:assert/strict";
import { DoneCode, encodePairs, RequestCode, RequestError, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";

rigTestBothWays("subscribers share one unfiltered upstream subscription, opened on demand", async (rig) => {
  const publisher = await rig.announcer();
  assert.equal(publisher.requests.length, 0);
  const first = await rig.subscriber({ filter: { kind: "relative", groups: 0 }, priority: 3 });
  const second = await rig.subscriber();
  assert.deepEqual(publisher.requests.map((request) => request.last("SUBSCRIBE").params), [{}]);
  await rig.settled(publisher.requests[0].subgroup(0).objects(0).fin());
  assert.deepEqual([first.locations, second.locations], [["0/0"], ["0/0"]]);
});

for (const [how, leave] of [["cancels", (s) => s.cancel()], ["disconnects", (s) => s.peer.close()]]) {
  rigTestBothWays(`the upstream subscription is cancelled after the last subscriber ${how}`, async (rig) => {
    const { requests } = await rig.announcer();
    const [first, last] = [await rig.subscriber(), await rig.subscriber()];
    leave(first);
    await rig.settle(2000);
    assert.equal(requests[0].cancelled, false);
    leave(last);
    await rig.settle(2000);
    assert.equal(requests[0].cancelled, true);
    const next = await rig.subscriber();
    await rig.settled(requests[1].subgroup(0).objects(0));
    assert.deepEqual(next.locations, ["0/0"]);
  });
}

rigTest("a subscriber that comes straight back finds the upstream subscription still there", async (rig) => {
  const { requests } = await rig.announcer();
  (await rig.subscriber()).cancel();
  await rig.settle(400);
  await rig.subscriber();
  await rig.settle(2000);
  assert.deepEqual(requests.map((request) => request.cancelled), [false]);
});

rigTest("a subscription that began with PUBLISH outlives its subscribers", async (rig) => {
  const publisher = await rig.publisher();
  (await rig.subscriber()).cancel();
  await rig.settle(5000);
  assert.deepEqual([publisher.kinds, publisher.cancelled], [["REQUEST_OK"], false]);
});

rigTestBothWays("200 requests for an unknown track get 200 whole refusals on few streams", async (rig) => {
  const peer = rig.peer({ maxStreams: 10 });
  const requests = Array.from({ length: 200 }, () => peer.subscribe(TRACK));
  await rig.settle(1000);
  for (const { refusal, end } of requests) {
    assert.deepEqual([refusal, end], [RequestCode.DOES_NOT_EXIST, "fin"]);
  }
  assert.equal(rig.hub.scopes.get("/").tracks.size, 0);
});

rigTestBothWays("Objects that overtake SUBSCRIBE_OK are delivered and cached", async (rig) => {
  (await rig.announcer()).onRequest = (request) => {
    request.subgroup(0).objects(0, 1).fin();
    rig.clock.after(50, () => request.accept());
  };
  const subscriber = await rig.subscriber();
  assert.deepEqual(subscriber.kinds, []);
  await rig.settle(100);
  const late = await rig.subscriber({ filter: { kind: "relative", groups: 1 } });
  for (const { locations } of [subscriber, late]) assert.deepEqual(locations, ["0/0", "0/1"]);
});

for (const seed of [1, 2, 3]) {
  rigTestBothWays(`one subscriber is served while 50 come and go (seed ${seed})`, async (rig) => {
    let state = seed;
    const random = (below) => (state = state * 48271 % 0x7fffffff) % below;
    const publisher = await rig.announcer();
    publisher.onRequest = (request) => rig.clock.after(20, () => request.accept());
    for (let i = 0; i < 50; i++) {
      rig.clock.after(random(100), () => {
        const visitor = rig.peer().subscribe(TRACK);
        rig.clock.after(random(40), () => random(2) ? visitor.cancel() : visitor.peer.close());
      });
    }
    await rig.settle(random(100));
    const stayer = await rig.subscriber();
    await rig.settle(2000);
    assert.deepEqual(publisher.requests.map((request) => request.cancelled), [false]);
    await rig.settled(publisher.requests[0].subgroup(0).objects(0));
    assert.deepEqual(stayer.locations, ["0/0"]);
  });
}

rigTestBothWays("every matching announcer is asked, late ones too, and duplicates go once", async (rig) => {
  const [early, unrelated] = [await rig.announcer("live"), await rig.announcer("other")];
  const subscriber = await rig.subscriber();
  const first = await rig.settled(early.requests[0].subgroup(0).objects(0, 1));
  const late = await rig.announcer("live");
  await rig.settled(late.requests[0].subgroup(0, { first: false }).objects(3, 4).fin());
  await rig.settled(first.objects(2, 3, 4).fin());
  assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[[0, 1, 2, 3, 4], "fin"]]);
  early.close();
  await rig.settled(late.requests[0].subgroup(1).objects(0));
  assert.deepEqual([subscriber.locations.at(-1), subscriber.kinds], ["1/0", ["SUBSCRIBE_OK"]]);
  assert.equal(unrelated.requests.length, 0);
});

rigTest("a refusal is passed on only when no other publisher accepts", async (rig) => {
  (await rig.announcer()).onRequest = (request) => request.refuse(RequestCode.UNAUTHORIZED);
  assert.equal((await rig.subscriber()).refusal, RequestCode.UNAUTHORIZED);
  await rig.announcer();
  assert.deepEqual((await rig.subscriber()).kinds, ["SUBSCRIBE_OK"]);
});

rigTest("a publisher that never answers costs the subscriber a timeout and is let go", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = undefined;
  const subscriber = await rig.subscriber();
  await rig.settle(6000);
  assert.deepEqual([subscriber.refusal, publisher.requests[0].cancelled], [RequestCode.TIMEOUT, true]);
});

for (const arrival of ["announcer", "publisher"]) {
  rigTest(`a rendezvous waits for the ${arrival}, but no longer than it was asked to`, async (rig) => {
    const brief = await rig.subscriber({ rendezvousTimeout: 500 });
    const patient = await rig.subscriber({ rendezvousTimeout: 20_000 });
    await rig.settle(10_000);
    assert.deepEqual([brief.refusal, patient.kinds], [RequestCode.TIMEOUT, []]);
    await rig[arrival]();
    assert.deepEqual(patient.kinds, ["SUBSCRIBE_OK"]);
  });
}

rigTest("a paused publisher gets one update, and only once a subscriber is not paused", async (rig) => {
  const publisher = await rig.publisher({ forward: false });
  const paused = await rig.subscriber({ forward: false });
  assert.deepEqual(publisher.kinds, ["REQUEST_OK"]);
  await rig.subscriber({ forward: true });
  await rig.settled(paused.update({ forward: true }));
  assert.deepEqual(publisher.kinds, ["REQUEST_OK", "REQUEST_UPDATE"]);
  assert.deepEqual(publisher.last("REQUEST_UPDATE").params, { forward: true });
});

rigTest("TRACK_STATUS gives the Largest Object and Properties, and subscribes to nothing", async (rig) => {
  const properties = new TrackProperties(encodePairs([{ type: 0x78, value: 9 }]));
  const largest = { group: 7, object: 2 };
  const publisher = await rig.announcer();
  publisher.onRequest = (request) => request.accept({ largest }, properties);
  const peer = rig.peer();
  const [status, unknown] = await rig.settled([peer.status(TRACK), peer.status("no/such")]);
  const answer = status.last("REQUEST_OK");
  assert.deepEqual([answer.params, answer.properties.pairs, status.end], [
    { largest },
    properties.pairs,
    "fin",
  ]);
  assert.equal(unknown.refusal, RequestCode.DOES_NOT_EXIST);
  await rig.settle(2000);
  assert.equal(publisher.requests[0].cancelled, true);
});

rigTest("a track with an unknown mandatory Property is refused", async (rig) => {
  const properties = new TrackProperties(encodePairs([{ type: 0x4000, value: 1 }]));
  assert.equal((await rig.publisher({}, { properties })).refusal, RequestCode.UNSUPPORTED_EXTENSION);
  (await rig.announcer()).onRequest = (request) => request.accept({}, properties);
  assert.equal((await rig.subscriber()).refusal, RequestCode.UNSUPPORTED_EXTENSION);
});

rigTest("a publisher that has sent GOAWAY goes on serving, but is asked for nothing new", async (rig) => {
  const publisher = await rig.announcer();
  const subscriber = await rig.subscriber();
  await rig.settled(publisher.send({ kind: "GOAWAY", uri: "", timeout: 0 }));
  publisher.requests[0].subgroup(0).objects(0);
  const other = await rig.settled(subscriber.peer.subscribe("live/audio"));
  assert.deepEqual([subscriber.locations, other.refusal], [["0/0"], RequestCode.DOES_NOT_EXIST]);
  assert.equal(publisher.requests.length, 1);
});

rigTest("a track that starts over is not mixed with what is cached of the old one", async (rig) => {
  const old = await rig.publisher();
  await rig.settled(old.subgroup(0).object(0, "old").fin());
  await rig.settled(old.done());
  const fresh = await rig.publisher();
  const subscriber = await rig.subscriber({ filter: { kind: "relative", groups: 1 } });
  await rig.settled(fresh.subgroup(0).object(0, "new"));
  assert.equal(subscriber.last("SUBSCRIBE_OK").params.largest, undefined);
  const payloads = subscriber.streams.flatMap(({ objects }) => objects.map(({ body }) => body.payload));
  assert.deepEqual(payloads, [new TextEncoder().encode("new")]);
});

for (
  const name of [
    "GOING_AWAY",
    "TOO_FAR_BEHIND",
    "UPDATE_FAILED",
    "EXPIRED",
    "EXPIRED_AUTH_TOKEN",
    "UNAUTHORIZED",
  ]
) {
  rigTest(
    `a publisher's ${name} is about the relay, so subscribers are not told it of themselves`,
    async (rig) => {
      const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
      await rig.settled(publisher.done(DoneCode[name]));
      const { code, reason } = subscriber.last("PUBLISH_DONE");
      assert.equal(code, DoneCode.INTERNAL_ERROR);
      assert.match(reason, new RegExp(name));
    },
  );
}

rigTest("a publisher that has sent GOAWAY is sent no FETCH, and no SUBSCRIBE anew", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = (request) => request.accept({ largest: { group: 3, object: 0 } });
  const subscriber = await rig.subscriber();
  const goAway = { kind: "GOAWAY", uri: "", timeout: 0 };
  await rig.settled(publisher.send(goAway));
  const [fetch] = await rig.settled([subscriber.peer.fetch(TRACK), publisher.requests[0].send(goAway)]);
  assert.deepEqual([fetch.kinds, publisher.requests.length], [["FETCH_OK"], 1]);
});

async function refusalFor(rig, error) {
  (await rig.announcer()).onRequest = (request) =>
    request.send({ kind: "REQUEST_ERROR", error }).output.fin();
  return (await rig.subscriber()).last("REQUEST_ERROR").error;
}

rigTest("a publisher's REDIRECT to another name is passed on", async (rig) => {
  const redirect = { uri: "", track: { namespace: ["live"], name: "other" } };
  const error = await refusalFor(rig, new RequestError(RequestCode.REDIRECT, "moved", { redirect }));
  assert.deepEqual([error.code, error.redirect], [RequestCode.REDIRECT, redirect]);
});

for (const name of ["GOING_AWAY", "MALFORMED_AUTH_TOKEN", "EXPIRED_AUTH_TOKEN"]) {
  rigTest(`of a publisher's refusal with ${name} subscribers hear only when to retry`, async (rig) => {
    const { code, retry } = await refusalFor(rig, new RequestError(RequestCode[name], "no", { retry: 501 }));
    assert.deepEqual([code, retry], [RequestCode.DOES_NOT_EXIST, 501]);
  });
}
