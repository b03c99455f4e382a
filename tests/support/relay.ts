import { type Relay, type RelayOptions, startRelay as start } from "../../lib/mod.ts";
import { ENGINE, WORKERS } from "./cli.ts";

/** The library's `startRelay`, on the engine that the tests run on. */
export function startRelay(options: RelayOptions = {}): Promise<Relay> {
  return start({ engine: ENGINE, ...options });
}

/** A relay in this process, on free loopback ports, with its URLs. It closes when it goes out of scope. */
export async function localRelay(options: RelayOptions = {}) {
  const anyPort = { hostname: "localhost", port: 0 };
  const relay = await startRelay({ listen: anyPort, http: anyPort, workers: WORKERS, ...options });
  return Object.assign(relay, {
    quic: `moqt://localhost:${relay.port}/live`,
    https: `https://localhost:${relay.port}/live`,
    ws: `ws://localhost:${relay.httpPort}/live`,
    http: `http://localhost:${relay.httpPort}`,
    [Symbol.asyncDispose]: () => relay.close(),
  });
}
