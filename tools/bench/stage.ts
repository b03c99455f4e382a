/** A relay and its clients, which end together. */

import { type Client, connect } from "../../lib/mod.ts";
import { serve, type Served } from "../../tests/support/cli.ts";

/** A relay that is running. */
export interface Stage {
  readonly relay: Served;
  /** Connects a client, by default straight to the relay over raw QUIC. */
  join(url?: string): Promise<Client>;
}

/** Starts a relay with these flags, for as long as `stack` lives. */
export async function stage(stack: AsyncDisposableStack, flags: readonly string[] = []): Promise<Stage> {
  const relay = stack.use(await serve(["--log-level", "error", ...flags], { lifetime: 180_000 }));
  const { fingerprint } = relay;
  return {
    relay,
    join: async (url = relay.moqt) =>
      stack.adopt(await connect(url, { fingerprint }), (client) => client.close()),
  };
}
