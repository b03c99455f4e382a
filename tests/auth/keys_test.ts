import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { base64url, exportJWK, generateKeyPair, importJWK, SignJWT, UnsecuredJWT } from "jose";
import { Keyring, parseKeys, publicHalf } from "../../lib/auth/mod.ts";
import { RequestCode } from "../../lib/wire/mod.ts";
import { JWK, KEYS, keysOf, OTHER_JWK, OTHER_KEYS, sign } from "./support.ts";

const { UNAUTHORIZED, MALFORMED_AUTH_TOKEN } = RequestCode;
const CLAIMS = { publish: "room" };
const secret = (bytes) => ({
  kty: "oct",
  k: base64url.encode(crypto.getRandomValues(new Uint8Array(bytes))),
});
const rsa = (modulusLength) =>
  generateKeyPairSync("rsa", { modulusLength }).privateKey.export({ format: "jwk" });
const signed = (header, key) => new SignJWT(CLAIMS).setProtectedHeader(header).sign(key);
const fresh = async (alg) => exportJWK((await generateKeyPair(alg, { extractable: true })).privateKey);

async function verdict(keys, token) {
  const grant = await new Keyring(keys).verify(token);
  return grant.code ?? grant.publish.join();
}

Deno.test("each kind of key verifies its own algorithm without naming it, and no other", async () => {
  const kinds = [
    [await fresh("ES256"), ["ES256"], []],
    [await fresh("ES384"), ["ES384"], []],
    [await fresh("Ed25519"), ["EdDSA", "Ed25519"], []],
    [rsa(2048), ["RS256"], ["PS256", "RS512"]],
    [secret(32), ["HS256"], ["HS512"]],
  ];
  for (const [jwk, good, bad] of kinds) {
    const keys = await keysOf(publicHalf(jwk));
    assert.equal(await verdict(keys, await sign(CLAIMS, await keysOf(jwk))), "room");
    for (const alg of [...good, ...bad]) {
      const token = await signed({ alg }, await importJWK(jwk, alg));
      assert.equal(await verdict(keys, token), good.includes(alg) ? "room" : UNAUTHORIZED, alg);
    }
  }
});

Deno.test("a token cannot choose its own algorithm or bring its own key", async () => {
  const [header, , signature] = (await sign(CLAIMS)).split(".");
  const half = publicHalf(JWK);
  const tokens = {
    none: new UnsecuredJWT(CLAIMS).encode(),
    "public key as a secret": await signed(
      { alg: "HS256", kid: JWK.kid },
      new TextEncoder().encode(JSON.stringify(half)),
    ),
    "own key": await signed(
      { alg: "ES256", kid: JWK.kid, jwk: publicHalf(OTHER_JWK) },
      await importJWK(OTHER_JWK),
    ),
    "other claims": [header, base64url.encode('{"publish":""}'), signature].join("."),
    "no signature": (await sign(CLAIMS)).replace(/[^.]+$/, ""),
  };
  for (const [name, token] of Object.entries(tokens)) {
    assert.equal(await verdict(KEYS, token), UNAUTHORIZED, name);
  }
});

Deno.test("what is not quite a JWT is malformed", async () => {
  const token = await sign(CLAIMS);
  for (const text of ["", "a.b.c", `Bearer ${token}`, `${token}.x.y`, token.replace(/.{8}$/, "  $&")]) {
    assert.equal(await verdict(KEYS, text), MALFORMED_AUTH_TOKEN, text);
  }
  for (const claims of [{ publish: "a//b" }, { subscribe: true }, { path: 1 }, { profile: [] }]) {
    assert.equal(await verdict(KEYS, await sign(claims)), MALFORMED_AUTH_TOKEN, JSON.stringify(claims));
  }
});

Deno.test("any key of a set verifies, with or without a kid, but for one that is for encryption", async () => {
  const keys = await keysOf(OTHER_JWK, JWK);
  assert.equal(await verdict(keys, await sign(CLAIMS)), "room");
  assert.equal(await verdict(keys, await signed({ alg: "ES256" }, await importJWK(JWK))), "room");
  assert.equal(
    await verdict(await keysOf({ ...JWK, use: "enc" }, OTHER_JWK), await sign(CLAIMS)),
    UNAUTHORIZED,
  );
});

Deno.test("a published key that is marked for another purpose is left out", async () => {
  const marks = [{ key_ops: ["encrypt"] }, { use: "tls" }, { key_ops: ["verify"] }, { use: "sig" }, {}];
  const keys = marks.map((mark, index) => ({ ...publicHalf(JWK), ...mark, kid: `${index}` }));
  const kept = await parseKeys(JSON.stringify({ keys }), { isPublished: true });
  assert.deepEqual(kept.map(({ kid }) => kid), ["2", "3", "4"]);
});

