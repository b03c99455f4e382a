import { runCase } from "./run.ts";

Deno.test("whatever publishers and links do, viewers get one incarnation, in time, and can tell what they lost", async () => {
  for (let index = 0; index < 18; index++) await runCase(1, index);
});
