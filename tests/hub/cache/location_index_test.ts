import assert from "node:assert/strict";
import * as fc from "fast-check";
import { LocationIndex } from "../../../lib/hub/cache/location_index.ts";

Deno.test("a lookup finds what was last added there, and nothing that was deleted", async () => {
  const places = [0, 1, 2].flatMap((group) => [0, 1].map((object) => ({ group, object })));
  const steps = fc.array(fc.tuple(fc.boolean(), fc.constantFrom(...places)), { maxLength: 20 });
  await fc.assert(
    fc.property(steps, (steps) => {
      const [index, held] = [new LocationIndex(), new Map()];
      for (const [adds, place] of steps) {
        if (adds) index.add(held.set(place, { ...place, end: place }).get(place));
        else if (held.delete(place)) index.delete(place);
        for (const each of places) assert.equal(index.covering(each), held.get(each));
      }
    }),
    { seed: 1 },
  );
});
