import assert from "node:assert/strict";
import * as fc from "fast-check";
import { UNSHAPED } from "../../../lib/shape/mod.ts";
import { DoneCode } from "../../../lib/wire/mod.ts";
import { TO_QUINN } from "../../support/network/link.ts";
import { Rig } from "../../support/rig.ts";
import { assertStrictEndings } from "../../support/strict_receiver.ts";
import { doneCode, lastPeer, recorder, shapeClass } from "./shaping.ts";

const oneOf = fc.constantFrom;

const classes = fc.record({
  bucket: oneOf("link", "link", undefined),
  rank: fc.nat(2),
  weight: oneOf(1, 3),
  delay: oneOf(0, 0, 30, 700),
  jitter: oneOf(undefined, undefined, 40, 900),
  loss: oneOf(undefined, undefined, 0.1, 0.5, 1),
  match: oneOf(undefined, { every: 2 }, { kinds: ["datagram"] }),
  queue: fc.record({
    overflow: oneOf("shed", "reliable", "drop-tail", "reset"),
    maxObjects: oneOf(1, 4, 256),
    maxBytes: oneOf(1500, 2 ** 20),
    maxHold: oneOf(100, 1000),
    resumeAfter: oneOf(0, 300, 5000),
  }),
});

const profiles = fc.record({
  seed: fc.nat(),
  discipline: oneOf("fifo", "strict", "weighted"),
  buckets: fc.tuple(fc.record({
    name: fc.constant("link"),
    rate: oneOf(3000, 20_000, 1e6),
    burst: oneOf(500, 5000),
    steps: oneOf([], [{ at: 300, rate: 0 }, { at: 1500, rate: 20_000 }]),
  })),
  classes: fc.array(classes, { minLength: 1, maxLength: 3 })
    .map((all) => all.map((fields, index) => shapeClass(`class ${index}`, fields))),
}).map((fields) => ({ ...UNSHAPED, ...fields }));

const steps = fc.record({
  action: oneOf(
    ..."objects objects objects objects objects datagram group group fin reset pause resume resume stall read"
      .split(" "),
  ),
  subgroup: fc.nat(1),
  count: fc.integer({ min: 1, max: 12 }),
  wait: oneOf(0, 0, 10, 150, 600),
});

const scenarios = fc.record({
  profile: profiles,
  link: oneOf({ resets: false }, { resets: true }, TO_QUINN),
  publisherSetup: oneOf({}, {}, { implementation: "sluice/1", dialler: { resets: false } }),
  toRelay: oneOf(false, false, true),
  cacheSize: oneOf(40_000, 2 ** 24),
  params: fc.record({
    objectTimeout: oneOf(0, 0, 400),
    subgroupTimeout: oneOf(0, 0, 400),
    descending: fc.boolean(),
  }),
  script: fc.array(steps, { minLength: 5, maxLength: 30, size: "max" }),
  teardown: oneOf("done", "done", "cancel", "publisher gone", "subscriber gone"),
});

const payloadOf = (group, id) => `${group}/${id}`.padEnd(10 + id * 397 % 1100, ".");

/** Plays a script, and returns the Subgroup that each Location was published in. */
async function play(rig, { publisher, subscriber, script, check }) {
  const [published, streams, opened] = [new Map(), new Map(), new Set()];
  let [group, id] = [0, 0];
  const end = (subgroup, how) => {
    streams.get(subgroup)?.[how]();
    streams.delete(subgroup);
  };
  const endGroup = () => [0, 1].forEach((subgroup) => end(subgroup, "fin"));
  const finished = new Set();
  const actions = {
    objects({ subgroup, count }) {
      const key = `${group}/${subgroup}`;
      if (finished.has(key)) return;
      if (!streams.has(subgroup)) {
        streams.set(subgroup, publisher.subgroup(group, { subgroup, first: !opened.has(key) }));
      }
      opened.add(key);
      for (const last = id + count; id < last; id++) {
        published.set(`${group}/${id}`, subgroup);
        streams.get(subgroup).object(id, payloadOf(group, id));
      }
    },
    datagram() {
      published.set(`${group}/${id}`, "datagram");
      publisher.datagram({ group, object: id }, payloadOf(group, id++));
    },
    group() {
      endGroup();
      [group, id] = [group + 1, 0];
    },
    fin({ subgroup }) {
      finished.add(`${group}/${subgroup}`);
      end(subgroup, "fin");
    },
    reset: ({ subgroup }) => end(subgroup, "reset"),
    pause: () => subscriber.update({ forward: false }),
    resume: () => subscriber.update({ forward: true }),
    stall: () => subscriber.peer.stopReading(),
    read: () => subscriber.peer.resumeReading(),
  };
  for (const step of script) {
    actions[step.action](step);
    await rig.settle(step.wait);
    check();
  }
  endGroup();
  subscriber.peer.resumeReading();
  return published;
}

