/**
 * A whole relay: a hub, the UDP port that feeds it, and the HTTP routes.
 * @module
 */

import { getLogger } from "@logtape/logtape";
import { DEFAULT_ADDRESS, isWildcard } from "../address.ts";
import { systemClock } from "../clock.ts";
import { Hub } from "../hub/mod.ts";
import { type Connection, listen, renewCertificate, selfSignedCertificate } from "../transport/mod.ts";
import { apiRoutes, pageRoutes, publicRoutes } from "../web/mod.ts";
import { protocolsOf } from "../wire/mod.ts";
import { Entrance } from "./entrance.ts";
import type { RelayOptions } from "./options.ts";
import { Site } from "./site.ts";

export type * from "./options.ts";

const log = getLogger(["sluice", "relay"]);

/** A running relay. */
export interface Relay {
  /** The UDP port. */
  readonly port: number;
  /** The TCP port of HTTP, unless that is off. */
  readonly httpPort: number | undefined;
  /** The TCP port of HTTPS, if that is on. */
  readonly httpsPort: number | undefined;
  /** The SHA-256 of the present certificate, in hex. It changes when that is renewed. */
  readonly fingerprint: string;
  /** Whether the relay made that certificate itself. */
  readonly selfSigned: boolean;
  /** Closes every session and every port. */
  close(): Promise<void>;
}

/** Starts a relay. Rejects with an Error of one line if a port cannot be bound. */
export async function startRelay(options: RelayOptions = {}): Promise<Relay> {
  const { listen: udp = DEFAULT_ADDRESS, cache, congestion } = options;
  const hosts = isWildcard(udp) ? [] : [udp.hostname];
  let certificate = options.certificate ?? await selfSignedCertificate({ hosts });

  const hub = new Hub({ clock: systemClock, cache, silence: options.fetchTimeout });
  const entrance = new Entrance(hub, options);
  const connections = new Set<Connection>();
  const listener = listen({
    ...udp,
    certificate,
    congestion,
    protocols: protocolsOf(options.drafts),
    onConnection(connection) {
      connections.add(connection);
      connection.closed.then(() => connections.delete(connection));
      entrance.admit(connection);
    },
  });
  const renewal = renewCertificate(certificate, (next) => {
    listener.setCertificate(next);
    certificate = next;
    site.setCertificate(next).catch((error) => log.error("HTTPS has stopped: {error}", { error }));
    log.info("Renewed the certificate: its fingerprint is {fingerprint}", { fingerprint: next.sha256 });
  }, { clock: systemClock, hosts });

  let closed: Promise<void> | undefined;
  const relay: Relay = {
    port: listener.port,
    get httpPort() {
      return site.http?.port;
    },
    get httpsPort() {
      return site.https?.port;
    },
    get fingerprint() {
      return certificate.sha256;
    },
    get selfSigned() {
      return certificate.selfSigned;
    },
    close: () => closed ??= close(),
  };
  const site: Site = new Site(
    { open: [...publicRoutes(relay), ...pageRoutes()], admin: apiRoutes(hub) },
    options,
  );

  async function close(): Promise<void> {
    renewal.cancel();
    const sessions = hub.close("the relay is shutting down");
    listener.close();
    await Promise.all([sessions, site.close(), ...[...connections].map(({ closed }) => closed)]);
  }

  try {
    await site.open(listener.port, certificate);
  } catch (error) {
    await relay.close();
    throw error;
  }
  return relay;
}
