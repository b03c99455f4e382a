/** A TCP forwarder on loopback that reads slowly from the relay, so that a WebSocket's backlog builds up there. */

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** The most bytes that are passed on at once. */
const PIECE = 1400;

/** Starts the forwarder for as long as `stack` lives, and gives the `ws://` URL by way of it. */
export async function trickleFrom(
  stack: AsyncDisposableStack,
  { port, bitsASecond }: { port: number; bitsASecond: number },
): Promise<string> {
  async function* slowly(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += PIECE) {
        const piece = chunk.subarray(at, at + PIECE);
        yield piece;
        await sleep(piece.length * 8000 / bitsASecond);
      }
    }
  }
  const server = createServer((client) => {
    const relay = connect(port, "127.0.0.1");
    Promise.all([pipeline(client, relay), pipeline(relay, slowly, client)]).catch(() => {
      client.destroy();
      relay.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stack.defer(() => void server.close());
  return `ws://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}
