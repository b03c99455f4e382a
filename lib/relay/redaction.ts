/** Keeps tokens out of the text that peers put into events. */

import { textsOf } from "../auth/claim.ts";
import type { Session } from "../session/mod.ts";
import { fromText, safe } from "../wire/mod.ts";

const MARK = "[redacted]";

/** A text is cut to this length, so that a peer cannot fill the queue of events with a few sessions. */
const MAX_TEXT = 2048;

/** How many of a session's tokens are looked for. A peer chooses their number. */
const MAX_TOKENS = 8;

/** This much of a token's beginning identifies it, also where the rest has been cut off. */
const HEAD = 12;

/** The parameters of a URL in which clients put tokens. */
const PARAMETERS = ["jwt", "token", "access_token"];

/** One of those parameters, as in a path whose `?` was mistyped or escaped, or any query, as in a quoted URL. */
const IN_URL = /((?:jwt|token)(?:=|%3D)|\?(?=[\w.%-]{1,64}=))\S+/gi;

/** A JWT begins with the base64 of `{"`. The draft's safe form keeps it within these characters. */
const JWT = /eyJ[\w.-]{12,}/g;

/** Each session's tokens, so that all of its tracks share one copy. */
const known = new WeakMap<Session, string[]>();

/** The tokens that a session has shown in its URL and its SETUP, as they would look in an event. */
export function tokensOf(session: Session): string[] {
  if (!known.has(session)) known.set(session, tokenForms(session));
  return known.get(session)!;
}

function tokenForms({ target: { query }, peer }: Session): string[] {
  const tokens = [...PARAMETERS.flatMap((name) => query.getAll(name)), ...textsOf(peer)];
  const forms = tokens.filter(Boolean).slice(0, MAX_TOKENS).map((token) =>
    token.slice(0, MAX_TEXT).toWellFormed()
  )
    .flatMap((token) => [token, encodeURIComponent(token), safe(fromText(token))]);
  return [...new Set(forms)];
}

/** The text without these tokens, and without whatever else looks like one. */
export function redact(text: string, tokens: readonly string[]): string {
  return tokens.reduce(without, text.slice(0, MAX_TEXT))
    .replace(JWT, (match) => match.includes(".") ? MARK : match)
    .replace(IN_URL, `$1${MARK}`)
    .slice(0, MAX_TEXT)
    .toWellFormed();
}

/** A short token counts only as a word of its own, since its letters could be part of any other. */
function without(text: string, token: string): string {
  const head = token.slice(0, HEAD);
  let [result, from] = ["", 0];
  for (let at = text.indexOf(head); at >= 0; at = text.indexOf(head, Math.max(from, at + 1))) {
    let end = at + head.length;
    while (end < text.length && text[end] === token[end - at]) end++;
    if (head.length < HEAD && /[a-z\d]/i.test(text.charAt(at - 1) + text.charAt(end))) continue;
    result += text.slice(from, at) + MARK;
    from = end;
  }
  return result + text.slice(from);
}
