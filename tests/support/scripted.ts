/**
 * A MoQT client that does just what a test tells it to, legal or not, and records what it is sent. It is built
 * on `lib/wire` alone, so it shares no mistakes with `lib/session`. Nothing here waits: act, then move the clock.
 */

import assert from "node:assert/strict";
import { type CloseInfo, type Connection, HIGHEST_ORDER } from "../../lib/transport/connection.ts";
import {
  type Assembler,
  type Datagram,
  decodeDatagram,
  type Draft,
  draftOf,
  encodeMessage,
  FETCH_HEADER,
  FetchParser,
  type FullName,
  isSubgroupType,
  type Message,
  type Params,
  readMessage,
  readSubgroupHeader,
  RequestCode,
  type RequestKind,
  type SetupOptions,
  SubgroupParser,
  TrackProperties,
} from "../../lib/wire/mod.ts";
import { Exchange } from "./scripted_request.ts";
import { consume, Input, Output } from "./scripted_streams.ts";

/** The fields of `a/b`. */
export const fieldsOf = (path: string): string[] => path.split("/").filter(Boolean);

/** The track `a/b/name`, whose namespace is `a/b`. */
export function trackOf(path: string): FullName {
  const namespace = fieldsOf(path);
  return { name: namespace.pop()!, namespace };
}

type NewRequest = { [K in RequestKind]: Omit<Message<K>, "id"> }[RequestKind];

export class Scripted {
  readonly draft: Draft;
  readonly control: Output;
  /** What came on the relay's control stream. */
  readonly messages: Message[] = [];
  /** The relay's requests, but for those in `.session`, which are refused. */
  readonly requests: Exchange[] = [];
  /** The relay's data streams. */
  readonly streams: Input[] = [];
  readonly datagrams: Datagram[] = [];
  closed?: CloseInfo;
  /** Hears of each of the relay's requests as it comes. */
  onRequest?: (request: Exchange) => void;
  /** The Group Order in which fetch streams are read. */
  descending = false;
  #ids = 0;
  #aliases = 0;
  #stall?: PromiseWithResolvers<void>;

  constructor(readonly connection: Connection, setup: SetupOptions = {}) {
    this.draft = draftOf(connection.protocol)!;
    this.control = new Output(connection.openUni(HIGHEST_ORDER));
    this.send({ kind: "SETUP", ...setup });
    connection.closed.then((info) => this.closed = info);
    this.#acceptRequests();
    this.#acceptStreams();
    this.#readDatagrams();
  }

  /** Sends a message on the control stream. */
  send(message: Message): void {
    this.control.write(encodeMessage(message, this.draft));
  }

  request(message: NewRequest): Exchange {
    const exchange = new Exchange(this, this.connection.openBidi(HIGHEST_ORDER - 1));
    exchange.id = this.takeId();
    if ("alias" in message) exchange.alias = message.alias;
    return exchange.send({ ...message, id: exchange.id });
  }

  subscribe(track: string, params: Params = {}): Exchange {
    return this.request({ kind: "SUBSCRIBE", track: trackOf(track), params });
  }

  publish(track: string, params: Params = {}, properties: TrackProperties = TrackProperties.NONE): Exchange {
    const alias = this.takeAlias();
    return this.request({ kind: "PUBLISH", track: trackOf(track), alias, params, properties });
  }

  status(track: string, params: Params = {}): Exchange {
    return this.request({ kind: "TRACK_STATUS", track: trackOf(track), params });
  }

  fetch(track: string, params: Params = {}): Exchange {
    return this.request({ kind: "FETCH", track: trackOf(track), params });
  }

  announce(namespace: string): Exchange {
    return this.request({ kind: "PUBLISH_NAMESPACE", prefix: fieldsOf(namespace), params: {} });
  }

  discover(prefix: string): Exchange {
    return this.request({ kind: "SUBSCRIBE_NAMESPACE", prefix: fieldsOf(prefix), params: {} });
  }

  /** Opens a unidirectional stream for raw bytes. */
  open(): Output {
    return new Output(this.connection.openUni(0));
  }

  /** Stops reading data streams, each after the read that it has under way. */
  stopReading(): void {
    this.#stall ??= Promise.withResolvers();
  }

  resumeReading(): void {
    this.#stall?.resolve();
    this.#stall = undefined;
  }

  close(): void {
    this.connection.close(0, "");
  }

  takeId(): number {
    return 2 * this.#ids++;
  }

  takeAlias(): number {
    return this.#aliases++;
  }

  async #acceptRequests(): Promise<void> {
    for (let stream; (stream = await this.connection.acceptBidi());) {
      const exchange = new Exchange(this, Promise.resolve(stream));
      exchange.onMessage = (message) => {
        exchange.onMessage = undefined;
        if ("track" in message && message.track.namespace[0] === ".session") {
          return exchange.refuse(RequestCode.DOES_NOT_EXIST);
        }
        this.requests.push(exchange);
        this.onRequest?.(exchange);
      };
    }
  }

  async #readDatagrams(): Promise<void> {
    for (let bytes; (bytes = await this.connection.readDatagram());) {
      this.datagrams.push(decodeDatagram(bytes)!);
    }
  }

  /** The relay opens its control stream before any other. */
  async #acceptStreams(): Promise<void> {
    const control = await this.connection.acceptUni();
    if (!control) return;
    consume(control, (input) => {
      const message = input.take((reader) => readMessage(reader, this.draft));
      return message && this.messages.push(message);
    });
    for (let stream; (stream = await this.connection.acceptUni());) this.#readData(new Input(stream));
  }

  async #readData(record: Input): Promise<void> {
    this.streams.push(record);
    let parser: SubgroupParser | FetchParser | undefined;
    const parse = (input: Assembler) => {
      if (parser instanceof SubgroupParser) {
        return parser.parse(input, { begin() {}, object: (id, body) => record.objects.push({ id, body }) });
      }
      if (parser) {
        const item = parser.parse(input);
        return item && record.items.push(item);
      }
      return parser = input.take((reader) => {
        const type = reader.number();
        if (isSubgroupType(type)) {
          return new SubgroupParser(record.header = readSubgroupHeader(reader, type), Infinity);
        }
        assert.equal(type, FETCH_HEADER);
        record.fetchId = reader.varint();
        return new FetchParser(this.descending, Infinity, this.draft.fetch);
      });
    };
    const { end, leftover, code } = await consume(record.stream, parse, () => this.#stall?.promise);
    assert.ok(end !== "fin" || !(leftover || parser?.midObject), "the relay sent FIN inside an Object");
    record.end = end;
    record.code = code;
  }
}
