import assert from "node:assert/strict";
import { DoneCode, encodePairs, Property, Status } from "../../lib/wire/mod.ts";
import { burst, doneCode, range } from "../hub/delivery/shaping.ts";
import { TO_QUINN } from "../support/network/link.ts";
import { onMesh } from "./mesh.ts";

const TRACK = "live/video";
const shapes = ({ streams }) => streams.map(({ header, ids, end }) => [header.endsGroup, ids, end]);

/** Tests a chain of relays on these engines. The publisher is at the first, and the viewers at the last. */
function chainTest(name, engines, body) {
  Deno.test(`${name}, through ${engines.join(" and ")}`, () =>
    onMesh(false, async (mesh) => {
      const relays = engines.map((engine, index) => {
        const upstream = index > 0 ? `moqt://relay${index - 1}` : undefined;
        const relay = mesh.relay(`relay${index}`, { upstream, clientProfiles: ["reliable"] });
        return Object.assign(relay, { port: engine === "quinn" ? TO_QUINN : {} });
      });
      const cast = async (setup) => [
        await mesh.settled(relays[0].peer(setup).publish(TRACK)),
        await mesh.settled(relays.at(-1).peer().subscribe(TRACK), 200),
        await mesh.settled(relays.at(-1).peer({ path: "/?profile=reliable" }).subscribe(TRACK), 200),
      ];
      await body(mesh, cast, relays);
    }));
}

chainTest(
  "the publisher's bit and FIN arrive as they were",
  ["quinn", "quinn", "quinn"],
  async (mesh, cast) => {
    const [publisher, viewer] = await cast();
    publisher.subgroup(0).objects(0, 1).fin();
    await mesh.settled(publisher.subgroup(0, { subgroup: 1, endsGroup: true }).objects(2).fin());
    assert.deepEqual(shapes(viewer), [[false, [0, 1], "fin"], [true, [2], "fin"]]);
  },
);

for (const engines of [["deno", "quinn"], ["quinn", "deno"]]) {
  chainTest("the publisher's bit arrives as a status", engines, async (mesh, cast) => {
    const [publisher, viewer] = await cast();
    await mesh.settled(publisher.subgroup(0, { endsGroup: true }).objects(0, 1).fin());
    assert.deepEqual(shapes(viewer), [[false, [0, 1, 2], "fin"]]);
  });
}

for (const engines of [["quinn", "quinn"], ["deno", "quinn"]]) {
  chainTest("a Deno client's cut never arrives as a FIN", engines, async (mesh, cast) => {
    const [publisher, viewer] = await cast({ implementation: "sluice/1" });
    await mesh.settled(publisher.subgroup(0).objects(0, 1).fin());
    publisher.subgroup(0, { first: false }).objects(2).fin();
    await mesh.settled(undefined);
    publisher.subgroup(1).objects(0).object(1, { status: Status.END_OF_GROUP }).fin();
    await mesh.settled(undefined, 200);
    assert.deepEqual(shapes(viewer), [[false, [0, 1, 2], "reset"], [false, [0, 1], "fin"]]);
  });
}

chainTest(
  "a FIN that proves nothing is not taken for a loss",
  ["deno", "quinn", "deno"],
  async (mesh, cast) => {
    const [publisher, , reliable] = await cast();
    for (const group of range(0, 3)) await mesh.settled(publisher.subgroup(group).objects(0, 1).fin(), 3000);
    await mesh.settled(publisher.done(), 500);
    assert.deepEqual([reliable.locations.length, doneCode(reliable)], [6, DoneCode.TRACK_ENDED]);
  },
);

chainTest(
  "a Subgroup for each Object holds no stream until its Group ends",
  ["deno", "quinn"],
  async (mesh, cast) => {
    const [publisher, viewer] = await cast();
    for (const id of range(0, 3)) {
      await mesh.settled(
        publisher.subgroup(0, { subgroup: id }).objects(id).fin(),
      );
    }
    assert.deepEqual(viewer.streams.map(({ end }) => end), ["fin", "fin", undefined]);
  },
);

for (const [when, after] of [["before", 100], ["after", 1500]]) {
  chainTest(`a reset ${when} the header ends no track`, ["quinn", "deno"], async (mesh, cast, [origin]) => {
    const [publisher, viewer] = await cast();
    const [link] = origin.relayLinks;
    const properties = encodePairs([{ type: Property.SUBGROUP_DELIVERY_TIMEOUT, value: after }]);
    const stream = publisher.subgroup(0, { hasProperties: true, endsGroup: true });
    link.rate = 2000;
    burst(stream.object(0, { payload: Uint8Array.of(1), properties }), range(1, 20)).fin();
    await mesh.settled(undefined, 3000);
    link.rate = Infinity;
    publisher.subgroup(1, { endsGroup: true }).objects(0).fin();
    await mesh.settled(publisher.done(), 500);
    const statuses = viewer.streams.map(({ header, objects }) => [header.group, objects.at(-1).body.status]);
    assert.deepEqual(statuses, [...after > 100 ? [[0, Status.NORMAL]] : [], [1, Status.END_OF_GROUP]]);
    assert.equal(doneCode(viewer), DoneCode.TRACK_ENDED);
  });
}
