/** Parsers that the options and the command line share. Each throws a RangeError that says what to write. */

import { DIAL_SCHEMES } from "../relay_url.ts";

export { isHttpUrl } from "../auth/http_url.ts";

/** A relay's URL. Refusals do not repeat it, since its query may hold a token. */
export function parseUrl(text: string): URL {
  const url = URL.parse(text);
  if (!url?.hostname || !DIAL_SCHEMES.includes(url.protocol)) {
    throw new RangeError(
      "write moqt://host:port/path or https://host:port/path, or ws:// or wss:// for WebSocket",
    );
  }
  if (url.port === "0") throw new RangeError("port 0 cannot be dialled: use the one that the relay printed");
  return url;
}

/** A Redis or Valkey server's URL. Refusals do not repeat it, since it may hold a password. */
export function parseRedisUrl(text: string): URL {
  const url = URL.parse(text.trim().replace(/^valkey/i, "redis"));
  const whole = url?.hostname && !url.search && !url.hash && !/%(?![\da-f]{2})/i.test(url.href);
  if (whole && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname)) return url;
  throw new RangeError(
    "write redis://[USER:PASSWORD@]HOST:PORT[/DATABASE], or rediss:// for TLS, " +
      "with any of % / ? # in the password as %25 %2F %3F %23",
  );
}

/** An HTTP service's URL. Refusals do not repeat it, since it may hold a password. */
export function parseHttpUrl(text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.port !== "0") return url;
  throw new RangeError("write http://host:port/path or https://host:port/path");
}

/** An origin, as browsers send it. */
export function parseOrigin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !text.includes("*")) {
    return url.origin;
  }
  throw new RangeError("write each origin in full and with no path, such as https://example.com");
}
