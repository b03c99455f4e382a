/** Keys and tokens for an application. A key is the JSON text of a JWK or a JWKS, as `authKey` takes it. */

import * as z from "@zod/mini";
import { systemClock, within } from "../clock.ts";
import { checked } from "../option_error.ts";
import { listOf, numberWhere, strict, TEXT } from "../schema.ts";
import { RequestError, toText } from "../wire/mod.ts";
import type { Admission, Authorize } from "./authorize.ts";
import { UNAVAILABLE } from "./keyring.ts";
import { generateKey, parseKeys, publicHalf, signToken } from "./keys.ts";
import { PREFIX } from "./prefix.ts";
import { TrustedKeys } from "./trusted_keys.ts";
import { AuthUnavailableError } from "./unavailable_error.ts";

/** How many seconds a token lasts, unless it is told otherwise. */
const DEFAULT_TTL = 3600;

/** How long a hook waits for keys that are being fetched, so that it still answers within its own time. */
const KEY_WAIT_MS = 1500;

/** How often a hook checks a token again whose key may be removed from its URL. */
const RECHECK_SECONDS = 30;

/** What a token allows. Unlike an {@linkcode Admission}, it allows only what it lists. */
export interface TokenClaims extends Pick<Admission, "publish" | "subscribe" | "subject" | "profile"> {
  /** The only URL path on which it is valid. By default any. */
  readonly path?: string;
  /** Seconds until it expires: 3600 by default. */
  readonly ttl?: number;
  /** Its `iss`. */
  readonly issuer?: string;
  /** Its `aud`. */
  readonly audience?: string | readonly string[];
  /** The claim under which `profile` is written, for a relay with `authProfileClaim`. */
  readonly profileClaim?: string;
}

const ONE_OR_MORE = z.union([TEXT, listOf(TEXT)], "it must be a string, or a list of strings");

const CLAIMS = z.partial(strict({
  publish: listOf(PREFIX),
  subscribe: listOf(PREFIX),
  subject: TEXT,
  profile: TEXT,
  path: TEXT,
  issuer: TEXT,
  audience: ONE_OR_MORE,
  profileClaim: TEXT,
  ttl: numberWhere((ttl) => ttl > 0 && ttl < Infinity, "seconds, above 0"),
}));

/** Makes a private key, for {@linkcode issueToken} and for a relay's `authKey`. Keep it secret. */
export async function generateAuthKey(): Promise<string> {
  return JSON.stringify(await generateKey());
}

/** The half of a key that verifies tokens and cannot sign them. Rejects with a RangeError for a shared secret. */
export async function publicAuthKey(key: string): Promise<string> {
  const keys = (await parseKeys(key)).map(({ jwk }) => publicHalf(jwk));
  if (keys.some(({ k }) => k)) throw new RangeError("a shared secret has no public half");
  return JSON.stringify(keys.length === 1 ? keys[0] : { keys });
}

/**
 * Signs a JWT that a relay with this key accepts. Rejects with a RangeError if the claims or the key are wrong.
 *
 * ```ts
 * import { generateAuthKey, issueToken } from "@sluice/moqt";
 *
 * const key = await generateAuthKey();
 * const token = await issueToken({ subject: "alice", publish: ["live/alice"], ttl: 600 }, key);
 * ```
 */
export async function issueToken(claims: TokenClaims, key: string): Promise<string> {
  const {
    subject: sub,
    issuer: iss,
    audience: aud,
    profile,
    profileClaim = "profile",
    ttl = DEFAULT_TTL,
    ...rest
  } = checked(CLAIMS, claims);
  const now = Date.now() / 1000;
  return await signToken(
    { [profileClaim]: profile, ...rest, sub, iss, aud, iat: Math.floor(now), exp: Math.ceil(now + ttl) },
    await parseKeys(key),
  );
}

const AUTHORIZER_OPTIONS = z.partial(strict({
  issuer: ONE_OR_MORE,
  audience: ONE_OR_MORE,
  profileClaim: TEXT,
  signal: z.custom<AbortSignal>((value) => value instanceof AbortSignal, "it must be an AbortSignal"),
}));

/**
 * An `authorize` hook that admits the holders of tokens until those expire, for use within a hook of one's own. `key`
 * may be the URL of a JWKS, which is then fetched until `signal` is aborted. The other options are as a relay's
 * `authIssuer`, `authAudience` and `authProfileClaim`. A relay's `authKey` does more: it also admits single requests by their tokens.
 */
export async function tokenAuthorizer(key: string, options: Pick<TokenClaims, "audience" | "profileClaim"> & {
  readonly issuer?: string | readonly string[];
  readonly signal?: AbortSignal;
} = {}): Promise<Authorize> {
  const { signal, ...rules } = checked(AUTHORIZER_OPTIONS, options);
  const keys = new TrustedKeys(rules);
  await keys.open(key);
  if (signal?.aborted) keys.close();
  signal?.addEventListener("abort", () => keys.close());
  const { keyring } = keys;
  return async ({ token, path }) => {
    if (token === null) return false;
    const grant = await within(systemClock, KEY_WAIT_MS, keyring.verify(token)) ?? UNAVAILABLE;
    if (grant === UNAVAILABLE) throw new AuthUnavailableError(UNAVAILABLE.message);
    if (grant instanceof RequestError || (grant.path ?? path) !== path) return false;
    const { publish, subscribe, subject, profile, expires } = grant;
    const ttl = Math.min((expires - keyring.now()) / 1000, keys.isRemote ? RECHECK_SECONDS : Infinity);
    return ttl > 0 && {
      publish: publish.map((prefix) => prefix.map(toText)),
      subscribe: subscribe.map((prefix) => prefix.map(toText)),
      subject,
      profile,
      ttl: ttl < Infinity ? ttl : undefined,
    };
  };
}
