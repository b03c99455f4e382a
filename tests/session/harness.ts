/** A session on the in-memory link whose other end is scripted byte by byte. */

import assert from "node:assert/strict";
import { Session, TrackReceiver, TrackSender } from "../../lib/session/mod.ts";
import { StreamError } from "../../lib/transport/connection.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import {
  Assembler,
  draftOf,
  encodeMessage,
  encodePairs,
  readMessage,
  TrackProperties,
} from "../../lib/wire/mod.ts";

const DRAFT = draftOf("moqt-22");
export const TRACK = { namespace: ["a"], name: "t" };
export const NONE = TrackProperties.NONE;
export const OK = { kind: "REQUEST_OK", params: {}, properties: NONE };

export const propertiesOf = (...pairs) => new TrackProperties(encodePairs(pairs));
export const subscribe = (id = 0, params = {}) => ({ kind: "SUBSCRIBE", id, track: TRACK, params });
export const subscribeOk = (alias = 7) => ({ kind: "SUBSCRIBE_OK", alias, params: {}, properties: NONE });
export const publish = (id = 0, name = "t") => ({
  ...subscribeOk(),
  kind: "PUBLISH",
  id,
  track: { ...TRACK, name },
});
export const update = (id, params = {}) => ({ kind: "REQUEST_UPDATE", id, params });
export const done = (streams) => ({ kind: "PUBLISH_DONE", code: 2, streams, reason: "over" });
export const goAway = (uri = "") => ({ kind: "GOAWAY", uri, timeout: 0 });

/** A subgroup stream of alias 7 with Object 0, whose payload is one byte. */
export const subgroup = (group = 0) => [0x30, 7, group, 0, 1, 0xaa];

const encode = (part) => part.kind ? encodeMessage(part, DRAFT) : Uint8Array.from(part);

/** One stream at the scripted end. It writes messages or bytes, and records what comes back. */
class RawStream {
  bytes = [];
  end;
  stopped;

  constructor({ send, receive }, reads = true) {
    this.send = send;
    this.receive = receive;
    send?.onStop((code) => this.stopped = code);
    if (receive && reads) this.#read();
  }

  write(...parts) {
    for (const part of parts) this.send.write(encode(part)).catch(() => {});
    return this;
  }

  fin() {
    this.send.finish();
    return this;
  }

  get messages() {
    const buffer = new Assembler();
    if (this.bytes.length > 0) buffer.push(Uint8Array.from(this.bytes));
    const messages = [];
    while (buffer.length > 0) messages.push(buffer.take((reader) => readMessage(reader, DRAFT)));
    return messages;
  }

  get kinds() {
    return this.messages.map(({ kind }) => kind);
  }

  async #read() {
    try {
      for (let chunk; (chunk = await this.receive.read());) for (const byte of chunk) this.bytes.push(byte);
      this.end = "fin";
    } catch (error) {
      this.end = error instanceof StreamError ? `reset ${error.code}` : "closed";
    }
  }
}

/** A TrackSink that writes down what it hears. */
export function recorder() {
  const heard = [];
  return {
    heard,
    established: () => heard.push("established"),
    refused: (error) => heard.push(`refused: ${error.message}`),
    ended: ({ reason }) => heard.push(`ended: ${reason}`),
    datagram: ({ group }) => heard.push(`datagram ${group}`),
    subgroup: ({ group }) => ({
      begin() {},
      object: (id) => heard.push(`${group}/${id}`),
      end: (how) => heard.push(how),
    }),
  };
}

class Rig {
  clock = new VirtualClock();
  /** The session's streams as the scripted end has them. The first of `unis` is the control stream. */
  unis = [];
  bidis = [];
  /** The requests that the session has handed on. */
  requests = [];
  handle = () => {};

  constructor({ role = "server", limits, path, readsData = true, ...options }) {
    this.link = memoryLink(this.clock, options);
    this.own = this.link[role];
    this.raw = this.link[role === "server" ? "client" : "server"];
    if (path) Object.defineProperty(this.own, "path", { value: path });
    this.raw.closed.then((info) => this.closed = info);
    Session.open(this.own, { role, clock: this.clock, limits }).then((session) => {
      this.session = session;
      session.serve((request) => {
        this.requests.push(request);
        this.handle(request);
      });
    }, (error) => this.failure = error);
    (async () => {
      for (let receive; (receive = await this.raw.acceptUni());) {
        this.unis.push(new RawStream({ receive }, readsData));
      }
    })();
    (async () => {
      for (let both; (both = await this.raw.acceptBidi());) this.bidis.push(new RawStream(both));
    })();
  }

  tick(ms = 10) {
    return this.clock.advance(ms);
  }

  async uni(...parts) {
    const stream = new RawStream({ send: await this.raw.openUni(0) }).write(...parts);
    await this.tick();
    return stream;
  }

  async bidi(...parts) {
    const stream = new RawStream(await this.raw.openBidi(0)).write(...parts);
    await this.tick();
    return stream;
  }

  /** Has the session make a request, which the scripted end answers with `parts`. */
  async ask(message, ...parts) {
    const request = this.session.request({ params: {}, ...message });
    const ends = [];
    request.listener = { end: (cause) => ends.push(cause) };
    return { request, ends, stream: await this.#answer(parts) };
  }

  /** Has the session subscribe, which the scripted end answers with `parts`. */
  async receive(parts = [subscribeOk()], { sink = recorder(), params = {} } = {}) {
    const receiver = TrackReceiver.subscribe(this.session, { track: TRACK, params }, sink);
    return { receiver, heard: sink.heard, stream: await this.#answer(parts) };
  }

  /** Subscribes to the session, which accepts. */
  async serve(params = {}, properties = NONE) {
    const stream = await this.bidi(subscribe());
    const sender = TrackSender.subscribed(this.session, this.requests.at(-1));
    const ends = [];
    sender.accept(params, properties);
    sender.listener = { end: (cause) => ends.push(cause) };
    await this.tick();
    return { sender, stream, ends };
  }

  async #answer(parts) {
    await this.tick();
    const stream = this.bidis.at(-1).write(...parts);
    await this.tick();
    return stream;
  }
}

/** A test on a fresh rig. Unless `closes` is set the session must survive it, and no timer may outlive the session. */
export function sessionTest(name, { setup = {}, closes, ...options }, body) {
  Deno.test(name, async () => {
    const rig = new Rig(options);
    if (setup) rig.control = await rig.uni({ kind: "SETUP", ...setup });
    await body(rig);
    await rig.tick();
    if (closes) {
      assert.match(rig.closed?.reason ?? "(still open)", closes[1]);
      assert.equal(rig.closed.code, closes[0]);
    } else assert.equal(rig.closed, undefined);
    rig.own.close(0, "");
    await rig.tick();
    assert.equal(rig.clock.pending, 0, "a timer is left");
  });
}

/** A rig whose SETUP has been exchanged. */
export async function openRig(options = {}) {
  const rig = new Rig(options);
  rig.control = await rig.uni({ kind: "SETUP" });
  return rig;
}
