/** How `sub` reads a track, in either mode. */

import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  parseNamespace,
  type ReceivedObject,
  type ReconnectingClient,
  ReconnectingReader,
  type TrackReader,
} from "../../client/mod.ts";
import { isReserved } from "../../session/mod.ts";
import { DoneCode, RequestCode, RequestError } from "../../wire/mod.ts";
import { coded, say } from "../report.ts";

/** How long the relay is asked to hold each request. */
const WAIT_MS = 5 * 60_000;

/** How long to wait for a publisher before telling the user. */
const NOTICE_MS = 500;

/** The least time between two requests, for a relay that holds none. */
const RETRY_MS = 1000;

/** The refusals that mean "not yet". A relay that holds no requests answers DOES_NOT_EXIST at once. */
const NO_PUBLISHER: readonly number[] = [RequestCode.TIMEOUT, RequestCode.DOES_NOT_EXIST];

/** A track's Objects from its current Group on, once it has a publisher. Throws if it ends in an error. */
export async function* objectsOf(
  reconnecting: ReconnectingClient,
  namespace: string,
  name: string,
): AsyncGenerator<ReceivedObject, void> {
  const subscribe = (client: Client) => awaitPublisher(client, namespace, name);
  const reader = new ReconnectingReader(reconnecting, { namespace, name, subscribe });
  yield* reader;
  const { code, reason, lost } = reader.end;
  if (lost) throw new Error(reason);
  if (code !== DoneCode.TRACK_ENDED) {
    throw new Error(`the track ended in an error: ${coded(DoneCode, code, reason)}`);
  }
  if (reason) say(`the track ended: ${reason}`);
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
