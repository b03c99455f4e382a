// @ts-check
/** Requests to the relay. */

/** @import { BroadcastView, SessionView, TrackView } from "../../hub/overview.ts" */

/**
 * @typedef {object} About
 * @property {string} version
 * @property {import("../../transport/engine.ts").Engine} engine
 * @property {Record<string, string>} descriptions What each shipped profile is for.
 * @property {{ bytes: number, size: number }} cache
 */

/**
 * @typedef {object} Snapshot
 * @property {number} time In seconds.
 * @property {About} relay
 * @property {SessionView[]} sessions
 * @property {TrackView[]} tracks
 * @property {BroadcastView[]} broadcasts
 */

/**
 * @typedef {object} Endpoint
 * @property {number} port The UDP port.
 * @property {boolean} selfSigned Whether WebTransport must be given the certificate's hash.
 * @property {boolean} websocket Whether the page's own origin takes MoQT over WebSocket.
 * @property {boolean} tokens Whether a session may need a token.
 */

const TOKEN_KEY = "admin-token";
const TIMEOUT_MS = 5000;

/** The relay answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason.trim());
    this.status = status;
  }
}

/** @param {string} token Kept until the tab closes. */
export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** The admin token, if the operator has entered one. */
export function token() {
  try {
    return sessionStorage.getItem(TOKEN_KEY);
  } catch {
    // A browser that blocks storage can still play.
    return null;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [init]
 */
async function request(path, init) {
  const headers = token() ? { authorization: `Bearer ${token()}` } : undefined;
  const response = await fetch(path, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return await response.json();
}

/** @returns {Promise<Endpoint>} How to reach the relay. */
export function endpoint() {
  return request("/relay.json");
}

/** @returns {Promise<string>} The SHA-256 of the relay's certificate, in hex. */
export async function fingerprint() {
  return await (await fetch("/certificate.sha256", { signal: AbortSignal.timeout(TIMEOUT_MS) })).text();
}

/** @returns {Promise<Snapshot>} */
export async function snapshot() {
  // This goes first, so that a locked relay is asked once and not four times.
  const relay = await request("/api/relay");
  const [sessions, tracks, broadcasts] = await Promise.all(
    ["sessions", "tracks", "broadcasts"].map((name) => request(`/api/${name}`)),
  );
  return { time: performance.now() / 1000, relay, sessions, tracks, broadcasts };
}

/** @param {number} session */
export async function closeSession(session) {
  await request(`/api/sessions/${session}`, { method: "DELETE" });
}

/**
 * @param {number} session
 * @param {string} profile
 */
export async function reshape(session, profile) {
  await request(`/api/sessions/${session}/profile`, { method: "PUT", body: JSON.stringify({ profile }) });
}
