/** The socket options that Deno has no API for. They are reached through libc, on Linux alone. */

import { log, messageOf } from "../log.ts";

/** With Linux's default of 208 KiB, a third of 1,000 simultaneous handshakes are lost. */
export const WANTED_RECEIVE_BUFFER = 4 * 2 ** 20;

const SOL_SOCKET = 1;
const SOCK_DGRAM = 2;
const SO = { TYPE: 3, RCVBUF: 8, RCVBUFFORCE: 33, MEMINFO: 55 } as const;
/** Where SO_MEMINFO has the count of dropped packets. */
const MEMINFO_DROPS = 8;

/** Descriptors are given out from the lowest, so a socket made at start is among the first. */
const DESCRIPTORS = 1024;

const SYMBOLS = {
  getsockname: { parameters: ["i32", "buffer", "buffer"], result: "i32" },
  getsockopt: { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" },
  setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" },
} as const;

type Libc = Deno.DynamicLibrary<typeof SYMBOLS>["symbols"];

/** This process's UDP sockets on one port. Their figures are absent where libc cannot be called. */
export class UdpSockets {
  readonly #descriptors: number[];

  /** Finds the sockets, and raises their receive buffers as far as the system allows. */
  constructor(port: number) {
    this.#descriptors = withLibc((libc) => {
      const found = [...Array(DESCRIPTORS).keys()].filter((fd) => isUdp(libc, fd, port));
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

function withLibc<T>(use: (libc: Libc) => T): T | undefined {
  // Asking first keeps Deno from prompting on a terminal.
  if (Deno.build.os !== "linux" || Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return;
  let library;
  try {
    library = Deno.dlopen("libc.so.6", SYMBOLS);
  } catch (error) {
    return void log.debug("Cannot reach the UDP socket's options: {cause}", { cause: messageOf(error) });
  }
  try {
    return use(library.symbols);
  } finally {
    library.close();
  }
}

function isUdp(libc: Libc, fd: number, port: number): boolean {
  const address = new Uint8Array(128);
  return optionOf(libc, fd, SO.TYPE)[0] === SOCK_DGRAM &&
    libc.getsockname(fd, address, Uint32Array.of(address.length)) === 0 &&
    new DataView(address.buffer).getUint16(2) === port;
}

function optionOf(libc: Libc, fd: number, option: number): Uint32Array {
  const value = new Uint32Array(MEMINFO_DROPS + 1);
  libc.getsockopt(fd, SOL_SOCKET, option, value, Uint32Array.of(value.byteLength));
  return value;
}
