/** FETCHes that cost more than they bring. */

import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { FIRST } from "../../../lib/wire/mod.ts";
import { whole } from "../benchmark.ts";
import { type Input, MIB, TIGHT } from "./input.ts";
import { accepted, cached, publication, reach, times } from "./steps.ts";

const TRACK = "abuse/track";
const EVERYTHING = { kind: "absolute", start: FIRST } as const;

export const filters: Input = {
  description: "one FETCH has 256 filter sets, which pass none of N cached Objects",
  size: 30_000,
  async run(scene, size) {
    const stream = (await publication(scene, TRACK)).subgroup(0);
    stream.write(Buffer.concat(times(size, (id) => stream.encode(id, "8 bytes.")))).fin();
    const peer = await scene.peer();
    await cached(peer, TRACK, size - 1);
    const objectFilters = times(256, (set) => ({ set, ranges: [{ start: size + set, end: size + set }] }));
    await accepted([peer.fetch(TRACK, { filter: EVERYTHING, objectFilters })]);
    const ended = () => peer.streams.filter(({ end }) => end === "fin").length;
    return [whole("FETCHes answered to their end", await reach(1, ended, 30_000))];
  },
};

export const stalledFetches: Input = {
  description: "a session that reads nothing fetches a 15 MiB Object N times, and keeps subscribing for 4 s",
  size: 64,
  bounds: TIGHT,
  async run(scene, size) {
    const source = await publication(scene, TRACK);
    source.subgroup(0).object(0, { payload: new Uint8Array(15 * MIB) }).fin();
    const peer = await scene.peer();
    await cached(peer, TRACK, 0);
    peer.stopReading();
    times(size, () => peer.fetch(TRACK, { filter: EVERYTHING }));
    for (let group = 1; group <= 20 && !peer.closed; group++) {
      peer.subscribe(TRACK);
      await sleep(200);
      source.subgroup(group).object(0).fin();
    }
    return [];
  },
};
