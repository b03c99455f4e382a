/** One broadcast, from connecting to the end of its tracks. */

import { connector } from "../../client/connect.ts";
import { Publisher } from "../../client/publisher.ts";
import type { ReconnectingClient } from "../../client/reconnecting_client.ts";
import { systemClock, within } from "../../clock.ts";
import type { Connection } from "../../transport/connection.ts";
import { SessionCode } from "../../wire/mod.ts";
import { type Destination, dialRelay, NoTransport } from "../browser/relay.ts";
import { encode, type Tracks } from "./encoder.ts";
import { Fault, WHY, whyClosed, whyRefused } from "./faults.ts";
import { CATALOG, HangWriter, type Kind, PRIORITY } from "./hang.ts";

/** How long the relay has to say whether a name is in use, to confirm the end of the tracks, or to say why it closed. */
const ANSWER_MS = 3000;

/** How long the first session may take to open. */
const CONNECT_MS = 15_000;

/** How long a device may take to give its first frame. */
const FIRST_FRAME_MS = 10_000;

const REPORT_MS = 1000;

/** How a broadcast is going, once it can be played. */
export interface Progress {
  readonly connected: boolean;
  readonly transport: string;
  /** Bits a second that leave the encoders, once that has been measured. */
  readonly rate?: number;
}

/** Where to send, and whom to tell. */
export interface TransmissionOptions {
  readonly destination: Destination;
  readonly namespace: readonly string[];
  readonly token?: string;
  /** Ends the broadcast. */
  readonly signal: AbortSignal;
  report(progress: Progress): void;
}

/** Sends the tracks, through restarts of the relay, until the signal aborts. Rejects with a Fault. */
export async function transmit(tracks: Tracks, options: TransmissionOptions): Promise<void> {
  const { token, signal } = options;
  const client = await reach(options);
  if (!client) return;
  const over = new AbortController();
  let wasLive = false;
  const sending = send(client, tracks, {
    ...options,
    signal: AbortSignal.any([signal, over.signal]),
    report(progress) {
      wasLive = true;
      options.report(progress);
    },
  });
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const closed = client.closed.then(({ code }) => {
    // A broadcast that the relay has taken was not ended for want of a good token.
    throw new Fault(wasLive && code === SessionCode.UNAUTHORIZED ? WHY.refused : whyClosed(code, !!token));
  });
  try {
    await Promise.race([sending, closed, stopped]);
  } catch (error) {
    if (error instanceof Fault) throw error;
    const why = whyRefused(error, !!token);
    // A request also fails when its session is closed, and then the close code says more.
    if (!why) await within(systemClock, ANSWER_MS, closed);
    throw new Fault(why ?? WHY.refused, { cause: error });
  } finally {
    over.abort();
    if (client.connected) await within(systemClock, ANSWER_MS, sending.catch(() => {}));
    await client.close();
  }
}

/** Resolves with nothing if the signal aborts first. */
async function reach(
  { destination, token, signal }: TransmissionOptions,
): Promise<ReconnectingClient | undefined> {
  let connection: Connection | undefined;
  const connect = connector({
    dial: async (_, { signal }) => connection = await dialRelay(destination, signal!),
    loadPublisher: () => Publisher,
  });
  try {
    const patience = AbortSignal.any([signal, AbortSignal.timeout(CONNECT_MS)]);
    return await connect(destination.base, { reconnect: true, live: true, token, signal: patience });
  } catch (cause) {
    if (signal.aborted) return undefined;
    const { code, local } = await connection?.closed ?? {};
    throw new Fault(
      cause instanceof NoTransport ? WHY.noTransport : whyClosed(local ? undefined : code, !!token),
      { cause },
    );
  }
}

async function send(client: ReconnectingClient, tracks: Tracks, options: TransmissionOptions): Promise<void> {
  const { namespace, signal, report } = options;
  if (await isInUse(client, namespace)) throw new Fault(WHY.inUse);
  if (signal.aborted) return;
  const names = [...(["audio", "video"] as Kind[]).filter((kind) => tracks[kind]), CATALOG] as const;
  const writers = await Promise.all(
    names.map((name) => client.publish(namespace, name, { priority: PRIORITY[name] })),
  );
  await client.announce(namespace);
  const hang = new HangWriter(Object.fromEntries(names.map((name, index) => [name, writers[index]])));
  const failure = Promise.withResolvers<never>();
  for (const { failed } of writers) failed.then(failure.reject);
  let [bytes, since] = [0, performance.now()];
  const tell = (rate?: number) =>
    signal.aborted || hang.awaited ||
    report({ connected: client.connected, transport: client.session.transport, rate });
  const timer = setInterval(() => {
    tell(8000 * bytes / (performance.now() - since));
    [bytes, since] = [0, performance.now()];
  }, REPORT_MS);
  const deadline = systemClock.after(FIRST_FRAME_MS, () => {
    if (hang.awaited) failure.reject(new Fault(hang.awaited === "video" ? WHY.noPicture : WHY.noSound));
  });
  try {
    await Promise.race([
      failure.promise,
      encode(tracks, {
        signal,
        take(frame) {
          bytes += frame.data.length;
          try {
            const { awaited } = hang;
            hang.write(frame);
            if (awaited) tell();
          } catch (error) {
            failure.reject(error);
          }
        },
      }),
    ]);
  } finally {
    clearInterval(timer);
    deadline.cancel();
  }
  await Promise.allSettled(writers.map((writer) => writer.end()));
}

/** A relay merges publishers of one name. It tells of another only to a session that may subscribe to that name. */
async function isInUse(client: ReconnectingClient, namespace: readonly string[]): Promise<boolean> {
  const answers = [CATALOG, "catalog"].map(async (name) => {
    (await client.session.subscribe(namespace, name)).cancel();
    return true;
  });
  return await within(systemClock, ANSWER_MS, Promise.any(answers).catch(() => false)) ?? false;
}
