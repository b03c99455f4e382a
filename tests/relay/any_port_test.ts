import assert from "node:assert/strict";
import { startRelay } from "../../lib/mod.ts";

Deno.test("with both ports 0, a UDP port whose number is busy on TCP is passed over", async () => {
  const { QuicEndpoint } = Deno;
  const anyPort = { hostname: "127.0.0.1", port: 0 };
  using stack = new DisposableStack();
  let first;
  stack.defer(() => Object.assign(Deno, { QuicEndpoint }));
  Deno.QuicEndpoint = class extends QuicEndpoint {
    constructor(address) {
      super(address);
      if (first) return;
      first = this.addr.port;
      try {
        stack.use(Deno.listen({ ...anyPort, port: first }));
      } catch {
        // Another program has made it busy.
      }
    }
  };
  await using relay = await startRelay({ listen: anyPort, http: anyPort });
  assert.notEqual(relay.port, first);
  assert.equal(relay.httpPort, relay.port);
});
