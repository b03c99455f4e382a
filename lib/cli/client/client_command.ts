/** What the commands that connect to a relay share: their arguments, their trust and their session. */

import { Command, Option } from "commander";
import { type Client, connect, parseName, SessionSeries } from "../../client/mod.ts";
import { systemClock, within } from "../../clock.ts";
import { ClosedError, type CloseInfo } from "../../transport/connection.ts";
import { CLOSE_CODES, SessionCode } from "../../wire/mod.ts";
import { draftsOption } from "../drafts.ts";
import { startLogging } from "../logging.ts";
import { readCa } from "../reloadable_files.ts";
import { Output } from "./output.ts";
import { TokenFile } from "./token_file.ts";
import { coded, say } from "../report.ts";
import { type Interruption, watchSignals } from "../signals.ts";
import { parserOf, UsageError } from "../usage.ts";
import { parseUrl } from "../values.ts";

/** After a signal, the reader of standard output has this long to take the rest, so that a recording is not torn. */
const LAST_WRITE_MS = 1000;

/** The flags of every client command. */
export interface ClientFlags {
  readonly ca?: string;
  readonly fingerprint?: string;
  readonly drafts?: number[];
  readonly tokenFile?: string;
}

/** The flags of a command that works on one track. */
export interface TrackFlags extends ClientFlags {
  readonly track?: string;
}

/** How a command's sessions behave. */
export interface SessionOptions extends ClientFlags {
  /** Whether what it publishes is dropped when the connection cannot keep up. */
  readonly live?: boolean;
  /** Whether a session is replaced when it is lost, or the relay sends GOAWAY. */
  readonly reconnect?: boolean;
  /** Tells the user of a reconnection. */
  readonly notify?: (text: string) => void;
  /** The file of `tokenFile`, if the command has opened it already. */
  readonly tokens?: TokenFile;
}

/** A command whose first argument is a relay's URL. */
export function clientCommand(name: string): Command {
  return new Command(name)
    .argument(
      "<URL>",
      "moqt://host:port/path (raw QUIC), https:// (WebTransport), or ws:// or wss:// (WebSocket)",
      parserOf("URL", parseUrl),
    )
    .addOption(draftsOption())
    .option(
      "--token-file <FILE>",
      "a token to present, which is read again when it is renewed and stays out of the process list",
    )
    .option("--ca <FILE>", "PEM certificates to trust")
    .addOption(
      new Option("--fingerprint <HEX>", "SHA-256 of the relay's certificate")
        .argParser(parserOf("--fingerprint", parseFingerprint))
        .conflicts("ca"),
    );
}

/** The track that the flags name, once it is known to be a legal one in the namespace. */
export function trackOf(namespace: string, { track }: TrackFlags): string {
  if (track === undefined) throw new UsageError("--track NAME is needed: it names the track of lines");
  parserOf("NAMESPACE", (text) => parseName(text, track))(namespace);
  return track;
}

/** The file of `--token-file`, if there is one. */
export async function tokensOf({ tokens, tokenFile }: SessionOptions): Promise<TokenFile | undefined> {
  return tokens ?? (tokenFile === undefined ? undefined : await TokenFile.open(tokenFile));
}

/** Reads the files that the flags name, and gives a function that opens a session. */
export async function dialler(
  flags: SessionOptions,
): Promise<(url: URL, signal?: AbortSignal) => Promise<Client>> {
  const { fingerprint, drafts, live, reconnect } = flags;
  const ca = flags.ca === undefined ? undefined : await readCa(flags.ca);
  const tokens = await tokensOf(flags);
  return async (url, signal) => {
    const token = await tokens?.take();
    const client = await connect(url, { ca, fingerprint, drafts, live, token, signal });
    if (reconnect) tokens?.watch(client, token!);
    return client;
  };
}

/** Connects, runs `work` and closes. If the session ended before that, the reason for it is what is thrown. */
export async function withClient(
  url: URL,
  flags: SessionOptions,
  work: (reconnecting: SessionSeries, interruption: Interruption) => Promise<void>,
): Promise<void> {
  startLogging("warning");
  const tokens = await tokensOf(flags);
  const dial = await dialler({ ...flags, tokens });
  const interruption = watchSignals();
  const { reconnect, notify = say } = flags;
  const client = await Promise.race([dial(url), interruption.requested]);
  if (!client) return;
  const reconnecting = new SessionSeries(client, {
    clock: systemClock,
    url,
    dial: reconnect ? dial : undefined,
    notify,
    renewsToken: tokens && (() => tokens.isRenewed()),
  });
  const [outcome] = await Promise.allSettled([
    Promise.race([work(reconnecting, interruption), reconnecting.closed]),
  ]);
  await reconnecting.close();
  const ending = await reconnecting.closed;
  if (!ending.local || ending.code !== SessionCode.NO_ERROR) {
    throw new ClosedError(describeEnding(ending), { cause: ending });
  }
  if (outcome.status === "rejected") throw outcome.reason;
}

/** As {@linkcode withClient}, for work that prints. What arrived before the session ended is still printed. */
export async function withOutput(
  url: URL,
  flags: SessionOptions,
  work: (client: Client, output: Output, reconnecting: SessionSeries) => Promise<void>,
): Promise<void> {
  const output = new Output();
  let interrupted: Promise<void> | undefined;
  let printed: Promise<void> | undefined;
  try {
    await withClient(url, flags, async (reconnecting, { requested }) => {
      interrupted = requested;
      printed = work(reconnecting.client, output, reconnecting);
      await Promise.race([printed, requested, output.failed]);
    });
  } finally {
    const flushed = Promise.allSettled([printed]).then(() => output.flush());
    await Promise.race([flushed, interrupted?.then(() => within(systemClock, LAST_WRITE_MS, flushed))]);
  }
}

/** Throws if a publisher's input ended while no session was open to deliver it. */
export function checkDelivered(reconnecting: SessionSeries, { aborted }: AbortSignal): void {
  if (!aborted && !reconnecting.connected) {
    throw new Error("the input ended while the relay was out of reach");
  }
}

function describeEnding({ code, reason, local }: CloseInfo): string {
  if (code === undefined) return `lost the connection to the relay${reason && `: ${reason}`}`;
  const how = coded(CLOSE_CODES, code, reason);
  return local ? `closed the session with the relay: ${how}` : `the relay closed the session: ${how}`;
}

function parseFingerprint(text: string): string {
  const hex = text.trim().replaceAll(":", "");
  if (!/^[\da-f]{64}$/i.test(hex)) throw new RangeError("write a SHA-256 of 64 hexadecimal digits");
  return hex;
}
