/** A UDP forwarder on loopback that gives each client a narrow, distant path. It ends with its standard input. */

import { Lane, type PathConditions } from "./lane.ts";

const LOOPBACK = "127.0.0.1";

/** The IPv4 and UDP headers, which a real link carries too. */
const HEADER_BYTES = 28;

interface Plan {
  readonly relayPort: number;
  readonly conditions: PathConditions;
  readonly front: { hostname: string; port: number };
}

const { relayPort, conditions, front: frontAddress }: Plan = JSON.parse(Deno.args[0]!);

function bind(address = { hostname: LOOPBACK, port: 0 }): Deno.DatagramConn {
  return Deno.listenDatagram({ transport: "udp", ...address });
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
  const down = new Lane(sender(front, clientPort), {
    ...conditions,
    seed: 1_234_567,
    overhead: HEADER_BYTES,
  });
  receive(back, () => down);
  return new Lane(sender(back, relayPort), { ...conditions, seed: 7_654_321, overhead: HEADER_BYTES });
}

const front = bind(frontAddress);
const lanes = new Map<number, Lane>();
receive(front, (port) => lanes.get(port) ?? lanes.set(port, admit(port)).get(port)!);
console.log(portOf(front.addr));
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.exit();
