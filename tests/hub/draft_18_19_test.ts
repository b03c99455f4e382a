import assert from "node:assert/strict";
import { requestOk } from "../../lib/session/mod.ts";
import { DoneCode, MAX_ID, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../support/rig.ts";
import { trackOf } from "../support/scripted.ts";
import {
  acceptFetch,
  at,
  between,
  fetchesTo,
  fetchFrom,
  itemsOf,
  objectAt,
  objectsOf,
  publishGroups,
  respond,
  serve,
} from "./fetch/support.ts";

const [OLDEST, NEXT] = [{ draft: 18 }, { filter: { kind: "next" } }];
const back = (groups) => ({ kind: "relative", groups: groups + 1 });
const from = (group) => ({ kind: "absolute", start: at(group, 0) });
const join = (peer, joins, filter) =>
  peer.request({ kind: "FETCH", track: trackOf(TRACK), joins, params: { filter } });
const offers = (peer) => peer.request({ kind: "SUBSCRIBE_TRACKS", prefix: ["live"], params: {} });

for (const draft of [18, 19]) {
  const test = (name, body) => rigTest(`at draft ${draft} ${name}`, body);

  test("a Joining FETCH ends where its subscription began, however late it comes", async (rig) => {
    const publisher = await rig.publisher();
    publishGroups(publisher, [4, 5], 1);
    const open = await rig.settled(publisher.subgroup(6).objects(0, 1));
    const subscriber = await rig.subscriber(NEXT, { draft });
    await rig.settled(open.objects(2));
    const fetches = await rig.settled(
      [back(0), back(1), back(99), from(5), from(7)].map((filter) =>
        join(subscriber.peer, subscriber.id, filter)
      ),
    );
    assert.deepEqual([0, 1, 3].map((index) => itemsOf(fetches[index])), [["6/0", "6/1"], [
      "5/0",
      "6/0",
      "6/1",
    ], ["5/0", "6/0", "6/1"]]);
    assert.deepEqual([fetches[2].last("FETCH_OK").end, fetches[4].refusal], [
      at(6, 1),
      RequestCode.INVALID_RANGE,
    ]);
    assert.deepEqual(subscriber.locations, ["6/2"]);
  });

  test("a Joining FETCH waits for a SUBSCRIBE that it overtook, and for its answer", async (rig) => {
    const peer = rig.peer({ draft });
    const fetch = await rig.settled(join(peer, 2, back(0)));
    peer.subscribe(TRACK, { ...NEXT, rendezvousTimeout: 9000 });
    await rig.settle(5000);
    assert.deepEqual(fetch.kinds, []);
    const publisher = rig.peer();
    publisher.onRequest = (request) => serve(request, objectsOf([3], 2));
    await rig.settled(publisher.publish(TRACK, { largest: at(3, 1) }));
    assert.deepEqual(itemsOf(fetch), ["3/0", "3/1"]);
  });

  test("a Joining FETCH is refused without a subscription, or without an Object", async (rig) => {
    await rig.publisher();
    const { peer, id } = await rig.subscriber(NEXT, { draft });
    const refused = peer.subscribe("no/such");
    const fetches = [id, refused.id, 1, MAX_ID - 1n].map((joins) => join(peer, joins, back(0)));
    await rig.settle(2100);
    assert.deepEqual(fetches.map(({ refusal }) => refusal), [
      RequestCode.INVALID_RANGE,
      ...Array(3).fill(RequestCode.INVALID_JOINING_REQUEST_ID),
    ]);
  });

  test("a paused subscription cannot be joined, and resuming moves its Joining Location", async (rig) => {
    const publisher = await rig.publisher();
    await rig.settled(publishGroups(publisher, [0], 1));
    const subscriber = await rig.subscriber({ forward: false }, { draft });
    const early = await rig.settled(join(subscriber.peer, subscriber.id, back(0)));
    for (const group of [1, 2]) {
      await rig.settled(publishGroups(publisher, [group], 1));
      await rig.settled(subscriber.update({ forward: true }));
    }
    const late = await rig.settled(join(subscriber.peer, subscriber.id, back(0)));
    assert.deepEqual([early.refusal, itemsOf(late)], [RequestCode.INVALID_RANGE, ["1/0"]]);
  });

  test("the OK of a PUBLISH sets its terms, and it can be joined", async (rig) => {
    const publisher = await rig.publisher();
    await rig.settled(publisher.subgroup(0, { endsGroup: true }).objects(0).fin());
    const peer = rig.peer({ draft });
    peer.onRequest = (request) => request.send(requestOk({ filter: from(2), priority: 3 }));
    await rig.settled(offers(peer));
    const [offer] = peer.requests;
    await rig.settled(publishGroups(publisher, [1, 2], 1));
    const fetch = await rig.settled(join(peer, offer.messages[0].id, back(0)));
    assert.deepEqual([offer.kinds, offer.locations.filter((each) => each.endsWith("/0")), itemsOf(fetch)], [
      ["PUBLISH"],
      ["2/0"],
      ["0/0"],
    ]);
  });

  test("a publisher that begins paused is left so until somebody subscribes", async (rig) => {
    const publisher = await rig.publisher({ forward: false }, { draft });
    assert.deepEqual(publisher.last("REQUEST_OK").params, { forward: false });
    await rig.subscriber();
    assert.deepEqual(publisher.last("REQUEST_UPDATE").params, { forward: true });
  });
}

rigTest("a relative range goes to a draft-19 publisher as a Joining FETCH", async (rig) => {
  const publisher = await rig.announcer("live", { draft: 19 });
  publisher.onRequest = (request) => {
    if (request.kinds[0] === "SUBSCRIBE") return request.accept({ largest: at(7, 0) });
    respond(acceptFetch(request, at(7, 0))).items(objectAt(6, 0), objectAt(7, 0)).fin();
  };
  const fetch = await rig.settled(fetchFrom(rig, { filter: back(1) }));
  const [subscribe, { joins, params }] = publisher.requests.map(({ messages }) => messages[0]);
  assert.deepEqual([joins, params.filter, itemsOf(fetch)], [subscribe.id, back(1), ["6/0", "7/0"]]);
  assert.ok(publisher.requests[0].cancelled);
});

rigTest("a relative range goes to a draft-18 publisher without a second subscription", async (rig) => {
  const { peer } = await rig.publisher({ forward: false }, OLDEST);
  peer.onRequest = (request) => serve(request, objectsOf([5, 6, 7], 1));
  const fetch = await rig.settled(fetchFrom(rig, { filter: back(1) }));
  assert.deepEqual([itemsOf(fetch), fetchesTo(peer).length, peer.requests.length], [["6/0", "7/0"], 2, 2]);
});

rigTest("a second SUBSCRIBE or PUBLISH of a track is a duplicate at draft 18 alone", async (rig) => {
  for (const [draft, refusal] of [[18, RequestCode.DUPLICATE_SUBSCRIPTION], [19, undefined]]) {
    const { peer } = await rig.publisher({}, { draft });
    const requests = [peer.subscribe(TRACK), peer.subscribe(TRACK), peer.publish(TRACK)];
    await rig.settle(1100);
    assert.deepEqual(requests.map((request) => [request.kinds.length, request.refusal]), [[1, undefined], [
      1,
      refusal,
    ], [1, refusal]]);
  }
});

rigTestBothWays(
  "at draft 18 a SUBSCRIBE that overtakes the cancellation of the one before is served",
  async (rig) => {
    await rig.publisher();
    const first = await rig.subscriber({}, OLDEST);
    const second = await rig.settled(first.peer.subscribe(TRACK));
    first.cancel();
    await rig.settle(600);
    assert.deepEqual(second.kinds, ["SUBSCRIBE_OK"]);
  },
);

rigTest(
  "after GOAWAY on a subscription a draft-18 publisher is asked again only once that is cancelled",
  async (rig) => {
    const publisher = await rig.announcer("live", OLDEST);
    const subscriber = await rig.subscriber();
    const [old] = publisher.requests;
    let wasCancelled;
    publisher.onRequest = (request) => {
      wasCancelled = old.cancelled;
      publishGroups(request.accept(), [1], 1);
    };
    old.send({ kind: "GOAWAY", uri: "", timeout: 0 });
    await rig.settle(5000);
    assert.deepEqual([wasCancelled, subscriber.kinds, subscriber.locations[0]], [
      true,
      ["SUBSCRIBE_OK"],
      "1/0",
    ]);
  },
);

rigTest("at draft 18 the relay's unanswered SUBSCRIBE gives way to the publisher's PUBLISH", async (rig) => {
  const publisher = await rig.announcer("live", OLDEST);
  publisher.onRequest = undefined;
  const subscriber = await rig.subscriber();
  const publish = await rig.settled(publisher.publish(TRACK));
  assert.deepEqual([publisher.requests[0].cancelled, publish.kinds, subscriber.kinds], [
    true,
    ["REQUEST_OK"],
    ["SUBSCRIBE_OK"],
  ]);
});

rigTest(
  "draft 18's GOAWAY names the first request that was not processed, and its parity is checked",
  async (rig) => {
    const peer = rig.peer(OLDEST);
    await rig.settled([peer.announce("a"), peer.announce("b")]);
    for (const { session } of rig.hub.peers) session.sendGoAway();
    await rig.settle();
    assert.deepEqual(peer.messages.at(-1), { kind: "GOAWAY", uri: "", timeout: 0, unprocessed: 4 });
    await rig.settled(peer.send({ kind: "GOAWAY", uri: "", timeout: 0, unprocessed: 2 }));
    assert.equal(peer.closed.code, SessionCode.INVALID_REQUEST_ID);
  },
);

rigTest("at draft 18 Shaka Player alone gets an End of Range without a length", async (rig) => {
  const publisher = await rig.publisher();
  publisher.peer.onRequest = (request) => request.refuse(RequestCode.INTERNAL_ERROR);
  await rig.settled(publisher.subgroup(1).objects(0));
  for (const [implementation, length] of [["ShakaPlayer/v5.3.8", []], ["other", [0]]]) {
    const peer = rig.peer({ ...OLDEST, implementation });
    const chunks = [];
    const { server } = rig.link(peer);
    const openUni = server.openUni.bind(server);
    await rig.settle();
    server.openUni = async (order) => {
      const stream = await openUni(order);
      const write = stream.write.bind(stream);
      return Object.assign(stream, { write: (bytes) => chunks.push(...bytes) && write(bytes) });
    };
    await rig.settled(peer.fetch(TRACK, between(at(0, 0), at(0, 3))));
    assert.deepEqual(chunks, [0x05, 0, 0x81, 0x0c, 0, 3, ...length]);
  }
});

rigTest("a Joining FETCH that has missed its subscription is sent again as a standalone one", async (rig) => {
  (await rig.announcer("live", { draft: 19 })).onRequest = (request) => {
    if (request.kinds[0] === "SUBSCRIBE") request.accept({ largest: at(7, 0) }).done();
    else if (request.messages[0].joins === undefined) serve(request, objectsOf([5, 6, 7, 8], 1));
    else request.refuse(RequestCode.INVALID_JOINING_REQUEST_ID);
  };
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig, { filter: back(1) }))), ["6/0", "7/0"]);
});

