import type { Command } from "commander";
import { publishReconnecting, type ReconnectingWriter } from "../../client/mod.ts";
import { DEFAULT_LIMITS } from "../../limits.ts";
import {
  checkDelivered,
  clientCommand,
  type TrackFlags,
  trackOf,
  withClient,
} from "../client/client_command.ts";
import { openInput } from "../client/input.ts";
import { readLines } from "../client/lines.ts";
import { say } from "../report.ts";
import { parserOf, UsageError } from "../usage.ts";

/** How old a Group may be when a line joins it. */
const GROUP_MS = 1000;

/** How long to wait for a subscriber before saying so. */
const NOTICE_MS = 500;

/** `sluice pub`. */
export function pubCommand(): Command {
  return clientCommand("pub")
    .description(
      "publish MP4, MOV, MKV, WebM or MPEG-TS from FILE or standard input, or with --track its lines",
    )
    .argument("<NAMESPACE>", "fields joined by /")
    .argument("[FILE]", "standard input if absent or -")
    .option("--track <NAME>", "publish one Object for each line, on this track")
    .option("--loop", "repeat the media FILE")
    .option(
      "--first-group <ID>",
      "the first Group's ID (default: the time in milliseconds)",
      parserOf("--first-group", parseGroupId),
    )
    .action(pub);
}

function parseGroupId(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new RangeError("write a whole number from 0, of at most 15 digits");
}

async function pub(
  url: URL,
  namespace: string,
  name: string | undefined,
  flags: TrackFlags & { readonly loop?: boolean; readonly firstGroup?: number },
): Promise<void> {
  const track = trackOf(namespace, { track: flags.track ?? "catalog" });
  const input = openInput(name);
  if (flags.track === undefined) {
    const { pubMedia } = await import("../client/pub_media.ts");
    return await pubMedia(url, { ...flags, namespace, input });
  }
  if (flags.loop) throw new UsageError("--loop repeats media, so it cannot go with --track");
  await withClient(url, { ...flags, reconnect: true }, async (reconnecting, { signal, requested }) => {
    const [writer] = await Promise.race([
      publishReconnecting(reconnecting, namespace, [{ name: track, firstGroup: flags.firstGroup }]),
      requested,
    ]) ??
      [];
    if (!writer) return;
    try {
      const sent = awaitDemand(writer).then(() => send(input.chunks(), writer, signal));
      await Promise.race([sent, requested, writer.failed]);
    } finally {
      await writer.end();
    }
    checkDelivered(reconnecting, signal);
  });
}

/** A relay that refuses PUBLISH would get nothing of an input that ended before it subscribed. */
async function awaitDemand(writer: ReconnectingWriter): Promise<void> {
  const notice = setTimeout(
    () => say("waiting for a subscriber: the relay does not take PUBLISH"),
    NOTICE_MS,
  );
  await writer.demand();
  clearTimeout(notice);
}

async function send(
  input: AsyncIterable<Uint8Array>,
  writer: ReconnectingWriter,
  signal: AbortSignal,
): Promise<void> {
  let groupBegan = -Infinity;
  for await (const lines of readLines(input, DEFAULT_LIMITS.objectSize)) {
    if (signal.aborted) return;
    if (performance.now() - groupBegan >= GROUP_MS) {
      writer.nextGroup();
      groupBegan = performance.now();
    }
    for (const line of lines) writer.write(line);
    await writer.ready();
  }
}
