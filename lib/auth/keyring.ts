import type { ProtectedHeaderParameters } from "jose";
import { RequestCode, RequestError } from "../wire/mod.ts";
import type { Grant } from "./grant.ts";
import { loadJose } from "./jose.ts";
import { EXPIRED, isCompact } from "./jwt.ts";
import type { Key } from "./keys.ts";
import { grantOf } from "./token_claims.ts";

const { INTERNAL_ERROR, MALFORMED_AUTH_TOKEN, UNAUTHORIZED } = RequestCode;

/** The reason for refusing a token whose key may be among those that cannot be fetched. */
export const UNAVAILABLE: RequestError = new RequestError(
  INTERNAL_ERROR,
  "the relay cannot fetch its keys for now",
);

const UNSIGNED = new RequestError(UNAUTHORIZED, "the token is not signed by a key of this relay's");

/** The reason for refusing a token, by the claim that is missing or does not hold. */
const UNMET: Readonly<Record<string, string>> = {
  nbf: "the token is not valid yet",
  iss: "the token is not from an issuer that this relay accepts",
  aud: "the token is not for this relay's audience",
};

/** What is required of a token beside its signature, and how it is read. */
export interface TokenRules {
  /** Its `iss` must be this, or one of these. */
  readonly issuer?: string | readonly string[];
  /** Its `aud` must include this, or one of these. */
  readonly audience?: string | readonly string[];
  /** The claim that names its holder's shaping profile: `profile` by default. */
  readonly profileClaim?: string;
}

/** How a {@linkcode Keyring} verifies. */
export interface KeyringOptions extends TokenRules {
  /** Called for a token of an unknown key. Resolves once the keys are as new as they can be, with false in an outage. */
  readonly refresh?: () => Promise<boolean>;
}

/** What a session needs of a {@linkcode Keyring}, which may be on another thread. */
export type Verifier = Pick<Keyring, "now" | "has" | "watch" | "verify">;

/** The keys that a relay trusts now. */
export class Keyring {
  /** The wall clock, in milliseconds since 1970. */
  readonly now: () => number;
  readonly #watchers = new Set<() => void>();
  readonly #options: KeyringOptions;
  #keys: readonly Key[];

  constructor(keys: readonly Key[], now: () => number = Date.now, options: KeyringOptions = {}) {
    this.#keys = keys;
    this.#options = options;
    this.now = now;
  }

  /** The `id` of each key. */
  get ids(): string[] {
    return this.#keys.map(({ id }) => id);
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
    const header = await headerOf(token);
    if (!header) return new RequestError(MALFORMED_AUTH_TOKEN, "the token is not a JWT");
    const verdict = await this.#verify(token, header);
    const { refresh } = this.#options;
    const isKnown = header.kid !== undefined && this.#keys.some(({ kid }) => kid === header.kid);
    if (verdict || isKnown || !refresh) return verdict ?? UNSIGNED;
    const isCurrent = await refresh();
    return await this.#verify(token, header) ?? (isCurrent ? UNSIGNED : UNAVAILABLE);
  }

  /** Gives nothing if none of the keys has signed the token. */
  async #verify(token: string, header: ProtectedHeaderParameters): Promise<Grant | RequestError | undefined> {
    const { errors, jwtVerify } = await loadJose();
    const { issuer, audience, profileClaim } = this.#options;
    // The header only narrows the choice of keys. Each key is used with its own algorithm alone.
    const candidates = this.#keys.filter(({ alg, kid }) =>
      namesOf(alg).includes(header.alg!) && (!kid || !header.kid || kid === header.kid)
    );
    for (const { id, alg, material } of candidates) {
      try {
        const { payload } = await jwtVerify(token, material, {
          algorithms: namesOf(alg),
          currentDate: new Date(this.now()),
          issuer: required(issuer),
          audience: required(audience),
        });
        if (this.has(id)) return grantOf(payload, id, profileClaim);
      } catch (error) {
        if (error instanceof errors.JWSSignatureVerificationFailed) continue;
        if (error instanceof errors.JWTExpired) return EXPIRED;
        if (error instanceof errors.JWTClaimValidationFailed && error.reason !== "invalid") {
          return new RequestError(UNAUTHORIZED, UNMET[error.claim] ?? "the token is not valid");
        }
        const why = error instanceof RangeError ? `: ${error.message}` : "";
        return new RequestError(MALFORMED_AUTH_TOKEN, `the token is malformed${why}`);
      }
    }
    return undefined;
  }
}

async function headerOf(token: string): Promise<ProtectedHeaderParameters | undefined> {
  const { decodeProtectedHeader } = await loadJose();
  try {
    return isCompact(token) ? decodeProtectedHeader(token) : undefined;
  } catch {
    return undefined;
  }
}

/** An empty list requires nothing, whereas jose would refuse every token. */
function required(values: string | readonly string[] = []): string[] | undefined {
  const listed = [values].flat();
  return listed.length > 0 ? listed : undefined;
}

/** One algorithm goes by two names. */
function namesOf(alg: string): string[] {
  return alg.startsWith("Ed") ? ["EdDSA", "Ed25519"] : [alg];
}
