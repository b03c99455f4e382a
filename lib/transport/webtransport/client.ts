/** The client's side of the WebTransport handshake. */

import { parseItem, serializeList } from "structured-headers";
import { ClosedError, type Connection, HIGHEST_ORDER } from "../connection.ts";
import type { QuicLayer } from "../quic_layer.ts";
import { ErrorCode, Setting } from "./codes.ts";
import { FrameReader } from "./frames.ts";
import { headers, Http3, readHeaders } from "./http3.ts";
import type { Fields } from "./qpack.ts";
import { WebTransportSession } from "./session.ts";

const OLDER_DRAFTS = [Setting.webTransportDraft02, Setting.webTransportDraft07, Setting.webTransportDraft13];

/**
 * Opens a session for `url` on a new HTTP/3 connection, which is closed if that fails. The caller bounds the
 * wait, by closing the connection.
 */
export async function connectWebTransport(
  quic: QuicLayer,
  { url, protocols }: { url: URL; protocols: readonly string[] },
): Promise<Connection> {
  const http = new Http3(quic);
  try {
    return await handshake(http, url, protocols);
  } catch (error) {
    http.quic.close(ErrorCode.none, "");
    if (!(error instanceof ClosedError)) throw error;
    const { reason } = await http.quic.closed;
    throw new Error(`the connection ended during the WebTransport handshake: ${JSON.stringify(reason)}`);
  }
}

async function handshake(http: Http3, url: URL, protocols: readonly string[]): Promise<Connection> {
  const settings = await http.settings;
  if (!settings) throw new ClosedError("no SETTINGS");
  const older = OLDER_DRAFTS.some((id) => settings.get(id));
  if (!older && !settings.get(Setting.webTransport)) throw new Error("the server has no WebTransport");

  const path = url.pathname + url.search;
  const stream = await http.quic.openBidi(HIGHEST_ORDER);
  const { id } = stream.receive;
  await stream.send.write(headers({
    ":method": "CONNECT",
    ":protocol": older ? "webtransport" : "webtransport-h3",
    ":scheme": "https",
    ":authority": url.host,
    ":path": path,
    "wt-available-protocols": serializeList(protocols.map((protocol) => [protocol, new Map()])),
  }));

  const frames = new FrameReader(stream.receive);
  let fields: Fields | null;
  let status: number;
  do {
    fields = await readHeaders(frames, await frames.varint());
    if (!fields) throw new Error("the server did not answer the WebTransport request");
    status = Number(fields.get(":status"));
  } while (status < 200);

  const noneInCommon = `no protocol in common: the server speaks none of ${protocols.join(", ")}`;
  if (status === 406) throw new Error(noneInCommon);
  if (!(status < 300)) throw new Error(`the server refused WebTransport with HTTP status ${status}`);
  const chosen = chosenProtocol(fields);
  const protocol = protocols.find((candidate) => candidate === chosen);
  if (protocol === undefined) throw new Error(noneInCommon);
  return new WebTransportSession(http, { id, stream, frames, fields }, { protocol, path });
}

function chosenProtocol(fields: Fields): unknown {
  try {
    return parseItem(fields.get("wt-protocol") ?? "")[0];
  } catch {
    return undefined;
  }
}
