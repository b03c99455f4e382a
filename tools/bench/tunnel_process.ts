/**
 * A narrow, distant link for IP packets, so that the kernel's own TCP runs at both ends. It reads what is routed to a
 * TUN device, and writes it back with source and destination exchanged. It ends with its standard input.
 */

import { Lane, type PathConditions } from "./lane.ts";

const O_RDWR = 2;
const TUNSETIFF = 0x400454can;
const IFF = { TUN: 0x0001, NO_PI: 0x1000 } as const;

/** Where the fields of an IPv4 header begin, and the destination port of the TCP header that follows it. */
const AT = { source: 12, destination: 16, destinationPort: 22 } as const;

const { device, relayPort, ...conditions }: PathConditions & { device: string; relayPort: number } = JSON
  .parse(Deno.args[0]!);

const { symbols: libc } = Deno.dlopen("libc.so.6", {
  open: { parameters: ["buffer", "i32"], result: "i32" },
  ioctl: { parameters: ["i32", "u64", "buffer"], result: "i32" },
  read: { parameters: ["i32", "buffer", "usize"], result: "isize", nonblocking: true },
  write: { parameters: ["i32", "buffer", "usize"], result: "isize" },
});

function createDevice(): number {
  const encoder = new TextEncoder();
  const fd = libc.open(encoder.encode("/dev/net/tun\0"), O_RDWR);
  // This is a `struct ifreq`, whose flags follow a name of 16 bytes.
  const request = new Uint8Array(40);
  encoder.encodeInto(device, request);
  new Uint16Array(request.buffer)[8] = IFF.TUN | IFF.NO_PI;
  if (fd < 0 || libc.ioctl(fd, TUNSETIFF, request) < 0) throw new Error("cannot create a TUN device");
  return fd;
}

async function reflect(fd: number): Promise<void> {
  const deliver = (packet: Uint8Array) => libc.write(fd, packet, BigInt(packet.length));
  const up = new Lane(deliver, { ...conditions, seed: 7_654_321, overhead: 0 });
  const down = new Lane(deliver, { ...conditions, seed: 1_234_567, overhead: 0 });
  const buffer = new Uint8Array(2048);
  const view = new DataView(buffer.buffer);
  for (let length; (length = Number(await libc.read(fd, buffer, BigInt(buffer.length)))) > 0;) {
    if (buffer[0]! >> 4 !== 4) continue;
    // The checksums are sums, so the exchange leaves them valid.
    const source = view.getUint32(AT.source);
    view.setUint32(AT.source, view.getUint32(AT.destination));
    view.setUint32(AT.destination, source);
    (view.getUint16(AT.destinationPort) === relayPort ? up : down).carry(buffer.slice(0, length));
  }
}

reflect(createDevice());
console.log("ready");
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.exit();
