/** Bytes that a relay might hold outside its bounds. */

import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_LIMITS } from "../../../lib/limits.ts";
import { dial } from "../../../lib/transport/dial.ts";
import { Body, encodePairs, SubgroupEncoder, TrackProperties } from "../../../lib/wire/mod.ts";
import { whole } from "../benchmark.ts";
import { type Input, MIB, TIGHT } from "./input.ts";
import { accepted, publication, reach, times } from "./steps.ts";

export const largeObject: Input = {
  description: "a 15 MiB Object opens a Group, to N viewers that have stopped reading",
  size: 40,
  ceiling: "--max-queued-bytes",
  bounds: { cache: TIGHT.cache, queue: DEFAULT_LIMITS.queuedBytes },
  queuesCached: true,
  async run(scene, size) {
    const source = await publication(scene, "abuse/track");
    const peers = await Promise.all(times(size, () => scene.peer()));
    await accepted(peers.map((peer) => peer.subscribe("abuse/track")));
    for (const peer of peers) peer.stopReading();
    source.subgroup(0).object(0, { payload: new Uint8Array(15 * MIB) });
    const begun = await reach(size, () => peers.filter(({ streams }) => streams.length > 0).length);
    await sleep(2000);
    return [whole("Viewers whose stream began", begun)];
  },
};

export const endedTracks: Input = {
  description: "N tracks with 60 kB of Properties each get one Object and end",
  size: 2000,
  bounds: TIGHT,
  async run(scene, size) {
    const properties = new TrackProperties(encodePairs([{ type: 0x81, value: new Uint8Array(60_000) }]));
    const peer = await scene.peer();
    const batch = 40;
    for (let first = 0; first < size; first += batch) {
      const tracks = times(batch, (index) => peer.publish(`abuse/t${first + index}`, {}, properties));
      await accepted(tracks);
      for (const track of tracks) {
        track.subgroup(0).object(0).fin();
        track.done();
      }
    }
    return [];
  },
};

export const unreadStreams: Input = {
  description:
    "a connection with no token and no SETUP writes 1 MiB on N streams, most of them bidirectional",
  size: 1000,
  ceiling: "--max-streams",
  bounds: TIGHT,
  setting: "locked",
  async run({ relay: { moqt, fingerprint }, stack }, size) {
    const connection = await dial(new URL(moqt), { protocols: ["moqt-22"], fingerprint });
    stack.defer(() => connection.close(0, ""));
    const header = { alias: 0, group: 0, subgroup: 0, hasProperties: false, endsGroup: false, first: true };
    const bytes = new SubgroupEncoder(header).encode(0, new Body({ payload: new Uint8Array(MIB) }));
    let written = 0;
    const write = async () => {
      while (written < size) {
        const stream = written < 0.9 * size
          ? (await connection.openBidi(0)).send
          : await connection.openUni(0);
        // The relay may refuse a stream, and the next is then tried.
        await stream.write(bytes).catch(() => {});
        written++;
      }
    };
    // The relay may also close the connection, or stop taking bytes.
    write().catch(() => {});
    await reach(size, () => written, 2000);
    return [{ name: "Streams written or refused", value: written, unit: "" }];
  },
};