Deno.test("the keys of a set that verify nothing are skipped, each with its cause", async () => {
  const odd = [
    { kty: "AKP", alg: "ML-DSA-44", pub: "AAAA" },
    { kty: "OKP", crv: "X25519", x: JWK.x },
    { ...publicHalf(OTHER_JWK), crv: "secp256k1", alg: "ES256K" },
    { ...publicHalf(OTHER_JWK), alg: "ECDH-ES" },
    { kty: "constructor" },
    rsa(1024),
    null,
  ];
  const skipped = [];
  const keys = await parseKeys(JSON.stringify({ keys: [...odd, JWK] }), {
    onSkip: (cause) => skipped.push(cause),
  });
  assert.deepEqual(keys.map(({ id }) => id), [KEYS[0].id]);
  assert.equal(skipped.length, odd.length);
});

Deno.test("an issuer and an audience are required only where they are set", async () => {
  const strict = new Keyring(KEYS, Date.now, { issuer: ["a", "b"], audience: "relay" });
  const reasonOf = async (claims, keyring = strict) => {
    const { code, message } = await keyring.verify(await sign(claims));
    return code === UNAUTHORIZED ? /issuer|audience/.exec(message)[0] : code;
  };
  assert.equal(await reasonOf({ iss: "b", aud: "relay" }), undefined);
  assert.equal(await reasonOf({ iss: "a", aud: ["shop", "relay"] }), undefined);
  for (const iss of [undefined, "c", "A", ["a"], 1]) {
    assert.equal(await reasonOf({ iss, aud: "relay" }), "issuer");
  }
  for (const aud of [undefined, "relays", [], 1]) assert.equal(await reasonOf({ iss: "a", aud }), "audience");
  const lax = new Keyring(KEYS, Date.now, { issuer: [], audience: [] });
  assert.equal(await reasonOf({ iss: "c", aud: "shop" }, lax), undefined);
});

Deno.test("a URL is no profile, and only the claim that is set names one", async () => {
  const profileOf = async (claims, profileClaim?) => {
    const grant = await new Keyring(KEYS, Date.now, { profileClaim }).verify(await sign(claims));
    return grant.code ?? grant.profile;
  };
  for (const profile of ["https://example.com/ann", "HTTP://example.com", "", null]) {
    assert.equal(await profileOf({ profile }), undefined);
  }
  assert.equal(await profileOf({ profile: "gold" }), "gold");
  const claim = "https://example.com/plan";
  assert.equal(await profileOf({ profile: "gold", [claim]: "3g" }, claim), "3g");
  for (const profile of ["gold", {}]) assert.equal(await profileOf({ profile }, claim), undefined);
  assert.equal(await profileOf({ [claim]: 7 }, claim), MALFORMED_AUTH_TOKEN);
});

Deno.test("a key is the same however it is saved", async () => {
  const pretty = JSON.stringify(JWK, null, 2);
  const halved = JSON.stringify({ ...publicHalf(JWK), key_ops: ["verify"], ext: true });
  for (const text of [pretty, `\ufeff${pretty.replaceAll("\n", "\r\n")}\r\n`, halved]) {
    assert.deepEqual((await parseKeys(text)).map(({ id }) => id), [KEYS[0].id]);
  }
  assert.notEqual(KEYS[0].id, OTHER_KEYS[0].id);
});

Deno.test("a key that could verify nothing is refused with the cause, and none of it is quoted", async () => {
  const text = JSON.stringify(JWK);
  const faults = [
    [text.slice(0, -9), /not valid JSON/],
    ["", /not valid JSON/],
    [[...text].join("\0"), /UTF-16/],
    ["-----BEGIN PRIVATE KEY-----", /PEM/],
    ["null", /no "kty"/],
    [{ keys: [] }, /no key/],
    [{ keys: [{ ...JWK, use: "enc" }] }, /no key/],
    [secret(31), /32 bytes/],
    [rsa(1024), /2048 bits/],
    [{ ...secret(32), alg: "none" }, /cannot be used/],
    [{ ...secret(32), alg: "ES256" }, /cannot be used/],
    [{ ...JWK, alg: "HS256" }, /cannot be used/],
    [{ ...JWK, alg: "ECDH-ES" }, /cannot be used/],
    [{ kty: "OKP", crv: "X25519", x: JWK.x }, /signs no JWT/],
  ];
  for (const [fault, cause] of faults) {
    await assert.rejects(parseKeys(typeof fault === "string" ? fault : JSON.stringify(fault)), (error) => {
      assert.match(error.message, cause);
      return error instanceof RangeError && !error.message.includes(fault.k ?? JWK.d.slice(0, 8));
    });
  }
});
