/** The server's end of a QUIC connection, with as much of Deno's interface as Sluice uses and no network. */

/** A readable stream, and the means to feed it. */
function feed<T>(): [ReadableStream<T>, ReadableStreamDefaultController<T>] {
  let controller: ReadableStreamDefaultController<T>;
  return [new ReadableStream<T>({ start: (given) => void (controller = given) }), controller!];
}

/** What the client sends on one stream, and how it ends the stream. */
export interface Script {
  readonly chunks: Uint8Array[];
  readonly end: "fin" | "reset" | "open";
}

function receiving(id: number, { chunks, end }: Script): ReadableStream<Uint8Array> {
  const stream = new ReadableStream({
    type: "bytes",
    pull(controller) {
      const chunk = chunks.shift();
      if (chunk) return controller.enqueue(new Uint8Array(chunk));
      if (end === "reset") return controller.error(new Error("stream reset by peer: error 0"));
      if (end === "open") return new Promise(() => {});
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
  return Object.assign(stream, { id });
}

export class QuicDouble {
  readonly protocol = "h3";
  readonly remoteAddr = { hostname: "127.0.0.1" };
  readonly maxDatagramSize = 1200;
  readonly incomingUnidirectionalStreams: ReadableStream;
  readonly incomingBidirectionalStreams: ReadableStream;
  readonly closed: Promise<Deno.QuicCloseInfo>;
  /** How the connection was closed, by either end. */
  ending?: Deno.QuicCloseInfo;
  readonly #closed = Promise.withResolvers<Deno.QuicCloseInfo>();
  readonly #uni: ReadableStreamDefaultController;
  readonly #bidi: ReadableStreamDefaultController;
  #unis = 0;
  #bidis = 0;

  constructor() {
    [this.incomingUnidirectionalStreams, this.#uni] = feed();
    [this.incomingBidirectionalStreams, this.#bidi] = feed();
    this.closed = this.#closed.promise;
  }

  /** The client opens a unidirectional stream. */
  sendUni(script: Script): void {
    if (!this.ending) this.#uni.enqueue(receiving(4 * this.#unis++ + 2, script));
  }

  /** The client opens a bidirectional stream. Returns the list to which the server's writes are added. */
  sendBidi(script: Script): Uint8Array[] {
    const reply: Uint8Array[] = [];
    const writable = new WritableStream({ write: (bytes) => void reply.push(bytes.slice()) });
    if (!this.ending) this.#bidi.enqueue({ readable: receiving(4 * this.#bidis++, script), writable });
    return reply;
  }

  createUnidirectionalStream(): Promise<WritableStream> {
    return Promise.resolve(new WritableStream());
  }

  close(ending: Deno.QuicCloseInfo): void {
    if (this.ending) return;
    this.#closed.resolve(this.ending = ending);
    this.#uni.close();
    this.#bidi.close();
  }
}
