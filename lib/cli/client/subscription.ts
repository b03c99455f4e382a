/** How `sub` reads a track, in either mode. */

import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  DeliveryError,
  describeGap,
  type Gap,
  isComplete,
  isRestart,
  parseNamespace,
  type ReceivedObject,
  ReconnectingReader,
  type SessionSeries,
  type SubscribeOptions,
  type TrackReader,
} from "../../client/mod.ts";
import { systemClock, within } from "../../clock.ts";
import { isReserved, type TrackEnd } from "../../session/mod.ts";
import { DoneCode, RequestCode, RequestError } from "../../wire/mod.ts";
import { coded, say } from "../report.ts";

/** How long the relay is asked to hold each request. */
const WAIT_MS = 5 * 60_000;

/** How long to wait for a publisher before telling the user. */
const NOTICE_MS = 500;

/** The least time between two requests, for a relay that holds none. */
const RETRY_MS = 1000;

/** The least time between two subscriptions to a track. */
const RESUBSCRIBE_MS = 100;

/** The refusals that mean "not yet". A relay that holds no requests answers DOES_NOT_EXIST at once. */
const NO_PUBLISHER: readonly number[] = [RequestCode.TIMEOUT, RequestCode.DOES_NOT_EXIST];

/** The ends that are a publisher's doing, after which another publisher may come. */
const PUBLISHER_GONE: readonly number[] = [
  DoneCode.TRACK_ENDED,
  DoneCode.INTERNAL_ERROR,
  DoneCode.MALFORMED_TRACK,
];

/** The flags that say what `sub` does about loss. */
export interface LossFlags {
  readonly reliable?: boolean;
  readonly follow?: boolean;
  /** Milliseconds to wait for another publisher after one was lost. */
  readonly wait?: number;
}

/** A track for {@linkcode objectsOf}. */
export interface Wanted extends LossFlags {
  readonly namespace: string;
  readonly name: string;
  /** Whether its gaps go unreported, since each Group replaces the one before. */
  readonly quiet?: boolean;
  /** Whether the wait for its first publisher goes unreported. */
  readonly unsaid?: boolean;
  /** Ends the subscription, or the wait for one. */
  readonly signal?: AbortSignal;
  /** Called before the Objects of a later publisher, whose IDs may be lower. */
  readonly onRestart?: () => void;
}

/** A track's Objects from its current Group on, once it has a publisher. Throws if it ends in an error. */
export async function* objectsOf(
  reconnecting: SessionSeries,
  wanted: Wanted,
): AsyncGenerator<ReceivedObject, void> {
  const { namespace, name, reliable, follow, quiet, wait = 0, signal } = wanted;
  const onGap = quiet ? undefined : (gap: Gap) => {
    if (reliable) throw new DeliveryError(`${describeGap(gap)} cannot be had`, gap);
    say(`gap in ${name}: ${describeGap(gap)} ${gap.certain ? "did not arrive" : "may have been lost"}`);
  };
  /** Set from the loss of a publisher until the next one's first Object. */
  let loss: { readonly error: Error; readonly deadline: number } | undefined;
  const subscribe = (client: Client, onGap: (gap: Gap) => void) =>
    awaitPublisher(
      client,
      loss ? { ...wanted, unsaid: true } : wanted,
      reliable ? { delivery: "reliable" } : { ordered: true, onGap: quiet ? undefined : onGap },
    );
  while (true) {
    const began = performance.now();
    const reader = new ReconnectingReader(reconnecting, { namespace, name, subscribe, onGap });
    const objects = reader[Symbol.asyncIterator]();
    const cancel = () => reader.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const first =
        await (loss ? within(systemClock, loss.deadline - began, objects.next()) : objects.next());
      if (!first) throw loss!.error;
      if (!first.done) {
        loss = undefined;
        yield first.value;
        yield* objects;
      }
    } catch (error) {
      throw error instanceof DeliveryError
        ? new Error(`gap in ${name}: ${error.message}`, { cause: error })
        : error;
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
    if (signal?.aborted) return;
    const end = await reader.ended;
    const goesOn = follow ? !end.lost && PUBLISHER_GONE.includes(end.code) : isRestart(end) && !reliable;
    if (goesOn) {
      if (!quiet) say(`${describeEnd(end)}; subscribing to ${name} again`);
    } else if (wait === 0 || end.lost || end.code !== DoneCode.INTERNAL_ERROR) return conclude(end);
    else if (!loss) {
      const error = new Error(`${describeEnd(end)}, and no publisher came within ${wait / 1000} s`);
      loss = { error, deadline: performance.now() + wait };
      if (!quiet) say(`${describeEnd(end)}; waiting up to ${wait / 1000} s for a publisher of ${name}`);
    } else if (performance.now() >= loss.deadline) throw loss.error;
    wanted.onRestart?.();
    // A relay that ends each subscription at once is not to be asked in a tight loop.
    await sleep(Math.max(0, began + RESUBSCRIBE_MS - performance.now()));
  }
}

function conclude(end: TrackEnd): void {
  if (!isComplete(end)) throw new Error(describeEnd(end));
  if (end.reason) say(describeEnd(end));
}

function describeEnd({ code, reason, lost }: TrackEnd): string {
  if (lost) return reason;
  if (code !== DoneCode.TRACK_ENDED) return `the track ended in an error: ${coded(DoneCode, code, reason)}`;
  return `the track ended${reason && `: ${reason}`}`;
}

async function awaitPublisher(
  client: Client,
  { namespace, name: track, unsaid, signal }: Wanted,
  options: SubscribeOptions,
): Promise<TrackReader> {
  const notice = setTimeout(() => {
    if (!unsaid && !signal?.aborted) say(`waiting for a publisher of ${track} in ${namespace}`);
  }, NOTICE_MS);
  try {
    while (true) {
      const pause = sleep(RETRY_MS);
      try {
        return await client.subscribe(namespace, track, {
          start: "current-group",
          ...options,
          wait: WAIT_MS,
        });
      } catch (error) {
        const early = error instanceof RequestError && NO_PUBLISHER.includes(error.code);
        if (!early || signal?.aborted || isReserved(parseNamespace(namespace))) throw error;
      }
      await pause;
    }
  } finally {
    clearTimeout(notice);
  }
}
