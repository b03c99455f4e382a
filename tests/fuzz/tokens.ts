/** Forged, mutated and oddly made JWTs, presented to a relay's acceptor in each of the ways that it takes them. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHmac, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { Keyring, parseKeys } from "../../lib/auth/mod.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { RequestCode, SessionCode, type Token } from "../../lib/wire/mod.ts";
import { Rig } from "../support/rig.ts";
import type { Dice } from "./dice.ts";
import { mutate } from "./mutate.ts";

/** The wall clock at virtual time 0, in seconds. */
const EPOCH = 2_000_000_000;

// The keys are fixed and both algorithms are deterministic, so that a case can be replayed.
const SECRET = Buffer.alloc(32, 1);
const ED25519_PKCS8_HEADER = "302e020100300506032b657004220420";
const PRIVATE = createPrivateKey({
  key: Buffer.from(ED25519_PKCS8_HEADER + "02".repeat(32), "hex"),
  format: "der",
  type: "pkcs8",
});
const PUBLIC = createPublicKey(PRIVATE).export({ format: "jwk" });
const KEYS = await parseKeys(
  JSON.stringify({ keys: [{ kty: "oct", k: SECRET.toString("base64url") }, PUBLIC] }),
);

type Signer = (text: string) => Buffer;

const hmac = (key: Buffer): Signer => (text) => createHmac("sha256", key).update(text).digest();
const SIGNERS = { HS256: hmac(SECRET), EdDSA: (text: string) => sign(null, Buffer.from(text), PRIVATE) };

/** What a forger can sign with: nothing, a key of their own, or the public key as if it were a secret. */
const FORGERS: Signer[] = [
  () => Buffer.alloc(0),
  () => Buffer.alloc(64),
  hmac(Buffer.alloc(32, 3)),
  hmac(Buffer.from(PUBLIC.x!, "base64url")),
];

const NUMBERS = ["0", "-1", "1e999", "-1e999", "1e300", `${EPOCH}.5`, `${EPOCH + 1}`];
const TEXTS = ['""', '"/"', '"%"', '"a.zz"', '"\\ud800"', '"\\u0000"', '"__proto__"', '"3g"', '"../3g"'];
const LARGE = [`"${"a/".repeat(900)}"`, "[".repeat(900) + "]".repeat(900), `[${'"a",'.repeat(400)}"a"]`];
const ODD_VALUES = [
  ...NUMBERS,
  ...TEXTS,
  ...LARGE,
  "null",
  "true",
  "[]",
  "[[]]",
  '[["\\ud800"]]',
  '["b64"]',
  "{}",
];
const CLAIMS = ["publish", "subscribe", "path", "profile", "exp", "nbf", "iat", "sub", "__proto__"];
const HEADERS = ["alg", "kid", "crit", "b64", "typ", "jwk", "zip", "__proto__"];

/** The JSON of an object, with odd values for some of `names` after its own members. */
function oddly(dice: Dice, members: object, names: readonly string[]): string {
  const odd = dice.some(2, () => `,"${dice.pick(names)}":${dice.pick(ODD_VALUES)}`);
  return `${JSON.stringify(members).slice(0, -1)}${odd.join("")}}`;
}

function jwt(header: string, claims: string | Uint8Array, signer: Signer): Uint8Array {
  const text = [header, claims].map((part) => Buffer.from(part).toString("base64url")).join(".");
  return Buffer.from(`${text}.${signer(text).toString("base64url")}`);
}

/** A token, a namespace, and whether the token must open that namespace. Either answer will do for `undefined`. */
function attempt(dice: Dice): [Uint8Array, string, boolean | undefined] {
  const alg = dice.pick(["HS256", "EdDSA"]);
  const [header, claims] = [JSON.stringify({ alg }), { subscribe: "mine", exp: EPOCH + 60 }];
  const signed = (payload: string | Uint8Array) => jwt(header, payload, SIGNERS[alg]);
  const genuine = signed(JSON.stringify(claims));
  const forged = (signer: Signer) => {
    const header = oddly(dice, { alg: dice.pick([alg, "none", "HS256", "ES256"]) }, HEADERS);
    return jwt(header, JSON.stringify({ subscribe: "" }), signer);
  };
  return dice.pick<() => ReturnType<typeof attempt>>([
    () => [genuine, "mine", true],
    () => [mutate(dice, genuine), "theirs", false],
    () => [signed(JSON.stringify({ ...claims, exp: EPOCH - dice.below(2) })), "mine", false],
    () => [forged(dice.pick(FORGERS)), "mine", false],
    () => [forged(() => Buffer.from(genuine.toString().split(".")[2]!, "base64url")), "mine", false],
    () => [signed(oddly(dice, claims, CLAIMS)), "mine", undefined],
    () => [signed(dice.pick([dice.pick(ODD_VALUES), dice.bytes(20)])), "mine", false],
    () => [jwt(oddly(dice, { alg }, HEADERS), JSON.stringify(claims), SIGNERS[alg]), "theirs", false],
  ])();
}

/** Virtual time does not wait for Web Crypto, so the checks that are under way are kept to be waited for. */
class WatchedKeyring extends Keyring {
  readonly checks: Promise<unknown>[] = [];

  override verify(token: string): ReturnType<Keyring["verify"]> {
    const check = super.verify(token);
    this.checks.push(check);
    return check;
  }
}

const REFUSALS = ["UNAUTHORIZED", "EXPIRED_AUTH_TOKEN", "MALFORMED_AUTH_TOKEN"] as const;

/** Only a genuine token opens anything, every other is refused as a token, and the hub holds nothing afterwards. */
export async function tokens(dice: Dice): Promise<void> {
  const rig = new Rig({ cache: { age: 1000 } });
  const keyring = new WatchedKeyring(KEYS, () => EPOCH * 1000 + rig.clock.now());
  const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles(), keyring });
  rig.admit = (connection) => acceptor.admit(connection);
  const [value, namespace, opens] = attempt(dice);
  const text = new TextDecoder().decode(value);
  const token: Token = dice.pick([{ use: "value", type: 0, value }, {
    use: "register",
    alias: 1,
    type: 7,
    value,
  }]);
  const way = dice.pick(["url", "setup", "request"]);
  const peer = rig.peer({
    path: way === "url" ? `/?jwt=${encodeURIComponent(text)}` : "/",
    tokens: way === "setup" ? [token] : undefined,
  });
  const request = peer.status(`${namespace}/video`, way === "request" ? { tokens: [token] } : {});
  for (let step = 0; step < 10 && !peer.closed && request.refusal === undefined; step++) {
    await rig.settle(1);
    while (keyring.checks.length > 0) await keyring.checks.shift();
  }

  // The track has no publisher, so a request that is allowed is told that.
  const opened = request.refusal === RequestCode.DOES_NOT_EXIST;
  const refused = REFUSALS.some((name) =>
    request.refusal === RequestCode[name] || peer.closed?.code === SessionCode[name]
  );
  const outcome = Deno.inspect({ way, text, refusal: request.refusal, closed: peer.closed });
  assert.ok(opened || refused, `a token was neither taken nor refused: ${outcome}`);
  if (opens !== undefined) assert.equal(opened, opens, `a token got the wrong verdict: ${outcome}`);
  await rig.drain();
}
