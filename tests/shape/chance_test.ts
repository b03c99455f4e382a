import assert from "node:assert/strict";
import { Chance } from "../../lib/shape/chance.ts";

const VIDEO = { namespace: ["live"], name: "video" };
const DRAWS = 20_000;

const losses = (seed, track, at) => {
  const chance = new Chance(seed);
  return Array.from({ length: DRAWS }, (_, index) => chance.loses({ loss: 0.1 }, track, at(index)));
};
const share = (flags) => flags.filter(Boolean).length / DRAWS;
const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < expected * 0.25, `${actual}`);
const byObject = (object) => ({ group: 0, object });

Deno.test("loss keeps its rate and comes singly, however Locations are numbered", () => {
  const numberings = [
    byObject,
    (group) => ({ group, object: 0 }),
    (index) => ({ group: index >> 5, object: index & 31 }),
    (index) => ({ group: index * 2 ** 32, object: 0 }),
    (index) => ({ group: 2n ** 63n + BigInt(index), object: 0 }),
  ];
  for (const at of numberings) {
    const lost = losses(0, VIDEO, at);
    near(share(lost), 0.1);
    near(share(lost.map((flag, index) => flag && lost[index + 1])), 0.01);
  }
});

Deno.test("another seed or another track loses other Objects", () => {
  const lost = losses(1, VIDEO, byObject);
  assert.deepEqual(losses(1, { ...VIDEO }, byObject), lost);
  const tracks = [{ ...VIDEO, name: "audio" }, { namespace: ["livev"], name: "ideo" }];
  const others = [...[2, 2 ** 32 + 1].map((seed) => [seed, VIDEO]), ...tracks.map((track) => [1, track])];
  for (const [seed, track] of others) {
    near(share(losses(seed, track, byObject).map((flag, index) => flag && lost[index])), 0.01);
  }
});
