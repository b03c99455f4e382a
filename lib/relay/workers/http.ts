/** The kernel may give an HTTP connection to any thread, but the routes are on the first. A Worker passes its requests on. */

import { Buffer } from "node:buffer";
import type { Address } from "../../address.ts";
import { EVENT_STREAM, MAX_ROUTE_BODY } from "../../web/exchange.ts";
import type { Services } from "../site.ts";

/** A request as plain data. */
interface Question {
  readonly url: string;
  readonly method: string;
  readonly headers: [string, string][];
  readonly body: Uint8Array<ArrayBuffer> | null;
}

/** A response as plain data. Only a stream of events is passed on while it is being written. */
interface Answer {
  readonly status: number;
  readonly headers: [string, string][];
  readonly body: Uint8Array<ArrayBuffer> | ReadableStream<Uint8Array> | null;
}

/** What a Worker asks. */
export interface HttpCalls {
  answer(question: Question, address: Address): Promise<Answer>;
}

/** Answers Workers as the first thread answers its own connections. */
export function httpCalls(answer: Services["answer"]): HttpCalls {
  return {
    async answer({ url, ...init }, address) {
      const response = await answer(new Request(url, init), address);
      const head = { status: response.status, headers: [...response.headers] };
      if (response.headers.get("content-type") !== EVENT_STREAM) {
        return { ...head, body: response.body && await response.bytes() };
      }
      return { ...head, body: init.method === "HEAD" ? new Uint8Array() : response.body };
    },
  };
}

/** Answers on a Worker by asking the first thread. */
export function forwardingTo(main: HttpCalls): Services["answer"] {
  return async ({ url, method, headers, body: stream }, address) => {
    const question = { url, method, headers: [...headers], body: stream && await beginningOf(stream) };
    const { body, ...init } = await main.answer(question, address);
    return new Response(body, init);
  };
}

/** Enough of a body for a route to use it, or to find it too long. */
async function beginningOf(body: ReadableStream<Uint8Array>): Promise<Uint8Array<ArrayBuffer>> {
  const chunks = [];
  let length = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((length += chunk.length) > MAX_ROUTE_BODY) break;
  }
  return new Uint8Array(Buffer.concat(chunks));
}
