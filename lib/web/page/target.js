// @ts-check
/** Which broadcast to play, and how that is written in the page's URL. */

import { asPath, maySubscribe } from "./claims.js";

/** @import { Snapshot } from "./api.js" */
/** @import { Claims } from "./claims.js" */
/** @typedef {{ path: string, fields: readonly string[] }} Target */

/** The names of the catalogs of MSF and of `hang`, in the draft's safe form. */
const CATALOGS = ["catalog", "catalog.2ejson"];

/** By this the page finds its own session among the relay's. */
export const LABEL = `page-${crypto.getRandomValues(new Uint32Array(1))[0]?.toString(36)}`;

/** The parameters of the page's URL, which changes as the viewer picks broadcasts. */
export function query() {
  return new URLSearchParams(location.search);
}

/** @param {Claims} [claims] */
export function homePath(claims) {
  return asPath(query().get("path") ?? claims?.path ?? "/");
}

/**
 * @param {Claims} [claims]
 * @returns {Target | undefined} The broadcast that the page's URL names.
 */
export function named(claims) {
  const fields = (query().get("broadcast")?.split("/") ?? query().getAll("field")).filter(Boolean);
  return fields.length > 0 ? { path: homePath(claims), fields } : undefined;
}

/** @param {{ path: string, fields: readonly string[] | null } | undefined} target */
export function keyOf(target) {
  return JSON.stringify([target?.path, target?.fields]);
}

/**
 * What could be played, in ranks from the best: first by whether the token covers it, and then by whether it is
 * known to have a catalog.
 * @param {Snapshot} snapshot
 * @param {Claims} [claims]
 * @returns {Target[][]}
 */
export function candidates({ broadcasts, tracks }, claims) {
  const catalogs = new Set(
    tracks.filter(({ name, publishers }) => CATALOGS.includes(name) && publishers > 0)
      .map(({ path, namespace }) => `${namespace} ${path}`),
  );
  const only = query().has("path") ? homePath() : undefined;
  /** @type {Target[][]} */
  const ranks = [[], [], [], []];
  for (const { path, namespace, fields } of broadcasts) {
    if (!fields?.length || path !== (only ?? path)) continue;
    const uncovered = claims && !maySubscribe(claims, { path, fields });
    ranks[(uncovered ? 2 : 0) + (catalogs.has(`${namespace} ${path}`) ? 0 : 1)]?.push({ path, fields });
  }
  return ranks;
}

/** @param {Target} target */
export function linkTo({ path, fields }) {
  const link = query();
  for (const name of ["broadcast", "field", "path"]) link.delete(name);
  if (fields.some((field) => field.includes("/"))) fields.forEach((field) => link.append("field", field));
  else link.set("broadcast", fields.join("/"));
  if (path !== "/") link.set("path", path);
  return `/?${link}`;
}
