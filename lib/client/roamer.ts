import { type Clock, within } from "../clock.ts";
import type { CloseInfo } from "../transport/connection.ts";
import { messageOf } from "../transport/log.ts";
import type { Client } from "./client.ts";

/** How long the old session stays open once the new one carries everything. */
const OVERLAP_MS = 2000;

/** The pause between two attempts doubles from the first of these to the second. */
const BACKOFF_MS = [250, 5000] as const;

/** How a {@linkcode Roamer} reaches a relay. */
export interface RoamerOptions {
  readonly clock: Clock;
  /** The URL of the first session. */
  readonly url: URL;
  readonly dial: (url: URL, signal: AbortSignal) => Promise<Client>;
  /** Whether a session that is lost is replaced too, for as long as that takes. */
  readonly redial?: boolean;
  /** Told of each move, and of each new reason why one fails. */
  readonly notify?: (text: string) => void;
}

/** Makes its requests on a session. If that rejects, the session is of no use. */
export type Follower = (client: Client) => Promise<void>;

/** A series of sessions. On GOAWAY the next is opened and set up before the present one is closed. */
export class Roamer {
  /** Settles when a session has ended and none will follow. */
  readonly closed: Promise<CloseInfo>;
  readonly #options: RoamerOptions;
  readonly #followers = new Set<Follower>();
  readonly #followed = Promise.withResolvers<void>();
  readonly #open = new Set<Client>();
  readonly #stop = new AbortController();
  readonly #stopped = Promise.withResolvers<undefined>();
  #client: Client;
  #url: URL;

  constructor(first: Client, options: RoamerOptions) {
    this.#options = options;
    this.#url = options.url;
    this.#client = this.#keep(first);
    this.closed = this.#roam();
  }

  /** The newest session, which may have ended. */
  get client(): Client {
    return this.#client;
  }

  /** Whether any session is open. */
  get connected(): boolean {
    return this.#open.size > 0;
  }

  /** Runs `follower` on the present session and on each later one. Until there is a follower, nothing moves. */
  follow(follower: Follower): Promise<void> {
    this.#followers.add(follower);
    this.#followed.resolve();
    const client = this.#client;
    return follower(client).catch((error) => {
      if (!client.goingAway) throw error;
    });
  }

  /** Closes every session, and opens no more. */
  async close(): Promise<void> {
    this.#stop.abort();
    this.#stopped.resolve(undefined);
    await Promise.all([...this.#open].map((client) => client.close()));
    await this.closed;
  }

  #keep(client: Client): Client {
    this.#open.add(client);
    client.closed.then(() => this.#open.delete(client));
    return client;
  }

  async #roam(): Promise<CloseInfo> {
    const { clock, redial, notify } = this.#options;
    while (true) {
      const old = this.#client;
      const cause = await Promise.race([this.#followed.promise.then(() => old.goAway), old.closed]);
      const asked = typeof cause === "string";
      if (this.#stop.signal.aborted || !(asked || redial)) return await old.closed;
      notify?.(asked ? "the relay is going away: moving to a new session" : "lost the relay: reconnecting");
      if (asked && cause) this.#redirect(cause);
      if (!await this.#replace(old)) return await old.closed;
      if (!asked) notify?.("reconnected");
      within(clock, OVERLAP_MS, old.closed).then(() => old.close());
    }
  }

  #redirect(uri: string): void {
    const url = URL.parse(uri);
    if (url?.hostname && ["moqt:", "https:"].includes(url.protocol)) this.#url = url;
    else this.#options.notify?.("its GOAWAY names no moqt: or https: URL, so the present one is used");
  }

  /** Without `redial`, the last attempt is the first to begin after the old session has ended. */
  async #replace(old: Client): Promise<boolean> {
    const { clock, redial, notify } = this.#options;
    const { signal } = this.#stop;
    let told = "";
    for (let pause: number = BACKOFF_MS[0]; !signal.aborted; pause = Math.min(2 * pause, BACKOFF_MS[1])) {
      const last = !redial && !this.#open.has(old);
      try {
        await this.#attempt();
        return true;
      } catch (error) {
        if (signal.aborted) break;
        if (told !== messageOf(error)) notify?.(`no new session yet: ${told = messageOf(error)}`);
        if (last) break;
      }
      // The jitter keeps the clients of one relay from all coming back at once.
      await within(clock, pause * (1 - Math.random() / 2), this.#stopped.promise);
    }
    this.#client = old;
    return false;
  }

  async #attempt(): Promise<void> {
    const { signal } = this.#stop;
    const client = this.#keep(await this.#options.dial(this.#url, signal));
    try {
      signal.throwIfAborted();
      this.#client = client;
      await Promise.all([...this.#followers].map((follower) => follower(client)));
    } catch (error) {
      await client.close();
      throw error;
    }
  }
}
