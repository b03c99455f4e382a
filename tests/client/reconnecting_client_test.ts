import assert from "node:assert/strict";
import { ReconnectingClient } from "../../lib/client/reconnecting_client.ts";
import { DeliveryError } from "../../lib/client/delivery_error.ts";
import { openClient, RequestCode, SessionCode, SessionSeries } from "../../lib/client/mod.ts";
import { renewalDelay } from "../../lib/client/renewal.ts";
import { Hub } from "../../lib/hub/mod.ts";
import { shippedProfile } from "../../lib/shape/mod.ts";
import { RequestError } from "../../lib/wire/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";

const encode = (text) => new TextEncoder().encode(text);

/** A relay that can be stopped and started, and reconnecting clients of it, in virtual time. */
class World {
  clock = new VirtualClock();
  hub = new Hub({ clock: this.clock });
  authorizer;
  clients = [];

  async client(options = {}) {
    const { clock } = this;
    const url = new URL("moqt://relay/");
    const gate = { open: true };
    const dial = () => {
      const { hub, authorizer } = this;
      if (!hub || !gate.open) return Promise.reject(new Error("no answer"));
      const link = gate.link = memoryLink(clock, { protocol: "moqt-22" });
      const profile = shippedProfile("default");
      hub.open(link.server).then((session) => {
        if (session) gate.session = hub.attach(session, { profile, authorizer }).session;
      });
      return openClient(link.client, { clock, url });
    };
    const client = new ReconnectingClient(
      new SessionSeries(await clock.run(dial()), { clock, url, dial, ...options }),
    );
    this.clients.push(client);
    return Object.assign(client, {
      gate,
      cut(code = SessionCode.INTERNAL_ERROR) {
        gate.open = false;
        gate.link.server.close(code, "cut");
      },
    });
  }

  async stop() {
    const { hub } = this;
    this.hub = undefined;
    await this.clock.run(hub.close());
    await this.clock.advance(100);
  }

  start(options = {}) {
    this.hub = new Hub({ clock: this.clock, ...options });
  }
}

function test(name, body) {
  Deno.test(name, async () => {
    const world = new World();
    await body(world, (promise) => world.clock.run(promise), (ms = 100) => world.clock.advance(ms));
    await world.clock.run(Promise.all(world.clients.map((client) => client.close())));
  });
}

/** Reads into a list, and puts the error that ends the iteration there too. */
function collect(reader, show = ({ payload }) => new TextDecoder().decode(payload)) {
  const seen = [];
  (async () => {
    for await (const item of reader) seen.push(show(item));
  })().catch((error) => seen.push(error));
  return seen;
}

for (const delivery of ["live", "reliable"]) {
  test(
    `Through 20 restarts of the relay a ${delivery} subscriber gets each Object once`,
    async (world, run, pass) => {
      const [publisher, viewer] = [await world.client(), await world.client()];
      const writer = await run(publisher.publish("room", "chat"));
      const gaps = [];
      const seen = collect(
        await run(viewer.subscribe("room", "chat", { delivery, onGap: (gap) => gaps.push(gap) })),
      );
      const sent = [];
      const send = (newGroup) => {
        if (newGroup) writer.nextGroup();
        writer.write(encode(sent[sent.length] = String(sent.length)));
      };
      for (let round = 0; round < 20; round++) {
        if (round > 0) send(round % 2);
        await pass();
        await world.stop();
        for (let index = 0; index < round % 4; index++) send(index !== 1);
        // In every third round the subscriber is back long before the publisher.
        publisher.gate.open = round % 3 > 0;
        world.start();
        await pass(round % 3 > 0 ? 0 : 40_000);
        publisher.gate.open = true;
        await pass(12_000);
      }
      assert.deepEqual([seen, gaps], [sent, []]);
    },
  );
}

test(
  "A subscriber that was away before its first Object gets what it missed, and nothing older",
  async (world, run, pass) => {
    const [publisher, viewer] = [await world.client(), await world.client()];
    const writer = await run(publisher.publish("room", "chat"));
    writer.write(encode("old"));
    await pass();
    const seen = collect(await run(viewer.subscribe("room", "chat")));
    viewer.cut();
    for (const text of ["a", "b", "c"]) {
      writer.write(encode(text));
      writer.nextGroup();
    }
    await pass();
    viewer.gate.open = true;
    await pass(6000);
    assert.deepEqual(seen, ["a", "b", "c"]);
  },
);

