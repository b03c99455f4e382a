/** A Redis server as a child process. `SLUICE_TEST_REDIS_SERVER` can name Valkey's instead. */

import { randomInt } from "node:crypto";
import type { Certificate } from "../../lib/transport/mod.ts";
import { Sluice } from "./cli.ts";
import { folderWith } from "./folder.ts";
import { findProgram } from "./programs.ts";

/** How to run the server. */
export interface RedisOptions {
  /** By default a free one. */
  readonly port?: number;
  readonly password?: string;
  /** With one, it speaks TLS alone. */
  readonly certificate?: Pick<Certificate, "cert" | "key">;
  /** More of the server's flags. */
  readonly flags?: readonly string[];
  /** Milliseconds after which it is killed: ten minutes by default. */
  readonly lifetime?: number;
}

/** A running server. It is killed when it goes out of scope. */
export interface Redis extends AsyncDisposable {
  /** For `--cluster`, with the password. */
  readonly url: string;
  readonly port: number;
  readonly pid: number;
  /** Kills it, and all that it held is lost. */
  stop(): Promise<void>;
}

/** The system gives out no ports from this range, so another test's socket cannot take one before the server has it. */
const PORTS = { least: 10_000, most: 32_767 } as const;

/** A TCP port that is free on 127.0.0.1. Redis cannot be given 0. */
export function freePort(): number {
  while (true) {
    const port = randomInt(PORTS.least, PORTS.most + 1);
    try {
      Deno.listen({ hostname: "127.0.0.1", port }).close();
      return port;
    } catch (error) {
      if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    }
  }
}

/** Starts a server on 127.0.0.1 that saves nothing. */
export async function startRedis(options: RedisOptions = {}): Promise<Redis> {
  const { port = freePort(), password, certificate, flags = [], lifetime = 600_000 } = options;
  const program = findProgram("redis-server");
  if (!program) throw new Error('this needs redis-server: run "apt-get install redis-server"');
  // It has read its files by the time it is ready.
  using folder = folderWith(certificate ? { cert: certificate.cert, key: certificate.key } : {});
  const settings = {
    bind: "127.0.0.1",
    port: certificate ? 0 : port,
    save: "",
    dir: folder.path,
    ...password && { requirepass: password },
    ...certificate && {
      "tls-port": port,
      "tls-cert-file": folder.at("cert"),
      "tls-key-file": folder.at("key"),
      "tls-auth-clients": "no",
    },
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = new Sluice([...args, ...flags], { program: [program], lifetime });
  const stop = () => server[Symbol.asyncDispose]();
  try {
    await server.stdout.until(/Ready to accept connections/);
  } catch (error) {
    await stop();
    throw error;
  }
  const login = password ? `:${encodeURIComponent(password)}@` : "";
  const url = `${certificate ? "rediss" : "redis"}://${login}127.0.0.1:${port}`;
  return { url, port, pid: server.pid, stop, [Symbol.asyncDispose]: stop };
}
