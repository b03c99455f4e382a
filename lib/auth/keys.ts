/** JSON Web Keys as operators store them. */

import type { CryptoKey, JWK, JWTPayload } from "jose";
import { messageOf } from "../transport/log.ts";
import { loadJose } from "./jose.ts";

/** The algorithm of a key that names none, by its curve or else its type. */
const ALGORITHMS: Readonly<Record<string, string>> = {
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
  Ed25519: "EdDSA",
  RSA: "RS256",
  oct: "HS256",
};

/** A shared secret shorter than this can be guessed from any token (RFC 7518, section 3.2). */
const MIN_SECRET_BYTES = 32;

/** A token that names no key is tried against each, so a set that the operator has not written is bounded. */
const MAX_PUBLISHED = 256;

/** A key that verifies tokens of one algorithm. */
export interface Key {
  /** Its thumbprint, which stays the same however the file is rewritten. */
  readonly id: string;
  readonly kid?: string;
  readonly alg: string;
  readonly material: CryptoKey | Uint8Array;
  /** The JWK as it was given, which may include the private half. */
  readonly jwk: JWK;
}

/** How {@linkcode parseKeys} reads a set. */
export interface KeyOptions {
  /** Whether the set is served at a URL, where a secret would let whoever reads it sign tokens. */
  readonly isPublished?: boolean;
  /** Told why each key of the set that is meant for signatures is left out. */
  readonly onSkip?: (cause: string) => void;
}

/**
 * Reads a JWK or a JWKS, public or private. Keys that cannot verify a token are left out (RFC 7517, section 5).
 * If none is left, rejects with a RangeError that quotes none of the text.
 */
export async function parseKeys(text: string, { isPublished, onSkip }: KeyOptions = {}): Promise<Key[]> {
  if (text.includes("-----BEGIN")) {
    throw new RangeError("it is PEM, and a JWK is needed: `sluice keygen` makes one");
  }
  if (text.includes("\0")) throw new RangeError("it is UTF-16 or binary: save the JWK as UTF-8");
  let document;
  try {
    document = JSON.parse(text.trim());
  } catch {
    // The parser's message would quote the secret.
    throw new RangeError("it is not valid JSON: a JWK or a JWKS is needed");
  }
  const listed: JWK[] = Array.isArray(document?.keys) ? document.keys : [document];
  if (isPublished && listed.length > MAX_PUBLISHED) {
    throw new RangeError(`it holds over ${MAX_PUBLISHED} keys`);
  }
  const keys: Key[] = [];
  const faults: string[] = [];
  for (const [index, jwk] of listed.entries()) {
    if (jwk?.use === "enc" || (isPublished && forbidsVerifying(jwk))) continue;
    const name = typeof jwk?.kid === "string" ? `the key ${JSON.stringify(jwk.kid)}` : `key ${index + 1}`;
    if (isPublished && jwk?.kty === "oct") {
      faults.push(`${name} is a shared secret, which a URL must not serve`);
    } else await keyOf(jwk, name).then((key) => keys.push(key), (error) => faults.push(messageOf(error)));
  }
  if (keys.length === 0) throw new RangeError(faults[0] ?? "it holds no key for signatures");
  for (const fault of faults) onSkip?.(fault);
  return keys;
}

/** Whether its issuer has marked a key for another purpose (RFC 7517, sections 4.2 and 4.3). */
function forbidsVerifying(jwk: JWK): boolean {
  return (jwk?.use ?? "sig") !== "sig" || (Array.isArray(jwk?.key_ops) && !jwk.key_ops.includes("verify"));
}

async function keyOf(jwk: JWK, name: string): Promise<Key> {
  const { calculateJwkThumbprint, importJWK } = await loadJose();
  if (typeof jwk?.kty !== "string") throw new RangeError(`${name} is no JWK: it has no "kty"`);
  const alg = jwk.alg ?? ALGORITHMS[jwk.crv ?? jwk.kty];
  if (!alg) throw new RangeError(`${name} is of a kind that signs no JWT`);
  try {
    const material = await importJWK(publicHalf(jwk), alg);
    if (material instanceof Uint8Array && material.length < MIN_SECRET_BYTES) {
      throw new Error(`a secret needs ${MIN_SECRET_BYTES} bytes`);
    }
    await rehearse(material, alg);
    return { id: await calculateJwkThumbprint(jwk), kid: jwk.kid, alg, material, jwk };
  } catch (error) {
    throw new RangeError(`${name} cannot be used: ${messageOf(error)}`);
  }
}

/** jose finds out only when it verifies that a key is too short or does not suit its algorithm. */
async function rehearse(material: Key["material"], alg: string): Promise<void> {
  const { base64url, compactVerify, errors } = await loadJose();
  await compactVerify(`${base64url.encode(JSON.stringify({ alg }))}..`, material).catch((error) => {
    if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
  });
}

/** What is needed to verify with a key. For a shared secret that is all of it. */
export function publicHalf({ kty, crv, x, y, n, e, k, kid, alg }: JWK): JWK {
  return JSON.parse(JSON.stringify({ kty, crv, x, y, n, e, k, kid, alg }));
}

/** A new private key for ES256, named by its thumbprint. */
export async function generateKey(): Promise<JWK> {
  const { calculateJwkThumbprint, exportJWK, generateKeyPair } = await loadJose();
  const jwk = await exportJWK((await generateKeyPair("ES256", { extractable: true })).privateKey);
  return { ...jwk, alg: "ES256", kid: await calculateJwkThumbprint(jwk) };
}

/** Signs with the first key that can. Rejects with a RangeError if all are public. */
export async function signToken(claims: JWTPayload, keys: readonly Key[]): Promise<string> {
  const key = keys.find(({ jwk }) => jwk.d ?? jwk.k);
  if (!key) throw new RangeError("it holds no private key");
  const { alg, kid, jwk: { key_ops: _, ...jwk } } = key;
  const { importJWK, SignJWT } = await loadJose();
  return await new SignJWT(claims).setProtectedHeader({ alg, kid, typ: "JWT" }).sign(
    await importJWK(jwk, alg),
  );
}
