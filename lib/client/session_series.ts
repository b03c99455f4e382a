import { goAwayUrl } from "../relay_url.ts";
import { Backoff } from "../backoff.ts";
import { type Clock, sleep, within } from "../clock.ts";
import { ClosedError, type CloseInfo } from "../transport/connection.ts";
import { messageOf } from "../transport/log.ts";
import { SessionCode } from "../wire/mod.ts";
import type { Client } from "./client.ts";

/** How long the old session stays open once the new one carries everything. */
const OVERLAP_MS = 2000;

const BACKOFF = { shortest: 250, longest: 5000, jitter: true };

/** The close codes after which a new session may fare better. A connection that was lost has none. */
const PASSING: readonly (number | undefined)[] = [
  undefined,
  SessionCode.NO_ERROR,
  SessionCode.INTERNAL_ERROR,
  SessionCode.GOAWAY_TIMEOUT,
  SessionCode.CONTROL_MESSAGE_TIMEOUT,
  SessionCode.DATA_STREAM_TIMEOUT,
];

/** How many reasons for failing are remembered, so that each is told once. */
const MAX_REASONS = 16;

const STOPPED: CloseInfo = { code: SessionCode.NO_ERROR, reason: "", local: true };

/** How a {@linkcode SessionSeries} reaches a relay. */
export interface SeriesOptions {
  readonly clock: Clock;
  /** The URL of the first session. */
  readonly url: URL;
  /** Opens a further session. Without it there is only the first. */
  readonly dial?: (url: URL, signal: AbortSignal) => Promise<Client>;
  /** Told of each reconnection, and of each new reason why an attempt fails. */
  readonly notify?: (text: string) => void;
  /** Whether the next session would get a new token, so that one whose token has expired is replaced too. */
  readonly renewsToken?: boolean | (() => Promise<boolean>);
}

/** Makes the application's requests on each new session. If it rejects, that session is given up. */
export type Follower = (client: Client) => Promise<void>;

/**
 * A series of sessions. On GOAWAY the next is opened and set up before the present one is closed. One that is
 * lost is replaced too, for as long as that takes.
 */
export class SessionSeries {
  /** Settles when a session has ended and none will follow. */
  readonly closed: Promise<CloseInfo>;
  readonly #options: SeriesOptions;
  readonly #followers = new Set<Follower>();
  readonly #endListeners = new Set<() => void>();
  readonly #open = new Set<Client>();
  readonly #stop = new AbortController();
  readonly #backoff = new Backoff(BACKOFF);
  #client: Client;
  #url: URL;
  #news = Promise.withResolvers<void>();
  #over = false;

