import type { Command } from "commander";
import { parseTime } from "../../units.ts";
import { clientCommand, type TrackFlags, trackOf, withOutput } from "../client/client_command.ts";
import { NEWLINE } from "../client/output.ts";
import { type LossFlags, objectsOf } from "../client/subscription.ts";
import { parserOf } from "../usage.ts";

/** `sluice sub`. */
export function subCommand(): Command {
  return clientCommand("sub")
    .description("write a broadcast as fragmented MP4, or with --track a track's lines")
    .argument("<NAMESPACE>", "fields joined by /")
    .option("--track <NAME>", "print one line for each Object of this track")
    .option("--reliable", "fetch what the relay drops, and exit 1 if any Object cannot be had")
    .option("--follow", "wait for the next publisher when one leaves")
    .option(
      "--wait <TIME>",
      "how long to wait for a publisher that was lost (default: 30s for a broadcast, 0s with --track or --reliable)",
      parserOf("--wait", parseTime),
    )
    .action(sub);
}

async function sub(url: URL, namespace: string, flags: TrackFlags & LossFlags): Promise<void> {
  const track = trackOf(namespace, { track: flags.track ?? "catalog" });
  if (flags.track === undefined) {
    const { subMedia } = await import("../client/sub_media.ts");
    return await subMedia(url, namespace, flags);
  }
  await withOutput(url, { ...flags, reconnect: true }, async (_client, output, reconnecting) => {
    for await (const { payload } of objectsOf(reconnecting, { ...flags, namespace, name: track })) {
      await output.write(payload, NEWLINE);
    }
  });
}
