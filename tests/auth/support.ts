/** A relay's acceptor with keys, in virtual time. */

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/client/mod.ts";
import { generateKey, Keyring, parseKeys, signToken } from "../../lib/auth/mod.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { requestOk } from "../../lib/session/mod.ts";
import { rigTest } from "../support/rig.ts";
import { fieldsOf } from "../support/scripted.ts";

/** The wall clock at virtual time 0, in seconds. */
export const EPOCH = 2_000_000_000;

export const keysOf = (...jwks) => parseKeys(JSON.stringify({ keys: jwks }));
export const [JWK, OTHER_JWK] = [await generateKey(), await generateKey()];
export const [KEYS, OTHER_KEYS] = [await keysOf(JWK), await keysOf(OTHER_JWK)];

/** A token. `until` is the second of virtual time at which it expires. */
export function sign({ until = undefined, ...claims }, keys = KEYS) {
  return signToken({ ...claims, exp: until && EPOCH + until }, keys);
}

export const value = (text, type = 0) => ({ use: "value", type, value: new TextEncoder().encode(text) });

/** The parameters that present a token with these claims. */
export const bearing = async (claims, keys?) => ({ tokens: [value(await sign(claims, keys))] });

/** A request of each kind about a namespace. */
export const ASK = {
  SUBSCRIBE: (peer, namespace, params = {}) => peer.subscribe(`${namespace}/video`, params),
  FETCH: (peer, namespace, params = {}) => peer.fetch(`${namespace}/video`, params),
  TRACK_STATUS: (peer, namespace, params = {}) => peer.status(`${namespace}/video`, params),
  SUBSCRIBE_NAMESPACE: (peer, namespace, params = {}) =>
    peer.request({ kind: "SUBSCRIBE_NAMESPACE", prefix: fieldsOf(namespace), params }),
  SUBSCRIBE_TRACKS(peer, namespace, params = {}) {
    peer.onRequest = (request) => request.send(requestOk({}));
    return peer.request({ kind: "SUBSCRIBE_TRACKS", prefix: fieldsOf(namespace), params });
  },
  PUBLISH: (peer, namespace, params = {}) => peer.publish(`${namespace}/other`, params),
  PUBLISH_NAMESPACE: (peer, namespace, params = {}) =>
    peer.request({ kind: "PUBLISH_NAMESPACE", prefix: fieldsOf(namespace), params }),
};

/** Virtual time does not wait for Web Crypto, so the checks that are under way are kept to be waited for. */
class WatchedKeyring extends Keyring {
  readonly checks = [];

  override verify(token) {
    const check = super.verify(token);
    this.checks.push(check);
    return check;
  }
}

/** As `rigTest`, on a relay that trusts `KEYS`. `options` are the relay's and the rig's. */
export function authTest(name, body, options = {}) {
  rigTest(name, (rig) => {
    const keyring = new WatchedKeyring(KEYS, () => EPOCH * 1000 + rig.clock.now());
    const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles(), ...options, keyring });
    rig.admit = (connection) => acceptor.admit(connection);
    rig.settle = async (ms = 20) => {
      for (let step = 0; step < 10; step++) {
        await rig.clock.advance(1);
        while (keyring.checks.length > 0) {
          await keyring.checks.shift();
          await rig.clock.advance(0);
        }
      }
      await rig.clock.advance(ms - 10);
    };
    const holder = async (claims, { path = "/", query = "", keys = KEYS, ...rest } = {}) =>
      rig.peer({ path: `${path}?jwt=${await sign(claims, keys)}${query}`, ...rest });
    return body(Object.assign(rig, {
      keyring,
      /** A peer with these claims in its URL. */
      holder,
      /** Moves on to this millisecond. */
      reach: (time) => rig.settle(time - rig.clock.now()),
      /** The track `video` in each namespace, announced and published by one who may, with Object 0/0 cached. */
      async stage(...namespaces) {
        const peer = await holder({ publish: "" });
        const tracks = namespaces.map((each) => (peer.announce(each), peer.publish(`${each}/video`)));
        await rig.settle();
        for (const track of tracks) track.subgroup(0).objects(0).fin();
        return await rig.settled(tracks);
      },
    }));
  }, options);
}

/** An HTTP service on loopback. `calls` has the headers and the JSON of each request, and `answer` can be replaced. */
export async function httpService(answer, port = 0) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const { method, url, headers } = request;
    const call = { method, url, headers, json: body ? JSON.parse(body) : undefined };
    service.calls.push(call);
    const result = await service.answer(call.json, response);
    if (result !== undefined) response.end(JSON.stringify(result));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = async () => {
    server.close();
    server.closeAllConnections();
    await sleep(0);
  };
  port = server.address().port;
  const service = {
    answer,
    calls: [],
    port,
    url: `http://127.0.0.1:${port}/`,
    close,
    [Symbol.asyncDispose]: close,
  };
  return service;
}

/** The code that a session is closed with, whether that happens before or after `connect` has resolved. */
export const closeCodeOf = (url, options?) =>
  connect(url, options).then(({ closed }) => closed, ({ cause }) => cause).then(({ code }) => code);

/** Waits in real time until the condition holds. */
export async function until(condition) {
  for (const deadline = Date.now() + 20_000; !await condition(); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}

export const listed = ({ messages }) =>
  messages.filter(({ kind }) => kind === "NAMESPACE").map(({ suffix }) => suffix.join("/")).sort();

export const offered = ({ peer }) =>
  peer.requests.map(({ messages: [{ track }] }) => track.namespace.join("/")).sort();
