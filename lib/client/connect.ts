import { systemClock } from "../clock.ts";
import { dial } from "../transport/mod.ts";
import { protocolsOf, SessionCode } from "../wire/mod.ts";
import { Client } from "./client.ts";

/** How to reach a relay. One on this machine needs neither `ca` nor `fingerprint`. */
export interface ConnectOptions {
  /** PEM certificates to trust. */
  readonly ca?: string;
  /** The SHA-256 of the relay's certificate, in hex. */
  readonly fingerprint?: string;
  /** The drafts to offer. By default all that Sluice speaks. */
  readonly drafts?: readonly number[];
  /** Whether what it publishes is dropped, to stay live, when the connection cannot keep up. */
  readonly live?: boolean;
  /** A JWT to present in SETUP. `?jwt=` in the URL does the same. */
  readonly token?: string;
  /** Gives up connecting. */
  readonly signal?: AbortSignal;
}

/** Connects to a relay at `moqt://host:port/path` (raw QUIC), `https://…` (WebTransport), or `ws://…` or `wss://…` (WebSocket). */
export async function connect(relay: string | URL, options: ConnectOptions = {}): Promise<Client> {
  const { ca, fingerprint, drafts, live, token, signal } = options;
  const url = new URL(relay);
  const protocols = protocolsOf(drafts);
  const connection = await dial(url, { protocols, ca, fingerprint, signal });
  const giveUp = () => connection.close(SessionCode.NO_ERROR, "gave up connecting");
  if (signal?.aborted) giveUp();
  signal?.addEventListener("abort", giveUp);
  try {
    return await Client.open(connection, { clock: systemClock, url, live, token });
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}
