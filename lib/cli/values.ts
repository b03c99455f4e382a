/** Parsers for the values of flags and settings. Each throws a RangeError that says what to write. */

import { DIAL_SCHEMES } from "../relay_url.ts";
import { Networks } from "../relay/mod.ts";
import { parseNamespace } from "../wire/mod.ts";

/** Makes a parser refuse what is below `least`. */
export function atLeast(least: string, parse: (text: string) => number): (text: string) => number {
  return (text) => {
    const value = parse(text);
    if (value < parse(least)) throw new RangeError(`it must be at least ${least}`);
    return value;
  };
}

/** A parser for one of a few words, in any case. */
export function oneOf<const T extends string>(words: readonly T[]): (text: string) => T {
  return (text) => {
    const word = words.find((each) => each === text.trim().toLowerCase());
    if (!word) throw new RangeError(`write ${words.slice(0, -1).join(", ")} or ${words.at(-1)}`);
    return word;
  };
}

/** A whole number from 1. */
export function parseCount(text: string): number {
  const count = Number(text.trim().replaceAll("_", ""));
  if (/^[\d_\s]+$/.test(text) && count >= 1 && count < 2 ** 31) return count;
  throw new RangeError("write a whole number from 1, such as 1000");
}

/** The name of a file or a folder. */
export function parsePath(text: string): string {
  if (text.trim() === "") throw new RangeError("it is empty");
  return text;
}

/** A prefix of namespaces, as text. `/` alone is every namespace. */
export function parsePrefix(text: string): string {
  const prefix = text.trim().replace(/^\/|\/$/g, "");
  // An unset shell variable must not grant everything.
  if (text.trim() === "") throw new RangeError("it is empty: write / for every namespace");
  if (prefix.split("/").includes("*")) {
    throw new RangeError("a prefix covers all that is under it, so write it without *, or / for everything");
  }
  parseNamespace(prefix);
  return prefix;
}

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

/** Whether something is on. */
export function parseSwitch(text: string): boolean {
  const word = text.trim().toLowerCase();
  if (["on", "true", "yes", "1"].includes(word)) return true;
  if (["off", "false", "no", "0"].includes(word)) return false;
  throw new RangeError("write on or off");
}

/** Origins, joined by commas, as browsers send them. */
export function parseOrigins(text: string): string[] {
  return text.trim().split(/[\s,]+/).map((each) => {
    const url = URL.parse(each);
    if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !each.includes("*")) {
      return url.origin;
    }
    throw new RangeError("write each origin in full and with no path, such as https://example.com");
  });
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

/** IP addresses and CIDR ranges, joined by commas. */
export function parseNetworks(text: string): string[] {
  const texts = text.trim().split(/[\s,]+/);
  new Networks(texts);
  return texts;
}
