/**
 * Bare fan-out on Deno's QUIC, as a program: the least that a relay on it could cost. It says yes to every request
 * and copies each publisher stream, unread, to everyone who has subscribed. It serves one track at draft 22.
 */

import { transportOptions } from "../../lib/transport/quic/connection.ts";
import {
  Assembler,
  draftOf,
  encodeMessage,
  isSubgroupType,
  readMessage,
  TrackProperties,
} from "../../lib/wire/mod.ts";

const PROTOCOL = "moqt-22";
const DRAFT = draftOf(PROTOCOL);
const ignore = () => {};

const [cert, key] = Deno.args.map((file) => Deno.readTextFileSync(file));
const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1", port: 0 });
const listener = endpoint.listen({
  cert,
  key,
  alpnProtocols: [PROTOCOL],
  ...transportOptions({ congestion: "bbr" }),
});
console.log(`listening on ${endpoint.addr.port}`);

const subscribers = new Set();
/** Keeps streams referenced, because Deno finishes a stream that is garbage-collected. */
const held = [];
let alias = 0;

async function say(stream, message) {
  const writer = stream.getWriter();
  held.push(writer);
  await writer.write(encodeMessage(message, DRAFT));
  return writer;
}

async function answer(conn, { readable, writable }) {
  const reader = readable.getReader();
  const input = new Assembler();
  let request;
  while (!(request = input.take((bytes) => readMessage(bytes, DRAFT)))) {
    input.push((await reader.read()).value);
  }
  held.push(reader);
  if (request.kind === "PUBLISH") alias = request.alias;
  if (request.kind === "SUBSCRIBE") subscribers.add(conn);
  const kind = request.kind === "SUBSCRIBE" ? "SUBSCRIBE_OK" : "REQUEST_OK";
  await say(writable, { kind, alias, params: {}, properties: TrackProperties.NONE });
}

async function copy(stream) {
  const reader = stream.getReader({ mode: "byob" });
  let { value } = await reader.read(new Uint8Array(65536));
  if (!isSubgroupType(value[0])) return held.push(reader);
  const writers = await Promise.all(
    [...subscribers].map(async (conn) => (await conn.createUnidirectionalStream()).getWriter()),
  );
  for (; value?.length; { value } = await reader.read(new Uint8Array(value.buffer))) {
    const bytes = value.slice();
    for (const writer of writers) writer.write(bytes).catch(ignore);
  }
  for (const writer of writers) writer.close().catch(ignore);
}

async function serve(conn) {
  const each = async (streams, take) => {
    for await (const stream of streams) take(stream).catch(ignore);
  };
  conn.closed.catch(ignore).then(() => subscribers.delete(conn));
  await say(await conn.createUnidirectionalStream(), { kind: "SETUP" });
  await Promise.all([
    each(conn.incomingBidirectionalStreams, (stream) => answer(conn, stream)),
    each(conn.incomingUnidirectionalStreams, copy),
  ]);
}

while (true) (await listener.incoming()).accept().then(serve).catch(ignore);
