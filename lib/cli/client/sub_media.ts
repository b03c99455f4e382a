/** `sluice sub` without `--track`. */

import { setTimeout as sleep } from "node:timers/promises";
import { isSameFormat, type Offer, Recording } from "../../media/mod.ts";
import { type ClientFlags, withOutput } from "./client_command.ts";
import { say } from "../report.ts";
import { type LossFlags, objectsOf } from "./subscription.ts";
import { UsageError } from "../usage.ts";
import { watchCatalog } from "./watch_media.ts";

/** How long after its catalog has ended a track may still begin. */
const LATE_MS = 2000;

/** How long a recording waits for a publisher that was lost, unless `--wait` says. */
const WAIT_MS = 30_000;

/** Writes a broadcast to standard output until it ends. */
export async function subMedia(url: URL, namespace: string, flags: ClientFlags & LossFlags): Promise<void> {
  if (Deno.stdout.isTerminal()) {
    throw new UsageError("this writes MP4: add `| ffplay -` or `> FILE`, or --track NAME to print lines");
  }
  await withOutput(url, { ...flags, reconnect: true }, async (_client, output, reconnecting) => {
    const { reliable, follow, wait = reliable ? 0 : WAIT_MS } = flags;
    const { offers, later } = await watchCatalog(reconnecting, { namespace, follow, wait });
    const recording = new Recording(offers, say);
    const over = checkUnchanged(offers, later).then(() => sleep(LATE_MS, { value: undefined }));
    const copied = Promise.all(offers.map(async (offer) => {
      const onRestart = () => recording.restart(offer);
      const objects = objectsOf(reconnecting, {
        namespace,
        name: offer.name,
        reliable,
        follow,
        wait,
        onRestart,
      });
      let { value: object } = await Promise.race([objects.next(), over]);
      for (; object; object = (await objects.next()).value) {
        await output.write(...await recording.add(offer, object));
      }
    }));
    try {
      await Promise.race([copied, over.then(() => copied)]);
    } finally {
      await output.write(...await recording.flush());
    }
    if (recording.isEmpty) throw new Error("the broadcast ended before its first frame came");
  });
}

/** An MP4 has one header, so it cannot follow a track into another format. */
async function checkUnchanged(offers: readonly Offer[], catalogs: AsyncIterable<Offer[]>): Promise<void> {
  for await (const later of catalogs) {
    for (const { name, format } of offers) {
      const now = later.find((each) => each.name === name);
      if (now && !isSameFormat(now.format, format)) {
        throw new Error(`the format of ${name} has changed, and one MP4 cannot follow that`);
      }
    }
  }
}
