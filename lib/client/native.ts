/** The client on Deno and Node, with all of its code at hand. */

import type { Connection } from "../transport/connection.ts";
import { dial } from "../transport/dial.ts";
import { Client, type ClientOptions } from "./client.ts";
import { type Connect, connector } from "./connect.ts";
import { Publisher } from "./publisher.ts";

const loadPublisher = () => Publisher;

/**
 * Connects to a relay at `moqt://host:port/path` (raw QUIC), `https://…` (WebTransport, or else WebSocket), or `ws://…`
 * or `wss://…` (WebSocket).
 *
 * @example
 * ```ts
 * import { connect } from "@sluice/moqt";
 *
 * const client = await connect("moqt://localhost:4443");
 * console.log(await client.status("room", "chat"));
 * await client.close();
 * ```
 */
export const connect: Connect = connector({ dial, loadPublisher });

/** Opens a session on a connection that has been made. */
export function openClient(
  connection: Connection,
  options: Omit<ClientOptions, "loadPublisher">,
): Promise<Client> {
  return Client.open(connection, { ...options, loadPublisher });
}
