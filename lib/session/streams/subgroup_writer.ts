import { Body, type Id, Status, SubgroupEncoder, type SubgroupHeader } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { abandonSubgroup, cutSubgroup, finIsBelieved, suspendSubgroup } from "../compat/endings.ts";
import type { OutStream } from "./out_stream.ts";

const END_OF_GROUP = new Body({ status: Status.END_OF_GROUP });

/** The fields of a header that a Subgroup's streams all share. */
export type SubgroupFields = Omit<SubgroupHeader, "alias" | "first" | "endsGroup"> & {
  /** Whether the publisher has set the END_OF_GROUP bit. */
  readonly endsGroup?: boolean;
};

/** Sends one Subgroup of one subscription. A stream is opened only when there is an Object to write. */
export class SubgroupWriter {
  readonly #context: Context;
  readonly #alias: Id;
  readonly #fields: SubgroupFields;
  readonly #open: () => OutStream;
  #current?: {
    readonly stream: OutStream;
    readonly encoder: SubgroupEncoder;
    readonly hasProperties: boolean;
    readonly observe?: (id: Id, body: Body) => void;
  };

  constructor(
    context: Context,
    fields: SubgroupFields,
    { alias, open }: { alias: Id; open: () => OutStream },
  ) {
    this.#alias = alias;
    this.#context = context;
    this.#fields = fields;
    this.#open = open;
  }

  /** Whether the next Object would need a new stream. */
  get needsStream(): boolean {
    return !this.#current;
  }

  /** Whether the Subgroup could go on in a new stream after `finish`, without misleading the peer. */
  get mayReopen(): boolean {
    return !this.#current || (this.#context.quirks.relays ?? false);
  }

  /** Whether the current stream has bytes that a reset could still keep from the peer. */
  get undelivered(): boolean {
    return this.#current?.stream.undelivered ?? false;
  }

  /** Whether the transport has opened the current stream. */
  get isOpen(): boolean {
    return this.#current?.stream.isOpen ?? false;
  }

  /** Whether the transport has taken all that was written to the current stream, or the stream has ended. */
  get isHandedOver(): boolean {
    const stream = this.#current?.stream;
    return !stream || stream.ended || (stream.isOpen && stream.pending === 0);
  }

  /** The bytes that the current stream has been given. */
  get written(): number {
    const stream = this.#current?.stream;
    return stream ? stream.progress + stream.pending : 0;
  }

  /** Whether the current stream waits to open, or for the peer to read. */
  get blocked(): boolean {
    return this.#current?.stream.blocked ?? false;
  }

  /**
   * Whether the Object can be sent. A second publisher may bring Properties to a Subgroup that began without. They
   * need a new stream, and nothing may follow a FIN that ends the old stream in place of a reset.
   */
  carries(body: Body): boolean {
    return !this.lacksProperties(body) || this.#context.connection.resets || this.mayReopen;
  }

  /** Whether the Object has Properties, for which the current stream has no field. */
  lacksProperties(body: Body): boolean {
    return body.properties.length > 0 && this.#current?.hasProperties === false;
  }

  /**
   * Sends an Object, and returns the bytes that it took. A stream that `lacksProperties` must have been suspended.
   * @param first Whether it is the first that was ever published in the Subgroup.
   */
  write(id: Id, body: Body, first: boolean): number {
    if (!this.#current) {
      const { group, subgroup, priority, hasProperties, endsGroup = false } = this.#fields;
      const header = {
        alias: this.#alias,
        group,
        subgroup,
        priority,
        hasProperties,
        first,
        // Where a cut is a FIN too, the bit would make a stream that is cut short read as the Group's end.
        endsGroup: endsGroup && finIsBelieved(this.#context),
      };
      const observe = this.#context.observer?.subgroup("sent", header);
      this.#current = { stream: this.#open(), encoder: new SubgroupEncoder(header), hasProperties, observe };
    }
    if (body.status === Status.END_OF_TRACK && this.#context.quirks.noEndOfTrack) body = END_OF_GROUP;
    this.#current.observe?.(id, body);
    return this.#current.encoder.write(this.#current.stream, id, body);
  }

  setOrder(order: number): void {
    this.#current?.stream.setOrder(order);
  }

  /** The Subgroup has been sent to its end. */
  finish(): void {
    this.#current?.stream.finish();
  }

  /** The Subgroup has been sent as far as a FIN that proved nothing. */
  cut(): void {
    if (this.#current) cutSubgroup(this.#context, this.#current.stream);
  }

  /** The rest of the Subgroup will not be sent, nor what the transport still holds if it can reset. */
  abandon(code: number): void {
    if (this.#current) abandonSubgroup(this.#context, this.#current.stream, code);
  }

  /** Objects are being left out, and later ones may follow. */
  suspend(code: number): void {
    if (!this.#current) return;
    suspendSubgroup(this.#context, this.#current.stream, code);
    if (this.#current.stream.ended) this.#current = undefined;
  }
}
