import { decodeProtectedHeader, errors, jwtVerify, type ProtectedHeaderParameters } from "jose";
import { RequestCode, RequestError } from "../wire/mod.ts";
import { type Grant, grantOf } from "./grant.ts";
import type { Key } from "./keys.ts";

/** The reason for refusing a token that has expired. */
export const EXPIRED: RequestError = new RequestError(
  RequestCode.EXPIRED_AUTH_TOKEN,
  "the token has expired",
);

/** Whether the text has the form of a JWT. jose skips blanks in a signature, so one token could pass for many. */
export function isCompact(text: string): boolean {
  return /^[\w-]+\.[\w-]+\.[\w-]*={0,2}$/.test(text);
}

/** The keys that a relay trusts now. */
export class Keyring {
  /** The wall clock, in milliseconds since 1970. */
  readonly now: () => number;
  readonly #watchers = new Set<() => void>();
  #keys: readonly Key[];

  constructor(keys: readonly Key[], now: () => number = Date.now) {
    this.#keys = keys;
    this.now = now;
  }

  /** Whether the key with this `id` is still among them. */
  has(id: string): boolean {
    return this.#keys.some((key) => key.id === id);
  }

  replace(keys: readonly Key[]): void {
    this.#keys = keys;
    for (const watcher of this.#watchers) watcher();
  }

  /** Calls `watcher` after each `replace`, until the function that is returned is called. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** What a token grants, or why it grants nothing. The reason quotes none of it. */
  async verify(token: string): Promise<Grant | RequestError> {
    const { UNAUTHORIZED, MALFORMED_AUTH_TOKEN } = RequestCode;
    const header = headerOf(token);
    if (!header) return new RequestError(MALFORMED_AUTH_TOKEN, "the token is not a JWT");
    // The header only narrows the choice of keys. Each key is used with its own algorithm alone.
    const candidates = this.#keys.filter(({ alg, kid }) =>
      namesOf(alg).includes(header.alg!) && (!kid || !header.kid || kid === header.kid)
    );
    for (const { id, alg, material } of candidates) {
      try {
        const { payload } = await jwtVerify(token, material, {
          algorithms: namesOf(alg),
          currentDate: new Date(this.now()),
        });
        if (this.has(id)) return grantOf(payload, id);
      } catch (error) {
        if (error instanceof errors.JWSSignatureVerificationFailed) continue;
        if (error instanceof errors.JWTExpired) return EXPIRED;
        if (error instanceof errors.JWTClaimValidationFailed && error.reason === "check_failed") {
          return new RequestError(UNAUTHORIZED, "the token is not valid yet");
        }
        const why = error instanceof RangeError ? `: ${error.message}` : "";
        return new RequestError(MALFORMED_AUTH_TOKEN, `the token is malformed${why}`);
      }
    }
    return new RequestError(UNAUTHORIZED, "the token is not signed by a key of this relay's");
  }
}

function headerOf(token: string): ProtectedHeaderParameters | undefined {
  try {
    return isCompact(token) ? decodeProtectedHeader(token) : undefined;
  } catch {
    return undefined;
  }
}

/** One algorithm goes by two names. */
function namesOf(alg: string): string[] {
  return alg.startsWith("Ed") ? ["EdDSA", "Ed25519"] : [alg];
}