test("Datagrams keep their IDs across sessions, and are not sent again", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("game", "state"));
  const seen = collect(await run(viewer.subscribe("game", "state")), ({ object }) => object);
  const send = () => writer.write(encode("x"), { subgroup: "datagram" });
  send();
  await pass();
  await world.stop();
  send();
  world.start();
  await pass(6000);
  send();
  await pass(6000);
  assert.deepEqual(seen, [0, 2]);
});

test(
  "A pause, an announcement and discovery go on in a new session, and a withdrawn one does not",
  async (world, run, pass) => {
    const [publisher, viewer] = [await world.client(), await world.client()];
    const events = collect(
      viewer.namespaces(),
      ({ namespace, announced }) => `${announced ? "+" : "-"}${namespace}`,
    );
    const writer = await run(publisher.publish("room", "chat"));
    await run(publisher.announce("kept"));
    (await run(publisher.announce("dropped")))();
    const reader = await run(viewer.subscribe("room", "chat"));
    const seen = collect(reader);
    await run(reader.update({ paused: true }));
    await pass();
    events.length = 0;
    await world.stop();
    world.start();
    await pass(6000);
    writer.write(encode("unseen"));
    await pass();
    assert.deepEqual([
      events.filter((event) => !event.includes("room")),
      seen,
    ], [["-kept", "+kept"], []]);
    reader.cancel();
    assert.equal((await reader.ended).reason, "cancelled");
  },
);

test("A subscription that a new session refuses fails alone", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writers = [
    await run(publisher.publish("room", "open")),
    await run(publisher.publish("room", "secret")),
  ];
  const [open, secret] = [
    collect(await run(viewer.subscribe("room", "open"))),
    collect(await run(viewer.subscribe("room", "secret"))),
  ];
  const permit = { sees: () => true, renew: () => Promise.resolve() };
  const refusal = new RequestError(RequestCode.UNAUTHORIZED, "no");
  world.authorizer = {
    follow() {},
    check: ({ message }) => Promise.resolve(message.track.name === "secret" ? refusal : permit),
  };
  viewer.cut();
  viewer.gate.open = true;
  await pass(3000);
  for (const writer of writers) writer.write(encode("hello"));
  await pass();
  assert.deepEqual([open, secret.map(({ code }) => code)], [["hello"], [RequestCode.UNAUTHORIZED]]);
});

test(
  "A request waits for a session, and end waits until what was written is delivered",
  async (world, run, pass) => {
    const publisher = await world.client();
    const writer = await run(publisher.publish("room", "chat", { firstGroup: 4 }));
    await world.stop();
    writer.write(encode("late"));
    let ended = false;
    writer.end().then(() => ended = true);
    const status = publisher.status("room", "nothing").catch(({ code }) => code);
    await pass(3000);
    assert.equal(ended, false);
    world.start();
    assert.equal(await run(status), RequestCode.DOES_NOT_EXIST);
    await pass(3000);
    assert.deepEqual([ended, world.hub.meter.received.objects > 0], [true, true]);
  },
);

test(
  "An expired token is final unless it can be renewed, and what waits then fails",
  async (world, run, pass) => {
    const [plain, renewing] = [await world.client(), await world.client({ renewsToken: true })];
    const writer = await run(plain.publish("room", "chat"));
    for (const client of [plain, renewing]) {
      client.cut(SessionCode.EXPIRED_AUTH_TOKEN);
      client.gate.open = true;
    }
    await pass(3000);
    assert.deepEqual([(await plain.closed).code, renewing.connected], [SessionCode.EXPIRED_AUTH_TOKEN, true]);
    await assert.rejects(writer.ready(), /none will follow/);
    assert.throws(() => writer.write(encode("x")), /has ended/);
  },
);

/** An authorizer that answers with what `refusalOf` gives for the request's message, if anything. */
function refusing(refusalOf) {
  const permit = { sees: () => true, renew: () => Promise.resolve() };
  return { follow() {}, check: ({ message }) => Promise.resolve(refusalOf(message) ?? permit) };
}

test("A request made after GOAWAY gets the next session's answer", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("room", "chat", { firstGroup: 4 }));
  writer.write(encode("old"));
  viewer.gate.open = false;
  viewer.gate.session.sendGoAway();
  await pass();
  const outcomes = Promise.all([
    viewer.subscribe("room", "chat").then(({ largest }) => largest),
    viewer.subscribe("room", "nothing").catch(({ code }) => code),
    viewer.announce(".session").catch(({ name }) => name),
    viewer.publish("room", "own", { priority: 256 }).catch(({ name }) => name),
  ]);
  await pass(1000);
  viewer.gate.open = true;
  assert.deepEqual(await run(outcomes), [
    { group: 4, object: 0 },
    RequestCode.DOES_NOT_EXIST,
    "RangeError",
    "RangeError",
  ]);
});

