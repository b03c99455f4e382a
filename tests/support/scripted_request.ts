/** One request stream of a scripted peer, and the data that belongs to it. */

import type { BidiStream } from "../../lib/transport/connection.ts";
import {
  type Content,
  type Datagram,
  DoneCode,
  encodeDatagram,
  encodeMessage,
  type Id,
  type Kind,
  type Location,
  type Message,
  type Params,
  readMessage,
  RequestError,
  ResetCode,
  type SubgroupHeader,
  TrackProperties,
} from "../../lib/wire/mod.ts";
import type { Scripted } from "./scripted.ts";
import { bodyOf, consume, type Ending, type Input, Output, SubgroupOutput } from "./scripted_streams.ts";

/** A request in either direction. It accepts every REQUEST_UPDATE, and closes after a refusal or PUBLISH_DONE. */
export class Exchange {
  /** What the relay has sent on it, which begins with the request if that was the relay's. */
  readonly messages: Message[] = [];
  readonly output: Output;
  /** How the relay's half ended. */
  end: Ending;
  /** The ID of the request, if it was this peer's. */
  id?: Id;
  alias?: Id;
  /** Hears of each message as it comes. */
  onMessage?: (message: Message) => void;
  readonly #stream: Promise<BidiStream>;
  #opened = 0;

  constructor(readonly peer: Scripted, stream: Promise<BidiStream>) {
    this.#stream = stream;
    this.output = new Output(stream.then(({ send }) => send));
    stream.then((stream) => this.#read(stream), () => this.end = "lost");
  }

  get kinds(): Kind[] {
    return this.messages.map(({ kind }) => kind);
  }

  /** The latest message of a kind. */
  last<K extends Kind>(kind: K): Message<K> | undefined {
    return this.messages.findLast((message) => message.kind === kind) as Message<K> | undefined;
  }

  /** The code of the relay's REQUEST_ERROR. */
  get refusal(): number | undefined {
    return this.last("REQUEST_ERROR")?.error.code;
  }

  /** Whether the relay has cancelled it. */
  get cancelled(): boolean {
    return this.output.stopped !== undefined || this.end === "reset";
  }

  /** The subscription's subgroup streams, in the order in which they came. */
  get streams(): Input[] {
    return this.peer.streams.filter(({ header }) => header && header.alias === this.alias);
  }

  get datagrams(): Datagram[] {
    return this.peer.datagrams.filter(({ alias }) => alias === this.alias);
  }

  /** `group/object` of all that those streams have brought, stream by stream. */
  get locations(): string[] {
    return this.streams.flatMap(({ header, ids }) => ids.map((id) => `${header!.group}/${id}`));
  }

  send(message: Message): this {
    this.output.write(encodeMessage(message, this.peer.draft));
    return this;
  }

  /** Answers a SUBSCRIBE. */
  accept(params: Params = {}, properties: TrackProperties = TrackProperties.NONE): this {
    return this.send({ kind: "SUBSCRIBE_OK", alias: this.#ownAlias(), params, properties });
  }

  refuse(code: number): void {
    this.send({ kind: "REQUEST_ERROR", error: new RequestError(code, "refused") }).output.fin();
  }

  /** Sends a REQUEST_UPDATE and returns its Request ID. */
  update(params: Params): Id {
    const id = this.peer.takeId();
    this.send({ kind: "REQUEST_UPDATE", id, params });
    return id;
  }

  /** Without resets STOP_SENDING leaves only when bytes arrive, so an update draws some. */
  cancel(): void {
    this.#stream.then(({ receive }) => receive.stop(ResetCode.CANCELLED));
    if (!this.peer.connection.resets) this.update({});
    this.output.reset(ResetCode.CANCELLED);
  }

  /** Sends PUBLISH_DONE with the true stream count, and FIN. */
  done(code: number = DoneCode.TRACK_ENDED, reason = ""): void {
    this.send({ kind: "PUBLISH_DONE", code, reason, streams: this.#opened }).output.fin();
  }

  /** Opens a stream: unless `fields` says otherwise, of Subgroup 0 from its start, at the default priority. */
  subgroup(group: Id, fields: Partial<SubgroupHeader> = {}): SubgroupOutput {
    const defaults = { subgroup: 0, hasProperties: false, endsGroup: false, first: true };
    const header = { alias: this.#ownAlias(), group, ...defaults, ...fields };
    this.#opened++;
    return new SubgroupOutput(this.peer.connection.openUni(0), header);
  }

  datagram(fields: Location & Partial<Datagram>, content: string | Content = "datagram"): void {
    const datagram = { alias: this.#ownAlias(), endsGroup: false, body: bodyOf(content), ...fields };
    this.peer.connection.sendDatagram(encodeDatagram(datagram));
  }

  #ownAlias(): Id {
    return this.alias ??= this.peer.takeAlias();
  }

  async #read({ receive }: BidiStream): Promise<void> {
    const { end } = await consume(receive, (input) => {
      const message = input.take((reader) => readMessage(reader, this.peer.draft));
      if (!message) return false;
      this.messages.push(message);
      if ("alias" in message) this.alias = message.alias;
      if (message.kind === "REQUEST_UPDATE") {
        this.send({ kind: "REQUEST_OK", params: {}, properties: TrackProperties.NONE });
      }
      this.onMessage?.(message);
      return true;
    });
    this.end = end;
    if (end !== "fin" || this.last("REQUEST_ERROR") || this.last("PUBLISH_DONE")) this.output.fin();
  }
}
