import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { openClient, publishReconnecting, ReconnectingReader, SessionSeries } from "../../lib/client/mod.ts";
import { Hub } from "../../lib/hub/mod.ts";
import type { Session } from "../../lib/session/mod.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { SessionCode } from "../../lib/wire/mod.ts";

/** The relays `a` and `b`, which know nothing of each other, and a track of numbers that begins on `a`. */
async function stage(draft = 22) {
  const clock = new VirtualClock();
  const hubs = new Map(["a", "b"].map((name) => [name, new Hub({ clock })]));
  const reconnect = async () => {
    const served: Session[] = [];
    const dialled: string[] = [];
    const dial = (url: URL) => {
      dialled.push(url.host);
      const hub = hubs.get(url.host);
      if (!hub) return Promise.reject(new Error("no answer"));
      const link = memoryLink(clock, { protocol: `moqt-${draft}`, resets: false });
      hub.open(link.server).then((session) => {
        if (session) served.unshift(hub.attach(session, { profile: UNSHAPED }).session);
      });
      return openClient(link.client, { clock, url });
    };
    const url = new URL("moqt://a");
    return {
      reconnecting: new SessionSeries(await clock.run(dial(url)), { clock, url, dial }),
      served,
      dialled,
    };
  };
  const [pub, sub] = [await reconnect(), await reconnect()];
  const writer = (await clock.run(publishReconnecting(pub.reconnecting, "live", [{ name: "t" }])))[0]!;
  const received = Array.fromAsync(
    new ReconnectingReader(sub.reconnecting, {
      namespace: "live",
      name: "t",
      subscribe: (client) =>
        client.subscribe("live", "t", { start: "current-group", ordered: true, wait: 60_000 }),
    }),
  );
  await clock.advance(50);

  /** Sends ten Objects a second in Groups of five, and asserts that each came once, under its first IDs. */
  async function play(count: number) {
    await clock.run((async () => {
      for (let at = 0; at < count; at++) {
        if (at % 5 === 0) writer.nextGroup();
        writer.write(Buffer.from(`${Math.floor(at / 5)}:${at % 5}`));
        await writer.ready();
        await new Promise<void>((resolve) => clock.after(100, resolve));
      }
      await writer.end();
    })());
    const objects = await clock.run(received);
    const expected = Array.from({ length: count }, (_, at) => `${Math.floor(at / 5)}:${at % 5}`);
    assert.deepEqual(objects.map(({ payload }) => Buffer.from(payload).toString()), expected);
    const first = Number(objects[0]!.group);
    assert.deepEqual(objects.map(({ group, object }) => `${Number(group) - first}:${object}`), expected);
  }
  return { clock, hubs, pub, sub, play };
}

Deno.test("on GOAWAY no Object is lost or repeated, whichever end moves first and wherever to", async () => {
  const moment = fc.integer({ min: 0, max: 1500 });
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(18, 22),
      fc.constantFrom("", "moqt://b"),
      fc.tuple(moment, moment),
      async (draft, uri, moments) => {
        const { clock, pub, sub, play } = await stage(draft);
        [pub, sub].forEach(({ served }, at) =>
          clock.after(moments[at]!, () => served[0]!.sendGoAway({ uri }))
        );
        await play(45);
        for (const { dialled, served } of [pub, sub]) {
          assert.deepEqual(dialled, ["a", uri ? "b" : "a"]);
          assert.equal((await clock.run(served[1]!.closed)).code, SessionCode.NO_ERROR);
        }
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

Deno.test("a subscriber that is cut off fetches what it missed", async () => {
  const { clock, hubs, sub, play } = await stage();
  const hub = hubs.get("a")!;
  clock.after(750, () => hubs.delete("a") && sub.served[0]!.close());
  clock.after(2000, () => hubs.set("a", hub));
  await play(60);
  assert.ok(sub.dialled.length > 3);
});

Deno.test("a publisher that can wait loses nothing while the relay restarts", async () => {
  const { clock, hubs, play } = await stage();
  clock.after(750, () => {
    hubs.get("a")!.close();
    hubs.delete("a");
  });
  clock.after(2000, () => hubs.set("a", new Hub({ clock })));
  await play(80);
});

Deno.test("a GOAWAY that names a dead relay leaves the old session in use, and then the first URL", async () => {
  const { clock, pub, sub, play } = await stage();
  clock.after(500, () => sub.served[0]!.sendGoAway({ uri: "moqt://dead", timeout: 1000 }));
  await play(120);
  assert.match(sub.dialled.join(" "), /^a (dead )+a$/);
  assert.deepEqual(pub.dialled, ["a"]);
});

Deno.test("a GOAWAY that meets a new session is followed too", async () => {
  const { clock, hubs, pub } = await stage();
  const draining = hubs.get("b")!;
  const attach = draining.attach.bind(draining);
  draining.attach = (session, options) => {
    session.sendGoAway({ uri: "moqt://c" });
    return attach(session, options);
  };
  hubs.set("c", new Hub({ clock }));
  pub.served[0]!.sendGoAway({ uri: "moqt://b" });
  await clock.advance(10_000);
  assert.deepEqual(pub.dialled, ["a", "b", "c"]);
});

Deno.test("a relay that closes each session at once is dialled ever more slowly", async () => {
  const { clock, pub } = await stage();
  for (let step = 0; step < 200; step++) {
    pub.served[0]!.close();
    await clock.advance(100);
  }
  assert.ok(pub.dialled.length > 4 && pub.dialled.length < 16, `${pub.dialled.length} attempts`);
});

Deno.test("a session that is closed as unauthorized is not replaced", async () => {
  const { clock, pub } = await stage();
  pub.served[0]!.close(SessionCode.UNAUTHORIZED);
  assert.equal((await clock.run(pub.reconnecting.closed)).code, SessionCode.UNAUTHORIZED);
  assert.deepEqual(pub.dialled, ["a"]);
});

Deno.test("a relay that comes back and turns the client away ends the reconnecting", async () => {
  const { clock, hubs, pub, sub } = await stage();
  const hub = hubs.get("a")!;
  hub.attach = (session) => (session.close(SessionCode.EXPIRED_AUTH_TOKEN), { session });
  pub.served[0]!.close();
  assert.equal((await clock.run(pub.reconnecting.closed)).code, SessionCode.EXPIRED_AUTH_TOKEN);
  assert.deepEqual(pub.dialled, ["a", "a"]);
  await clock.run(sub.reconnecting.close());
});
