import { Buffer } from "node:buffer";
import type { Command } from "commander";
import type { Client, FetchReader } from "../../client/mod.ts";
import { ClosedError, type CloseInfo } from "../../transport/connection.ts";
import {
  compare,
  earlier,
  endOfGroup,
  FIRST,
  type Id,
  LAST,
  type Location,
  MAX_ID,
  predecessor,
  RequestCode,
  RequestError,
  SessionCode,
  successor,
  toId,
} from "../../wire/mod.ts";
import { clientCommand, tokensOf, type TrackFlags, trackOf, withOutput } from "../client/client_command.ts";
import { NEWLINE, type Output } from "../client/output.ts";
import { say } from "../report.ts";
import { parserOf, UsageError } from "../usage.ts";

interface FetchFlags extends TrackFlags {
  readonly from?: Location;
  readonly to?: Location;
  readonly descending?: boolean;
  readonly locations?: boolean;
}

/** The ends of one FETCH. */
type Ends = Pick<FetchFlags, "from" | "to">;

/** An Object, or a range that is missing. */
type Item = FetchReader extends AsyncIterable<infer Each> ? Each : never;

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
  const tokens = await tokensOf(flags);
  let last: Location | undefined;
  const work = async (client: Client, output: Output) => {
    const isResumed = last !== undefined;
    for (const range of last ? rangesAfter(last, flags) : [{ from, to }]) {
      const reader = await client.fetch(namespace, track, { ...range, descending }).catch((error) => {
        // The last Object that was printed may have been the track's newest.
        if (isResumed && error instanceof RequestError && error.code === RequestCode.INVALID_RANGE) return [];
        throw error;
      });
      for await (const item of reader) {
        await print(item, output, flags);
        last = item;
      }
    }
  };
  while (true) {
    try {
      return await withOutput(url, { ...flags, tokens }, work);
    } catch (error) {
      const ending = error instanceof ClosedError ? error.cause as CloseInfo | undefined : undefined;
      if (ending?.code !== SessionCode.EXPIRED_AUTH_TOKEN || !await tokens?.isRenewed()) throw error;
      say("the token has expired: going on with the new one");
    }
  }
}

/** What remains to be fetched after `last`. Within a Group, Objects ascend in either order. */
function rangesAfter(last: Location, { from = FIRST, to = LAST, descending }: FetchFlags): Ends[] {
  const { group } = last;
  const ranges = [{ from: successor(last), to: descending ? earlier(to, endOfGroup(group)) : to }];
  if (descending && group > from.group) ranges.push({ from, to: predecessor({ group, object: 0 }) });
  return ranges.filter(({ from, to }) => compare(from, to) <= 0)
    .map(({ from, to }) => ({ from, to: to === LAST ? undefined : to }));
}

async function print(item: Item, output: Output, { locations }: FetchFlags): Promise<void> {
  if ("missing" in item) {
    const place = item.object === MAX_ID ? `the end of Group ${item.group}` : `${item.group}:${item.object}`;
    return say(`${item.missing}: any Objects from here to ${place}`);
  }
  await output.write(
    ...locations ? [Buffer.from(`${item.group}:${item.object}\t`)] : [],
    item.payload,
    NEWLINE,
  );
}
