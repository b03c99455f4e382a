/**
 * One port for several threads, by Linux's SO_REUSEPORT. The kernel gives each client to one of the port's sockets by a
 * hash of its address and port. The first thread binds as usual, so that a port in use is refused, and then lets the others in.
 */

import { type Libc, socketsOn, SOL_SOCKET, withLibc } from "./libc.ts";

const SO_REUSEPORT = 15;

/** The size of the largest socket address. */
const ADDRESS_BYTES = 128;

/** Whether a port can be shared here. That takes Linux with glibc, and the FFI permission. */
export function canSharePorts(): boolean {
  return withLibc(() => true) ?? false;
}

/** Lets other sockets join those that this process has on a port. */
export function sharePort(protocol: "tcp" | "udp", port: number): void {
  withLibc((libc) => socketsOn(libc, protocol, port).forEach((fd) => allowSharing(libc, fd)));
}

/** How many UDP sockets this process has on a port. */
export function udpSocketsOn(port: number): number {
  return withLibc((libc) => socketsOn(libc, "udp", port).length) ?? 0;
}

/**
 * Moves a UDP socket from a port that the kernel chose to one that is shared, since Deno cannot bind a QUIC endpoint
 * there. Returns false, and does nothing, unless exactly one socket has the port `from`.
 */
export function moveUdpSocket({ from, to }: { from: number; to: number }): boolean {
  return withLibc((libc) => {
    const [fd, another] = socketsOn(libc, "udp", from);
    if (fd === undefined || another !== undefined) return false;
    const [address, length] = [new Uint8Array(ADDRESS_BYTES), Uint32Array.of(ADDRESS_BYTES)];
    libc.getsockname(fd, address, length);
    new DataView(address.buffer).setUint16(2, to);
    // Connecting to an address of the family AF_UNSPEC, which is 0, gives up a port that the kernel chose.
    libc.connect(fd, new Uint8Array(ADDRESS_BYTES), ADDRESS_BYTES);
    allowSharing(libc, fd);
    if (libc.bind(fd, address, length[0]!) !== 0) throw new Error("the port cannot be shared");
    return true;
  }) ?? false;
}

function allowSharing(libc: Libc, fd: number): void {
  libc.setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, Int32Array.of(1), 4);
}
