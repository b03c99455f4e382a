import { getLogger } from "@logtape/logtape";
import type { Clock, Timer } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import { Endpoint } from "./endpoint.ts";
import { type Key, parseKeys } from "./keys.ts";

const log = getLogger(["sluice", "auth"]);

const LIMITS = { time: 5000, size: 2 ** 20 };

/** The longest time between two fetches, and so the longest that a removed key stays in force. */
const REFRESH_MS = 60_000;

/** The least time between two fetches for the same cause, be that an unknown key, a failure or `max-age`. */
const COOLDOWN_MS = 5000;

/**
 * A JWKS at a URL, kept current. jose's own remote set does not tell when a key is removed, reads an answer of any
 * size, and refuses every token once an outage outlasts its cache.
 */
export class RemoteJwks {
  /** The last keys that were fetched. */
  keys: readonly Key[] = [];
  readonly #endpoint: Endpoint;
  readonly #clock: Clock;
  #onChange?: () => void;
  #text?: string;
  #isCurrent = false;
  #pause = COOLDOWN_MS;
  #demanded = -Infinity;
  #fetching?: Promise<void>;
  #timer?: Timer;

  constructor(url: string, clock: Clock) {
    this.#endpoint = new Endpoint(url, LIMITS);
    this.#clock = clock;
  }

  /** The URL, fit for a log. */
  get name(): string {
    return this.#endpoint.name;
  }

  /** Fetches the keys once. Rejects with an AuthUnavailableError in an outage, and a RangeError for a wrong answer. */
  async load(): Promise<void> {
    const { status, headers, text } = await this.#endpoint.call();
    if (status !== 200) {
      throw new RangeError(
        `it answered ${status}${headers.has("location") ? ", and no redirect is followed" : ""}`,
      );
    }
    if (text !== this.#text) {
      const onSkip = (cause: string) =>
        log.warn("Skipped a key of {url}: {cause}", { url: this.name, cause });
      this.keys = await parseKeys(text, { isPublished: true, onSkip });
      this.#text = text;
      this.#onChange?.();
    }
    const maxAge = Number(/\bmax-age=(\d+)/i.exec(headers.get("cache-control") ?? "")?.[1] ?? Infinity);
    this.#pause = Math.min(Math.max(maxAge * 1000, COOLDOWN_MS), REFRESH_MS);
    this.#isCurrent = true;
  }

  /** Fetches the keys from time to time until `close`, and calls `onChange` when they have changed. */
  follow(onChange: () => void): void {
    this.#onChange = onChange;
    this.#schedule();
  }

  /** Fetches the keys ahead of time, unless that was done a moment ago. Tells whether the last fetch succeeded. */
  async refresh(): Promise<boolean> {
    const now = this.#clock.now();
    if (!this.#fetching && now - this.#demanded >= COOLDOWN_MS && this.#onChange) {
      this.#demanded = now;
      this.#fetch();
    }
    await this.#fetching;
    return this.#isCurrent;
  }

  close(): void {
    this.#onChange = undefined;
    this.#timer?.cancel();
    this.#endpoint.close();
  }

  #schedule(): void {
    if (this.#onChange) this.#timer = this.#clock.after(this.#pause, () => this.#fetch());
  }

  #fetch(): void {
    this.#timer?.cancel();
    this.#fetching = this.#reload().finally(() => {
      this.#fetching = undefined;
      this.#schedule();
    });
  }

  async #reload(): Promise<void> {
    const { name: url } = this;
    const wasCurrent = this.#isCurrent;
    try {
      await this.load();
      if (!wasCurrent) log.info("Fetched the keys of {url}", { url });
    } catch (error) {
      this.#isCurrent = false;
      this.#pause = COOLDOWN_MS;
      if (wasCurrent && this.#onChange) {
        log.error("Kept the keys of {url} as before: {cause}", { url, cause: messageOf(error) });
      }
    }
  }
}