  constructor(first: Client, options: SeriesOptions) {
    this.#options = options;
    this.#url = options.url;
    this.#client = this.#keep(first);
    this.closed = options.dial ? this.#reconnect() : first.closed;
    this.closed.then(() => {
      this.#over = true;
      this.#news.resolve();
      for (const listener of this.#endListeners) listener();
    });
  }

  /** The newest session, which may have ended. */
  get client(): Client {
    return this.#client;
  }

  /** Whether any session is open. */
  get connected(): boolean {
    return [...this.#open].some((client) => client.isOpen);
  }

  get clock(): Clock {
    return this.#options.clock;
  }

  /** Whether `close` has been called. */
  get isStopped(): boolean {
    return this.#stop.signal.aborted;
  }

  /** Makes a request once a session takes any, and again on the next session if this one ends before the answer. */
  async ask<T>(request: (client: Client) => Promise<T>): Promise<T> {
    while (true) {
      while (!this.#client.takesRequests && !this.#over) await this.next();
      const client = this.#client;
      try {
        return await request(client);
      } catch (error) {
        if (this.#over || !this.isEnding(client)) throw error;
        if (client === this.#client) await this.next();
      }
    }
  }

  /** Runs `first` as `ask` does. Once that has succeeded, runs `later` on each newer session until `signal` is aborted. */
  async establish(
    { first, later }: { first: Follower; later: Follower },
    signal: AbortSignal,
  ): Promise<void> {
    const client = await this.ask((client) => first(client).then(() => client));
    this.#followers.add(later);
    signal.addEventListener("abort", () => this.#followers.delete(later));
    // `later` rejects only for a session that has ended, whose successor runs it again.
    if (client !== this.#client) later(this.#client).catch(() => {});
  }

  /** Calls `listener` once the last session has ended, unless `signal` is aborted first. */
  onEnd(listener: () => void, signal: AbortSignal): void {
    if (this.#over) return listener();
    this.#endListeners.add(listener);
    signal.addEventListener("abort", () => this.#endListeners.delete(listener));
  }

  /** Tells the application of something that no call of its own can. */
  notify(text: string): void {
    this.#options.notify?.(text);
  }

  /** Runs `follower` on the present session, and on each later one until `signal` is aborted. */
  follow(follower: Follower, signal?: AbortSignal): Promise<void> {
    this.#followers.add(follower);
    signal?.addEventListener("abort", () => this.#followers.delete(follower));
    const client = this.#client;
    return follower(client).catch((error) => {
      if (!this.isEnding(client)) throw error;
    });
  }

  /** Resolves when the next session has opened, or none will. */
  next(): Promise<void> {
    return this.#news.promise;
  }

  /** Whether the last session has ended. */
  get isOver(): boolean {
    return this.#over;
  }

  /** Whether a session is being replaced, so that a request that fails on it is made again on the next. */
  isEnding(client: Client): boolean {
    return !!this.#options.dial && (client.goingAway || !client.isOpen);
  }

  /** Closes every session, and opens no more. */
  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all([...this.#open].map((client) => client.close()));
    await this.closed;
  }

  #keep(client: Client): Client {
    this.#open.add(client);
    client.closed.then(() => this.#open.delete(client));
    return client;
  }

  async #reconnect(): Promise<CloseInfo> {
    const { clock, notify } = this.#options;
    while (true) {
      const [old, since] = [this.#client, clock.now()];
      const cause = await Promise.race([old.goAway, old.closed]);
      const asked = typeof cause === "string";
      if (this.#stop.signal.aborted) return STOPPED;
      if (!asked && !await this.#isPassing(cause)) return cause;
      notify?.(
        asked
          ? `${
            old.leaving ? "the token is about to expire" : "the relay is going away"
          }: moving to a new session`
          : `lost the relay${cause.code && cause.reason ? ` (${cause.reason})` : ""}: reconnecting`,
      );
      if (asked && cause) this.#redirect(cause);
      // A relay that sends each session away at once is not to be dialled in a tight loop.
      if (clock.now() - since > BACKOFF.longest) this.#backoff.reset();
      const ending = await this.#replace(old);
      if (ending) return ending;
      notify?.("reconnected");
      within(clock, OVERLAP_MS, old.closed).then(() => old.close());
    }
  }

  #isPassing({ code }: CloseInfo): boolean | Promise<boolean> {
    const { renewsToken = false } = this.#options;
    if (code !== SessionCode.EXPIRED_AUTH_TOKEN) return PASSING.includes(code);
    return typeof renewsToken === "function" ? renewsToken() : renewsToken;
  }

  #redirect(uri: string): void {
    const url = goAwayUrl(uri, this.#url);
    if (url) this.#url = url;
    else this.#options.notify?.("its GOAWAY names no moqt:, https: or wss: URL, so the present one is used");
  }

  /** Dials until a session opens. Gives up with a reason on `close`, or on a final refusal once `old` has ended. */
  async #replace(old: Client): Promise<CloseInfo | undefined> {
    const { signal } = this.#stop;
    const told = new Set<string>();
    for (let count = 0; await this.#backOff(); count++) {
      // The relay that a GOAWAY named may be gone for good, while the first URL leads to another.
      const url = count % 2 === 1 && !old.isOpen ? this.#options.url : this.#url;
      try {
        await this.#attempt(url);
        this.#url = url;
        return undefined;
      } catch (error) {
        const ending = error instanceof ClosedError ? error.cause as CloseInfo | undefined : undefined;
        if (ending && !old.isOpen && !await this.#isPassing(ending)) return ending;
        const reason = messageOf(error);
        if (!signal.aborted && !told.has(reason)) this.#options.notify?.(`no new session yet: ${reason}`);
        if (told.size < MAX_REASONS) told.add(reason);
      }
    }
    return STOPPED;
  }

  /** Waits longer each time, and tells whether to go on. */
  async #backOff(): Promise<boolean> {
    const { signal } = this.#stop;
    await sleep(this.#options.clock, this.#backoff.pause(), signal);
    this.#backoff.count();
    return !signal.aborted;
  }

  async #attempt(url: URL): Promise<void> {
    const { signal } = this.#stop;
    const client = this.#keep(await this.#options.dial!(url, signal));
    try {
      signal.throwIfAborted();
      this.#client = client;
      this.#news.resolve();
      this.#news = Promise.withResolvers();
      await Promise.all([...this.#followers].map((follower) => follower(client)));
    } catch (error) {
      const uri = client.goingAway && await client.goAway;
      if (uri) this.#redirect(uri);
      await client.close();
      const ending = await client.closed;
      throw ending.local ? error : new ClosedError(ending.reason, { cause: ending });
    }
  }
}
