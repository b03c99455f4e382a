/** A Connection over the quinn engine. */

import { afterYield, yieldTurn } from "../../event_loop.ts";
import { type CloseInfo, CONNECTION_ENDED, type SendStream } from "../connection.ts";
import {
  type QuicBidi,
  type QuicLayer,
  RAW_CODES,
  type StreamCodes,
  STREAMS_PER_TURN,
} from "../quic_layer.ts";
import { Kind, NONE, scratch } from "./library.ts";
import type { Link } from "./link.ts";
import { QuinnPath } from "./path.ts";
import type { LinkListener, Reactor } from "./reactor.ts";
import { QuinnReceive } from "./receive.ts";
import { Resets } from "./resets.ts";
import { QuinnSend } from "./send.ts";

const encoder = new TextEncoder();

/** A call that waits for the peer. */
interface Wait {
  /** Tries again, and returns whether the wait is over. */
  retry(): boolean;
  end(): void;
}

/** Raw QUIC, and the layer below a WebTransport session. */
export class QuinnConnection implements QuicLayer, LinkListener {
  readonly kind = "quic";
  readonly resets = true;
  readonly protocol: string;
  readonly remoteHost: string;
  readonly networkPath: QuinnPath;
  readonly #link: Link;
  readonly #outcome = Promise.withResolvers<CloseInfo>();
  /** What waits for the peer's next stream or datagram, or for stream credit, in the order of asking. */
  #waits: Wait[] = [];
  #accepted = 0;
  #state: "open" | "lingering" | "closed" = "open";

  constructor(reactor: Reactor, id: number, { protocol, host }: { protocol: string; host: string }) {
    this.protocol = protocol;
    this.remoteHost = host;
    const { library } = reactor;
    this.#link = {
      id,
      library,
      reactor,
      sends: new Map(),
      receives: new Map(),
      resets: new Resets(),
      codes: RAW_CODES,
      lingers: false,
    };
    this.networkPath = new QuinnPath(this.#link);
    reactor.links.set(id, this);
  }

  get closed(): Promise<CloseInfo> {
    return this.#outcome.promise;
  }

  get resetsDelivered(): boolean {
    return this.#link.resets.delivered;
  }

  mapCodes(codes: StreamCodes): void {
    this.#link.codes = codes;
  }

  openUni(order: number): Promise<SendStream> {
    return this.#open(false, order, this.#sendHalf);
  }

  openBidi(order: number): Promise<QuicBidi> {
    return this.#open(true, order, this.#bothHalves);
  }

  acceptUni(): Promise<QuinnReceive | null> {
    return this.#accept(false, (id) => new QuinnReceive(this.#link, id));
  }

  acceptBidi(): Promise<QuicBidi | null> {
    return this.#accept(true, this.#bothHalves);
  }

  get maxDatagramSize(): number {
    const { library, reactor, id } = this.#link;
    return this.#state === "open" ? Math.max(0, library.sluice_max_datagram_size(reactor.handle, id)) : 0;
  }

  sendDatagram(bytes: Uint8Array): boolean {
    const { library, reactor, id } = this.#link;
    return this.#state === "open" &&
      library.sluice_send_datagram(reactor.touch(), id, bytes, bytes.length) !== NONE;
  }

  readDatagram(): Promise<Uint8Array | null> {
    const { library, reactor, id } = this.#link;
    const read = () => library.sluice_read_datagram(reactor.handle, id, scratch);
    return this.#until(read, (length) => scratch.slice(0, length));
  }

  receipt(order?: number): Promise<boolean> {
    return this.networkPath.receipt(order);
  }

