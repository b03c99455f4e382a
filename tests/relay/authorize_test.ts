import assert from "node:assert/strict";
import {
  connect,
  generateAuthKey,
  issueToken,
  OptionError,
  publicAuthKey,
  RequestCode,
  SessionCode,
  tokenAuthorizer,
} from "../../lib/mod.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";

const REFUSED = { code: RequestCode.UNAUTHORIZED };

/** The code that a session is closed with, whether that happens before or after `connect` has resolved. */
const closeCodeOf = (url, options?) =>
  connect(url, options).then(({ closed }) => closed, ({ cause }) => cause).then(({ code }) => code);

Deno.test("The hook is told of a session on each transport, and its answer is applied", async () => {
  const asked = [];
  await using relay = await localRelay({
    authorize(session) {
      asked.push(session);
      return {
        publish: [`room/${session.token}`],
        subscribe: ["room"],
        subject: session.token,
        profile: "dsl",
      };
    },
  });
  const ann = await connect(`${relay.quic}?seat=1&seat=2`, { token: "ann" });
  await assertFlows(ann, await connect(`${relay.https}?jwt=bob`), "room/ann");
  const cat = await connect(relay.ws, { token: "cat" });
  await assert.rejects(cat.publish("room/ann", "chat"), REFUSED);
  await assert.rejects(cat.subscribe("other", "chat"), REFUSED);

  assert.deepEqual(asked, JSON.parse(JSON.stringify(asked)));
  assert.match(asked[0].peer, /^(127\.0\.0\.1|::1)$/);
  assert.deepEqual(
    asked.map(({ peer: _, headers, ...rest }) => ({ ...rest, host: headers.host })),
    [
      { token: "ann", query: { seat: "1" }, transport: "quic", host: undefined },
      { token: "bob", query: { jwt: "bob" }, transport: "webtransport", host: `localhost:${relay.port}` },
      { token: "cat", query: {}, transport: "websocket", host: `localhost:${relay.httpPort}` },
    ].map((each) => ({ ...each, path: "/live", origin: null })),
  );
  const listed = await (await fetch(`${relay.http}/api/sessions`)).json();
  assert.deepEqual(listed.map(({ subject, profile }) => `${subject} ${profile}`), [
    "ann dsl",
    "bob dsl",
    "cat dsl",
  ]);
});

Deno.test("An answer that names no prefixes allows everything, and one that names some allows no more", async () => {
  const answers = { yes: true, empty: {}, viewer: { subscribe: [""] }, lost: { subscribe: undefined } };
  await using relay = await localRelay({
    authorize: ({ token }) => answers[token],
    public: { publish: ["open"] },
  });
  const [yes, empty, viewer, lost] = await Promise.all(
    Object.keys(answers).map((token) => connect(relay.ws, { token })),
  );
  await assertFlows(yes, empty);
  await assertFlows(viewer, viewer, "open");
  await assert.rejects(viewer.announce("room"), REFUSED);
  await assert.rejects(lost.subscribe("room", "chat"), REFUSED);
});

Deno.test("A hook that refuses, throws or returns nonsense closes that session alone", async () => {
  const answers = [
    ...[false, null, undefined, "yes", 1, [], new Error("no"), new Response()].map((each) => () => each),
    ...[{ subcribe: [] }, { publish: "room" }, { ttl: 0 }, { subject: 7 }, { profile: "4g" }].map(
      (each) => () => each,
    ),
    () => assert.fail("thrown"),
    () => Promise.reject(new Error("rejected")),
  ];
  await using relay = await localRelay({ authorize: ({ token }) => token === null || answers[token]() });
  const bystander = await connect(relay.ws);
  const codes = await Promise.all(answers.map((_, index) => closeCodeOf(relay.ws, { token: String(index) })));
  assert.deepEqual(codes, answers.map(() => SessionCode.UNAUTHORIZED));
  await assertFlows(bystander, bystander);
  assert.equal(relay.sessions().length, 1);
});

Deno.test("An issued token is good under `authKey` and within a hook, and its subject is shown", async () => {
  const key = await generateAuthKey();
  const authKey = await publicAuthKey(key);
  const claims = { subject: "ann", publish: ["räum"], subscribe: [["räum"]], path: "/live", profile: "dsl" };
  const [token, forged] = [await issueToken(claims, key), await issueToken(claims, await generateAuthKey())];
  for (const options of [{ authKey }, { authorize: await tokenAuthorizer(authKey) }]) {
    await using relay = await localRelay(options);
    const ann = await connect(relay.ws, { token });
    await assertFlows(ann, ann, "räum");
    await assert.rejects(ann.announce("other"), REFUSED);
    assert.deepEqual([relay.sessions()[0].subject, relay.sessions()[0].view().profile], ["ann", "dsl"]);
    assert.equal(await closeCodeOf(relay.ws, { token: forged }), SessionCode.UNAUTHORIZED);
    assert.equal(await closeCodeOf(`${relay.ws}/other`, { token }), SessionCode.UNAUTHORIZED);
  }
  await assert.rejects(issueToken(claims, authKey), /no private key/);
  await assert.rejects(issueToken({ subcribe: [] }, key), OptionError);
});
