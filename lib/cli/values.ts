/** Parsers for the values of flags and settings. Each throws a RangeError that says what to write. */

import { checkPrefix } from "../auth/mod.ts";
import { isHttpUrl, Networks, parseHttpUrl, parseOrigin } from "../relay/mod.ts";

export { parseHttpUrl, parseRedisUrl, parseUrl } from "../relay/mod.ts";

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

/** A number of threads, or `auto`. */
export function parseWorkers(text: string): number | "auto" {
  if (text.trim().toLowerCase() === "auto") return "auto";
  if (/^\s*0*[1-9]\d*\s*$/.test(text)) return Number(text);
  throw new RangeError("write auto, or a whole number from 1");
}

/** The name of a file or a folder. */
export function parsePath(text: string): string {
  if (text.trim() === "") throw new RangeError("it is empty");
  return text;
}

/** The name of a file, or an HTTP URL. */
export function parsePathOrUrl(text: string): string {
  return isHttpUrl(text) ? parseHttpUrl(text).href : parsePath(text);
}

/** Any text but blanks, without those around it. */
export function parseText(text: string): string {
  return parsePath(text).trim();
}

/** A prefix of namespaces, as text. `/` alone is every namespace. */
export function parsePrefix(text: string): string {
  const prefix = text.trim().replace(/^\/|\/$/g, "");
  // An unset shell variable must not grant everything.
  if (text.trim() === "") throw new RangeError("it is empty: write / for every namespace");
  checkPrefix(prefix);
  return prefix;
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
  return text.trim().split(/[\s,]+/).map(parseOrigin);
}

/** IP addresses and CIDR ranges, joined by commas. */
export function parseNetworks(text: string): string[] {
  const texts = text.trim().split(/[\s,]+/);
  new Networks(texts);
  return texts;
}
