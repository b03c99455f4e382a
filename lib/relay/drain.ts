/** Sending a relay's clients away. */

import { within } from "../clock.ts";
import type { Hub, Peer } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import { MAX_URI_BYTES, SessionCode } from "../wire/mod.ts";
import type { Acceptor } from "./acceptor.ts";
import type { DrainOptions } from "./options.ts";

/** How long a drain waits, unless it is told otherwise. */
export const DEFAULT_DRAIN_MS = 10_000;

/** The longest pause between two GOAWAYs, so that a relay with few sessions is soon done. */
const MAX_GAP_MS = 100;

/** The longest timeout that a GOAWAY is given, which is the longest that a timer takes: nearly 25 days. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const sentAway = new WeakSet<Session>();

/**
 * Spreads GOAWAYs over the first half of the timeout, and resolves when all clients have left or time is up.
 * Subscribers are told first, since a publisher that moved before them would leave them with nothing.
 */
export async function drain(
  hub: Hub,
  acceptor: Acceptor,
  options: DrainOptions & { successors?(): string[] },
): Promise<void> {
  const { timeout = DEFAULT_DRAIN_MS } = options;
  let turn = 0;
  const next = (uris = options.successors?.() ?? []) => options.uri ?? uris[turn++ % uris.length];
  const { clock } = hub;
  const [halfway, deadline] = [clock.now() + timeout / 2, clock.now() + timeout];
  const dismiss = ({ session }: Peer, uri = next()) =>
    sendAway(session, { uri, timeout: Math.max(1, Math.floor(deadline - clock.now())) });
  acceptor.onPeer = dismiss;
  const isClient = ({ isNode, session }: Peer) => !isNode && !acceptor.local.has(session.connection);
  const peers = [...hub.peers].filter(isClient).sort((a, b) => Number(a.publishes) - Number(b.publishes));
  const gap = Math.min(timeout / 2 / peers.length, MAX_GAP_MS);
  const spread = (some: Peer[], delay: number, gap: number) =>
    some.forEach((peer, index) => peer.session.after(delay + index * gap, () => dismiss(peer)));
  const publishers = peers.filter(({ publishes }) => publishes);
  const subscribers = peers.slice(0, peers.length - publishers.length);
  spread(subscribers, 0, gap);
  if (acceptor.nodes?.meet) {
    // The publishers here may have subscribers at the other threads.
    await within(
      clock,
      subscribers.length * gap,
      Promise.all(subscribers.map(({ session }) => session.closed)),
    );
    await within(clock, halfway - clock.now(), acceptor.nodes.meet());
    spread(publishers, 0, Math.min(gap, Math.max(0, halfway - clock.now()) / publishers.length));
  } else spread(publishers, subscribers.length * gap, gap);
  await within(clock, deadline - clock.now(), departure(hub, acceptor));
  // The sessions' own GOAWAY timeouts are due now too, but may run after the relay has closed.
  for (const peer of hub.peers) {
    if (isClient(peer)) peer.session.close(SessionCode.GOAWAY_TIMEOUT, "GOAWAY timed out");
  }
}

/** Sends a session GOAWAY. Returns false if it has ended or has had one, since a second is a violation (section 9.2). */
export function sendAway(session: Session, { uri, timeout }: { uri?: string; timeout: number }): boolean {
  if (sentAway.has(session) || !session.isOpen) return false;
  sentAway.add(session);
  session.guard(() =>
    session.sendGoAway({
      uri: uri && destinationOf(session, uri),
      timeout: Math.min(Math.ceil(timeout), MAX_TIMEOUT_MS),
    })
  );
  return true;
}

/** Other nodes are not sent away: they are served for as long as a publisher is here. */
async function departure(hub: Hub, acceptor: Acceptor): Promise<void> {
  // The loop also reaches the sessions that connect during the drain.
  for (const connection of acceptor.connections) {
    while (acceptor.isClient(connection)) await within(hub.clock, MAX_GAP_MS, connection.closed);
  }
  const nodes = [...hub.peers].filter(({ isNode }) => isNode);
  await Promise.all(nodes.flatMap(({ subscriptions }) => [...subscriptions].map(({ over }) => over)));
}

/** Where GOAWAY sends a session: to the host of `uri`, with its own scheme, and its own path and query unless `uri` has them. */
function destinationOf({ connection, target }: Session, uri: string): string {
  const { protocol, host, port, pathname, search } = new URL(uri);
  // A URL with no port names 443, where plain WebSocket is not served.
  const scheme = connection.scheme === "ws" && protocol !== "ws:" && !port
    ? "wss"
    : connection.scheme ?? "moqt";
  // A `moqt` URL names a relay's own port, where nothing is mounted. Any other is taken for the same application.
  const prefix = protocol === "moqt:" ? "" : connection.prefix ?? "";
  const bare = `${scheme}://${host}${pathname.length > 1 ? pathname : prefix + target.path}`;
  const query = search || (target.query.size > 0 ? `?${target.query}` : "");
  return [bare + query, bare].find(({ length }) => length <= MAX_URI_BYTES) ?? "";
}
