import { Buffer } from "node:buffer";
import { unescape } from "node:querystring";
import { messageOf } from "../transport/log.ts";
import { AuthUnavailableError } from "./unavailable_error.ts";

/** The statuses below 500 that ask for another try. */
const BUSY = [408, 429];

/** How much an {@linkcode Endpoint} waits for. */
export interface EndpointLimits {
  /** Milliseconds until the answer's last byte. */
  readonly time: number;
  /** Bytes of the answer's body, once it has been decompressed. */
  readonly size: number;
}

/** An answer that is the server's last word. Only that of a 200 has its body read. */
export interface Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
}

/** The connection could not be made, or broke. */
export class ConnectionError extends AuthUnavailableError {}

/** An operator's HTTP URL, which is called within limits of time and size. No redirect is followed. */
export class Endpoint {
  /** The URL without its credentials and query, fit for a log. */
  readonly name: string;
  readonly #url: URL;
  readonly #limits: EndpointLimits;
  readonly #headers: Record<string, string> = { accept: "application/json" };
  readonly #calls = new Set<AbortController>();
  #isClosed = false;

  constructor(href: string, limits: EndpointLimits) {
    const url = this.#url = new URL(href);
    this.name = url.origin + url.pathname;
    this.#limits = limits;
    if (url.username || url.password) {
      const credentials = Buffer.from(unescape(`${url.username}:${url.password}`));
      this.#headers.authorization = `Basic ${credentials.toString("base64")}`;
    }
    url.username = url.password = url.hash = "";
  }

  /**
   * GETs the URL, or POSTs `json` to it. Rejects with an AuthUnavailableError if the server is down, slow or busy,
   * and with a RangeError if its answer is too large.
   */
  async call(json?: unknown): Promise<Answer> {
    const { time } = this.#limits;
    const call = new AbortController();
    const timer = setTimeout(() => call.abort(), time);
    this.#calls.add(call);
    if (this.#isClosed) call.abort();
    try {
      return await this.#exchange(json, call.signal);
    } catch (error) {
      if (error instanceof RangeError || error instanceof AuthUnavailableError) throw error;
      if (call.signal.aborted) throw new AuthUnavailableError(`it gave no whole answer in ${time} ms`);
      throw new ConnectionError(this.#describe(error));
    } finally {
      clearTimeout(timer);
      this.#calls.delete(call);
    }
  }

  /** Gives up the calls that are under way, and makes no more. */
  close(): void {
    this.#isClosed = true;
    for (const call of this.#calls) call.abort();
  }

  async #exchange(json: unknown, signal: AbortSignal): Promise<Answer> {
    const { status, headers, body } = await fetch(this.#url, {
      redirect: "manual",
      signal,
      ...json === undefined ? { headers: this.#headers } : {
        method: "POST",
        headers: { ...this.#headers, "content-type": "application/json" },
        body: JSON.stringify(json),
      },
    });
    if (status === 200) {
      // After a garbage collection Deno's `fetch` may no longer pass an abort on to the body, so the pipe takes the signal too.
      const text = await this.#read(body!.pipeThrough(new TransformStream(), { signal }));
      if (text.trim() !== "" || this.#marksEnd(headers)) return { status, headers, text };
      throw new AuthUnavailableError(
        "its answer is empty and has no Content-Length, so it may have been cut off",
      );
    }
    await body?.cancel();
    if (status >= 500 || BUSY.includes(status)) throw new AuthUnavailableError(`it answered ${status}`);
    return { status, headers, text: "" };
  }

  /** Otherwise the body ends with its connection, as it does when the server crashes. TLS and HTTP/2 mark their ends. */
  #marksEnd(headers: Headers): boolean {
    return this.#url.protocol === "https:" || headers.has("content-length") ||
      headers.has("transfer-encoding");
  }

  async #read(body: ReadableStream<Uint8Array>): Promise<string> {
    const { size } = this.#limits;
    const chunks = [];
    let length = 0;
    for await (const chunk of body) {
      length += chunk.length;
      if (length > size) throw new RangeError(`its answer is over ${size / 1024} KiB`);
      chunks.push(chunk);
    }
    return new TextDecoder().decode(Buffer.concat(chunks));
  }

  /** The errors of `fetch` quote the URL, whose query may hold a secret. */
  #describe(error: unknown): string {
    return messageOf((error as Error).cause ?? error).replaceAll(this.#url.href, this.name);
  }
}
