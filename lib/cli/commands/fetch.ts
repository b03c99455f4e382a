import { Buffer } from "node:buffer";
import type { Command } from "commander";
import type { FetchReader } from "../../client/mod.ts";
import { compare, FIRST, type Id, LAST, type Location, MAX_ID, toId } from "../../wire/mod.ts";
import { clientCommand, type TrackFlags, trackOf, withOutput } from "../client/client_command.ts";
import { NEWLINE, type Output } from "../client/output.ts";
import { say } from "../report.ts";
import { parserOf, UsageError } from "../usage.ts";

interface FetchFlags extends TrackFlags {
  readonly from?: Location;
  readonly to?: Location;
  readonly descending?: boolean;
  readonly locations?: boolean;
}

/** `sluice fetch`. */
export function fetchCommand(): Command {
  return clientCommand("fetch")
    .description("print one line for each Object in a range of a track's past")
    .argument("<NAMESPACE>", "fields joined by /")
    .option("--track <NAME>", "the track to print")
    .option("--from <GROUP[:OBJECT]>", "where to start (default: the track's start)", location("--from", 0))
    .option("--to <GROUP[:OBJECT]>", "where to end, included (default: the newest)", location("--to", MAX_ID))
    .option("--descending", "print the newest Group first")
    .option("--locations", "begin each line with GROUP:OBJECT and a tab")
    .action(fetch);
}

/** A parser of Locations, which supplies the given Object ID when only a Group is written. */
function location(flag: string, defaultObject: Id): (text: string) => Location {
  return parserOf(flag, (text) => {
    const ids = /^(\d+)(?:[:/](\d+))?$/.exec(text.trim())?.slice(1).map((id) => id && toId(BigInt(id)));
    const [group, object = defaultObject] = (ids ?? []) as Id[];
    if (group === undefined) throw new RangeError("write GROUP or GROUP:OBJECT, as whole numbers");
    if (group > MAX_ID || object > MAX_ID) throw new RangeError("an ID may be at most 2^64 - 1");
    return { group, object };
  });
}

async function fetch(url: URL, namespace: string, flags: FetchFlags): Promise<void> {
  const track = trackOf(namespace, flags);
  const { from, to, descending } = flags;
  if (compare(from ?? FIRST, to ?? LAST) > 0) {
    throw new UsageError("--from must not lie after --to, even with --descending");
  }
  await withOutput(url, flags, async (client, output) => {
    await print(await client.fetch(namespace, track, { from, to, descending }), output, flags);
  });
}

async function print(reader: FetchReader, output: Output, { locations }: FetchFlags): Promise<void> {
  for await (const item of reader) {
    const place = item.object === MAX_ID ? `the end of Group ${item.group}` : `${item.group}:${item.object}`;
    if ("missing" in item) say(`${item.missing}: any Objects from here to ${place}`);
    else {await output.write(
        ...locations ? [Buffer.from(`${item.group}:${item.object}\t`)] : [],
        item.payload,
        NEWLINE,
      );}
  }
}
