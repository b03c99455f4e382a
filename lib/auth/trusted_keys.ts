import { getLogger } from "@logtape/logtape";
import { type Clock, systemClock } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import { isHttpUrl } from "./http_url.ts";
import { RemoteJwks } from "./jwks.ts";
import { Keyring, type TokenRules } from "./keyring.ts";
import { parseKeys } from "./keys.ts";
import { AuthUnavailableError } from "./unavailable_error.ts";

const log = getLogger(["sluice", "auth"]);

/** Refreshing keys is no reason for a process to stay alive. */
const BACKGROUND: Clock = {
  now: systemClock.now,
  after(ms, callback) {
    const id = setTimeout(callback, ms);
    Deno.unrefTimer(id);
    return { cancel: () => clearTimeout(id) };
  },
};

/** Keeps a keyring filled from its source: the JSON text of a JWK or a JWKS, or the URL of a JWKS. */
export class TrustedKeys {
  readonly keyring: Keyring;
  readonly #clock: Clock;
  #remote?: RemoteJwks;
  #isClosed = false;

  /** It has no keys until `open`. */
  constructor(rules: TokenRules = {}, clock: Clock = BACKGROUND) {
    this.#clock = clock;
    const refresh = () => this.#remote?.refresh() ?? Promise.resolve(true);
    this.keyring = new Keyring([], Date.now, { ...rules, refresh });
  }

  /** Whether the keys are fetched, and so may change at any time. */
  get isRemote(): boolean {
    return this.#remote !== undefined;
  }

  /** Takes the first keys. Rejects with a RangeError if they are wrong, but not if their server is only out of reach. */
  async open(source: string): Promise<void> {
    (await this.#prepare(source, { mayBeDown: true }))();
  }

  /** Reads other keys, and gives the function that puts them in force. Rejects with a RangeError if it cannot. */
  prepare(source: string): Promise<() => void> {
    return this.#prepare(source, { mayBeDown: false });
  }

  /** Stops fetching. */
  close(): void {
    this.#isClosed = true;
    this.#remote?.close();
  }

  async #prepare(source: string, { mayBeDown }: { mayBeDown: boolean }): Promise<() => void> {
    const remote = isHttpUrl(source) ? await this.#fetch(source, mayBeDown) : undefined;
    const keys = remote?.keys ??
      await parseKeys(source, { onSkip: (cause) => log.warn("Skipped a key: {cause}", { cause }) });
    return () => {
      if (this.#isClosed) return;
      this.#remote?.close();
      this.#remote = remote;
      this.keyring.replace(keys);
      remote?.follow(() => this.keyring.replace(remote.keys));
    };
  }

  async #fetch(url: string, mayBeDown: boolean): Promise<RemoteJwks> {
    // The parser's message would quote the credentials.
    if (!URL.canParse(url)) throw new RangeError("it is not a valid URL");
    const remote = new RemoteJwks(url, this.#clock);
    try {
      await remote.load();
    } catch (error) {
      const cause = `${remote.name}: ${messageOf(error)}`;
      if (!(mayBeDown && error instanceof AuthUnavailableError)) throw new RangeError(cause);
      log.error("Tokens are refused until the keys can be fetched from {cause}", { cause });
    }
    return remote;
  }
}
