import assert from "node:assert/strict";
import { fuzz } from "./campaign.ts";

Deno.test("mutated input to every parser, and hostile peers beside healthy ones, cause no fault", async () => {
  const counts = await fuzz({ seed: 1, cases: 131, repeats: 200 });
  assert.equal(counts.size, 14);
  assert.equal(counts.get("sessions"), 10);
  assert.equal(counts.get("websocket"), 10);
});
