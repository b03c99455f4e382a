/** Who a client is when its request has come through HTTP reverse proxies. */

import ipaddr from "ipaddr.js";
import type { Networks } from "./networks.ts";

/** Where a request comes from. */
export interface Source {
  /** An IP address. */
  readonly peer: string;
  /** Whether it was sent over TLS. */
  readonly secure: boolean;
}

/** The headers in which proxies say so. */
export interface Forwarding {
  /** X-Forwarded-For, to which each proxy has added the address that it saw. */
  readonly forwardedFor?: string;
  /** X-Forwarded-Proto. */
  readonly forwardedProto?: string;
}

/** The nearest sender that is not one of `proxies`. What it wrote in the headers itself is not believed. */
export function clientBehind(socket: Source, headers: Forwarding, proxies: Networks): Source {
  const hops = headers.forwardedFor?.split(",") ?? [];
  let { peer } = socket;
  while (proxies.has(peer)) {
    // Some proxies add the port.
    const hop = hops.pop()?.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
    if (hop === undefined || !(ipaddr.IPv4.isValidFourPartDecimal(hop) || ipaddr.IPv6.isValid(hop))) break;
    peer = ipaddr.process(hop).toString();
  }
  // This needs no trust: it only picks the scheme of the client's own GOAWAY, and can only make that `wss`.
  return { peer, secure: socket.secure || /^\s*(https|wss)\b/i.test(headers.forwardedProto ?? "") };
}
