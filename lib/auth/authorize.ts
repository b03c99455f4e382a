/** The hook with which an application decides on each session. */

import * as z from "@zod/mini";
import { faultsOf, listOf, numberWhere, strict, TEXT } from "../schema.ts";
import { type NamespaceText, parseNamespace } from "../wire/mod.ts";
import type { Rights } from "./grant.ts";
import { PREFIX } from "./prefix.ts";

/** What is known of a session that asks to be let in. It is plain data, fit for JSON. */
export interface SessionRequest {
  /** The token from `?jwt=` or SETUP, which need not be a JWT. When asked again, the last one that was presented. */
  readonly token: string | null;
  /** The URL's path, such as `/room`, without the prefix of a mounted handler. */
  readonly path: string;
  /** The URL's query. Of a repeated name, the first value counts. */
  readonly query: Readonly<Record<string, string>>;
  /** The client's IP address. */
  readonly peer: string;
  /** The origin of the page that connects. Other clients send none, or any that they like. */
  readonly origin: string | null;
  /** `quic`, `webtransport` or `websocket`. */
  readonly transport: string;
  /**
   * The HTTP request's headers, with names in lower case. Raw QUIC has none. `cookie` and `authorization` are left
   * out for a page of another origin, unless the relay's `origins` lists it.
   */
  readonly headers: Readonly<Record<string, string>>;
}

/** The terms on which a session is let in. With neither `publish` nor `subscribe` it may do anything. */
export interface Admission {
  /** The prefixes under which it may publish, where `""` is all. None if only `subscribe` is given. */
  readonly publish?: readonly NamespaceText[];
  /** The prefixes under which it may subscribe, fetch and discover. None if only `publish` is given. */
  readonly subscribe?: readonly NamespaceText[];
  /** Who it is, for events and the API. A session keeps the first subject that it is given. */
  readonly subject?: string;
  /** The name of its shaping profile: one of the relay's `plans`, or a shipped one. */
  readonly profile?: string;
  /** Seconds after which the hook is asked again. By default it never is. */
  readonly ttl?: number;
}

/** `true` admits a session to everything, and `false`, `null` or `undefined` refuses it. */
export type AuthorizeResult = Admission | boolean | null | undefined;

/**
 * Decides on a session. It is refused also if the hook throws, returns something that is no {@linkcode Admission},
 * or takes over 2 s. `signal` is aborted when the answer is no longer wanted.
 */
export type Authorize = (
  session: SessionRequest,
  options: { readonly signal: AbortSignal },
) => AuthorizeResult | Promise<AuthorizeResult>;

/** An {@linkcode Admission} that has been checked. */
export type Terms = Rights & Pick<Admission, "subject" | "profile" | "ttl">;

const ADMISSION = strict({
  publish: z.nullish(listOf(PREFIX)),
  subscribe: z.nullish(listOf(PREFIX)),
  subject: z.nullish(TEXT),
  profile: z.nullish(TEXT),
  ttl: z.nullish(numberWhere((ttl) => ttl > 0, "seconds, above 0")),
});

/** The keys that an {@linkcode Admission} may have. */
export const ADMISSION_KEYS: readonly string[] = Object.keys(ADMISSION.shape);

/** The terms in a hook's answer, or nothing for a refusal. Throws a RangeError that says what is wrong with it. */
export function termsOf(answer: unknown): Terms | undefined {
  if (answer === false || answer === null || answer === undefined) return undefined;
  const given = answer === true ? {} : answer;
  // An Error or a Response has no keys, and would pass for an answer that allows everything.
  if (![Object.prototype, null].includes(Object.getPrototypeOf(given))) {
    throw new RangeError("it must be a plain object, or a boolean");
  }
  const { data, error } = ADMISSION.safeParse(given);
  if (error) throw new RangeError(faultsOf(error).join("; "));
  // A key whose value is undefined counts as given, so that a failed look-up does not allow everything.
  const usual = Object.hasOwn(given, "publish") || Object.hasOwn(given, "subscribe") ? [] : [""];
  return {
    publish: (data.publish ?? usual).map(parseNamespace),
    subscribe: (data.subscribe ?? usual).map(parseNamespace),
    subject: data.subject ?? undefined,
    profile: data.profile ?? undefined,
    ttl: data.ttl ?? undefined,
  };
}