  close(code: number, reason: string): void {
    if (this.#state === "closed") return;
    const { library, reactor, id } = this.#link;
    const bytes = encoder.encode(reason);
    // What was written in this turn leaves first, and the close leaves even if the program now exits.
    reactor.flush();
    library.sluice_close(reactor.handle, id, code, bytes, bytes.length);
    reactor.flush();
    this.#end({ code, reason, local: true });
  }

  linger(spared?: QuicBidi): void {
    if (this.#state !== "open") return;
    this.#state = "lingering";
    this.#link.lingers = true;
    const unread = [...this.#link.receives].filter(([, half]) => half !== spared?.receive as unknown);
    for (const [id, half] of unread) {
      half.abandon();
      this.#discard(id);
    }
    this.#retire(spared?.send);
    this.#discardNew();
  }

  hear(kind: number, stream: number, value: number, text: string): void {
    const { sends, receives } = this.#link;
    switch (kind) {
      case Kind.readable:
        if (this.#state === "lingering" && !receives.has(stream)) return this.#discard(stream);
        return receives.get(stream)?.readable();
      case Kind.offered:
        if (this.#state === "lingering") return this.#discardNew();
        return void (this.#waits = this.#waits.filter((wait) => !wait.retry()));
      case Kind.written:
        return sends.get(stream)?.written();
      case Kind.stopped:
        return sends.get(stream)?.stopped(value);
      case Kind.drained:
        return this.networkPath.drained();
      case Kind.receipt:
        return this.networkPath.answered(value);
      case Kind.closed: {
        const info = { ...value >= 0 && { code: value }, reason: text, local: false };
        // What came just before the close gets a turn to be read.
        return afterYield(() => this.#end(info));
      }
    }
  }

  readonly #sendHalf = (id: number): SendStream => new QuinnSend(this.#link, id);

  readonly #bothHalves = (id: number): QuicBidi => ({
    send: new QuinnSend(this.#link, id),
    receive: new QuinnReceive(this.#link, id),
  });

  #open<T>(bidi: boolean, order: number, make: (id: number) => T): Promise<T> {
    const { library, reactor, id } = this.#link;
    const stream = this.#state === "open" ? library.sluice_open(reactor.handle, id, bidi, order) : NONE;
    if (stream !== NONE) return Promise.resolve(make(stream));
    const open = () => library.sluice_open(reactor.touch(), id, bidi, order);
    return this.#until(open, make).then((halves) => halves ?? Promise.reject(CONNECTION_ENDED));
  }

  #accept<T>(bidi: boolean, make: (id: number) => T): Promise<T | null> {
    const { library, reactor, id } = this.#link;
    const next = () => this.#until(() => library.sluice_accept(reactor.touch(), id, bidi), make);
    return ++this.#accepted % STREAMS_PER_TURN === 0 ? yieldTurn().then(next) : next();
  }

  /** Resolves with what `make` makes of the first result of `call` that is not NONE, or with `null` at the end. */
  #until<T>(call: () => number, make: (result: number) => T): Promise<T | null> {
    return new Promise((resolve) => {
      if (this.#state !== "open") return resolve(null);
      const retry = () => {
        const result = call();
        if (result !== NONE) resolve(make(result));
        return result !== NONE;
      };
      if (!retry()) this.#waits.push({ retry, end: () => resolve(null) });
    });
  }

  #discard(stream: number): void {
    const { library, reactor, id } = this.#link;
    while (library.sluice_read(reactor.touch(), id, stream, scratch) > 0);
  }

  #discardNew(): void {
    const { library, reactor, id } = this.#link;
    for (const bidi of [false, true]) {
      for (let stream; (stream = library.sluice_accept(reactor.touch(), id, bidi)) !== NONE;) {
        this.#discard(stream);
      }
    }
  }

  #retire(spared?: unknown): void {
    this.networkPath.end();
    for (const half of this.#link.sends.values()) {
      if (half !== spared) half.abandon(this.#state === "lingering");
    }
    for (const wait of this.#waits.splice(0)) wait.end();
  }

  #end(info: CloseInfo): void {
    this.#state = "closed";
    this.#link.reactor.links.delete(this.#link.id);
    for (const half of this.#link.receives.values()) half.abandon();
    this.#retire();
    this.#outcome.resolve(info);
  }
}
