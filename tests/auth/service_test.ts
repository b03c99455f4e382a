import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { AuthService } from "../../lib/auth/mod.ts";
import { systemClock } from "../../lib/clock.ts";
import { connect, RequestCode, SessionCode } from "../../lib/mod.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";
import { closeCodeOf, httpService, until } from "./support.ts";

const { INTERNAL_ERROR, UNAUTHORIZED } = SessionCode;

/** An answer with this status, body and headers. */
const raw = (status, body = "", headers = {}) => (response) =>
  void response.writeHead(status, headers).end(body);

Deno.test("A subject that is a whole number is taken as its digits", async () => {
  await using service = await httpService(() => ({ subject: 0 }));
  await using relay = await localRelay({ authUrl: service.url });
  await (await connect(relay.ws)).announce("room");
  assert.deepEqual(relay.sessions().map(({ subject }) => subject), ["0"]);
});

Deno.test("The service is posted the session's fields and the URL's credentials, and its answer is applied", async () => {
  await using service = await httpService(({ token }) => ({
    publish: [`room/${token}`],
    subscribe: ["room"],
    subject: token,
    profile: "dsl",
    ttl: null,
    plan: { unknown: "keys are ignored" },
  }));
  await using relay = await localRelay({
    authUrl: `${service.url.replace("//", "//relay:p%40ss%@")}auth?v=1`,
  });
  const ann = await connect(`${relay.quic}?seat=1`, { token: "ann" });
  await assertFlows(ann, await connect(`${relay.ws}?jwt=bob`), "room/ann");
  await assert.rejects(ann.announce("room/bob"), { code: RequestCode.UNAUTHORIZED });
  assert.deepEqual(relay.sessions().map((each) => `${each.subject} ${each.view().profile}`), [
    "ann dsl",
    "bob dsl",
  ]);

  const [{ method, url, headers, json }, second] = service.calls;
  assert.deepEqual([method, url, headers["content-type"]], ["POST", "/auth?v=1", "application/json"]);
  assert.equal(headers.authorization, `Basic ${btoa("relay:p@ss%")}`);
  assert.match(json.peer, /^(127\.0\.0\.1|::1)$/);
  const common = { path: "/live", origin: null, peer: json.peer };
  assert.deepEqual(json, { ...common, token: "ann", query: { seat: "1" }, transport: "quic" });
  assert.deepEqual(second.json, {
    ...common,
    peer: second.json.peer,
    token: "bob",
    query: { jwt: "bob" },
    transport: "websocket",
  });
});

Deno.test("A 200 that is empty, or an empty object however it is saved, allows everything", async () => {
  const answers = [
    raw(200),
    raw(200, "", { "content-length": 0 }),
    raw(200, "\r\n"),
    raw(200, "\ufeff{}\r\n"),
  ];
  await using service = await httpService(({ token }, response) => answers[token](response));
  await using relay = await localRelay({ authUrl: service.url });
  for (const token in answers) await (await connect(relay.ws, { token })).announce("room");
  assert.equal(relay.sessions().length, answers.length);
});

