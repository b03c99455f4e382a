/** What a listener needs of a QUIC engine. */

import { type Address, PORT_ATTEMPTS, withoutBrackets } from "../address.ts";
import type { Certificate } from "./certificate.ts";
import { log, messageOf } from "./log.ts";
import type { Congestion } from "./quic/connection.ts";
import type { QuicLayer } from "./quic_layer.ts";

/** The terms for new clients. */
export interface PortSettings {
  readonly certificate: Certificate;
  /** The first is preferred. */
  readonly alpns: readonly string[];
  readonly congestion: Congestion;
  /** How many streams of each kind a peer may have open. */
  readonly maxStreams: number;
}

/** Where a client's first packet says that it came from. */
export interface Source {
  readonly host: string;
  /** Whether the client has answered a Retry, which shows that the address is its own. */
  readonly proven: boolean;
  /** Answers with a Retry, and keeps nothing. The client then knocks again. */
  retry(): void;
}

/** A client's first packet. It must be answered at once, in one way. */
export interface Knock {
  /** Absent where the engine does not tell. */
  readonly source?: Source;
  /** Rejects if the handshake fails. */
  accept(): Promise<QuicLayer>;
  refuse(): void;
}

/** The UDP sockets of one port, on one thread. */
export interface Port {
  readonly addresses: readonly Address[];
  /** Later calls change only the certificate. */
  configure(settings: PortSettings): void;
  /** Hands each new client to `take`, until `release`. The port must have been configured. */
  accept(take: (knock: Knock) => void): void;
  /** Once all connections have been closed, gives their peers a moment to hear so. The thread may then end. */
  settle?(): Promise<void>;
  /** Leaves the port to the next listener, and then keeps no process alive. */
  release(): Promise<void>;
}

/** An engine. It binds the address, or joins the sockets that another thread has `shared`. */
export type BindPort = (address: Address, shared?: readonly Address[]) => Port;

/** Binds an address. Chromium dials `localhost` as ::1 alone and other clients as 127.0.0.1, so that means both. */
export function bindEach<Socket extends { readonly port: number }>(
  { hostname, port }: Address,
  { bind, undo }: { bind(address: Address): Socket; undo(socket: Socket): void },
): Socket[] {
  if (hostname.toLowerCase() !== "localhost") return [bind({ hostname: withoutBrackets(hostname), port })];
  for (let attempt = 1;; attempt++) {
    const v4 = bind({ hostname: "127.0.0.1", port });
    try {
      return [v4, bind({ hostname: "::1", port: v4.port })];
    } catch (error) {
      if (Object(error).name !== "AddrInUse") {
        log.debug("Listening on IPv4 alone: {cause}", { cause: messageOf(error) });
        return [v4];
      }
      undo(v4);
      if (port !== 0 || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}
