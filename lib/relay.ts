/** A whole relay: a hub, the UDP port that feeds it, and the HTTP routes. */

import { getLogger } from "@logtape/logtape";
import { type Address, DEFAULT_ADDRESS, isWildcard } from "./address.ts";
import { systemClock } from "./clock.ts";
import { escapeControls } from "./escape.ts";
import { type CacheBounds, Hub, type PeerOptions } from "./hub/mod.ts";
import { type ShapeProfile, shippedProfile } from "./shape/mod.ts";
import {
  type Certificate,
  type CloseInfo,
  type Congestion,
  type Connection,
  listen,
  renewCertificate,
  selfSignedCertificate,
} from "./transport/mod.ts";
import { publicRoutes, router, serveHttp, type WebServer } from "./web/mod.ts";
import { CLOSE_CODES, codeName, protocolsOf, SessionCode } from "./wire/mod.ts";

const log = getLogger(["sluice", "relay"]);

/** How to run a relay. */
export interface RelayOptions {
  /** UDP, for raw QUIC and WebTransport: `localhost:4443` by default. */
  readonly listen?: Address;
  /** TCP, for the routes: `localhost:4443` by default. If both ports are 0, it tries for the UDP port's number. */
  readonly http?: Address | false;
  /** By default a self-signed one, which is renewed before it expires. */
  readonly certificate?: Certificate;
  /** The drafts to offer. By default all that Sluice speaks. */
  readonly drafts?: readonly number[];
  /** 256 MiB and 30 s by default. */
  readonly cache?: Partial<CacheBounds>;
  /** Milliseconds for which a publisher may be silent on a FETCH of the relay's: 2000 by default. */
  readonly fetchTimeout?: number;
  /** How every session is shaped. By default with the shipped profile `default`. */
  readonly profile?: ShapeProfile;
  /** QUIC's congestion controller. */
  readonly congestion?: Congestion;
}

/** A running relay. */
export interface Relay {
  /** The UDP port. */
  readonly port: number;
  /** The TCP port, unless HTTP is off. */
  readonly httpPort: number | undefined;
  /** The SHA-256 of the present certificate, in hex. It changes when that is renewed. */
  readonly fingerprint: string;
  /** Closes every session and both ports. */
  close(): Promise<void>;
}

/** Starts a relay. Rejects with an Error of one line if a port cannot be bound. */
export async function startRelay(options: RelayOptions = {}): Promise<Relay> {
  const { listen: udp = DEFAULT_ADDRESS, http = DEFAULT_ADDRESS, cache, congestion } = options;
  const profile = options.profile ?? shippedProfile("default");
  const hosts = isWildcard(udp) ? [] : [udp.hostname];
  let certificate = options.certificate ?? await selfSignedCertificate({ hosts });

  const hub = new Hub({ clock: systemClock, cache, silence: options.fetchTimeout });
  const connections = new Set<Connection>();
  const listener = listen({
    ...udp,
    certificate,
    congestion,
    protocols: protocolsOf(options.drafts),
    onConnection(connection) {
      connections.add(connection);
      connection.closed.then(() => connections.delete(connection));
      admit(hub, connection, { profile }).catch((error) => {
        log.error("Could not serve {peer}: {error}", { peer: connection.remoteHost, error });
        connection.close(SessionCode.INTERNAL_ERROR, "internal error");
      });
    },
  });
  const renewal = renewCertificate(certificate, (next) => {
    listener.setCertificate(next);
    certificate = next;
    log.info("Renewed the certificate: its fingerprint is {fingerprint}", { fingerprint: next.sha256 });
  }, { clock: systemClock, hosts });

  let web: WebServer | undefined;
  let closed: Promise<void> | undefined;
  const relay: Relay = {
    port: listener.port,
    get httpPort() {
      return web?.port;
    },
    get fingerprint() {
      return certificate.sha256;
    },
    close: () => closed ??= close(),
  };

  async function close(): Promise<void> {
    renewal.cancel();
    const sessions = hub.close("the relay is shutting down");
    listener.close();
    await Promise.all([sessions, web?.close(), ...[...connections].map(({ closed }) => closed)]);
  }

  if (!http) return relay;
  const serve = (port: number) => serveHttp({ ...http, port }, router(publicRoutes(relay)));
  try {
    // Local clients look for the fingerprint on the TCP port with the number that they dial.
    web = udp.port === 0 && http.port === 0
      ? await serve(listener.port).catch(() => serve(0))
      : await serve(http.port);
  } catch (error) {
    await relay.close();
    throw error;
  }
  return relay;
}

/** Gives a connection to the hub, and logs its session's beginning and end. The query may hold a token. */
async function admit(hub: Hub, connection: Connection, options: PeerOptions): Promise<void> {
  const origin = { peer: connection.remoteHost, transport: connection.kind };
  const session = (await hub.accept(connection, options))?.session;
  if (!session) {
    const ending = endingOf(await connection.closed);
    return log.info("No session with {peer} over {transport}: {ending}", { ...origin, ending });
  }
  const details = { ...origin, session: session.context.id, draft: session.context.draft.number };
  log.info("Session {session} opened: {transport}, draft {draft}, from {peer}", details);
  const ending = endingOf(await session.closed);
  log.info("Session {session} ended: {ending}", { ...details, ending });
}

function endingOf({ code, reason, local }: CloseInfo): string {
  const how = code === undefined
    ? "connection lost"
    : `${codeName(CLOSE_CODES, code)} from the ${local ? "relay" : "peer"}`;
  return reason ? `${how} (${escapeControls(reason)})` : how;
}
