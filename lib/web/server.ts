import { getLogger } from "@logtape/logtape";
import { type Address, formatAddress, withoutBrackets } from "../address.ts";
import { bindFailure, messageOf } from "../transport/log.ts";
import type { Certificate } from "../transport/mod.ts";
import type { Handler } from "./router.ts";

const log = getLogger(["sluice", "web"]);

/** How often to pick another port when the one that IPv4 got is busy on IPv6. */
const PORT_ATTEMPTS = 8;

/** A TCP port that is being served. */
export interface WebServer {
  readonly port: number;
  /** Stops at once, whatever connections are open. */
  close(): Promise<void>;
}

/** A PEM chain and its key. */
type Tls = Pick<Certificate, "cert" | "key">;

/** Starts serving HTTP, or HTTPS. Rejects with an Error of one line if the address cannot be bound. */
export async function serveHttp(address: Address, handler: Handler, tls?: Tls): Promise<WebServer> {
  const { hostname, port } = address;
  try {
    return hostname.toLowerCase() === "localhost"
      ? await bindLoopbacks(port, handler, tls)
      : bind({ hostname: withoutBrackets(hostname), port }, handler, tls);
  } catch (error) {
    throw new Error(`cannot listen on TCP ${formatAddress(address)}: ${bindFailure(error)}`, {
      cause: error,
    });
  }
}

function bind(address: Address, handler: Handler, tls?: Tls): WebServer {
  // `shutdown` would wait for any client that has sent half a request.
  const stop = new AbortController();
  const server = Deno.serve({
    ...address,
    ...tls && { cert: tls.cert, key: tls.key },
    signal: stop.signal,
    onListen() {},
    onError,
  }, handler);
  return {
    port: server.addr.port,
    close() {
      stop.abort();
      return server.finished;
    },
  };
}

async function bindLoopbacks(port: number, handler: Handler, tls?: Tls): Promise<WebServer> {
  for (let attempt = 1;; attempt++) {
    const v4 = bind({ hostname: "127.0.0.1", port }, handler, tls);
    try {
      const v6 = bind({ hostname: "::1", port: v4.port }, handler, tls);
      return { port: v4.port, close: async () => void await Promise.all([v4.close(), v6.close()]) };
    } catch (error) {
      if (!(error instanceof Deno.errors.AddrInUse)) {
        log.debug("Serving HTTP on IPv4 alone: {cause}", { cause: messageOf(error) });
        return v4;
      }
      await v4.close();
      if (port !== 0 || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}

function onError(error: unknown): Response {
  log.error("An HTTP request failed: {error}", { error });
  return new Response("internal error\n", { status: 500 });
}
