/** A Worker that is given a port, and sends back what each bidirectional stream on it brings, and then how it ended. */

import { portConnection } from "../../lib/transport/thread/mod.ts";

async function echo({ send, receive }) {
  for (let bytes; (bytes = await receive.read());) await send.write(bytes);
  send.finish();
}

self.onmessage = async ({ data: port }) => {
  const connection = portConnection(port, { protocol: "moqt-22", path: "/" });
  for (let stream; (stream = await connection.acceptBidi());) echo(stream).catch(() => {});
  self.postMessage(await connection.closed);
};
