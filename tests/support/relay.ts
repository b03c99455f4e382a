import { type RelayOptions, startRelay } from "../../lib/mod.ts";
import { WORKERS } from "./cli.ts";

/** A relay in this process, on free loopback ports, with its URLs. It closes when it goes out of scope. */
export async function localRelay(options: RelayOptions = {}) {
  const anyPort = { hostname: "localhost", port: 0 };
  const start = () => startRelay({ listen: anyPort, http: anyPort, workers: WORKERS, ...options });
  let relay = await start();
  // Clients find the fingerprint only on the UDP port's number, which some other TCP socket may happen to have.
  while (relay.httpPort !== relay.port && !("listen" in options || "http" in options)) {
    await relay.close();
    relay = await start();
  }
  return Object.assign(relay, {
    quic: `moqt://localhost:${relay.port}/live`,
    https: `https://localhost:${relay.port}/live`,
    ws: `ws://localhost:${relay.httpPort}/live`,
    http: `http://localhost:${relay.httpPort}`,
    [Symbol.asyncDispose]: () => relay.close(),
  });
}