for (const [draft, updates] of [[18, 0], [19, 1]]) {
  rigTest(
    `at draft ${draft} cancelling a FETCH ${updates ? "draws a reply" : "spares Playa an update"}`,
    async (rig) => {
      const publisher = await rig.publisher({}, { draft, resets: false });
      await rig.settled(publisher.subgroup(1).objects(0));
      const fetch = await rig.settled(fetchFrom(rig, between(at(0, 0), at(0, 3))));
      const [upstream] = fetchesTo(publisher.peer);
      await rig.settled(acceptFetch(upstream, at(0, 3)));
      await rig.settled(fetch.cancel());
      assert.deepEqual(upstream.kinds, ["FETCH", ...Array(updates).fill("REQUEST_UPDATE")]);
    },
  );
}

rigTest(
  "up to draft 19 passing the filter's end ends a subscription, once its last Group is complete",
  async (rig) => {
    const publisher = await rig.publisher();
    const filter = between(at(0, 0), at(1));
    const subscribers = await rig.settled(
      [18, 19, 20].map((draft) => rig.peer({ draft }).subscribe(TRACK, filter)),
    );
    const codes = () => subscribers.map((subscriber) => subscriber.last("PUBLISH_DONE")?.code);
    const last = await rig.settled(publisher.subgroup(1).objects(0));
    publisher.subgroup(2).objects(0);
    await rig.settle(2000);
    assert.deepEqual(codes(), [undefined, undefined, undefined]);
    last.objects(1).fin();
    subscribers.push(rig.peer(OLDEST).subscribe(TRACK, between(at(0, 0), at(0))));
    await rig.settle(2000);
    const ended = DoneCode.SUBSCRIPTION_ENDED;
    assert.deepEqual(codes(), [ended, ended, undefined, ended]);
    assert.deepEqual(subscribers.map(({ locations }) => locations), [...Array(3).fill(["1/0", "1/1"]), []]);
  },
);

rigTest("at draft 18 the OK of a PUBLISH sets its Group Order", async (rig) => {
  await rig.publisher();
  const peer = rig.peer(OLDEST);
  peer.onRequest = (request) => request.send(requestOk({ descending: true }));
  await rig.settled(offers(peer));
  const subscriptions = [...rig.hub.peers].flatMap(({ subscriptions }) => [...subscriptions]);
  assert.deepEqual(subscriptions.map(({ params }) => params.descending), [true]);
});
