// @ts-check
/** What a token says that it allows. This only guides a page's choices, since the relay decides. */

/**
 * @typedef {object} Claims
 * @property {string[][]} publish The prefixes of namespaces, each as its fields.
 * @property {string[][]} subscribe
 * @property {string} [path] The only path that it is good on.
 */

/**
 * @param {string} token
 * @returns {Claims | undefined} Nothing unless it is a JWT with Sluice's claims.
 */
export function claimsOf(token) {
  try {
    const base64 = `${token.split(".")[1]}`.replaceAll("-", "+").replaceAll("_", "/");
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const { publish, subscribe, path } = JSON.parse(new TextDecoder().decode(bytes));
    if (publish === undefined && subscribe === undefined) return undefined;
    return { publish: prefixesIn(publish), subscribe: prefixesIn(subscribe), path: path && asPath(path) };
  } catch {
    return undefined;
  }
}

/**
 * @param {Claims} claims
 * @param {{ path: string, fields: readonly string[] }} broadcast
 */
export function maySubscribe({ subscribe, path }, broadcast) {
  return (path ?? broadcast.path) === broadcast.path &&
    subscribe.some((prefix) => prefix.every((field, index) => broadcast.fields[index] === field));
}

/** @param {string} text A path, which is returned as the relay sees it: escaped, and with its first slash. */
export function asPath(text) {
  return Object.assign(new URL("https://localhost"), { pathname: text }).pathname;
}

/** @param {string | (string | string[])[]} claim */
function prefixesIn(claim = []) {
  return [claim].flat().map((each) =>
    typeof each === "string" ? each.split("/").filter(Boolean) : each.map(String)
  );
}
