// @ts-check
/** The command that the empty page offers, which publishes a test clip to this relay. */

import { claimsOf } from "./claims.js";

/** @import { Endpoint } from "./api.js" */

/** The demo's clip, from the root of the project. */
const CLIP = "lib/media/demo.mp4";

/**
 * @param {Endpoint & { fingerprint: string }} relay
 * @param {{ page: URL, path: string, token: string }} viewer
 * @returns {{ text: string, pinned: boolean } | undefined} Nothing if the relay would refuse it for want of a token.
 */
export function commandFor(relay, { page, path, token }) {
  const claims = claimsOf(token);
  if (relay.tokens && (!token || claims?.publish.length === 0)) return undefined;
  const { origin, pinned } = routeTo(relay, page);
  const query = relay.tokens ? `?${new URLSearchParams({ jwt: token })}` : "";
  const url = origin + (path === "/" && !query ? "" : path) + query;
  const name = claims?.publish[0]?.join("/") || "demo";
  // A name that begins with a dash would be read as a flag, and a first slash is not part of a name.
  const words = [
    url,
    name.replace(/^-/, "/-"),
    CLIP,
    "--loop",
    ...pinned ? ["--fingerprint", relay.fingerprint] : [],
  ];
  return { text: `deno task sluice pub ${words.map(quoted).join(" ")}`, pinned };
}

/**
 * A self-signed certificate's fingerprint changes at each restart, so a route that needs none is preferred.
 * @param {Endpoint} relay
 * @param {URL} page
 */
function routeTo({ port, selfSigned, websocket }, { protocol, hostname, host, port: pagePort }) {
  const plain = protocol === "http:";
  // On loopback the command finds the fingerprint by itself, on the TCP port with the number that it dials.
  const finds = plain && ["localhost", "127.0.0.1", "[::1]"].includes(hostname) && pagePort === `${port}`;
  const pinned = selfSigned && !finds;
  if (port > 0 && !(pinned && plain && websocket)) return { origin: `moqt://${hostname}:${port}`, pinned };
  return { origin: `${plain ? "ws" : "wss"}://${host}`, pinned: selfSigned && !plain };
}

/** @param {string} word For a POSIX shell. */
function quoted(word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
