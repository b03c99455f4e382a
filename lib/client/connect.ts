/** `connect`, for any runtime. */

import { systemClock, untilAborted } from "../clock.ts";
import type { Connection } from "../transport/connection.ts";
import type { DialOptions } from "../transport/plan.ts";
import { protocolsOf, SessionCode } from "../wire/mod.ts";
import { Client, type ClientOptions } from "./client.ts";
import { ReconnectingClient } from "./reconnecting_client.ts";
import { renewalDelay } from "./renewal.ts";
import { SessionSeries } from "./session_series.ts";

/** How to reach a relay. One on this machine needs neither `ca` nor `fingerprint`. */
export interface ConnectOptions {
  /** PEM certificates to trust. A browser takes none. */
  readonly ca?: string;
  /** The SHA-256 of the relay's certificate, in hex. A browser can use it for WebTransport only. */
  readonly fingerprint?: string;
  /** The drafts to offer. By default all that Sluice speaks. */
  readonly drafts?: readonly number[];
  /** Whether what it publishes is dropped, to stay live, when the connection cannot keep up. */
  readonly live?: boolean;
  /** A JWT to present in SETUP, or a function that gives one for each session. `?jwt=` in the URL does the same. */
  readonly token?: string | (() => string | Promise<string>);
  /** Gives up connecting. */
  readonly signal?: AbortSignal;
}

/** How to reach a relay and stay with it. */
export interface ReconnectOptions extends ConnectOptions {
  /** Asks for a {@linkcode ReconnectingClient}. If `token` is a function, it moves to a new session before that expires. */
  readonly reconnect: true;
  /** Told, in a line of text, of each reconnection and of each new reason why an attempt fails. */
  readonly onStatus?: (text: string) => void;
}

/** The two forms of `connect`. Each rejects with an Error of one line if the first session cannot be opened. */
export interface Connect {
  /** Opens a session, and another whenever that is lost or sent away. */
  (relay: string | URL, options: ReconnectOptions): Promise<ReconnectingClient>;
  /** Opens one session. */
  (relay: string | URL, options?: ConnectOptions): Promise<Client>;
}

/** What differs between Deno, Node and browsers. */
export interface Runtime extends Pick<ClientOptions, "loadPublisher"> {
  dial(url: URL, options: DialOptions): Promise<Connection>;
}

/** The `connect` of a runtime. */
export function connector(runtime: Runtime): Connect {
  return (async (relay: string | URL, options: Partial<ReconnectOptions> = {}) => {
    const url = new URL(relay);
    const first = await open(runtime, url, options);
    if (!options.reconnect) return first;
    return new ReconnectingClient(
      new SessionSeries(first, {
        clock: systemClock,
        url,
        dial: (url, signal) => open(runtime, url, { ...options, signal }),
        notify: options.onStatus,
        renewsToken: typeof options.token === "function",
      }),
    );
  }) as Connect;
}

async function open(runtime: Runtime, url: URL, options: Partial<ReconnectOptions>): Promise<Client> {
  const { ca, fingerprint, drafts, live, signal } = options;
  const protocols = protocolsOf(drafts);
  const token = typeof options.token === "function"
    ? await untilAborted(options.token(), signal)
    : options.token;
  const connection = await runtime.dial(url, { protocols, ca, fingerprint, signal });
  const giveUp = () => connection.close(SessionCode.NO_ERROR, "gave up connecting");
  if (signal?.aborted) giveUp();
  signal?.addEventListener("abort", giveUp);
  try {
    const { loadPublisher } = runtime;
    const client = await Client.open(connection, { clock: systemClock, url, live, token, loadPublisher });
    const delay = options.reconnect && typeof options.token === "function"
      ? renewalDelay(token!, Date.now())
      : undefined;
    const renewal = delay === undefined ? undefined : systemClock.after(delay, () => client.leave());
    client.closed.then(() => renewal?.cancel());
    return client;
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}
