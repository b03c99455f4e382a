/** Keys and tokens for an application. A key is the JSON text of a JWK or a JWKS, as `authKey` takes it. */

import * as z from "@zod/mini";
import { checked } from "../option_error.ts";
import { listOf, numberWhere, strict, TEXT } from "../schema.ts";
import { RequestError, toText } from "../wire/mod.ts";
import type { Admission, Authorize } from "./authorize.ts";
import { Keyring } from "./keyring.ts";
import { generateKey, parseKeys, publicHalf, signToken } from "./keys.ts";
import { PREFIX } from "./prefix.ts";

/** How many seconds a token lasts, unless it is told otherwise. */
const DEFAULT_TTL = 3600;

/** What a token allows. Unlike an {@linkcode Admission}, it allows only what it lists. */
export interface TokenClaims extends Pick<Admission, "publish" | "subscribe" | "subject" | "profile"> {
  /** The only URL path on which it is valid. By default any. */
  readonly path?: string;
  /** Seconds until it expires: 3600 by default. */
  readonly ttl?: number;
}

const CLAIMS = z.partial(strict({
  publish: listOf(PREFIX),
  subscribe: listOf(PREFIX),
  subject: TEXT,
  profile: TEXT,
  path: TEXT,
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
  const { subject: sub, ttl = DEFAULT_TTL, ...rest } = checked(CLAIMS, claims);
  const now = Date.now() / 1000;
  return await signToken(
    { ...rest, sub, iat: Math.floor(now), exp: Math.ceil(now + ttl) },
    await parseKeys(key),
  );
}

/**
 * An `authorize` hook that admits the holders of tokens until those expire, for use within a hook of one's own.
 * A relay's `authKey` does more: it also admits single requests by their tokens, and its key can be rotated.
 */
export async function tokenAuthorizer(key: string): Promise<Authorize> {
  const keyring = new Keyring(await parseKeys(key));
  return async ({ token, path }) => {
    const grant = token === null ? undefined : await keyring.verify(token);
    if (!grant || grant instanceof RequestError || (grant.path ?? path) !== path) return false;
    const { publish, subscribe, subject, profile, expires } = grant;
    const ttl = (expires - keyring.now()) / 1000;
    return ttl > 0 && {
      publish: publish.map((prefix) => prefix.map(toText)),
      subscribe: subscribe.map((prefix) => prefix.map(toText)),
      subject,
      profile,
      ttl: ttl < Infinity ? ttl : undefined,
    };
  };
}
