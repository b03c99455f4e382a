/** A client that makes random moves: most are well formed, and so reach deep, but few make sense. */

import { dialect } from "../../lib/session/dialect.ts";
import { quirksOf } from "../../lib/session/quirks.ts";
import type { BidiStream, Connection, ReceiveStream } from "../../lib/transport/connection.ts";
import * as wire from "../../lib/wire/mod.ts";
import { consume, Output } from "../support/scripted_streams.ts";
import type { Dice } from "./dice.ts";
import { join, mutate, split } from "./mutate.ts";
import { Samples } from "./samples.ts";
import * as any from "./values.ts";

/** The peers that the relay treats in a way of their own. */
const NAMES = ["sluice/1", "sluice-relay/1", "moq-lite-js", "ShakaPlayer"];

interface Request {
  readonly kind: wire.RequestKind;
  readonly output: Output;
  /** Whether this end sends the Objects. */
  readonly publishes: boolean;
}

/** Nothing here waits: call `move`, then let time pass. */
export class Hostile {
  readonly #connection: Connection;
  readonly #dice: Dice;
  readonly #draft: wire.Draft;
  readonly #samples: Samples;
  /** The share of its writes that are mutated. */
  readonly #malice: number;
  readonly #control: Output;
  readonly #requests: Request[] = [];
  readonly #incoming: ReceiveStream[] = [];
  /** Answers and the rest of streams, which later moves send. */
  readonly #owed: (() => unknown)[] = [];
  #ids = 0;
  #aliases = 0;

  /** Given a `path`, it keeps to that one. */
  constructor(connection: Connection, dice: Dice, options: { readonly path?: string } = {}) {
    this.#connection = connection;
    this.#dice = dice;
    this.#malice = dice.pick([0, 0.03, 0.2]);
    const draft = wire.draftOf(connection.protocol)!;
    const implementation = dice.pick([undefined, undefined, ...NAMES]);
    this.#draft = dialect(draft, quirksOf({ implementation }, draft));
    this.#samples = new Samples(dice, this.#draft);
    this.#control = new Output(connection.openUni(0));
    const path = connection.path === undefined ? options : { path: undefined, authority: undefined };
    const setup = this.#samples.message("SETUP", { implementation, ...path });
    // With its name spoilt, the relay would speak another dialect than this end reads.
    if (implementation || options.path) this.#write(this.#control, setup);
    else this.#say(this.#control, setup);
    this.#acceptRequests();
    this.#acceptStreams();
  }

