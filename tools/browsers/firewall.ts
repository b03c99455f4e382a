/** A network that passes TCP and drops UDP, which needs no privilege. */

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A second loopback address, so that a page on it is a secure context and dials UDP there. */
export const OUTSIDE = "127.0.0.2";

/** The far side of the firewall. */
export interface Firewall extends Disposable {
  /** Where the relay's HTTP port is seen from outside. */
  readonly origin: string;
  /** How many UDP packets have been dropped. */
  readonly dropped: number;
}

/** Passes TCP from a port of {@linkcode OUTSIDE}, which may be 0, to one of 127.0.0.1. */
export async function forwardTcp(
  ports: { from: number; to: number },
): Promise<Disposable & { origin: string }> {
  const sockets = new Set<Socket>();
  const forwarder = createServer({ noDelay: true }, (outer) => {
    const inner = connect({ host: "127.0.0.1", port: ports.to, noDelay: true });
    for (const [from, to] of [[outer, inner], [inner, outer]] as const) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  }).listen(ports.from, OUTSIDE);
  await once(forwarder, "listening");
  return {
    origin: `http://${OUTSIDE}:${(forwarder.address() as AddressInfo).port}`,
    [Symbol.dispose]() {
      forwarder.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Stands before a relay on 127.0.0.1. UDP is read and discarded, since a closed port would answer with ICMP. */
export async function firewall(ports: { udp: number; http: number }): Promise<Firewall> {
  let dropped = 0;
  const sink = createSocket("udp4", () => dropped++).bind(ports.udp, OUTSIDE);
  const [tcp] = await Promise.all([forwardTcp({ from: 0, to: ports.http }), once(sink, "listening")]);
  return {
    origin: tcp.origin,
    get dropped() {
      return dropped;
    },
    [Symbol.dispose]() {
      sink.close();
      tcp[Symbol.dispose]();
    },
  };
}
