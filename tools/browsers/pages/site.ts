/** A relay in this process, for its pages to be tested on. */

import { fileURLToPath } from "node:url";
import { exportJWK, generateSecret, SignJWT } from "jose";
import type { SessionView } from "../../../lib/hub/overview.ts";
import type { Relay, RelayOptions } from "../../../lib/mod.ts";
import { Sluice } from "../../../tests/support/cli.ts";
import { startRelay } from "../../../tests/support/relay.ts";
import { until } from "../until.ts";

const CLIP = fileURLToPath(new URL("../../../lib/media/demo.mp4", import.meta.url));

export const ANY_PORT = { hostname: "127.0.0.1", port: 0 };

const KEY = await generateSecret("HS256", { extractable: true });

/** The options of a relay that needs the tokens of {@linkcode tokenFor}. */
export const LOCKED = { authKey: JSON.stringify({ ...await exportJWK(KEY), alg: "HS256" }) };

/** A token with these claims. */
export function tokenFor(claims: Record<string, string | number>): Promise<string> {
  return new SignJWT({ exp: Math.round(Date.now() / 1000) + 3600, ...claims }).setProtectedHeader({
    alg: "HS256",
  }).sign(KEY);
}

/** A relay, and the publishers that have been started on it. */
export class Site implements AsyncDisposable {
  readonly origin: string;
  readonly #stack = new AsyncDisposableStack();

  private constructor(public relay: Relay, readonly options: RelayOptions) {
    this.origin = `http://127.0.0.1:${relay.httpPort}`;
  }

  static async start(options: RelayOptions = {}): Promise<Site> {
    return new Site(await startRelay({ listen: ANY_PORT, http: ANY_PORT, ...options }), options);
  }

  get moqt(): string {
    return `moqt://127.0.0.1:${this.relay.port}`;
  }

  /** Starts the relay again after it was closed, with the same HTTP port, and another UDP port and certificate. */
  async restart(): Promise<void> {
    const http = { ...ANY_PORT, port: Number(new URL(this.origin).port) };
    this.relay = await startRelay({ ...this.options, listen: ANY_PORT, http });
  }

  /** Starts a client command. The URL's `tail` is its path and query. */
  run(command: string, [tail, ...rest]: readonly string[]): Sluice {
    const args = [command, this.moqt + tail, ...rest, "--fingerprint", this.relay.fingerprint];
    return this.#stack.use(new Sluice(args, { lifetime: 300_000 }));
  }

  /** Loops the demo's clip, and resolves once the relay lists it. */
  async publish(name: string, tail = ""): Promise<Sluice> {
    const publisher = this.run("pub", [tail, name, CLIP, "--loop"]);
    await until(
      () => this.api<{ fields: string[] }[]>("broadcasts"),
      (broadcasts) => broadcasts.some(({ fields }) => fields.join("/") === name),
    );
    return publisher;
  }

  async api<T>(route: string): Promise<T> {
    const headers = { authorization: `Bearer ${this.options.adminToken}` };
    return await (await fetch(`${this.origin}/api/${route}`, { headers })).json();
  }

  /** The newest session whose label begins so. */
  async session(label: string): Promise<SessionView | undefined> {
    return (await this.api<SessionView[]>("sessions")).findLast((each) => each.label?.startsWith(label));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#stack.disposeAsync();
    await this.relay.close();
  }
}