  move(): void {
    const dice = this.#dice;
    if (this.#owed.length > 0 && dice.chance(0.6)) {
      return void this.#owed.splice(dice.below(this.#owed.length), 1)[0]!();
    }
    const roll = dice.below(100);
    if (roll < 35 || this.#requests.length === 0) this.#request();
    else if (roll < 55) this.#follow(dice.pick(this.#requests));
    else if (roll < 80) this.#stream(this.#samples.subgroup(this.#alias()));
    else if (roll < 90) this.#connection.sendDatagram(this.#spoil(this.#samples.datagram(this.#alias())));
    else if (roll < 94) dice.pick(this.#incoming)?.stop(dice.below(10));
    else if (roll < 97) this.#end(dice.pick(this.#requests).output);
    else if (roll < 98) this.#say(this.#control, this.#samples.message("GOAWAY", { uri: "" }));
    else if (roll < 99) this.#say(dice.pick(this.#requests).output, this.#samples.anyMessage());
    else this.#stream([this.#samples.anyMessage()]);
  }

  #request(): void {
    const kind = this.#dice.pick([...wire.REQUEST_KINDS, "PUBLISH", "PUBLISH", "SUBSCRIBE", "FETCH"]);
    const stream = this.#connection.openBidi(0);
    const output = new Output(stream.then(({ send }) => send));
    const publishes = kind === "PUBLISH";
    const request = { kind, output, publishes };
    const alias = publishes ? this.#aliases++ : 0;
    this.#say(output, this.#samples.message(kind, { id: this.#requestId(), alias }));
    this.#requests.push(request);
    stream.then((stream) => this.#listen(stream, output), () => {});
  }

  /** Sends something that may follow a request. */
  #follow({ kind, output, publishes }: Request): void {
    const dice = this.#dice;
    if (publishes && dice.chance(0.7)) {
      const notifies = this.#draft.messages.PUBLISH_STATE_NOTIFY && dice.chance();
      this.#say(output, this.#samples.message(notifies ? "PUBLISH_STATE_NOTIFY" : "PUBLISH_DONE"));
      if (!notifies) this.#end(output);
    } else if (dice.chance(0.1)) this.#say(output, this.#samples.message("GOAWAY", { uri: "" }));
    else if (kind !== "TRACK_STATUS" && !publishes) {
      const fields = { id: this.#requestId(), scope: `${kind}_UPDATE` as const };
      this.#say(output, this.#samples.message("REQUEST_UPDATE", fields));
    }
  }

  #answer(message: wire.Message, output: Output): void {
    const [dice, samples] = [this.#dice, this.#samples];
    const ok = (scope: wire.ParameterScope, fields = {}) =>
      this.#say(
        output,
        samples.message("REQUEST_OK", { scope, properties: wire.TrackProperties.NONE, ...fields }),
      );
    if (dice.chance(0.15)) return this.#say(output, samples.message("REQUEST_ERROR"));
    if (!wire.isRequest(message)) return ok("REQUEST_UPDATE_OK");
    if (message.kind === "SUBSCRIBE") {
      this.#say(output, samples.message("SUBSCRIBE_OK", { alias: this.#aliases++ }));
    } else if (message.kind === "FETCH") {
      const { start, end } = wire.resolveFilter(message.params.filter, undefined);
      const last = dice.pick([start, end, end, any.location(dice)]);
      if (this.#draft.messages.FETCH_OK) this.#say(output, samples.message("FETCH_OK", { end: last }));
      else ok("FETCH_OK", { params: { largest: last } });
      const header = new wire.Writer().varint(wire.FETCH_HEADER).varint(message.id).finish();
      this.#stream([header, samples.fetched(message.params.descending ?? false, start)]);
    } else ok(`${message.kind}_OK`);
    this.#requests.push({ kind: message.kind, output, publishes: message.kind === "SUBSCRIBE" });
  }

  /** Opens a data stream, and leaves some of it for later. */
  #stream(parts: Uint8Array[]): void {
    const output = new Output(this.#connection.openUni(0));
    const bytes = this.#spoil(join(parts));
    const cut = this.#dice.pick([bytes.length, parts[0]!.length, this.#dice.below(bytes.length)]);
    this.#write(output, bytes.subarray(0, cut));
    this.#owed.push(() => {
      this.#write(output, bytes.subarray(cut));
      this.#end(output);
    });
  }

  #requestId(): wire.Id {
    return this.#dice.chance(0.03) ? any.edge(this.#dice) : 2 * this.#ids++;
  }

  #alias(): wire.Id {
    return this.#dice.chance(0.9) ? this.#dice.below(this.#aliases) : any.id(this.#dice);
  }

  #spoil(bytes: Uint8Array): Uint8Array {
    return this.#dice.chance(this.#malice) ? mutate(this.#dice, bytes) : bytes;
  }

  #say(output: Output, message: Uint8Array): void {
    const inside = this.#dice.chance(this.#malice);
    this.#write(output, inside ? this.#samples.mutateBody(message) : this.#spoil(message));
  }

  #write(output: Output, bytes: Uint8Array): void {
    for (const chunk of split(this.#dice, bytes)) output.write(chunk);
  }

  #end(output: Output): void {
    if (this.#dice.chance(0.7)) output.fin();
    else output.reset(this.#dice.below(10));
  }

  /** What the relay says must parse, whatever it was told: a failure here is an unhandled rejection. */
  #listen({ receive }: BidiStream, output: Output): void {
    this.#incoming.push(receive);
    consume(receive, (input) => {
      const message = input.take((reader) => wire.readMessage(reader, this.#draft));
      if (message && (wire.isRequest(message) || message.kind === "REQUEST_UPDATE")) {
        if (this.#dice.chance(0.7)) this.#answer(message, output);
        else this.#owed.push(() => this.#answer(message, output));
      }
      return message;
    });
  }

  async #acceptRequests(): Promise<void> {
    for (let stream; (stream = await this.#connection.acceptBidi());) {
      this.#listen(stream, new Output(Promise.resolve(stream.send)));
    }
  }

  /** The first is the control stream, and stopping that would end most sessions early. */
  async #acceptStreams(): Promise<void> {
    await this.#connection.acceptUni();
    for (let stream; (stream = await this.#connection.acceptUni());) {
      this.#incoming.push(stream);
      if (this.#dice.chance(0.8)) consume(stream, (input) => input.take((reader) => reader.rest()));
    }
  }
}
