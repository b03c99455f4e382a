/** `sluice sub` without `--track`. */

import type { Roamer } from "../client/mod.ts";
import { CATALOG, type NamedTrack, readCatalog, Recording } from "../media/mod.ts";
import { type ClientFlags, withOutput } from "./client_command.ts";
import { objectsOf } from "./subscription.ts";
import { UsageError } from "./usage.ts";

/** Writes a broadcast to standard output until it ends. */
export async function subMedia(url: URL, namespace: string, flags: ClientFlags): Promise<void> {
  if (Deno.stdout.isTerminal()) {
    throw new UsageError("this writes MP4: add `| ffplay -` or `> FILE`, or --track NAME to print lines");
  }
  await withOutput(url, flags, async (_client, output, roamer) => {
    const tracks = await tracksOf(roamer, namespace);
    const recording = new Recording(tracks.map(({ track }) => track));
    await output.write(recording.header);
    await Promise.all(tracks.map(async ({ name, track }) => {
      for await (const object of objectsOf(roamer, namespace, name)) {
        await output.write(...await recording.add(track, object));
      }
    }));
  });
}

/** An MP4 has one header, so only the first catalog counts. A Group's later Objects are changes to it. */
async function tracksOf(roamer: Roamer, namespace: string): Promise<NamedTrack[]> {
  for await (const { object, payload } of objectsOf(roamer, namespace, CATALOG)) {
    if (object === 0) return await readCatalog(payload);
  }
  throw new Error("the broadcast ended before it had a catalog");
}
