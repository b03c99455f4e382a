import assert from "node:assert/strict";
import * as fc from "fast-check";
import { add, DRAFTS, MAX_ID, toId } from "../../lib/wire/mod.ts";
import { rigTest } from "../support/rig.ts";

const NUMBERS = DRAFTS.map(({ number }) => number);

/** Groups of random sizes and contents, all with IDs above 2^53. */
const plans = fc.record({
  first: fc.bigInt(2n ** 53n + 1n, 2n ** 64n - 2n ** 41n).map(toId),
  groups: fc.array(
    fc.record({
      step: fc.constantFrom(1, 2, 2 ** 38),
      subgroup: fc.constantFrom(0, 70, 2n ** 60n),
      payloads: fc.array(fc.uint8Array({ minLength: 1, maxLength: 200 }), { minLength: 2, maxLength: 4 }),
    }),
    { minLength: 4, maxLength: 4 },
  ),
});

const essence = ({ group, object, subgroup, payload }) => [group, object, subgroup, [...payload]];

async function collect(reader) {
  return (await Array.fromAsync(reader)).map(essence);
}

/** A client's track, which is written one Group at a time. */
async function publish(rig, client, name, { first, groups }, onDemand) {
  const writer = await rig.clock.run(client.publish("live", name, { firstGroup: first, onDemand }));
  const written = [];
  const write = (payload) => {
    const { subgroup } = groups[written.length - 1];
    written.at(-1).push(essence({ ...writer.write(payload, { subgroup }), subgroup, payload }));
  };
  const writeGroup = () => {
    const { step, payloads } = groups[written.length];
    if (written.length > 0) writer.nextGroup(add(written.at(-1)[0][0], step));
    written.push([]);
    payloads.forEach(write);
    return rig.settle();
  };
  return { written, write, writeGroup, end: () => rig.clock.run(writer.end()) };
}

const locationOf = ([group, object]) => ({ group, object });

async function checkFetches(rig, subscriber, name, written) {
  const all = written.flat();
  const cases = [
    [{ from: locationOf(all[1]), to: locationOf(written[1][0]) }, [...written[0].slice(1), written[1][0]]],
    [{ from: locationOf(written[1][0]), to: { group: written[1][0][0], object: MAX_ID } }, written[1]],
    [{ from: locationOf(all[0]), descending: true }, written.toReversed().flat()],
    [{ from: locationOf(all[0]) }, all],
  ];
  for (const [options, expected] of cases) {
    const reader = await rig.clock.run(subscriber.fetch("live", name, options));
    assert.deepEqual(await rig.clock.run(collect(reader)), expected);
    assert.deepEqual(reader.end, options.to ?? locationOf(all.at(-1)));
  }
}

async function checkJoin(rig, subscriber, name, track) {
  const options = { start: "current-group", ordered: true };
  const joined = collect(await rig.clock.run(subscriber.subscribe("live", name, options)));
  await rig.settle();
  track.write(Uint8Array.of(7));
  await track.writeGroup();
  await track.end();
  assert.deepEqual(await rig.clock.run(joined), track.written.slice(-2).flat());
}

for (const from of NUMBERS) {
  for (const to of NUMBERS) {
    rigTest(
      `a draft-${from} publisher reaches a draft-${to} subscriber live, by FETCH and by joining`,
      async (rig) => {
        const [pushed, fetched, joined] = await fc.sample(plans, { seed: from * 100 + to, numRuns: 3 });
        const publisher = await rig.client({ draft: from });
        const [early, late] = [await rig.client({ draft: to }), await rig.client({ draft: to })];
        assert.deepEqual([publisher.draft, early.draft], [from, to]);

        const live = await publish(rig, publisher, "pushed", pushed, false);
        const heard = collect(await rig.clock.run(early.subscribe("live", "pushed", { ordered: true })));
        for (let count = 0; count < 3; count++) await live.writeGroup();
        await checkFetches(rig, late, "pushed", live.written);
        await checkJoin(rig, late, "pushed", live);
        assert.deepEqual(await rig.clock.run(heard), live.written.flat());

        // The relay has seen nothing of these two, so all of their past comes from upstream.
        await rig.clock.run(publisher.announce("live"));
        for (const [name, plan] of Object.entries({ fetched, joined })) {
          const track = await publish(rig, publisher, name, plan, true);
          for (let count = 0; count < 3; count++) await track.writeGroup();
          if (plan === fetched) await checkFetches(rig, late, name, track.written);
          else await checkJoin(rig, late, name, track);
        }
      },
      { resets: (from + to) % 2 === 0 },
    );
  }
}