Deno.test("Any other answer refuses that session alone, and only an outage invites it back", async () => {
  const huge = `{"pad":"${"x".repeat(2 ** 20)}"}`;
  const drip = (text, ms) => (response) => {
    const timer = setInterval(() => response.write(text), ms);
    response.on("close", () => clearInterval(timer)).write("{");
  };
  const final = [
    ...[201, 204, 400, 401, 403, 404].map((status) => raw(status, "{}")),
    ...[302, 307].map((status) => raw(status, "", { location: "/elsewhere" })),
    ...["true", "false", "null", "[]", '"yes"', "OK", "<html>", '{"publish":', huge].map((body) =>
      raw(200, body)
    ),
    ...[{ publish: "room" }, { subscribe: [1] }, { ttl: "60" }, { ttl: -1 }, { subject: 2 ** 53 }, {
      profile: "no",
    }]
      .map((json) => () => json),
    raw(200, gzipSync(huge), { "content-encoding": "gzip" }),
    drip(" ".repeat(2 ** 17), 5),
  ];
  const passing = [
    ...[408, 429, 500, 503].map((status) => raw(status, "{}")),
    () => {},
    drip(" ", 100),
    ({ socket }) => void socket.destroy(),
    ({ socket }) => void socket.end("HTTP/1.1 200 OK\r\ncontent-length: 50\r\n\r\n{}"),
    ({ socket }) => void socket.end("HTTP/1.0 200 OK\r\n\r\n"),
  ];
  const answers = [...final, ...passing];
  await using service = await httpService(({ token }, response) =>
    token === null ? {} : answers[token](response)
  );
  await using relay = await localRelay({ authUrl: service.url });
  const bystander = await connect(relay.ws);
  const codes = Promise.all(answers.map((_, index) => closeCodeOf(relay.ws, { token: String(index) })));
  await assertFlows(bystander, bystander);
  assert.deepEqual(await codes, [...final.map(() => UNAUTHORIZED), ...passing.map(() => INTERNAL_ERROR)]);
  assert.equal(service.calls.length, answers.length + 1);
  assert.equal(relay.sessions().length, 1);
});

Deno.test("A viewer comes back after an outage of the service, and not once its access is withdrawn", async () => {
  await using first = await httpService(() => ({ ttl: 0.2 }));
  await using relay = await localRelay({ authUrl: first.url });
  const viewer = await connect(relay.ws, { reconnect: true });
  await until(() => first.calls.length >= 2);
  await first.close();
  await until(() => relay.sessions().length === 0);
  assert.equal(await closeCodeOf(relay.ws), INTERNAL_ERROR);

  await using second = await httpService(() => ({ ttl: 0.2 }), first.port);
  await until(() => relay.sessions().length === 1);
  second.answer = (_, response) => raw(403)(response);
  assert.equal((await viewer.closed).code, UNAUTHORIZED);
});

Deno.test("A flood of new sessions is bounded, and holds up no recheck", async () => {
  await using service = await httpService(({ token }) => token === "old" ? { ttl: 100 } : undefined);
  // With a clock that stands still, the calls that wait do not give up.
  const auth = new AuthService(service.url, { ...systemClock, after: () => ({ cancel() {} }) });
  const ask = (token, isRecheck) =>
    auth.decide({ token, peer: "192.0.2.1" }, { isRecheck, signal: new AbortController().signal });
  const flood = Array.from({ length: 500 }, () => ask("new", false));
  const ttls = (await Promise.all([1, 2, 3].map(() => ask("old", true)))).map(({ terms }) => terms.ttl);
  assert.ok(service.calls.length <= 64 + 3);
  assert.equal(new Set(ttls.filter((ttl) => ttl >= 100 && ttl <= 110)).size, 3);
  auth.close();
  assert.ok((await Promise.all(flood)).every(({ kind }) => kind === "unavailable"));
});

Deno.test("A recheck survives one broken connection", async () => {
  await using service = await httpService((_, { socket }) =>
    service.calls.length > 1 ? {} : void socket.destroy()
  );
  const asking = { isRecheck: true, signal: new AbortController().signal };
  assert.equal((await new AuthService(service.url, systemClock).decide({}, asking)).kind, "admitted");
});

Deno.test("An answer that drips is given up in time, also after a garbage collection", async () => {
  await using service = await httpService((_, response) => {
    const timer = setInterval(() => response.write(" "), 20);
    response.on("close", () => clearInterval(timer));
  });
  const program = `
    import { Endpoint } from "${import.meta.resolve("../../lib/auth/endpoint.ts")}";
    setInterval(gc, 50);
    const endpoint = new Endpoint("${service.url}", { time: 500, size: 500 });
    console.log(await endpoint.call({}).catch(({ message }) => message));
    Deno.exit();`;
  const args = ["eval", "--v8-flags=--expose-gc", program];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args }).output();
  assert.equal(new TextDecoder().decode(stdout), "it gave no whole answer in 500 ms\n");
});
