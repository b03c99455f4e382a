/** The receive buffers of a UDP port. */

import { optionOf, socketsOn, SOL_SOCKET, withLibc } from "../libc.ts";

/** With Linux's default of 208 KiB, a third of 1,000 simultaneous handshakes are lost. */
export const WANTED_RECEIVE_BUFFER = 4 * 2 ** 20;

const SO = { RCVBUF: 8, RCVBUFFORCE: 33, MEMINFO: 55 } as const;
/** Where SO_MEMINFO has the count of dropped packets. */
const MEMINFO_DROPS = 8;

/** This process's UDP sockets on one port. Their figures are absent where libc cannot be called. */
export class UdpSockets {
  readonly #descriptors: number[];

  /** Finds the sockets, and raises their receive buffers as far as the system allows. */
  constructor(port: number) {
    this.#descriptors = withLibc((libc) => {
      const found = socketsOn(libc, "udp", port);
      const size = Int32Array.of(WANTED_RECEIVE_BUFFER);
      // Setting the size would shrink a buffer that net.core.rmem_default has made larger than net.core.rmem_max.
      for (const fd of found.filter((fd) => optionOf(libc, fd, SO.RCVBUF)[0]! < WANTED_RECEIVE_BUFFER)) {
        // SO_RCVBUFFORCE needs CAP_NET_ADMIN, and SO_RCVBUF stops at net.core.rmem_max.
        [SO.RCVBUFFORCE, SO.RCVBUF].some((option) => libc.setsockopt(fd, SOL_SOCKET, option, size, 4) === 0);
      }
      return found;
    }) ?? [];
  }

  /** The smallest of their receive buffers, as Linux counts it: twice what was set. */
  get receiveBuffer(): number | undefined {
    return this.#read(SO.RCVBUF)?.reduce((least, [size]) => Math.min(least, size!), Infinity);
  }

  /** How many packets the kernel has dropped for want of room. */
  get drops(): number | undefined {
    return this.#read(SO.MEMINFO)?.reduce((sum, figures) => sum + figures[MEMINFO_DROPS]!, 0);
  }

  #read(option: number): Uint32Array[] | undefined {
    if (this.#descriptors.length === 0) return undefined;
    return withLibc((libc) => this.#descriptors.map((fd) => optionOf(libc, fd, option)));
  }
}