test("After close every request rejects, and an unread subscription ends", async (world, run) => {
  const client = await world.client();
  await run(client.publish("room", "chat"));
  const reader = await run(client.subscribe("room", "chat"));
  await world.stop();
  const requests = () => [client.subscribe("a", "b"), client.publish("a", "b"), client.announce("a")];
  const waiting = Promise.allSettled(requests());
  await run(client.close());
  const outcomes = [...await run(waiting), ...await run(Promise.allSettled(requests()))];
  assert.deepEqual(outcomes.map(({ status }) => status), Array(6).fill("rejected"));
  assert.equal((await run(reader.ended)).reason, "no new session");
});

test("An announcement that a new session refuses fails alone", async (world, run, pass) => {
  const told = [];
  const [publisher, viewer] = [
    await world.client(),
    await world.client({ notify: (text) => told.push(text) }),
  ];
  const writer = await run(publisher.publish("room", "chat"));
  await run(viewer.announce("mine"));
  const seen = collect(await run(viewer.subscribe("room", "chat")));
  const refusal = new RequestError(RequestCode.UNAUTHORIZED, "no");
  world.authorizer = refusing(({ kind }) => kind === "PUBLISH_NAMESPACE" ? refusal : undefined);
  viewer.cut();
  viewer.gate.open = true;
  await pass(20_000);
  writer.write(encode("hello"));
  await pass();
  assert.deepEqual(seen, ["hello"]);
  assert.match(told.join("\n"), /refused an announcement: no/);
});

test("A reliable subscription throws if it ends before its track", async (world, run, pass) => {
  const [publisher, banned, viewer] = [await world.client(), await world.client(), await world.client()];
  await run(publisher.publish("room", "chat"));
  const read = async (client) =>
    collect(await run(client.subscribe("room", "chat", { delivery: "reliable" })));
  const seen = [await read(banned), await read(viewer)];
  banned.cut(SessionCode.UNAUTHORIZED);
  await pass();
  publisher.cut();
  await pass(10_000);
  assert.deepEqual(seen.map(([error]) => error instanceof DeliveryError), [true, true]);
});

test("What passes during a pause is not fetched by a new session", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("room", "chat"));
  const reader = await run(viewer.subscribe("room", "chat"));
  const seen = collect(reader);
  const send = (text) => {
    writer.nextGroup();
    writer.write(encode(text));
    return pass();
  };
  await send("before");
  await run(reader.update({ paused: true }));
  await send("unseen");
  await send("unseen");
  viewer.cut();
  viewer.gate.open = true;
  await pass(3000);
  await run(reader.update({ paused: false }));
  await send("after");
  await pass(3000);
  assert.deepEqual(seen, ["before", "after"]);
});

test("A session that is lost while it fetches leaves the rest to the next", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("room", "chat"));
  const seen = collect(await run(viewer.subscribe("room", "chat", { delivery: "reliable" })));
  viewer.cut();
  for (const text of ["a", "b", "c"]) {
    writer.nextGroup();
    writer.write(encode(text));
    if (text !== "a") continue;
    viewer.gate.open = true;
    await pass(3000);
    viewer.cut();
  }
  await pass();
  world.authorizer = refusing(({ kind }) => {
    if (kind !== "FETCH") return;
    world.authorizer = undefined;
    viewer.gate.link.server.close(SessionCode.INTERNAL_ERROR, "cut");
  });
  viewer.gate.open = true;
  await pass(20_000);
  assert.deepEqual([seen, world.authorizer], [["a", "b", "c"], undefined]);
});

/** A track of a publisher whose link has just died without a close, and what a subscriber sees of it. */
async function severed(world, run) {
  await world.stop();
  world.start({ publisherGrace: 60_000 });
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("room", "chat"));
  const seen = collect(await run(viewer.subscribe("room", "chat", { delivery: "reliable" })));
  writer.write(encode("first"));
  await world.clock.advance(100);
  publisher.gate.link.sever();
  return { writer, seen };
}

