// @ts-check
/** Which broadcast to play, and how that is written in the page's URL and the relay's. */

/** @import { Snapshot } from "./api.js" */
/** @typedef {{ path: string, fields: readonly string[] }} Target */

const QUERY = new URLSearchParams(location.search);
const PATH = `/${(QUERY.get("path") ?? "").replace(/^\//, "")}`;

/** By this the page finds its own session among the relay's. */
export const LABEL = `page-${crypto.getRandomValues(new Uint32Array(1))[0]?.toString(36)}`;

/** The draft to play at. */
export const DRAFT = QUERY.get("draft") ?? "22";

/** The only transport to try, if the page's URL names one. */
export const TRANSPORT = QUERY.get("transport");

/** @returns {Target | undefined} The broadcast that the page's URL names. */
export function named() {
  const fields = (QUERY.get("broadcast")?.split("/") ?? QUERY.getAll("field")).filter(Boolean);
  return fields.length > 0 ? { path: PATH, fields } : undefined;
}

/**
 * @param {{ path: string, fields: readonly string[] | null } | undefined} one
 * @param {Target | undefined} other
 */
export function same(one, other) {
  return JSON.stringify([one?.path, one?.fields]) === JSON.stringify([other?.path, other?.fields]);
}

/**
 * What to play when the URL names nothing: a broadcast known to have a catalog if there is one, and the
 * present one for as long as it is as good as any.
 * @param {Snapshot} snapshot
 * @param {Target | undefined} present
 * @returns {Target | undefined}
 */
export function choose({ broadcasts, tracks }, present) {
  const catalogs = new Set(
    tracks.filter(({ name, publishers }) => name === "catalog" && publishers > 0)
      .map(({ path, namespace }) => `${namespace} ${path}`),
  );
  const playable = broadcasts.filter(({ path, fields }) =>
    fields?.length && (path === PATH || !QUERY.has("path"))
  );
  const proven = playable.filter(({ path, namespace }) => catalogs.has(`${namespace} ${path}`));
  const best = proven.length > 0 ? proven : playable;
  return /** @type {Target | undefined} */ (best.find((each) => same(each, present)) ?? best[0]);
}

/**
 * The namespace in the draft's safe form. The API gives that too, but a viewer may have no admin token.
 * @param {Target} target
 */
export function safeName({ fields }) {
  /** @param {string} text */
  const escaped = (text) =>
    Array.from(new TextEncoder().encode(text), (byte) => `.${byte.toString(16).padStart(2, "0")}`).join("");
  return fields.map((field) => field.replace(/\W+/g, escaped)).join("-");
}

/** @param {Target} target */
export function linkTo({ path, fields }) {
  const query = new URLSearchParams(QUERY);
  for (const name of ["broadcast", "field", "path"]) query.delete(name);
  if (fields.some((field) => field.includes("/"))) fields.forEach((field) => query.append("field", field));
  else query.set("broadcast", fields.join("/"));
  if (path !== "/") query.set("path", path);
  return `/?${query}`;
}

/**
 * @param {Target} target
 * @param {string} origin
 */
export function relayUrl({ path }, origin) {
  const url = new URL(origin);
  url.pathname = path;
  url.searchParams.set("label", LABEL);
  // Firefox ESR offers no WebTransport protocol, so the relay learns the draft from the query.
  url.searchParams.set("draft", DRAFT);
  for (const name of ["profile", "jwt"]) {
    const value = QUERY.get(name);
    if (value !== null) url.searchParams.set(name, value);
  }
  return url.href;
}
