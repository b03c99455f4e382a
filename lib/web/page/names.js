// @ts-check
/** Names, most of them a peer's, as a person reads them. */

/** Controls, and the marks that would turn the text around them about. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** @param {string} text Its unprintable characters are written as in a URL. */
export function legible(text) {
  return text.replace(UNPRINTABLE, encodeURIComponent);
}

/** @param {readonly string[]} fields Of a namespace. A `/` within one is written as in a URL. */
export function nameText(fields) {
  return fields.map((field) => legible(field).replaceAll("/", "%2F")).join("/");
}

/** @param {string} path Of a session's URL. */
export function pathText(path) {
  try {
    return legible(decodeURI(path));
  } catch {
    return legible(path);
  }
}

/** @param {string} safe A namespace or a track's name in the draft's safe form, which it keeps unless it is UTF-8. */
export function fromSafe(safe, { isTrack = false } = {}) {
  try {
    const fields = safe.split("-").map((field) => decodeURIComponent(field.replaceAll(".", "%")));
    return isTrack ? legible(fields.join("")) : nameText(fields);
  } catch {
    return safe;
  }
}

/** @type {Record<string, string>} */
const TRANSPORTS = {
  quic: "QUIC",
  webtransport: "WebTransport",
  websocket: "WebSocket",
  memory: "In process",
};

/** @param {string} transport As the API and the player write it. */
export function transportName(transport) {
  return TRANSPORTS[transport] ?? transport;
}
