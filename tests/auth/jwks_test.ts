import assert from "node:assert/strict";
import { AuthUnavailableError, publicHalf, TrustedKeys } from "../../lib/auth/mod.ts";
import { connect, issueToken, RequestCode, SessionCode, tokenAuthorizer } from "../../lib/mod.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { localRelay } from "../support/relay.ts";
import { closeCodeOf, httpService, JWK, KEYS, OTHER_JWK, OTHER_KEYS, sign, until } from "./support.ts";

const setOf = (...jwks) => () => ({ keys: jwks.map(publicHalf) });
const failing = (status) => (_, response) => void response.writeHead(status, { location: "/moved" }).end();
const [TOKEN, OTHER_TOKEN] = [await sign({}), await sign({}, OTHER_KEYS)];

/** Keys from the service, which are refreshed in virtual time. `codeOf` gives nothing for a good token. */
async function trusting(service) {
  const clock = new VirtualClock();
  const keys = new TrustedKeys({}, clock);
  await keys.open(service.url);
  const codeOf = async (token) => (await keys.keyring.verify(token)).code;
  return { clock, keyring: keys.keyring, codeOf, [Symbol.dispose]: () => keys.close() };
}

Deno.test("A relay follows the keys at a URL, and ends the sessions of one that is removed", async () => {
  await using service = await httpService(setOf(JWK));
  const rules = { issuer: "login", audience: "relay", profileClaim: "plan" };
  const hook = await tokenAuthorizer(service.url, { ...rules, signal: AbortSignal.timeout(20_000) });
  const options = {
    authKey: service.url,
    authIssuer: ["login"],
    authAudience: ["relay"],
    authProfileClaim: "plan",
  };
  const token = (jwk, claims = {}) =>
    issueToken({ ...rules, subject: "ann", profile: "dsl", publish: [""], ...claims }, JSON.stringify(jwk));
  await using relay = await localRelay(options);
  await using hooked = await localRelay({ authorize: hook });
  const ann = await connect(relay.ws, { token: await token(JWK) });
  await ann.announce("room");

  service.answer = setOf(OTHER_JWK);
  for (const each of [relay, hooked]) {
    await (await connect(each.ws, { token: await token(OTHER_JWK, { subject: "bob" }) })).announce("hall");
    const bob = each.sessions().at(-1);
    assert.deepEqual([bob.subject, bob.view().profile], ["bob", "dsl"]);
    for (
      const wrong of [token(JWK), token(OTHER_JWK, { issuer: "x" }), token(OTHER_JWK, { audience: "x" })]
    ) {
      assert.equal(await closeCodeOf(each.ws, { token: await wrong }), SessionCode.UNAUTHORIZED);
    }
  }
  assert.equal((await ann.closed).code, SessionCode.UNAUTHORIZED);
  assert.equal((await hook({ token: await token(OTHER_JWK), path: "/" })).ttl, 30);
});

Deno.test("Tokens of unknown keys cause one fetch in 5 s, however many they are", async () => {
  await using service = await httpService(setOf(JWK));
  using trust = await trusting(service);
  const codes = await Promise.all(Array.from({ length: 10_000 }, () => trust.codeOf(OTHER_TOKEN)));
  assert.deepEqual(new Set(codes), new Set([RequestCode.UNAUTHORIZED]));
  service.answer = setOf(JWK, OTHER_JWK);
  assert.equal(await trust.codeOf(OTHER_TOKEN), RequestCode.UNAUTHORIZED);
  assert.equal(service.calls.length, 2);
  await trust.clock.advance(5000);
  assert.equal(await trust.codeOf(OTHER_TOKEN), undefined);
});

for (const [headers, ms] of [[{}, 60_000], [{ "cache-control": "public, max-age=10" }, 10_000]]) {
  Deno.test(`A removed key is noticed after ${ms} ms with no token to prompt it`, async () => {
    await using service = await httpService((
      _,
      response,
    ) => (response.writeHead(200, headers), setOf(JWK)()));
    using trust = await trusting(service);
    service.answer = setOf(OTHER_JWK);
    await trust.clock.advance(ms);
    await until(() => !trust.keyring.has(KEYS[0].id));
    assert.equal(service.calls.length, 2);
  });
}

const WRONG = [
  [failing(404), /answered 404/],
  [failing(302), /no redirect is followed/],
  [setOf(), /no key/],
  [setOf({ kty: "oct", k: "A".repeat(43) }), /shared secret/],
  [setOf(...Array(257).fill(JWK)), /over 256 keys/],
  [(_, response) => void response.end("<html>"), /not valid JSON/],
  [() => ({ ...setOf(JWK)(), pad: "x".repeat(2 ** 21) }), /over 1024 KiB/],
];

Deno.test("An outage or a wrong answer keeps the last keys, and a token of another key may try again", async () => {
  await using service = await httpService(setOf(JWK));
  using trust = await trusting(service);
  for (
    const answer of [
      failing(503),
      (_, { socket }) => void socket.destroy(),
      ...WRONG.map(([each]) => each),
    ]
  ) {
    service.answer = answer;
    const before = service.calls.length;
    await trust.clock.advance(5000);
    assert.equal(await trust.codeOf(OTHER_TOKEN), RequestCode.INTERNAL_ERROR);
    assert.equal(await trust.codeOf(TOKEN), undefined);
    // The retry and the unknown key share a fetch if they overlap.
    assert.ok([1, 2].includes(service.calls.length - before));
  }
});

Deno.test("A wrong answer stops a relay from starting, and the message has no secret of the URL's", async () => {
  await using service = await httpService();
  for (const [answer, cause] of WRONG) {
    service.answer = answer;
    const authKey = `${service.url.replace("//", "//ann:hunter2@")}keys?key=hunter2`;
    await assert.rejects(
      localRelay({ authKey }),
      ({ message }) => cause.test(message) && !/hunter2/.test(message),
    );
  }
});

Deno.test("A relay starts during an outage, and admits tokens once it is over", async () => {
  await using service = await httpService(failing(503));
  await using relay = await localRelay({ authKey: service.url });
  assert.equal(await closeCodeOf(relay.ws, { token: TOKEN }), SessionCode.INTERNAL_ERROR);
  using trust = await trusting(service);
  service.answer = setOf(JWK);
  await trust.clock.advance(5000);
  await until(() => trust.keyring.has(KEYS[0].id));
});

Deno.test("A hook does not wait for a slow JWKS for longer than its own time", async () => {
  await using service = await httpService(setOf(JWK));
  const stop = new AbortController();
  const hook = await tokenAuthorizer(service.url, { signal: stop.signal });
  service.answer = () => {};
  const waiting = hook({ token: OTHER_TOKEN, path: "/" });
  assert.ok(await hook({ token: TOKEN, path: "/" }));
  await assert.rejects(waiting, AuthUnavailableError);
  stop.abort();
});
