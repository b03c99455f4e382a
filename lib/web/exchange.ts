/** The size of what one HTTP request brings and what its response carries. */

import { type IncomingMessage, type RequestListener, STATUS_CODES } from "node:http";

/** The longest request body, which is far above what any route takes. */
const MAX_BODY = 1 << 20;

/** The longest body that a route takes. */
export const MAX_ROUTE_BODY = 64 * 1024;

/** The content type of server-sent events, whose response has no length. */
export const EVENT_STREAM = "text/event-stream";

/**
 * Keeps a request's body flowing, and bounds it. Left alone, `node:http` pauses the socket under a body that no route
 * reads, which stalls the connection's next request.
 */
export function withBoundedBody(answer: RequestListener): RequestListener {
  return (request, response) => {
    if (Number(request.headers["content-length"]) > MAX_BODY) {
      response.writeHead(413, { "content-length": 0, connection: "close" }).end();
    } else answer(request, response);
    let bytes = 0;
    request.on("pause", () => request.resume());
    request.on("data", (chunk: Uint8Array) => {
      if ((bytes += chunk.length) > MAX_BODY) request.socket.destroy();
    });
  };
}

/** Whether more of a request follows its headers. */
export function hasBody({ headers }: IncomingMessage): boolean {
  return headers["transfer-encoding"] !== undefined || Number(headers["content-length"]) > 0;
}

/** The same response with a reason phrase and a Content-Length. A body of unstated length is read to measure it. */
export async function measured(response: Response): Promise<Response> {
  const { status, body } = response;
  const headers = new Headers(response.headers);
  const bytes = body && !headers.has("content-length") ? await response.bytes() : undefined;
  if (bytes) headers.set("content-length", String(bytes.length));
  return new Response(bytes ?? body, { status, statusText: STATUS_CODES[status], headers });
}
