// @ts-check
/** Lets Shaka Player, which knows only WebTransport, play over a WebSocket through QMux. */

/** The library is fetched only by a page that needs it. */
const LIBRARY = "/page/qmux/index.js";

const WINDOWS = {
  // TCP already holds the sender back, and data that one stream leaves unread must not stall the others.
  maxData: 2n ** 52n,
  // The library's 256 KiB would limit a Group's stream to that much in each round trip.
  maxStreamDataUni: 2n ** 22n,
};

/**
 * Begins a QMux session, which has the interface of a WebTransport session.
 * @param {string} url
 * @param {string} protocol Such as `moqt-22`.
 * @returns {Promise<WebTransport>}
 */
export async function openQmux(url, protocol) {
  const { default: Session } = await import(LIBRARY);
  const protocols = ["qmux-02", "qmux-01"].map((version) => `${version}.${protocol}`);
  return new Session(url, { protocols, requireProtocol: true, config: WINDOWS });
}

/**
 * Makes Shaka's next load use a session that is already open. Shaka has no setting for this and calls the global
 * constructor, so that is replaced. Whoever needs the browser's own constructor must have kept it.
 * @param {WebTransport} session
 */
export function lendToShaka(session) {
  Reflect.set(globalThis, "WebTransport", function () {
    return session;
  });
}
