/** Valid MoQT messages, streams and datagrams, as bytes. */

import * as wire from "../../lib/wire/mod.ts";
import type { Dice } from "./dice.ts";
import { join, mutate } from "./mutate.ts";
import * as any from "./values.ts";

/** Makes one peer's bytes. */
export class Samples {
  readonly #dice: Dice;
  readonly #draft: wire.Draft;

  constructor(dice: Dice, draft: wire.Draft) {
    this.#dice = dice;
    this.#draft = draft;
  }

  /** A message with these fields and any others. `scope` is that of its parameters. */
  message(
    kind: wire.Kind,
    fields: { scope?: wire.ParameterScope; [field: string]: unknown } = {},
  ): Uint8Array {
    const [dice, draft] = [this.#dice, this.#draft];
    const scope = fields.scope ??
      (kind in draft.parameterScopes ? kind as wire.ParameterScope : "SUBSCRIBE_UPDATE");
    for (let tries = 1;; tries++) {
      const message = { ...this.#fields(), kind, params: any.params(dice, draft, scope), ...fields };
      try {
        return wire.encodeMessage(message as wire.Message, draft);
      } catch (error) {
        // The older drafts cannot say every filter.
        if (!(error instanceof RangeError) || tries === 100) throw error;
      }
    }
  }

  /** Any message that the draft has. */
  anyMessage(): Uint8Array {
    const kinds = Object.keys(wire.MESSAGES) as wire.Kind[];
    return this.message(this.#dice.pick(kinds.filter((kind) => this.#draft.messages[kind])));
  }

  /** Mutates a message's body and mends its length, or the framing would stop nearly every mutation. */
  mutateBody(message: Uint8Array): Uint8Array {
    const reader = new wire.Reader(message);
    const writer = new wire.Writer().varint(reader.varint());
    const body = mutate(this.#dice, reader.bytes(this.#draft.length.read(reader)));
    this.#draft.length.write(writer, body.length);
    return writer.bytes(body).finish();
  }

  /** A subgroup stream, an Object at a time. */
  subgroup(alias: wire.Id): Uint8Array[] {
    const dice = this.#dice;
    const hasProperties = dice.chance();
    const encoder = new wire.SubgroupEncoder({
      alias,
      group: any.id(dice),
      subgroup: dice.pick([0, 0, undefined, any.id(dice)]),
      priority: dice.maybe(() => dice.below(256), 0.2),
      hasProperties,
      endsGroup: dice.chance(0.2),
      first: dice.chance(0.8),
    });
    return any.ids(dice).map((id) =>
      encoder.encode(id, any.body(dice, { status: true, properties: hasProperties }))
    );
  }

  /** What follows a FETCH_HEADER. */
  fetched(descending: boolean, from: wire.Location = wire.FIRST): Uint8Array {
    const dice = this.#dice;
    const [writer, encoder] = [new wire.Writer(), new wire.FetchEncoder(descending, this.#draft.fetch)];
    const groups = [from.group, ...any.ids(dice).filter((group) => group > from.group)];
    for (const group of descending ? groups.reverse() : groups) {
      for (const object of any.ids(dice).filter((id) => group > from.group || id >= from.object)) {
        if (dice.chance(0.15)) {
          encoder.write(writer, { group, object, cause: dice.pick(["absent", "unknown", "timed-out"]) });
          continue;
        }
        const body = any.body(dice, { status: false, properties: true });
        const subgroup = dice.pick([0, 0, undefined, any.id(dice)]);
        encoder.write(writer, { group, object, subgroup, priority: dice.pick([128, 128, 0]), body });
        if (dice.chance(0.9)) continue;
        encoder.write(writer, { group, object, ends: dice.pick(["group", "track"]) });
        break;
      }
    }
    return join([writer.finish()]);
  }

  datagram(alias: wire.Id): Uint8Array {
    const dice = this.#dice;
    return wire.encodeDatagram({
      ...any.location(dice),
      alias,
      priority: dice.maybe(() => dice.below(256), 0.2),
      endsGroup: dice.chance(0.2),
      body: any.body(dice, { status: true, properties: true }),
    });
  }

  /** The fields of every kind of message: an encoder takes those that it knows. */
  #fields(): Record<string, unknown> {
    const dice = this.#dice;
    const [track, uri] = [any.track(dice), dice.pick(["", "moqt://relay.test/"])];
    const reason = dice.pick(["", "why", "\n\x1b[2J{é}", "€".repeat(400)]);
    const code = dice.pick(Object.values(wire.RequestCode));
    return {
      id: any.id(dice),
      alias: any.id(dice),
      joins: dice.maybe(() => 2 * dice.below(4), 0.3),
      track,
      prefix: any.namespace(dice),
      suffix: any.namespace(dice),
      properties: any.properties(dice),
      end: any.location(dice),
      endOfTrack: dice.chance(0.2),
      code: dice.pick(Object.values(wire.DoneCode)),
      streams: any.id(dice),
      reason,
      error: new wire.RequestError(code, reason, { retry: any.duration(dice), redirect: { uri, track } }),
      uri,
      timeout: any.duration(dice),
      path: dice.pick(["", "/", "/?a=%20"]),
      authority: dice.maybe(() => "[::1]:1"),
      tokens: dice.maybe(() => [any.token(dice)], 0.1),
      implementation: dice.maybe(() => reason),
      maxTokenCache: dice.maybe(() => any.duration(dice)),
      maxFilterRanges: dice.maybe(() => any.duration(dice)),
      maxRequestUpdates: dice.maybe(() => dice.below(3)),
    };
  }
}
