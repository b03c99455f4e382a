/** JSON Web Keys as operators store them. */

import {
  base64url,
  calculateJwkThumbprint,
  compactVerify,
  type CryptoKey,
  errors,
  exportJWK,
  generateKeyPair,
  importJWK,
  type JWK,
  type JWTPayload,
  SignJWT,
} from "jose";
import { messageOf } from "../transport/log.ts";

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

/** Reads a JWK or a JWKS, public or private. Rejects with a RangeError that quotes none of it. */
export async function parseKeys(text: string): Promise<Key[]> {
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
  return await Promise.all(listed.filter((jwk) => jwk?.use !== "enc").map(keyOf));
}

async function keyOf(jwk: JWK, index: number): Promise<Key> {
  const name = typeof jwk?.kid === "string" ? `the key ${JSON.stringify(jwk.kid)}` : `key ${index + 1}`;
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
  const jwk = await exportJWK((await generateKeyPair("ES256", { extractable: true })).privateKey);
  return { ...jwk, alg: "ES256", kid: await calculateJwkThumbprint(jwk) };
}

/** Signs with the first key that can. Rejects with a RangeError if all are public. */
export async function signToken(claims: JWTPayload, keys: readonly Key[]): Promise<string> {
  const key = keys.find(({ jwk }) => jwk.d ?? jwk.k);
  if (!key) throw new RangeError("it holds no private key");
  const { alg, kid, jwk: { key_ops: _, ...jwk } } = key;
  return await new SignJWT(claims).setProtectedHeader({ alg, kid, typ: "JWT" }).sign(
    await importJWK(jwk, alg),
  );
}
