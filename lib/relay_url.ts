/** The URLs at which relays are dialled. */

/** The schemes of a relay's URL, as `URL` gives them. */
export const DIAL_SCHEMES: readonly string[] = ["moqt:", "https:", "ws:", "wss:"];

/** The URL in a GOAWAY's New Session URI, if it can be dialled and does not take TLS away from a session at `from`. */
export function goAwayUrl(uri: string, from: URL): URL | undefined {
  const url = URL.parse(uri);
  if (!url?.hostname || !DIAL_SCHEMES.includes(url.protocol)) return undefined;
  return url.protocol === "ws:" && from.protocol !== "ws:" ? undefined : url;
}

/** Throws an Error that says why, unless the URL can be dialled. */
export function checkRelayUrl({ protocol, hostname }: URL): void {
  if (!DIAL_SCHEMES.includes(protocol)) {
    throw new Error(`cannot connect to a ${protocol} URL: use moqt://, https://, ws:// or wss://`);
  }
  if (!hostname) throw new Error("cannot connect to a URL without a host");
}
