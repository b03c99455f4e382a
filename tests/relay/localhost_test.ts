import assert from "node:assert/strict";
import { dial } from "../../lib/transport/mod.ts";
import { localRelay } from "../support/relay.ts";

const hasIpv6 = Deno.networkInterfaces().some(({ address }) => address === "::1");

for (const hostname of ["127.0.0.1", "::1"]) {
  Deno.test({
    name:
      `A client that is given no fingerprint reaches localhost when the relay listens on ${hostname} alone`,
    ignore: hostname === "::1" && !hasIpv6,
    async fn() {
      const address = { hostname, port: 0 };
      await using relay = await localRelay({ listen: address, http: address });
      for (const url of [relay.quic, relay.https, `ws://localhost:${relay.httpPort}`]) {
        const connection = await dial(new URL(url), { protocols: ["moqt-22"] });
        assert.equal(connection.remoteHost, hostname);
        connection.close(0, "");
        await connection.closed;
      }
    },
  });
}
