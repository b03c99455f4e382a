import assert from "node:assert/strict";
import { ENGINE } from "../../support/cli.ts";
import { clientOn, threadTest, twoThreads } from "./support.ts";

threadTest(
  "the API gives the round trip and loss of quinn's sessions on every thread, and of no others",
  async () => {
    await using relay = await twoThreads();
    for (const url of [relay.quic, relay.https, relay.ws]) {
      for (const thread of [0, 1]) await clientOn(relay, thread, { url });
    }
    const sessions = await (await fetch(`${relay.http}/api/sessions`)).json();
    assert.equal(sessions.length, 6);
    for (const { transport, network } of sessions) {
      if (ENGINE === "deno" || transport === "websocket") assert.equal(network, null);
      else {
        assert.deepEqual(Object.keys(network), ["roundTrip", "sentPackets", "lostPackets"]);
        assert.ok(
          network.roundTrip > 0 && network.sentPackets > network.lostPackets,
          JSON.stringify(network),
        );
      }
    }
  },
);
