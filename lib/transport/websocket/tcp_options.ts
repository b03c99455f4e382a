/** Keeping a WebSocket's backlog out of the kernel, where nothing can be overtaken, shed or reset. */

import { socketsOn, withLibc } from "../libc.ts";

const IPPROTO_TCP = 6;
const TCP = { NODELAY: 1, NOTSENT_LOWAT: 25 } as const;

/** Left to itself, Linux takes up to 4 MB that it cannot send yet. */
const MAX_UNSENT = 16 * 1024;

/** Sets the options of a port's listening sockets, which each connection inherits. Does nothing without libc. */
export function tuneTcpPort(port: number): void {
  withLibc((libc) => {
    for (const fd of socketsOn(libc, "tcp", port)) {
      libc.setsockopt(fd, IPPROTO_TCP, TCP.NODELAY, Int32Array.of(1), 4);
      libc.setsockopt(fd, IPPROTO_TCP, TCP.NOTSENT_LOWAT, Int32Array.of(MAX_UNSENT), 4);
    }
  });
}
