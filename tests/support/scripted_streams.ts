/** The data streams of a scripted peer. */

import { type ReceiveStream, type SendStream, StreamError } from "../../lib/transport/connection.ts";
import {
  Assembler,
  Body,
  type Content,
  type FetchItem,
  type Id,
  SubgroupEncoder,
  type SubgroupHeader,
} from "../../lib/wire/mod.ts";

/** How a stream ended, or `undefined` while it is open. */
export type Ending = "fin" | "reset" | "lost" | undefined;

/** An Object's content, or just its payload as text. */
export function bodyOf(content: string | Content): Body {
  return new Body(typeof content === "string" ? { payload: new TextEncoder().encode(content) } : content);
}

/** A stream that is being written. Writes never wait and never fail. */
export class Output {
  /** The code of the relay's STOP_SENDING. */
  stopped?: number;
  #stream: Promise<SendStream>;

  constructor(stream: Promise<SendStream>) {
    this.#stream = stream;
    this.#use((stream) => stream.onStop((code) => this.stopped = code));
  }

  /** Writes any bytes. */
  write(bytes: Uint8Array): this {
    return this.#use((stream) => stream.write(bytes));
  }

  fin(): this {
    return this.#use((stream) => stream.finish());
  }

  reset(code = 1): this {
    return this.#use((stream) => stream.reset(code));
  }

  #use(action: (stream: SendStream) => unknown): this {
    this.#stream.then(action).catch(() => {});
    return this;
  }
}

/** A subgroup stream that is being written. The header leaves with the first Object. */
export class SubgroupOutput extends Output {
  readonly #encoder: SubgroupEncoder;

  constructor(stream: Promise<SendStream>, readonly header: SubgroupHeader) {
    super(stream);
    this.#encoder = new SubgroupEncoder(header);
  }

  /** The next Object's bytes, to be written in any slices. The payload defaults to `group/object`. */
  encode(id: Id, content: string | Content = `${this.header.group}/${id}`): Uint8Array {
    return this.#encoder.encode(id, bodyOf(content));
  }

  object(id: Id, content?: string | Content): this {
    return this.write(this.encode(id, content));
  }

  objects(...ids: Id[]): this {
    for (const id of ids) this.object(id);
    return this;
  }
}

/** What has come on one of the relay's data streams. A stream that was reset early may have no header. */
export class Input {
  header?: SubgroupHeader;
  readonly objects: { readonly id: Id; readonly body: Body }[] = [];
  /** The Request ID of a fetch stream. */
  fetchId?: Id;
  readonly items: FetchItem[] = [];
  end: Ending;
  /** The code of its reset. */
  code?: number;

  constructor(readonly stream: ReceiveStream) {}

  get ids(): Id[] {
    return this.objects.map(({ id }) => id);
  }
}

/** Reads a stream to its end, calling `parse` for as long as it finds something. `ready` can hold it up. */
export async function consume(
  stream: ReceiveStream,
  parse: (input: Assembler) => unknown,
  ready?: () => Promise<void> | undefined,
): Promise<{ end: Ending; leftover: number; code?: number }> {
  const input = new Assembler();
  while (true) {
    await ready?.();
    const chunk = await stream.read().catch((error: Error) => error);
    if (!chunk) return { end: "fin", leftover: input.length };
    if (chunk instanceof StreamError) return { end: "reset", leftover: 0, code: chunk.code };
    if (chunk instanceof Error) return { end: "lost", leftover: 0 };
    input.push(chunk);
    while (parse(input));
  }
}
