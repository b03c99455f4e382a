import { type Client, renewalDelay } from "../../client/mod.ts";
import { sleep, systemClock } from "../../clock.ts";
import { readToken } from "../reloadable_files.ts";

/** How often the file is read while a session waits for a new token. */
const POLL_MS = 500;

/** The file of `--token-file`, which another program may renew while the command runs. */
export class TokenFile {
  /** Absent for a pipe, which can be read only once. */
  readonly #path?: string;
  #token: string;
  #presented?: string;

  private constructor(path: string | undefined, token: string) {
    this.#path = path;
    this.#token = token;
  }

  /** Rejects with a UsageError if the file holds no token. */
  static async open(path: string): Promise<TokenFile> {
    const token = await readToken(path);
    const isFile = await Deno.stat(path).then(({ isFile }) => isFile, () => false);
    return new TokenFile(isFile ? path : undefined, token);
  }

  /** The token for a new session. */
  async take(): Promise<string> {
    return this.#presented = await this.#read();
  }

  /** Whether the file holds another token than the last session was given. */
  async isRenewed(): Promise<boolean> {
    return await this.#read() !== this.#presented;
  }

  /** Has the session replaced once the file holds a new token, and `token` is near its expiry or tells of none. */
  async watch(client: Client, token: string): Promise<void> {
    if (this.#path === undefined) return;
    const ended = new AbortController();
    const { signal } = ended;
    client.closed.then(() => ended.abort());
    await sleep(systemClock, renewalDelay(token, Date.now()) ?? POLL_MS, signal);
    while (!signal.aborted && await this.#read() === token) await sleep(systemClock, POLL_MS, signal);
    if (!signal.aborted) client.leave();
  }

  /** A file that is being rewritten may be empty or absent for a moment. The last token then stands. */
  async #read(): Promise<string> {
    if (this.#path !== undefined) this.#token = await readToken(this.#path).catch(() => this.#token);
    return this.#token;
  }
}
