import type { Command } from "commander";
import type { Client, TrackWriter } from "../client/mod.ts";
import { DEFAULT_LIMITS } from "../session/mod.ts";
import { clientCommand, type TrackFlags, trackOf, withClient } from "./client_command.ts";
import { readLines } from "./lines.ts";
import { say } from "./report.ts";
import { unreadable } from "./usage.ts";

/** How old a Group may be when a line joins it. */
const GROUP_MS = 1000;

/** How long to wait for a subscriber before saying so. */
const NOTICE_MS = 500;

/** `sluice pub`. */
export function pubCommand(): Command {
  return clientCommand("pub")
    .description("publish one Object for each line of FILE or standard input")
    .argument("<NAMESPACE>", "fields joined by /")
    .argument("[FILE]", "standard input if absent or -")
    .option("--track <NAME>", "the track to publish")
    .action(pub);
}

async function pub(url: URL, namespace: string, file: string | undefined, flags: TrackFlags): Promise<void> {
  const track = trackOf(namespace, flags);
  const input = file === undefined || file === "-" ? Deno.stdin.readable : await open(file);
  await withClient(url, flags, async (client, { signal, requested }) => {
    const writer = await Promise.race([client.publish(namespace, track), requested]);
    if (!writer) return;
    try {
      const sent = client.announce(namespace).then(() => awaitDemand(client, writer)).then(() =>
        send(input, writer, signal)
      );
      await Promise.race([sent, requested]);
    } finally {
      await writer.end();
    }
  });
}

/** A relay that refuses PUBLISH would get nothing of an input that ended before it subscribed. */
async function awaitDemand(client: Client, writer: TrackWriter): Promise<void> {
  const notice = setTimeout(
    () => say("waiting for a subscriber: the relay does not take PUBLISH"),
    NOTICE_MS,
  );
  await client.demand(writer);
  clearTimeout(notice);
}

async function open(path: string): Promise<ReadableStream<Uint8Array>> {
  try {
    if ((await Deno.stat(path)).isDirectory) throw new Error("it is a directory");
    return (await Deno.open(path)).readable;
  } catch (error) {
    throw unreadable(path, error);
  }
}

async function send(
  input: AsyncIterable<Uint8Array>,
  writer: TrackWriter,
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
