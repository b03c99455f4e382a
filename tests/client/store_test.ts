import assert from "node:assert/strict";
import { rigTest } from "../support/rig.ts";

const encode = (text) => new TextEncoder().encode(text);
const show = (item) => item.missing ?? new TextDecoder().decode(item.payload);

/** Two Objects in each of these Groups, whose payloads name their Locations. */
function rowsOf(groups, size = 0) {
  return groups.flatMap((group) =>
    [0, 1].map((object) => ({ group, object, payload: encode(`${group}/${object}`.padEnd(size)) }))
  );
}

const storeOf = (rows, read = () => rows) => ({ largest: rows.at(-1), read });

async function fetched(rig, client, options) {
  const items = await rig.clock.run(client.fetch("live", "chat", options).then(Array.fromAsync.bind(Array)));
  return items.map((item) => show(item).trim());
}

rigTest(
  "FETCH is answered from the store, and from what has been written since, in either order",
  async (rig) => {
    const [publisher, viewer] = [await rig.client(), await rig.client()];
    const store = storeOf(rowsOf([3, 7]));
    const writer = await rig.clock.run(publisher.publish("live", "chat", { store, firstGroup: 9 }));
    assert.deepEqual(await fetched(rig, viewer, { from: { group: 7, object: 1 } }), ["7/1"]);
    writer.write(encode("new"));
    await rig.settle();
    assert.deepEqual(await fetched(rig, viewer, { descending: true }), ["new", "7/0", "7/1", "3/0", "3/1"]);
    assert.deepEqual(await fetched(rig, viewer), ["3/0", "3/1", "7/0", "7/1", "new"]);
  },
);

rigTest(
  "What every cache has dropped comes back from the store, also for a subscription that begins far back",
  async (rig) => {
    const [publisher, viewer] = [await rig.client(), await rig.client()];
    const rows = [];
    const store = {
      async *read() {
        yield* rows;
      },
    };
    const writer = await rig.clock.run(publisher.publish("live", "chat", { store, firstGroup: 1 }));
    for (const text of ["a", "b", "c"]) {
      writer.nextGroup();
      rows.push({ ...writer.write(encode(text)), payload: encode(text) });
      await rig.settle(100_000);
    }
    const reader = await rig.clock.run(
      viewer.subscribe("live", "chat", { start: { groupsBack: 9 }, ordered: true }),
    );
    await rig.clock.run(rig.settle(100).then(() => writer.end()));
    assert.deepEqual((await rig.clock.run(Array.fromAsync(reader))).map(show), ["a", "b", "c"]);
  },
);

rigTest("A store that is larger than memory allows is still read newest Group first", async (rig) => {
  const [publisher, viewer] = [await rig.client(), await rig.client()];
  await rig.clock.run(
    publisher.publish("live", "chat", { store: storeOf(rowsOf([1, 2, 3, 4, 5], 2 ** 21)) }),
  );
  const expected = [5, 4, 3, 2, 1].flatMap((group) => [`${group}/0`, `${group}/1`]);
  assert.deepEqual(await fetched(rig, viewer, { descending: true }), expected);
});

rigTest("A store that never answers leaves its range missing, and not absent", async (rig) => {
  const [publisher, viewer] = [await rig.client(), await rig.client()];
  const rows = rowsOf([3]);
  const read = async function* () {
    yield rows[0];
    await new Promise(() => {});
  };
  await rig.clock.run(publisher.publish("live", "chat", { store: storeOf(rows, read) }));
  assert.deepEqual(await fetched(rig, viewer), ["3/0", "timed-out"]);
});

rigTest("A store that throws leaves the rest of its range unknown", async (rig) => {
  const [publisher, viewer] = [await rig.client(), await rig.client()];
  const rows = rowsOf([3]);
  const read = function* () {
    yield rows[0];
    throw new Error("the disk is gone");
  };
  await rig.clock.run(publisher.publish("live", "chat", { store: storeOf(rows, read) }));
  assert.deepEqual(await fetched(rig, viewer), ["3/0", "unknown"]);
});

rigTest("New Groups must follow those in the store", async (rig) => {
  const publisher = await rig.client();
  const store = storeOf(rowsOf([2 ** 50]));
  await assert.rejects(publisher.publish("live", "chat", { store, firstGroup: 5 }), /must come after/);
  const writer = await rig.clock.run(publisher.publish("live", "chat", { store }));
  assert.deepEqual(writer.write(encode("x")), { group: 2 ** 50 + 1, object: 0 });
});

rigTest("A reliable subscription that begins in the past gets that past from a quiet track", async (rig) => {
  const [publisher, viewer] = [await rig.client(), await rig.client()];
  const store = storeOf(rowsOf([3, 7]));
  const writer = await rig.clock.run(publisher.publish("live", "chat", { store, firstGroup: 9 }));
  const start = { group: 3, object: 1 };
  const reader = await rig.clock.run(viewer.subscribe("live", "chat", { start, delivery: "reliable" }));
  const seen = [];
  const reading = Array.fromAsync(reader, (object) => seen.push(show(object)));
  await rig.settle(1000);
  assert.deepEqual(seen, ["3/1", "7/0", "7/1"]);
  writer.write(encode("new"));
  await rig.settle(1000);
  await rig.clock.run(Promise.all([writer.end(), reading]));
  assert.deepEqual(seen, ["3/1", "7/0", "7/1", "new"]);
});
