/** A relay on loopback with a broadcast to watch. */

import { fileURLToPath } from "node:url";
import type { SessionView } from "../../lib/hub/overview.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { until } from "./until.ts";

const CLIP = fileURLToPath(new URL("../../lib/media/demo.mp4", import.meta.url));
const LIFETIME_MS = 300_000;

/** The broadcast's namespace, and the width of its H.264 picture. It has AAC too. */
export const BROADCAST = { name: "demo", width: 640 };

/** `sluice serve`, and `sluice pub` looping the demo's clip. */
export interface Stage extends AsyncDisposable {
  readonly ports: { readonly udp: number; readonly http: number };
  /** The origin of the HTTP port. */
  readonly origin: string;
  /** The relay's sessions, with the oldest first. */
  sessions(): Promise<SessionView[]>;
}

/** Starts the relay with these flags, and then the publisher. */
export async function stage(flags: readonly string[] = []): Promise<Stage> {
  await using stack = new AsyncDisposableStack();
  const options = { lifetime: LIFETIME_MS };
  const relay = stack.use(
    await serve(["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", ...flags], options),
  );
  const pub = ["pub", relay.moqt, BROADCAST.name, CLIP, "--loop", "--fingerprint", relay.fingerprint];
  stack.use(new Sluice(pub, options));
  const api = async (name: string) => await (await fetch(`${relay.http}/api/${name}`)).json();
  await until(() => api("broadcasts"), (broadcasts) => broadcasts.length > 0);
  const held = stack.move();
  return {
    ports: { udp: Number(new URL(relay.moqt).port), http: Number(new URL(relay.http).port) },
    origin: relay.http,
    sessions: () => api("sessions"),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}
