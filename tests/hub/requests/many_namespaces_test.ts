import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Request } from "../../../lib/session/mod.ts";
import { countCalls } from "../../support/calls.ts";
import { Rig, rigTest } from "../../support/rig.ts";

/** What a watcher knows at the end. It throws if a namespace comes twice, or goes without having come. */
function knownTo({ messages }) {
  const known = new Set();
  for (const { kind, suffix } of messages) {
    if (kind === "REQUEST_OK") assert.equal(known.size, 0, "a prefix changed before all was withdrawn");
    else if (kind === "NAMESPACE_DONE") assert.ok(known.delete(suffix.join("/")));
    else assert.ok(known.size < known.add(suffix.join("/")).size);
  }
  return known;
}

function announce(rig, count) {
  const { scope, release } = rig.hub.enter("/");
  const withdrawals = Array.from({ length: count }, (_, index) => scope.announce(["many", `${index}`]));
  return () => [...withdrawals, release].forEach((undo) => undo());
}

rigTest("thousands of namespaces reach their watchers in slices", async (rig) => {
  const withdraw = announce(rig, 2000);
  using sends = countCalls(rig.clock, Request.prototype, "send");
  const watchers = Array.from({ length: 5 }, () => rig.peer().discover("many"));
  await rig.settle(100);
  assert.deepEqual(watchers.map((watcher) => knownTo(watcher).size), Array(5).fill(2000));
  withdraw();
  await rig.settle(100);
  assert.deepEqual(watchers.map((watcher) => knownTo(watcher).size), Array(5).fill(0));
  assert.ok(sends.mostInATurn <= 510, `${sends.mostInATurn} messages in a turn`);
});

rigTest("sixty prefix updates do not each cost all the namespaces", async (rig) => {
  const withdraw = announce(rig, 1500);
  const watcher = await rig.settled(rig.peer().discover("many"));
  using sends = countCalls(rig.clock, Request.prototype, "send");
  for (let update = 0; update < 60; update++) watcher.update({ prefix: update % 2 ? ["many"] : [] });
  await rig.settle(200);
  assert.equal(knownTo(watcher).size, 1500);
  assert.ok(
    sends.total < 60 * 1500 && sends.mostInATurn <= 520,
    `${sends.total}, ${sends.mostInATurn} in a turn`,
  );
  withdraw();
});

Deno.test("whenever namespaces and prefixes change during the slices, a watcher ends up with the truth", async () => {
  const moves = fc.array(
    fc.record({ toggles: fc.array(fc.nat(1199), { maxLength: 20 }), update: fc.boolean() }),
    { maxLength: 8 },
  );
  await fc.assert(
    fc.asyncProperty(moves, async ([...moves]) => {
      const rig = new Rig();
      const { scope, release } = rig.hub.enter("/");
      const present = new Map();
      const toggle = (index) => {
        const undo = present.get(index);
        if (undo) present.delete(index) && undo();
        else present.set(index, scope.announce(["a", `${index}`]));
      };
      for (let index = 0; index < 1200; index++) toggle(index);
      const watcher = rig.peer().discover("a");
      // Each slice is a callback of the clock's, so these fall between them.
      const next = () => {
        const move = moves.shift();
        move?.toggles.forEach(toggle);
        if (move?.update) watcher.update({ prefix: ["a"] });
        if (move) rig.clock.after(0, next);
      };
      const { follow } = scope.namespaces;
      scope.namespaces.follow = (key) => {
        rig.clock.after(0, next);
        return follow.call(scope.namespaces, key);
      };
      await rig.settle(200);
      assert.deepEqual(knownTo(watcher), new Set(present.keys().map(String)));
      [...present.values(), release].forEach((undo) => undo());
      await rig.drain();
    }),
    { seed: 3, numRuns: 15 },
  );
});
