/** WebSocket subprotocols, each of which names a version of QMux and then a protocol such as `moqt-22`. */

/** The preferred version first. `qmux-00` has no records, and so no bound on a message. */
const VERSIONS = ["qmux-02", "qmux-01"];

/** The subprotocol of a client that names no protocol, and the protocol that @moq/net 0.1 then speaks. */
const BARE = { subprotocol: "qmux-01", protocol: "moqt-14" } as const;

/** What that client speaks over WebTransport. A server that has neither does not serve it over WebSocket. */
const BARE_COUNTERPARTS = ["moqt-18", "moqt-19"];

/** The subprotocols for `protocols`, the preferred first. */
export function subprotocolsOf(protocols: readonly string[]): string[] {
  return protocols.flatMap((protocol) => VERSIONS.map((version) => `${version}.${protocol}`));
}

/** The bare subprotocol, if it is to be granted. A client that names any protocol is held to its offer. */
export function bareSubprotocol(
  offered: readonly string[],
  protocols: readonly string[],
): string | undefined {
  const isBare = offered.includes(BARE.subprotocol) && !offered.some((each) => each.includes("."));
  return isBare && protocols.some((each) => BARE_COUNTERPARTS.includes(each)) ? BARE.subprotocol : undefined;
}

/** The protocol that a subprotocol names. */
export function protocolIn(subprotocol: string): string {
  if (subprotocol === BARE.subprotocol) return BARE.protocol;
  return subprotocol.slice(subprotocol.indexOf(".") + 1);
}
