import assert from "node:assert/strict";
import * as fc from "fast-check";
import { openClient, publishReconnecting, SessionSeries } from "../../lib/client/mod.ts";
import { shippedProfile } from "../../lib/shape/shipped.ts";
import { RequestCode } from "../../lib/wire/mod.ts";
import { onMesh, received } from "./mesh.ts";

const TICK_MS = 200;

/** How long a severed link takes to be noticed and made good. What a node held in that time goes with it. */
const REPAIR_MS = 6000;

const PLACES = ["a", "b", "home", "edge"];
const place = fc.constantFrom(...PLACES);
const step = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields });
const steps = fc.array(
  fc.tuple(
    fc.oneof(
      step("watch", { place, track: fc.constantFrom("live/steady", "live/brief"), waits: fc.boolean() }),
      step("ask", { place, what: fc.constantFrom("fetch", "status", "discover") }),
      step("publish", { place, announces: fc.boolean() }),
      step("leave", { who: fc.nat(9), silently: fc.boolean() }),
      step("sever", { place: fc.constantFrom("a", "b", "home") }),
      step("drain", { place: fc.constantFrom("a", "b") }),
    ),
    fc.constantFrom(0, 1, 4, 60, 600, 2500),
  ),
  { maxLength: 14, size: "max" },
);

/** Three nodes, of which `home` never drains, and an edge of that. A publisher reconnects between the others. */
async function run(mesh, script) {
  const { clock, relays } = mesh;
  const profile = shippedProfile("reliable");
  const start = (name) =>
    mesh.relay(name, { profile, ...name === "edge" ? { upstream: "moqt://home" } : { clustered: true } });
  PLACES.forEach(start);
  const dial = (url) => openClient(relays.get(url.host).link().client, { clock, url });
  const url = new URL("moqt://a");
  const reconnecting = new SessionSeries(await clock.run(dial(url)), { clock, url, dial });
  const [writer] = await clock.run(publishReconnecting(reconnecting, "live", [{ name: "steady" }]));
  const viewers = await mesh.settled(
    ["home", "edge"].map((at) => relays.get(at).peer().subscribe("live/steady")),
  );

  let count = 0;
  const brief = new Set();
  const tick = () => {
    const group = count;
    writer.write(Uint8Array.of(count++));
    if (count % 5 === 0) writer.nextGroup();
    for (const each of brief) if (!each.peer.closed) each.subgroup(group).objects(0).fin();
    ticker = clock.after(TICK_MS, tick);
  };
  let ticker = clock.after(0, tick);

  const visitors = [];
  const visit = (at) => {
    const peer = relays.get(at).peer();
    visitors.push({ peer, link: mesh.links.at(-1) });
    return peer;
  };
  let severedAt = -Infinity;
  const acts = {
    watch: ({ place, track, waits }) =>
      visit(place).subscribe(track, waits ? { rendezvousTimeout: 9000 } : {}),
    ask: ({ place, what }) => visit(place)[what](what === "discover" ? "live" : "live/steady"),
    publish({ place, announces }) {
      const peer = visit(place);
      peer.onRequest = (request) => {
        const [{ kind, track }] = request.messages;
        if (kind === "SUBSCRIBE" && track.name === "brief") request.accept(), brief.add(request);
        else request.refuse(RequestCode.DOES_NOT_EXIST);
      };
      if (announces) peer.announce("live");
      else brief.add(peer.publish("live/brief"));
    },
    leave({ who, silently }) {
      const [visitor] = visitors.splice(who % (visitors.length || 1), 1);
      for (const each of brief) if (each.peer === visitor?.peer) brief.delete(each);
      if (silently) visitor?.link.sever();
      else visitor?.peer.close();
    },
    sever({ place }) {
      relays.get(place).sever();
      severedAt = clock.now();
    },
    async drain({ place }) {
      await clock.advance(Math.max(0, severedAt + REPAIR_MS - clock.now()));
      const successors = () => [place === "a" ? "moqt://b" : "moqt://a"];
      await clock.run(relays.get(place).drain({ timeout: 4000, successors }));
      start(place);
    },
  };
  for (const [action, pause] of script) {
    await acts[action.kind](action);
    await clock.advance(pause);
  }
  await clock.advance(Math.max(500, severedAt + REPAIR_MS - clock.now()));
  ticker.cancel();
  await clock.advance(2000);

  for (const viewer of viewers) {
    const got = received(viewer);
    const first = parseInt(got[0]);
    const all = Array.from({ length: count }, (_, index) => `${first + Math.floor(index / 5)}/${index % 5}`);
    assert.deepEqual({
      missing: all.filter((each) => !got.includes(each)),
      count: got.length,
      kinds: viewer.kinds,
    }, {
      missing: [],
      count,
      kinds: ["SUBSCRIBE_OK"],
    });
  }
  await clock.run(reconnecting.close());
}

Deno.test("whatever else comes and goes, steady subscribers lose nothing and all is let go", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.boolean(),
      steps,
      fc.constantFrom(0.01, 0.3, 0.6, 0.99),
      (resets, script, jitter) => onMesh(resets, (mesh) => run(mesh, script), jitter),
    ),
    { seed: 22, numRuns: 150 },
  );
});
