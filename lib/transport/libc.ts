/** The socket options and other calls that Deno has no API for. They are reached through libc, on Linux alone. */

import { log, messageOf } from "./log.ts";

/** The level of the options that all sockets have. */
export const SOL_SOCKET = 1;

const SO_TYPE = 3;

/** The values of SO_TYPE. */
const SOCKET_TYPES = { tcp: 1, udp: 2 } as const;

/** The most integers that an option's value has, which is SO_MEMINFO's. */
const MAX_VALUES = 9;

/** Descriptors are given out from the lowest, so a socket made at start is among the first. */
const DESCRIPTORS = 1024;

const SYMBOLS = {
  bind: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  connect: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  getsockname: { parameters: ["i32", "buffer", "buffer"], result: "i32" },
  getsockopt: { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" },
  malloc_trim: { parameters: ["usize"], result: "i32", optional: true },
  setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" },
} as const;

/** The functions that are called. */
export type Libc = Deno.DynamicLibrary<typeof SYMBOLS>["symbols"];

/** Calls `use`, unless libc cannot be called. */
export function withLibc<T>(use: (libc: Libc) => T): T | undefined {
  // Asking first keeps Deno from prompting on a terminal.
  if (Deno.build.os !== "linux" || Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return;
  let library;
  try {
    library = Deno.dlopen("libc.so.6", SYMBOLS);
  } catch (error) {
    return void log.debug("Cannot reach a socket's options: {cause}", { cause: messageOf(error) });
  }
  try {
    return use(library.symbols);
  } finally {
    library.close();
  }
}

/** The descriptors of this process's sockets on a port. */
export function socketsOn(libc: Libc, protocol: keyof typeof SOCKET_TYPES, port: number): number[] {
  const address = new Uint8Array(128);
  return [...Array(DESCRIPTORS).keys()].filter((fd) =>
    optionOf(libc, fd, SO_TYPE)[0] === SOCKET_TYPES[protocol] &&
    libc.getsockname(fd, address, Uint32Array.of(address.length)) === 0 &&
    new DataView(address.buffer).getUint16(2) === port
  );
}

/** The value of an option at the level of all sockets. */
export function optionOf(libc: Libc, fd: number, option: number): Uint32Array {
  const value = new Uint32Array(MAX_VALUES);
  libc.getsockopt(fd, SOL_SOCKET, option, value, Uint32Array.of(value.byteLength));
  return value;
}
