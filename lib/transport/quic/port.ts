/** A UDP port that Deno's QUIC serves. */

import type { Address } from "../../address.ts";
import { yieldTurn } from "../../event_loop.ts";
import { bindEach, type Port } from "../port.ts";
import { QuicConnection, transportOptions } from "./connection.ts";
import { bindEndpoint, joinEndpoint } from "./endpoint.ts";

const NO_QUIC = 'QUIC needs the flag --unstable-net, or "unstable": ["net"] in deno.json';

/** Binds the address, or joins the sockets that another thread has `shared`. */
export function bindDenoPort(address: Address, shared?: readonly Address[]): Port {
  if (!("QuicEndpoint" in Deno)) throw new Error(NO_QUIC);
  const endpoints = shared?.map(joinEndpoint) ??
    bindEach(address, { bind: bindEndpoint, undo: (endpoint) => void endpoint.release() });
  return {
    addresses: endpoints.map(({ address }) => address),
    configure({ certificate: { cert, key }, alpns, ...terms }) {
      const settings = { ...transportOptions(terms), alpnProtocols: [...alpns], cert, key };
      for (const endpoint of endpoints) endpoint.configure(settings);
    },
    accept(take) {
      // A knock has no source, since reading `incoming.remoteAddr` refuses the connection.
      const knock = async (incoming: Deno.QuicIncoming) => {
        let accepted = false;
        take({
          refuse: () => incoming.refuse(),
          async accept() {
            accepted = true;
            return new QuicConnection(await incoming.accept());
          },
        });
        // QUIC reads only a few packets in each turn of the event loop. With a crowd's handshakes in one turn the
        // socket overflows, and running sessions stall for seconds.
        if (accepted) await yieldTurn();
      };
      for (const endpoint of endpoints) endpoint.accept(knock);
    },
    async release() {
      await Promise.all(endpoints.map((endpoint) => endpoint.release()));
    },
  };
}
