import type { Command } from "commander";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, parseNamespace, type TrackReader } from "../client/mod.ts";
import { isReserved } from "../session/mod.ts";
import { DoneCode, RequestCode, RequestError } from "../wire/mod.ts";
import { clientCommand, type TrackFlags, trackOf, withOutput } from "./client_command.ts";
import { NEWLINE, type Output } from "./output.ts";
import { coded, say } from "./report.ts";

/** How long the relay is asked to hold each request. */
const WAIT_MS = 5 * 60_000;

/** How long to wait before saying so. */
const NOTICE_MS = 500;

/** The least time between two requests, for a relay that holds none. */
const RETRY_MS = 1000;

/** The refusals that mean "not yet". A relay that holds no requests answers DOES_NOT_EXIST at once. */
const NO_PUBLISHER: readonly number[] = [RequestCode.TIMEOUT, RequestCode.DOES_NOT_EXIST];

/** `sluice sub`. */
export function subCommand(): Command {
  return clientCommand("sub")
    .description("print one line for each Object of a track, until its publisher ends")
    .argument("<NAMESPACE>", "fields joined by /")
    .option("--track <NAME>", "the track to print")
    .action(sub);
}

async function sub(url: URL, namespace: string, flags: TrackFlags): Promise<void> {
  const track = trackOf(namespace, flags);
  await withOutput(url, flags, async (client, output) => {
    await print(await awaitPublisher(client, namespace, track), output);
  });
}

async function awaitPublisher(client: Client, namespace: string, track: string): Promise<TrackReader> {
  const notice = setTimeout(() => say(`waiting for a publisher of ${track} in ${namespace}`), NOTICE_MS);
  try {
    while (true) {
      const pause = sleep(RETRY_MS);
      try {
        return await client.subscribe(namespace, track, {
          start: "current-group",
          ordered: true,
          wait: WAIT_MS,
        });
      } catch (error) {
        const early = error instanceof RequestError && NO_PUBLISHER.includes(error.code);
        if (!early || isReserved(parseNamespace(namespace))) throw error;
      }
      await pause;
    }
  } finally {
    clearTimeout(notice);
  }
}

async function print(reader: TrackReader, output: Output): Promise<void> {
  for await (const { payload } of reader) await output.write(payload, NEWLINE);
  const { code, reason, lost } = await reader.ended;
  if (lost) throw new Error("the relay broke off the subscription");
  if (code !== DoneCode.TRACK_ENDED) {
    throw new Error(`the track ended in an error: ${coded(DoneCode, code, reason)}`);
  }
  if (reason) say(`the track ended: ${reason}`);
}