test("A track whose end is lost with its session is ended on the next", async (world, run, pass) => {
  const { writer, seen } = await severed(world, run);
  writer.write(encode("last"));
  await run(writer.end());
  await pass(20_000);
  assert.deepEqual(seen, ["first", "last"]);
});

test(
  "Groups that were written to a dead link can be fetched from the next session",
  async (world, run, pass) => {
    const { writer, seen } = await severed(world, run);
    const sent = Array.from({ length: 10 }, (_, index) => String(index));
    for (const text of sent) {
      writer.nextGroup();
      writer.write(encode(text));
      await pass(1000);
    }
    await pass(20_000);
    assert.deepEqual(seen, ["first", ...sent]);
  },
);

test("A gap that shows just before a new session takes over is reported", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.session.publish("room", "chat", { firstGroup: 1 }));
  const gaps = [];
  const seen = collect(await run(viewer.subscribe("room", "chat", { onGap: (gap) => gaps.push(gap) })));
  writer.write(encode("a"));
  writer.skip(1);
  writer.write(encode("b"));
  await pass();
  viewer.gate.session.sendGoAway();
  await pass();
  writer.write(encode("c"));
  await pass(10_000);
  const lost = { group: 1, object: 1 };
  assert.deepEqual([seen, gaps.map(({ start, end }) => [start, end])], [["a", "b", "c"], [[lost, lost]]]);
});

test("What a publisher no longer keeps is unknown to a FETCH, and not absent", async (world, run, pass) => {
  const publisher = await world.client();
  const writer = await run(publisher.publish("room", "chat", { firstGroup: 1 }));
  for (const text of ["a", "b", "c", "d"]) {
    writer.nextGroup();
    writer.write(encode(text));
    await pass(25_000);
  }
  await world.stop();
  world.start();
  await pass(6000);
  const viewer = await world.client();
  const fetched = async (group) => {
    const items = collect(
      await run(viewer.fetch("room", "chat", { from: { group, object: 0 } })),
      (item) => item.missing ?? item.group,
    );
    await pass(5000);
    return items;
  };
  assert.deepEqual([await fetched(1), await fetched(3)], [["unknown", 4], [3, 4]]);
});

test("A Group that is too large to send again goes on in a new session", async (world, run, pass) => {
  const [publisher, viewer] = [await world.client(), await world.client()];
  const writer = await run(publisher.publish("room", "feed"));
  for (let count = 0; count < 17; count++) {
    writer.write(new Uint8Array(4 * 2 ** 20));
    await run(writer.ready());
  }
  await pass();
  const seen = collect(await run(viewer.subscribe("room", "feed")), ({ object }) => object);
  publisher.gate.session.sendGoAway();
  await pass(5000);
  writer.write(encode("next"));
  await run(writer.end());
  await pass(5000);
  assert.deepEqual(seen, [17]);
});

for (const store of [undefined, { largest: { group: 7, object: 0 }, read: () => [] }]) {
  test(
    `A track ${store ? "with" : "without"} a store whose Group IDs jump does not start over in a new session`,
    async (world, run, pass) => {
      await world.stop();
      world.start({ publisherGrace: 60_000 });
      const [publisher, viewer] = [await world.client(), await world.client()];
      const writer = await run(publisher.publish("room", "chat", { store, firstGroup: 100 }));
      const seen = collect(await run(viewer.subscribe("room", "chat", { delivery: "reliable" })));
      for (const group of [100, 200, 300]) {
        writer.nextGroup(group);
        writer.write(encode(`${group}a`));
        await pass();
        if (group === 200) publisher.cut();
        else publisher.gate.session.sendGoAway();
        publisher.gate.open = true;
        await pass(5000);
        writer.write(encode(`${group}b`));
        await pass();
      }
      assert.deepEqual(seen, ["100a", "100b", "200a", "200b", "300a", "300b"]);
    },
  );
}

Deno.test("A JWT is renewed shortly before it expires, and any other token is left alone", () => {
  const jwt = (claims) => `e30.${btoa(JSON.stringify(claims)).replaceAll("=", "")}.x`;
  const tokens = [
    jwt({ exp: 3600 }),
    jwt({ exp: 30 }),
    jwt({ exp: 0.3 }),
    jwt({ exp: -5 }),
    jwt({}),
    "opaque",
  ];
  assert.deepEqual(tokens.map((token) => renewalDelay(token, 0)), [
    3_570_000,
    20_000,
    1000,
    undefined,
    undefined,
    undefined,
  ]);
});
