/** WebSocket subprotocols, each of which names a version of QMux and then a protocol such as `moqt-22`. */

/** The preferred version first. `qmux-00` has no records, and so no bound on a message. */
const VERSIONS = ["qmux-02", "qmux-01"];

/** The subprotocols for `protocols`, the preferred first. */
export function subprotocolsOf(protocols: readonly string[]): string[] {
  return protocols.flatMap((protocol) => VERSIONS.map((version) => `${version}.${protocol}`));
}

/** The protocol that a subprotocol names. */
export function protocolIn(subprotocol: string): string {
  return subprotocol.slice(subprotocol.indexOf(".") + 1);
}
