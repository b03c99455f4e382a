import { runCase } from "./run.ts";

Deno.test("whatever publishers and links do, viewers get one incarnation, in time, and can tell what they lost", async () => {
  for (let index = 0; index < 18; index++) await runCase(1, index);
});

Deno.test("the same holds where each relay has several threads", async () => {
  for (let index = 0; index < 9; index++) await runCase(1, index, { threads: true });
});

Deno.test("a thread asks again for another node's track after an outage, though a publisher here is heard", async () => {
  await runCase(3, 56, { threads: true });
});

Deno.test("a dead or frozen publisher neither joins a live track nor holds it up", async () => {
  for (const index of [253, 350, 527, 560, 658, 665, 713, 847, 965, 1042]) await runCase(8, index);
  await runCase(10, 270);
});

Deno.test("a newcomer that reuses Locations which the cache lacks is not merged with a frozen publisher", async () => {
  await runCase(11, 106);
});

Deno.test("a node that joins a track brings no past of another incarnation", async () => {
  for (const index of [725, 908, 1280, 1541]) await runCase(12, index);
  for (const index of [413, 2363]) await runCase(13, index);
});

Deno.test("a node whose publisher has changed is judged as a newcomer", async () => {
  await runCase(15, 1748);
});

Deno.test("nodes do not restart each other with reports of an old incarnation's loss", async () => {
  await runCase(16, 176);
});

Deno.test("a publisher that takes over brings no Objects of a dead one, and is not kept waiting for it", async () => {
  await runCase(16, 3947);
  for (const index of [2876, 3155, 5702]) await runCase(17, index);
});

Deno.test("a quiet node that is asked again does not get its old rank back", async () => {
  await runCase(18, 2312);
});

Deno.test("a FETCH at an edge does not go on into an incarnation that its upstream begins meanwhile", async () => {
  await runCase(11, 79);
});

Deno.test("a node's open Subgroup of long ago does not pass for a sign of life", async () => {
  await runCase(19, 1367);
});

Deno.test("nodes ask again for a publisher that has come off probation", async () => {
  await runCase(19, 2033);
});

Deno.test("another node's subscription does not join a standby's Objects to those of a dead publisher", async () => {
  await runCase(19, 2066);
});

Deno.test("publishers that come and go behind a dead one do not put off its replacement", async () => {
  await runCase(20, 7460);
});

Deno.test("a standby node does not take over with the open Subgroups of a dead publisher", async () => {
  await runCase(20, 11291);
});