function received({ streams, datagrams }) {
  return [
    ...streams.flatMap(({ header: { group, subgroup }, objects }) =>
      objects.map(({ id, body }) => ({ group, subgroup, id, body }))
    ),
    ...datagrams.map(({ group, object, body }) => ({ group, subgroup: "datagram", id: object, body })),
  ];
}

const idsIn = (published) => (group, subgroup) =>
  [...published].filter(([at, where]) => where === subgroup && at.startsWith(`${group}/`))
    .map(([at]) => Number(at.split("/")[1]));

async function run({ profile, link, publisherSetup, toRelay, cacheSize, params, script, teardown }) {
  const rig = new Rig({ ...link, cache: { size: cacheSize } });
  const observer = recorder();
  const [publisher, subscriber] = [
    await rig.publisher({}, { resets: true, dialler: {}, ...publisherSetup }),
    await rig.subscriber(params, { profile, observer, ...toRelay && { implementation: "sluice-relay" } }),
  ];
  const { session, sendLoop: { scheduler: { stats } } } = lastPeer(rig);
  const total = (figure) => [...stats].reduce((sum, [, row]) => sum + row[figure].objects, 0);
  const check = () => {
    for (const [name, { offered, delivered, dropped, queued }] of stats) {
      const drops = observer.drops.filter(({ shapeClass }) => shapeClass === name);
      const bytes = drops.reduce((sum, { bytes }) => sum + bytes, 0);
      assert.deepEqual({ objects: drops.length, bytes }, dropped);
      for (const unit of ["objects", "bytes"]) {
        assert.equal(offered[unit], delivered[unit] + dropped[unit] + queued[unit]);
        assert.ok(queued[unit] >= 0);
      }
    }
  };
  const published = await play(rig, { publisher, subscriber, script, check });
  if (teardown === "done") publisher.done();
  else if (teardown === "cancel") subscriber.cancel();
  else (teardown === "publisher gone" ? publisher : subscriber).peer.close();
  await rig.settle(45_000);
  check();
  assert.equal(total("queued"), 0);
  assert.ok(total("offered") <= published.size);

  const objects = received(subscriber);
  for (const { group, subgroup, id, body } of objects) {
    assert.equal(subgroup, published.get(`${group}/${id}`));
    assert.equal(new TextDecoder().decode(body.payload), payloadOf(group, id));
  }
  assert.equal(new Set(objects.map(({ group, id }) => `${group}/${id}`)).size, objects.length);
  assert.ok(objects.length <= total("delivered"));
  // A Sluice relay is passed on a FIN that proved nothing, with a mark that says so.
  const cuts = toRelay && publisherSetup.dialler?.resets === false;
  if (link.resets && !cuts) assertStrictEndings(subscriber.streams, idsIn(published));
  const reports = [...observer.drops, ...observer.holds];
  for (const { group, subgroup = "datagram", object } of reports) {
    assert.equal(subgroup, published.get(`${group}/${object}`));
  }
  assert.equal(new Set(reports.map(({ group, object }) => `${group}/${object}`)).size, reports.length);
  const dropped = new Set(observer.drops.map(({ group, object }) => `${group}/${object}`));
  assert.ok(objects.every(({ group, id }) => !dropped.has(`${group}/${id}`)));
  assert.equal(observer.ends, Number(!session.isOpen));
  if (teardown !== "subscriber gone") assert.equal(subscriber.peer.closed, undefined);
  if (teardown === "done" || teardown === "publisher gone") {
    assert.notEqual(doneCode(subscriber), undefined);
    // A reset takes with it what was handed to the transport and not yet read.
    const clear = subscriber.peer.streams.every(({ end }) => end === "fin");
    if (clear && doneCode(subscriber) !== DoneCode.TOO_FAR_BEHIND) {
      assert.equal(objects.length, total("delivered"));
    }
  }
  await rig.drain();
}

Deno.test("under any profile and traffic, Objects arrive right and once, and the figures add up and match the reported drops", async () => {
  await fc.assert(fc.asyncProperty(scenarios, run), { seed: 22, numRuns: 250 });
});
