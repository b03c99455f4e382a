import { createSocket } from "node:dgram";
import { once } from "node:events";

export async function udpSocket(address = "127.0.0.1", port = 0) {
  const socket = createSocket("udp4").bind(port, address);
  await once(socket, "listening");
  return socket;
}

/** Forwards one client's packets to a loopback port. `up` and `down` are given each packet and the means to pass it on. */
export async function tapTo(port, from = "127.0.0.1") {
  const [front, back] = await Promise.all([udpSocket(), udpSocket(from)]);
  let client;
  let open = true;
  const tap = {
    port: front.address().port,
    up: (packet, pass) => pass(packet),
    down: (packet, pass) => pass(packet),
    [Symbol.dispose]() {
      open = false;
      front.close();
      back.close();
    },
  };
  front.on("message", (packet, source) => {
    client = source.port;
    tap.up(packet, (bytes) => open && back.send(bytes, port, "127.0.0.1"));
  });
  back.on("message", (packet) => tap.down(packet, (bytes) => open && front.send(bytes, client, "127.0.0.1")));
  return tap;
}

/** Whether a packet has the long header of a Retry. */
export const isRetry = (packet) => (packet[0] & 0xb0) === 0xb0;

/** Whether a packet has the long header of an Initial. */
export const isInitial = (packet) => (packet[0] & 0xb0) === 0x80;
