/** A UDP forwarder on loopback that gives each client a narrow, distant path. It ends with its standard input. */

import type { PathConditions } from "./path.ts";

const LOOPBACK = "127.0.0.1";

/** The IPv4 and UDP headers, which a real link carries too. */
const HEADER_BYTES = 28;

/** A packet that would wait longer than this for the link is dropped. */
const QUEUE_MS = 150;

const relayPort = Number(Deno.args[0]);
const { bitsASecond, roundTrip, loss = 0 }: PathConditions = JSON.parse(Deno.args[1]!);

/** One direction: random loss, a drop-tail queue, a rate and a delay. */
class Lane {
  readonly #deliver: (packet: Uint8Array) => void;
  readonly #packets: { readonly packet: Uint8Array; readonly due: number }[] = [];
  #seed: number;
  #freeAt = 0;

  constructor(seed: number, deliver: (packet: Uint8Array) => void) {
    this.#seed = seed;
    this.#deliver = deliver;
  }

  carry(packet: Uint8Array): void {
    const now = performance.now();
    this.#seed = this.#seed * 48_271 % 0x7fff_ffff;
    if (this.#seed / 0x7fff_ffff < loss || this.#freeAt - now > QUEUE_MS) return;
    this.#freeAt = Math.max(this.#freeAt, now) + (packet.length + HEADER_BYTES) * 8000 / bitsASecond;
    if (this.#packets.push({ packet, due: this.#freeAt + roundTrip / 2 }) === 1) this.#tick();
  }

  #tick(): void {
    const now = performance.now();
    while (this.#packets[0] && this.#packets[0].due <= now) this.#deliver(this.#packets.shift()!.packet);
    if (this.#packets[0]) setTimeout(() => this.#tick(), this.#packets[0].due - now);
  }
}

function bind(): Deno.DatagramConn {
  return Deno.listenDatagram({ transport: "udp", hostname: LOOPBACK, port: 0 });
}

function portOf(address: Deno.Addr): number {
  return (address as Deno.NetAddr).port;
}

function sender(socket: Deno.DatagramConn, port: number): (packet: Uint8Array) => void {
  return (packet) => socket.send(packet, { transport: "udp", hostname: LOOPBACK, port });
}

/** Reads into one buffer, since by default each packet gets 64 KiB of its own. */
async function receive(socket: Deno.DatagramConn, laneOf: (port: number) => Lane): Promise<void> {
  const buffer = new Uint8Array(2048);
  while (true) {
    const [packet, from] = await socket.receive(buffer);
    laneOf(portOf(from)).carry(packet.slice());
  }
}

/** Gives a client its own socket towards the relay, and returns the lane that leads there. */
function admit(clientPort: number): Lane {
  const back = bind();
  const down = new Lane(1_234_567, sender(front, clientPort));
  receive(back, () => down);
  return new Lane(7_654_321, sender(back, relayPort));
}

const front = bind();
const lanes = new Map<number, Lane>();
receive(front, (port) => lanes.get(port) ?? lanes.set(port, admit(port)).get(port)!);
console.log(portOf(front.addr));
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.exit();
