/** `sluice sub` without `--track`. */

import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import type { ReceivedObject } from "../../client/mod.ts";
import { CATALOG, type NamedTrack, readCatalog, Recording } from "../../media/mod.ts";
import { type ClientFlags, withOutput } from "./client_command.ts";
import { type LossFlags, objectsOf } from "./subscription.ts";
import { UsageError } from "../usage.ts";

/** How long after its catalog has ended a track may still begin. */
const LATE_MS = 2000;

type Objects = AsyncGenerator<ReceivedObject, void>;

/** Writes a broadcast to standard output until it ends. */
export async function subMedia(url: URL, namespace: string, flags: ClientFlags & LossFlags): Promise<void> {
  if (Deno.stdout.isTerminal()) {
    throw new UsageError("this writes MP4: add `| ffplay -` or `> FILE`, or --track NAME to print lines");
  }
  await withOutput(url, { ...flags, reconnect: true }, async (_client, output, reconnecting) => {
    const { reliable, follow } = flags;
    const catalogs = catalogsOf(objectsOf(reconnecting, { namespace, name: CATALOG, follow, quiet: true }));
    const { value: tracks } = await catalogs.next();
    if (!tracks) throw new Error("the broadcast ended before it had a catalog");
    const recording = new Recording(tracks.map(({ track }) => track));
    await output.write(recording.header);
    const over = checkUnchanged(tracks, catalogs).then(() => sleep(LATE_MS, { value: undefined }));
    const copied = Promise.all(tracks.map(async ({ name, track }) => {
      const onRestart = () => recording.restart(track);
      const objects = objectsOf(reconnecting, { namespace, name, reliable, follow, onRestart });
      let { value: object } = await Promise.race([objects.next(), over]);
      for (; object; object = (await objects.next()).value) {
        await output.write(...await recording.add(track, object));
      }
    }));
    await Promise.race([copied, over.then(() => copied)]);
    if (recording.isEmpty) throw new Error("the broadcast ended before its first frame came");
  });
}

/** The independent catalogs that differ from the one before. A Group's later Objects are changes to its first. */
async function* catalogsOf(objects: Objects): AsyncGenerator<NamedTrack[], void> {
  let before: Uint8Array | undefined;
  for await (const { object, payload } of objects) {
    if (object !== 0 || (before && Buffer.compare(before, payload) === 0)) continue;
    // A catalog that can no longer be used is how a publisher may say that it has ended.
    yield await readCatalog(payload).catch((error) => before ? [] : Promise.reject(error));
    before = payload;
  }
}

/** An MP4 has one header, so it cannot follow a track into another format. */
async function checkUnchanged(tracks: NamedTrack[], catalogs: AsyncIterable<NamedTrack[]>): Promise<void> {
  for await (const later of catalogs) {
    for (const { name, track } of tracks) {
      const now = later.find((each) => each.name === name)?.track;
      if (now && Buffer.compare(now.trak(1), track.trak(1)) !== 0) {
        throw new Error(`the format of ${name} has changed, and one MP4 cannot follow that`);
      }
    }
  }
}
